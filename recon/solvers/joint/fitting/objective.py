"""The loss and priors of a sample as a function of one vector, with a preconditioner to match."""

import math
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from recon.compute.waves import squared_modulus
from recon.model.bench import BENCH_TERMS, Bench
from recon.model.filters import blur
from recon.model.forward import Loss
from recon.solvers.joint.fitting.edges import Edges
from recon.solvers.joint.fitting.multiscale import SPLINE_BEND, Islands, Multiscale
from recon.solvers.joint.fitting.priors import Smoothness
from recon.solvers.joint.fitting.sample import Sample, clear_fields, dispersion_rates, wavenumbers

# One over the prior variance of the unknowns that are drawn towards zero.
_PRECISION = {"stain": 0.2**-2, "dispersion": 0.01**-2}
_LIGHT = ("arm_rad", "power")


@dataclass(frozen=True, eq=False)
class Problem:
    loss: Loss
    weights: Tensor
    """Those of the loss, from which the step sizes follow."""
    priors: dict[str, Smoothness]
    """For `phase`, `absorption` or both: the maps that are free."""
    edges: Edges
    free: tuple[str, ...] = ()
    """Any of `stain`, `dispersion` and the parts of the bench."""
    positive: float = 0.0
    """The weight of a penalty on negative phase."""
    finest: int = 0
    movable: Tensor | None = None
    """Confines the changes of the maps."""


class Objective:
    def __init__(self, sample: Sample, problem: Problem) -> None:
        self._sample, self._problem = sample, problem
        self._bench_parts = tuple(name for name in problem.free if name in Bench._fields)
        fields = sample.unmixed()
        self._precision: dict[str, float | Tensor] = {**_PRECISION, "shares": problem.edges.precision}
        start = {
            "shares": problem.edges.shares_like(fields, fields if sample.mixed is None else sample.mixed)
        }
        for name in (*problem.priors, *problem.free):
            start[name] = getattr(sample.bench if name in self._bench_parts else sample, name)
        self._shapes = {name: value.shape for name, value in start.items()}
        self.start = self._packed(start)
        self._levels, self._gains, self._islands = _step_sizes(sample, problem, fields)
        self._light = _light_steps(sample, problem, fields) if set(_LIGHT) & set(problem.free) else None

    def _packed(self, parts: dict[str, Tensor]) -> Tensor:
        return torch.cat([parts[name].flatten() for name in self._shapes])

    def _unpacked(self, vector: Tensor) -> dict[str, Tensor]:
        pieces = vector.split([shape.numel() for shape in self._shapes.values()])
        return {
            name: piece.view(shape) for (name, shape), piece in zip(self._shapes.items(), pieces, strict=True)
        }

    def _filled(self, parts: dict[str, Tensor]) -> Sample:
        old = self._sample
        own: dict[str, Any] = {name: part for name, part in parts.items() if hasattr(old, name)}
        bench = old.bench._replace(**{name: parts[name] for name in self._bench_parts})
        return replace(old, model=old.model.at(bench), mixed=None, **own)

    def sample(self, vector: Tensor) -> Sample:
        parts = self._unpacked(vector)
        sample = self._filled(parts)
        return replace(sample, mixed=self._problem.edges.mix(sample.unmixed(), parts["shares"]))

    def __call__(self, vector: Tensor) -> tuple[Tensor, Tensor]:
        parts, problem = self._unpacked(vector), self._problem
        sample = self._filled(parts)
        per_radian = wavenumbers(sample.observation, sample.dispersion)
        clear = clear_fields(sample.phase, per_radian, sample.stain)
        kept = None if sample.absorption is None else 1 - sample.absorption
        fields = clear if kept is None else clear * kept
        mixed = problem.edges.mix(fields, parts["shares"])
        value, by_fields, by = sample.model.gradient(mixed, problem.loss, self._bench_parts)
        by["shares"] = problem.edges.unmix_gradient(by_fields, fields, parts["shares"])
        for name, prior in problem.priors.items():
            by[name] = prior.gradient(parts[name])
            value += by[name].flatten() @ parts[name].flatten() / 2

        turned = by_fields.mul_(clear.conj_physical())
        if "absorption" in by:
            by["absorption"] -= turned.real
        if "phase" in by:
            by_phase, phase = by["phase"].flatten(), sample.phase.flatten()
            by_delay = (turned.imag.contiguous() if kept is None else turned.imag * kept).flatten(1)
            by_phase.addmv_(by_delay.T, per_radian.flatten())
            if "dispersion" in parts:
                by["dispersion"] = dispersion_rates(sample.observation).flatten() @ (by_delay @ phase)
            if sample.stain is not None:
                by_modulus = (turned.real.contiguous() if kept is None else turned.real * kept).flatten(1)
                by_phase.addmv_(by_modulus.T, -sample.stain)
                by["stain"] = -(by_modulus @ phase)
            if problem.positive:
                below = phase.clamp_max(0)
                value += problem.positive / 2 * (below @ below)
                by_phase.add_(below, alpha=problem.positive)
        for name, precision in self._precision.items():
            if name in parts:
                value += (precision * parts[name].square()).sum() / 2
                by[name] = by[name] + precision * parts[name]
        return value, self._packed(by)

    def precondition(self, gradient: Tensor) -> Tensor:
        parts, movable, finest = self._unpacked(gradient), self._problem.movable, self._problem.finest
        if self._light is not None:
            zeros = torch.zeros_like(self._sample.bench.power)
            both = torch.cat([parts.get(name, zeros) for name in _LIGHT], -1)
            moves = dict(zip(_LIGHT, (self._light @ both[..., None])[..., 0].chunk(2, -1), strict=True))
            parts |= {name: moves[name] for name in _LIGHT if name in parts}
        for name, part in parts.items():
            if name in self._gains:
                parts[name] = part * self._gains[name]
            elif name in _LIGHT:
                continue
            elif movable is None:
                parts[name] = self._levels[name](part, finest)
            else:
                parts[name] = self._levels[name](part * movable, finest).mul_(movable)
        if self._islands and movable is None:
            self._islands.add_moves(parts["phase"], self._unpacked(gradient)["phase"])
        return self._packed(parts)


