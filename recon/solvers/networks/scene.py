"""The real maps that a network works on, and the fields that they stand for.

| Sample                      | Maps, all zero on the substrate                         |
|-----------------------------|---------------------------------------------------------|
| absorbing                   | each colour's amplitude − 1                             |
| phase                       | the unwrapped phase of the longest wavelength           |
| mixed                       | that phase, and each colour's further amplitude − 1     |
| mixed, one colour, from cs  | the field − 1, real and imaginary: dark parts lack a phase |
"""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from recon.model.estimate import Estimate
from recon.model.grid.filters import blur
from recon.model.instrument.microscope import Loss
from recon.model.observation import Observation
from recon.model.specimen.edges import STEP_RAD, jumps
from recon.model.specimen.transmission import transmission
from recon.solvers.thickness import nearest_fringe

_GRAIN_OF_NOISE = 0.76  # The share of white noise's power that a blur of one pixel removes.


def _beside_jumps(phase: Tensor) -> Tensor:
    """Return (y, x), True for the pixels that a step edge may run through."""
    cut = (jumps(phase).abs() > STEP_RAD).any(0, keepdim=True)
    return functional.max_pool2d(cut.float(), 3, 1, 1)[0] > 0


@dataclass(frozen=True, eq=False)
class Scene:
    start: Estimate
    sample: str
    searched: bool = False
    """Whether the start is one thickness map from `joint`'s search, and not free fields."""

    @property
    def observation(self) -> Observation:
        return self.start.model.observation

    @property
    def holds_phase(self) -> bool:
        """Whether the first map is the unwrapped phase."""
        return self.sample == "phase" or (
            self.sample == "mixed" and (self.searched or len(self.start.fields) == 2)
        )

    @cached_property
    def first_maps(self) -> Tensor:
        """The start, as (map, y, x) on the canvas."""
        fields, phase = self.start.fields, self.start.phase[None]
        if self.sample == "absorbing":
            return fields.real - 1
        if self.sample == "phase":
            return phase
        if not self.holds_phase:
            return torch.cat([fields.real - 1, fields.imag])
        amplitude = (fields / transmission(phase[0], self.start.model.terms)).abs() - 1
        return torch.cat([phase, amplitude * ~_beside_jumps(phase[0]) if self.searched else amplitude])

    @cached_property
    def _mixing(self) -> Tensor | float:
        """What a step edge does to the pixels that it runs through; it is kept as the search found it."""
        if not self.searched:
            return 1.0
        unmixed = transmission(self.start.phase, self.start.model.terms)
        return torch.where(_beside_jumps(self.start.phase), self.start.fields / unmixed, 1)

    def fields(self, maps: Tensor) -> Tensor:
        if self.holds_phase:
            tied = transmission(maps[0], self.start.model.terms) * self._mixing
            return tied if len(maps) == 1 else tied * (1 + maps[1:])
        if self.sample == "absorbing":
            return torch.complex(1 + maps, torch.zeros_like(maps))
        return torch.complex(1 + maps[:1], maps[1:])

    def gradient(self, maps: Tensor, loss: Loss) -> tuple[Tensor, Tensor]:
        """Return the loss of the hologram that these maps would give, and its gradient by them."""
        maps = maps.detach().requires_grad_()
        fields = self.fields(maps)
        found = self.start.model.gradient(fields.detach(), loss)
        return found.loss, torch.autograd.grad(fields, maps, found.fields)[0]

    def noise_excess(self, weights: Tensor) -> float:
        """Return the true noise over that of `weights`, from the fine grain of the start's residual."""
        errors = (self.start.predicted() - self.observation.values) * weights.sqrt()
        return float(((errors - blur(errors, 1)).square().mean() / _GRAIN_OF_NOISE).clamp_min(1).sqrt())

    def axes(self, channels: int) -> Tensor:
        """Return orthonormal (plane, map) weights that turn the maps into a picture.

        Photographs vary most in brightness, and their colour changes where the brightness does. So the
        maps' main component becomes the brightness, and the others tint it: one pass serves them all.
        """
        seen = self.observation.canvas.crop(self.first_maps).flatten(1)
        main_first: Tensor = torch.linalg.eigh(seen @ seen.T / seen.shape[1]).eigenvectors.flip(1).T
        # Maps that rise together should brighten the picture.
        main_first = main_first * torch.where(main_first.sum(1, keepdim=True) < 0, -1, 1)
        if channels == 1:
            return main_first
        colours = seen.new_tensor([[1, 1, 1], [1, 0, -1], [-1, 2, -1]])[: len(seen)]
        return functional.normalize(colours).T @ main_first

    def estimate(self, maps: Tensor) -> Estimate:
        if self.sample == "absorbing":
            fields, phase = self.fields(maps.clamp_min(-1)), torch.zeros_like(maps[0])
        else:
            fields = self.fields(maps)
            phase = (
                maps[0] if self.holds_phase else nearest_fringe(fields, self.start.phase, self.observation)
            )
        details = {**self.start.details, "fitted_as": self.sample, "began_with_fringe_search": self.searched}
        # A network can fit away the residual that betrays a wrong fringe, so the search is judged as well.
        judged = self.start if self.searched else None
        return replace(self.start, fields=fields, phase=phase, details=details, start=judged)
