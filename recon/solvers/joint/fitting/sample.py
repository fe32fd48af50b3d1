"""One thickness map for all colours, and the fields that it gives."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from recon.compute.waves import phasor, squared_modulus
from recon.model.bench import Bench
from recon.model.filters import resize
from recon.model.forward import ForwardModel
from recon.model.observation import Observation
from recon.solvers.estimate import Estimate
from recon.solvers.joint.fitting.edges import Edges

_SHORTER_SHARE = 0.55
_PLATEAU_PX = 700


def wavenumbers(observation: Observation, dispersion: Tensor) -> Tensor:
    """Return each colour's phase per radian of the map, as (wavelength, 1, 1)."""
    return observation.wavenumbers + dispersion * dispersion_rates(observation)


def dispersion_rates(observation: Observation) -> Tensor:
    """The map lies between the colours. Were it one colour's, smoothing it would feign dispersion."""
    nominal = observation.wavenumbers
    return nominal * ((nominal > 1).float() - _SHORTER_SHARE)


def clear_fields(phase: Tensor, per_radian: Tensor, stain: Tensor | None) -> Tensor:
    """Return exp((i·k − stain)·phase)."""
    kept = None if stain is None else (-stain[:, None, None] * phase).exp_()
    return phasor(per_radian * phase, kept)


@dataclass(frozen=True, eq=False)
class Sample:
    """field = (1 − absorption) · exp((i·k·(1 + dispersion) − stain) · phase), mixed along sheer edges."""

    model: ForwardModel
    phase: Tensor
    """(y, x), in radians of the longest wavelength."""
    dispersion: Tensor
    """How far the shorter wavelength's optical thickness exceeds the longer's, as a share of the map."""
    stain: Tensor | None = None
    """(wavelength,): absorption in proportion to thickness, after Beer and Lambert."""
    absorption: Tensor | None = None
    """(wavelength, y, x): absorption that thickness does not account for."""
    mixed: Tensor | None = None
    """The fields with their edge pixels mixed, where that has been fitted."""
    refocused: bool = False
    """Whether the first frame's distance is being fitted."""

    @classmethod
    def blank(cls, model: ForwardModel, stained: bool) -> "Sample":
        observation = model.observation
        zeros = observation.values.new_zeros
        stain = zeros(len(observation.wavenumbers)) if stained else None
        return cls(model, zeros(observation.canvas.shape), zeros(()), stain)

    def has_plateaus(self) -> bool:
        """Whether sheer edges enclose a part wide enough to be a real one."""
        _, numbers = Edges.of(self.phase).islands()
        return bool((numbers.bincount() * self.observation.binning**2 > _PLATEAU_PX).any())

    @property
    def observation(self) -> Observation:
        return self.model.observation

    @property
    def bench(self) -> Bench:
        return self.model.bench

    @property
    def first_unknowns(self) -> tuple[str, ...]:
        """The numbers that a rough map can already fit."""
        return tuple(name for name in self.unknowns() if name in ("stain", "placement"))

    @property
    def maps(self) -> tuple[str, ...]:
        return ("phase",) if self.absorption is None else ("phase", "absorption")

    def unknowns(self, exact: bool = False) -> tuple[str, ...]:
        """Return the numbers to fit beside the maps.

        On the ground an arm's phase and the power look alike; only the `exact`, unbinned model parts them.
        Without an arm, bare ground has given the power already; set free, it would trade with the stain.
        """
        seen = self.observation
        wanted = {
            "power": not seen.has_flat or (exact and (seen.rig.has_arm or not seen.shows_ground)),
            "arm_rad": seen.rig.has_arm,
            "stain": self.stain is not None,
            "dispersion": len(seen.wavenumbers) == 2,
            "placement": self.refocused or len(seen.distances_m) > 1,
        }
        return tuple(name for name, free in wanted.items() if free)

    def unmixed(self) -> Tensor:
        fields = clear_fields(self.phase, wavenumbers(self.observation, self.dispersion), self.stain)
        return fields if self.absorption is None else fields * (1 - self.absorption)

    @property
    def fields(self) -> Tensor:
        return self.unmixed() if self.mixed is None else self.mixed

    def with_phase(self, phase: Tensor, mixed: Tensor | None = None) -> "Sample":
        return replace(self, phase=phase, mixed=mixed)

    def with_bench(self, bench: Bench) -> "Sample":
        return replace(self, model=self.model.at(bench))

    def estimate(self) -> Estimate:
        details: dict[str, object] = {}
        longer = 1 - _SHORTER_SHARE * float(self.dispersion)
        if len(self.observation.wavenumbers) == 2:
            details["dispersion"] = 1 + float(self.dispersion) / longer
        if self.stain is not None:
            details["stain"] = self.stain.tolist()
        return Estimate(
            self.model,
            self.fields,
            self.phase * longer,
            details,
            free_modulus=self.absorption is not None,
        )

    def on(self, model: ForwardModel) -> "Sample":
        """Return the sample on a finer canvas. A pixel beside a jump joins the side nearer its field."""
        shape = model.canvas.shape
        absorption = None if self.absorption is None else resize(self.absorption, shape, "bicubic")
        fine = replace(
            self, model=model, phase=resize(self.phase, shape, "bicubic"), absorption=absorption, mixed=None
        )
        edges = Edges.of(self.phase)
        if not len(edges.pixels):
            return fine
        beside = (
            torch.zeros_like(self.phase)
            .flatten()
            .index_fill_(0, edges.pixels[: edges.beside], 1)
            .view_as(self.phase)
        )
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
