"""One thickness map for all colours, with the microscope that it was fitted on."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from recon.compute.waves import squared_modulus
from recon.model.alignment.levels import bare_substrate
from recon.model.estimate import Estimate
from recon.model.grid.filters import grown, resize
from recon.model.instrument.microscope import Microscope
from recon.model.instrument.parameters import MOST_WIDTHS
from recon.model.observation import Observation
from recon.model.specimen.edges import Edges
from recon.model.specimen.substrate import has_edges
from recon.model.specimen.transmission import transmission


class Patches(NamedTuple):
    """Places that absorb in a way of their own, such as dirt. Their fields are given, not derived."""

    where: Tensor
    """(y, x), from 0 to 1."""
    fields: Tensor


@dataclass(frozen=True, eq=False)
class Candidate:
    model: Microscope
    phase: Tensor
    """(y, x), in radians of the longest wavelength."""
    bare: Tensor
    """(y, x): what the hologram alone shows to be bare substrate."""
    mixed: Tensor | None = None
    """The fields with the pixels on step edges mixed from both sides, where that has been fitted."""
    patches: Patches | None = None
    starts: tuple[str, ...] = ()
    """The starts and repairs that went into the map."""

    @classmethod
    def blank(cls, model: Microscope) -> "Candidate":
        canvas = model.canvas
        return cls(
            model, model.power.new_zeros(canvas.shape), canvas.extend(bare_substrate(model.observation))
        )

    @property
    def observation(self) -> Observation:
        return self.model.observation

    @property
    def has_edges(self) -> bool:
        return has_edges(self.phase, self.observation)

    @property
    def greatest_loss(self) -> float:
        """The logarithm of the amplitude that extinction takes at the thickest place."""
        return float(self.model.terms.extinction.max() * self.model.canvas.crop(self.phase).abs().max())

    @property
    def absorbs_outright(self) -> bool:
        return (
            float(self.model.terms.extinction.max())
            > 0.95 * MOST_WIDTHS * self.model.parameters.parts["extinction"].width
        )

    @property
    def patched_share(self) -> float:
        """The share of the hologram's fringes that lie about the patches."""
        if self.patches is None:
            return 0.0
        seen = self.observation
        fringes = seen.contrast.sum((0, 1)) + 1e-9
        return float(
            (fringes * seen.canvas.crop(grown(self.patches.where > 0.5, seen.fresnel_px))).sum()
            / fringes.sum()
        )

    def unmixed(self) -> Tensor:
        fields = transmission(self.phase, self.model.terms)
        return (
            fields if self.patches is None else fields + self.patches.where * (self.patches.fields - fields)
        )

    @property
    def fields(self) -> Tensor:
        return self.unmixed() if self.mixed is None else self.mixed

    def with_phase(self, phase: Tensor, mixed: Tensor | None = None) -> "Candidate":
        return replace(self, phase=phase, mixed=mixed)

    def with_values(self, values: dict[str, Tensor | float]) -> "Candidate":
        return replace(self, model=self.model.with_values(values))

    def zeroed_at(self, level: float) -> "Candidate":
        """Count the thickness from this level. The arm and the power make up for it exactly."""
        terms, parameters = self.model.terms, self.model.parameters
        frames = len(self.model.power)
        if self.model.arm is None:
            values = {"power": parameters["power"] - 2 * level * terms.extinction.repeat(frames)}
        else:
            values = {"reference phase": parameters["reference phase"] - level * terms.delay.repeat(frames)}
        turn = transmission(self.phase.new_full((1, 1), -level), terms)
        return replace(
            self.with_values({**values}),
            phase=self.phase - level,
            mixed=None if self.mixed is None else self.mixed * turn,
            patches=self.patches and self.patches._replace(fields=self.patches.fields * turn),
        )

    def estimate(self) -> Estimate:
        return Estimate(
            self.model,
            self.fields,
            self.phase,
            "extinction" if bool(self.model.terms.extinction.any()) else "clear",
            {"starts": list(self.starts)},
            bare=self.bare,
            freed=None if self.patches is None else self.patches.where > 0.5,
        )

    def on(self, finer: Observation) -> "Candidate":
        """Return the same on a finer canvas. A pixel beside a jump joins the side nearer its field."""
        if finer is self.observation:
            return self
        shape = finer.canvas.shape
        fine = Candidate(
            Microscope(finer, self.model.parameters),
            resize(self.phase, shape, "bicubic"),
            resize(self.bare, shape),
            patches=self.patches and Patches(*(resize(part, shape) for part in self.patches)),
            starts=self.starts,
        )
        edges = Edges.of(self.phase)
        if not len(edges.pixels):
            return fine
        beside = torch.zeros_like(self.phase)
        beside.view(-1).index_fill_(0, edges.pixels[: edges.beside], 1)
        near = resize(_widest(beside), shape, "nearest") > 0
        target = resize(self.fields, shape, "bicubic")
        low, high = (resize(sign * _widest(sign * self.phase), shape, "nearest") for sign in (-1, 1))
        low_error, high_error = (
            squared_modulus(fine.with_phase(side).unmixed() - target).sum(0) for side in (low, high)
        )
        sided = torch.where(low_error < high_error, low, high)
        own = resize(self.phase, shape, "nearest")
        phase = torch.where(resize(beside, shape, "nearest") > 0, sided, torch.where(near, own, fine.phase))
        return fine.with_phase(phase, target)


def _widest(plane: Tensor) -> Tensor:
    return functional.max_pool2d(plane[None], 3, 1, 1)[0]
