"""The loss and priors of a sample as a function of one vector, with a preconditioner to match."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from recon.model.filters import blur
from recon.model.forward import BENCH_TERMS, Bench, Loss, squared_modulus
from recon.solvers.joint.fitting.edges import Edges
from recon.solvers.joint.fitting.multiscale import SPLINE_BEND, Multiscale
from recon.solvers.joint.fitting.priors import Smoothness
from recon.solvers.joint.fitting.sample import Sample, clear_fields, wavenumbers

# One over the prior variance of the unknowns that are drawn towards zero.
_PRECISION = {"shares": 2.0, "stain": 0.03**-2, "dispersion": 0.02**-2}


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
        start = {"shares": problem.edges.shares_like(fields, fields if sample.mixed is None else sample.mixed)}
        for name in (*problem.priors, *problem.free):
            start[name] = getattr(sample.bench if name in self._bench_parts else sample, name)
        self._shapes = {name: value.shape for name, value in start.items()}
        self.start = self._packed(start)
        sample.model.bench = sample.bench
        self._levels, self._gains = _step_sizes(sample, problem, fields)

    def _packed(self, parts: dict[str, Tensor]) -> Tensor:
        return torch.cat([parts[name].flatten() for name in self._shapes])

    def _unpacked(self, vector: Tensor) -> dict[str, Tensor]:
        pieces = vector.split([shape.numel() for shape in self._shapes.values()])
        return {name: piece.view(shape) for (name, shape), piece in zip(self._shapes.items(), pieces, strict=True)}

    def _filled(self, parts: dict[str, Tensor]) -> Sample:
        old = self._sample
        return Sample(
            old.model,
            old.bench._replace(**{name: parts[name] for name in self._bench_parts}),
            parts.get("phase", old.phase),
            parts.get("dispersion", old.dispersion),
            parts.get("stain", old.stain),
            parts.get("absorption", old.absorption),
        )

    def sample(self, vector: Tensor) -> Sample:
        parts = self._unpacked(vector)
        sample = self._filled(parts)
        return replace(sample, mixed=self._problem.edges.mix(sample.unmixed(), parts["shares"]))

    def __call__(self, vector: Tensor) -> tuple[Tensor, Tensor]:
        parts, problem = self._unpacked(vector), self._problem
        sample = self._filled(parts)
        sample.model.bench = sample.bench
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
                nominal = sample.observation.wavenumbers.flatten()
                by["dispersion"] = (nominal * (nominal > 1)) @ (by_delay @ phase)
            if sample.stain is not None:
                by_modulus = (turned.real.contiguous() if kept is None else turned.real * kept).flatten(1)
                by_phase.addmv_(by_modulus.T, -sample.stain)
                by["stain"] = -(by_modulus @ phase)
            if problem.positive:
                below = phase.clamp_max(0)
                value += problem.positive / 2 * (below @ below)
                by_phase.add_(below, alpha=problem.positive)
        for name in _PRECISION.keys() & parts.keys():
            value += _PRECISION[name] / 2 * parts[name].square().sum()
            by[name] = by[name] + _PRECISION[name] * parts[name]
        return value, self._packed(by)

    def precondition(self, gradient: Tensor) -> Tensor:
        parts, movable, finest = self._unpacked(gradient), self._problem.movable, self._problem.finest
        for name, part in parts.items():
            if name not in self._levels:
                parts[name] = part * self._gains[name]
            elif movable is None:
                parts[name] = self._levels[name](part, finest)
            else:
                parts[name] = self._levels[name](part * movable, finest).mul_(movable)
        return self._packed(parts)


def _step_sizes(sample: Sample, problem: Problem, fields: Tensor) -> tuple[dict[str, Multiscale], dict[str, Tensor]]:
    """Estimate one over the curvature of the loss along each unknown, from the weak-object transfer function."""
    seen, model, canvas = sample.observation, sample.model, sample.model.canvas
    each_frame = seen.per_wavelength(problem.weights) * model.power.square()
    weights, k2 = each_frame.sum(0), seen.wavenumbers**2
    waves = 1 if model.arm is None else 2
    total = weights.sum((1, 2))
    spread = canvas.extend(weights) * (0.2 + 0.8 * canvas.embed(torch.ones_like(weights[0])))

    def diffracted(width: int) -> float:
        """Return 4·sin²χ, averaged over a bump this wide."""
        chi_squared = (seen.fresnel_px**2 / (4 * math.pi)) ** 2 * SPLINE_BEND / width**4
        return 4 * chi_squared / (1 + 2 * chi_squared)

    levels = {}
    if prior := problem.priors.get("phase"):
        direct = torch.zeros_like(spread) if sample.stain is None else 4 * sample.stain[:, None, None] ** 2 + 0 * spread
        if model.arm is not None:
            direct += k2 * (4 * blur((fields.conj() * canvas.extend(model.arm[0])).imag.square(), 4) + 0.1)
        value = prior.value + 0.2 * problem.positive + (canvas.embed(weights) * direct).sum(0)
        levels["phase"] = Multiscale(waves * (spread * k2).sum(0), diffracted, value, prior.slope, prior.bend)
    if prior := problem.priors.get("absorption"):
        levels["absorption"] = Multiscale(waves * spread, lambda width: 4 - diffracted(width), prior.value, prior.slope, prior.bend)

    depth = (canvas.crop(sample.phase).square() * weights).sum((1, 2))
    passed = min(1, 3 * seen.pupil_per_px**2)
    curvature = {
        "shares": 2 * waves * passed * weights.mean() * squared_modulus(problem.edges.contrast(fields)).sum(0),
        "stain": 4 * waves * depth,
        "dispersion": depth.mean() * (0.3 if model.arm is None else 2),
    }
    gains = {name: 1 / (value + _PRECISION[name]) for name, value in curvature.items()}
    per_term = each_frame.sum((2, 3))[..., None] * model.basis.square().mean((1, 2))
    constant = torch.arange(BENCH_TERMS, device=total.device) == 0
    gains["arm_rad"] = 1 / per_term
    gains["power"] = (constant | (not seen.has_flat)) / (per_term * waves**2)
    if "placement" in problem.free:
        gains["placement"] = model.free_placement / (model.placement_curvature(fields) * each_frame.mean((1, 2, 3))[:, None] * 2 * waves)
    return levels, gains