def _step_sizes(
    sample: Sample, problem: Problem, fields: Tensor
) -> tuple[dict[str, Multiscale], dict[str, Tensor], Islands | None]:
    """Estimate one over the loss's curvature along each unknown, from the weak-object transfer function."""
    seen, model, canvas = sample.observation, sample.model, sample.model.canvas
    each_frame = seen.per_wavelength(problem.weights) * model.power.square()
    weights, k2 = each_frame.sum(0), seen.wavenumbers**2
    waves = 1 if model.arm is None else 2
    spread = canvas.extend(weights) * (0.2 + 0.8 * canvas.embed(torch.ones_like(weights[0])))

    def diffracted(width: int) -> float:
        """Return 4·sin²χ, averaged over a bump this wide."""
        chi_squared = (seen.fresnel_px**2 / (4 * math.pi)) ** 2 * SPLINE_BEND / width**4
        return 4 * chi_squared / (1 + 2 * chi_squared)

    levels, islands = {}, None
    if prior := problem.priors.get("phase"):
        direct = (
            torch.zeros_like(spread)
            if sample.stain is None
            else 4 * sample.stain[:, None, None] ** 2 + 0 * spread
        )
        if model.arm is not None:
            direct += k2 * (4 * blur((fields.conj() * canvas.extend(model.arm[0])).imag.square(), 4) + 0.1)
        value = prior.value + 0.2 * problem.positive + (canvas.embed(weights) * direct).sum(0)
        levels["phase"] = Multiscale(waves * (spread * k2).sum(0), diffracted, value, prior.slope, prior.bend)
        if len(problem.edges.pixels):
            # Edge pixels and slopes take up most of what a plateau's rim would otherwise resist.
            rim = problem.edges.cuts.sum(0) * (seen.fresnel_px * waves / 25) * (spread * k2).sum(0)
            islands = Islands(*problem.edges.islands(), value + blur(rim, 1))
    if prior := problem.priors.get("absorption"):
        levels["absorption"] = Multiscale(
            waves * spread, lambda width: 4 - diffracted(width), prior.value, prior.slope, prior.bend
        )

    depth = (canvas.crop(sample.phase).square() * weights).sum((1, 2))
    passed = min(1, 3 * seen.pupil_per_px**2)
    curvature = {
        "shares": 2
        * waves
        * passed
        * weights.mean()
        * squared_modulus(problem.edges.contrast(fields)).sum(0),
        "stain": 4 * waves * depth,
        "dispersion": depth.mean() * (0.2 if model.arm is None else 1.5),
    }
    gains = {
        name: 1 / (value + _PRECISION.get(name, problem.edges.precision)) for name, value in curvature.items()
    }
    if "placement" in problem.free:
        gains["placement"] = 1 / (
            model.placement_curvature(fields) * each_frame.mean((1, 2, 3))[:, None] * waves
        )
        # The first frame defines the sideways position, and its distance stands until it is shown to be off.
        gains["placement"][0, 1 if sample.refocused else 0 :] = 0
    return levels, gains, islands


def _light_steps(sample: Sample, problem: Problem, fields: Tensor) -> Tensor:
    """Return the inverse Gauss-Newton Hessian of the arm's and the power's terms, for each frame and colour.

    They are taken together because on the ground either can make up for the other.
    """
    seen, model = sample.observation, sample.model
    few = (..., slice(None, None, 4), slice(None, None, 4))
    total = model.at_sensor(fields)[few]
    by_arm = torch.zeros_like(total.real) if model.arm is None else 2 * (total * model.arm[few].conj()).imag
    rates = torch.stack([by_arm, squared_modulus(total)], 2) * model.power[few][:, :, None]
    rates = (rates[:, :, :, None] * model.polynomials.basis(4)).flatten(2, 3).flatten(3)
    free = torch.tensor([name in problem.free for name in _LIGHT], device=seen.device).repeat_interleave(
        BENCH_TERMS
    )
    if seen.has_flat:
        free[BENCH_TERMS + 1 :] = False
    rates *= free[:, None]
    weights = 16 * seen.per_wavelength(problem.weights)[few].flatten(2)[:, :, None]
    hessian = (rates * weights) @ rates.mT
    damping = 1e-3 * weights.sum(3, keepdim=True) + 1
    steps: Tensor = (hessian + damping * torch.eye(len(free), device=seen.device)).inverse()
    return steps * free
