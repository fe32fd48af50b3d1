"""Rounds of descent. Each takes its priors from the map so far, and then holds them fixed."""

from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from recon.model.losses import amplitude_loss, robust_loss
from recon.model.observation import Observation, Tolerance
from recon.solvers.estimate import Estimate, Work
from recon.solvers.fields import noise_offset
from recon.solvers.joint.fitting.edges import SHEER_RAD, Edges, rises, without_specks
from recon.solvers.joint.fitting.holds import holds
from recon.solvers.joint.fitting.objective import Objective, Problem
from recon.solvers.joint.fitting.priors import Smoothness, bend_weight, energies, letting_go
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.lbfgs import Lbfgs

SEARCH_TOLERANCE = Tolerance(0.1, 0.15)
"""While the fringe is in doubt and pixels are binned, a clean frame heeded in full would bend the ground."""
CLOSE_TOLERANCE = Tolerance(0.1, 0.03)
ROUGH_TOLERANCE = Tolerance(0, 0.35)
_GROUND_HOLD, _FLAT_HOLD = 0.007, 0.0075
_GROUND_VALUE, _CALM_VALUE, _CALM_SLOPE = 0.3, 0.1, 100.0
_MOAT_COST = 0.1
_CUT_HOLD = 1.15  # times the root of the information, so that it outweighs the data only at wide scales


@dataclass(frozen=True)
class Round:
    steps: int
    ground_rad: float = 0.1
    """Phase under this is taken for ground, and held at zero."""
    flat_rad: float = 0.01
    """A slope under this, per sensor pixel, is taken for a flat."""
    tolerance: Tolerance = SEARCH_TOLERANCE


@dataclass(frozen=True)
class RoughRound:
    """A round for a smooth map that may be far off: it compares blurred amplitudes, under a stiff prior."""

    steps: int
    blur_px: float
    finest_px: int
    """The narrowest bump that may change."""
    bend: float = 10.0


def information(observation: Observation, weights: Tensor) -> float:
    """Return the loss's curvature along fine detail of the phase, per sensor pixel."""
    each = observation.per_wavelength(weights).sum(0).mean((1, 2), keepdim=True)
    return 2 * float((each * observation.wavenumbers**2).sum()) / observation.binning**2


def descend(
    sample: Sample,
    plan: Round,
    free: tuple[str, ...] = ("phase",),
    movable: Tensor | None = None,
    heeded: Tensor | float = 1,
) -> Work[Sample]:
    """`free` names what may change: maps and numbers of the sample, and parts of the bench.

    `movable` confines the maps' changes, and `heeded` scales each pixel's weight.
    """
    seen = sample.observation
    sample, edges = _settled_edges(sample)
    weights = seen.tolerant(plan.tolerance) * heeded
    linked = (~edges.cuts).float()
    held, informed = holds(seen), information(seen, weights)
    priors = {}
    for name in {"phase", "absorption"}.intersection(free):
        level, slope, bending = energies(getattr(sample, name), linked, seen.binning)
        priors[name] = Smoothness(
            _GROUND_HOLD * seen.binning**2 * letting_go(level, plan.ground_rad) * held.inside,
            _FLAT_HOLD * letting_go(slope, plan.flat_rad) * held.inside,
            bend_weight(bending + min(plan.flat_rad / 8, 1e-3) ** 2, informed) * held.bend / seen.binning**2,
            linked,
        )
    if "phase" in priors:
        priors["phase"].slope.add_(held.calm, alpha=_CALM_SLOPE)
        priors["phase"].value.add_(held.ground, alpha=_GROUND_VALUE * seen.binning**2)
        priors["phase"].value.add_(held.beside_cuts, alpha=_CUT_HOLD * informed**0.5 * seen.binning**2)
    others = tuple(name for name in free if name not in priors)
    problem = Problem(
        robust_loss(seen.values, weights),
        weights,
        dict(sorted(priors.items())),
        edges,
        others,
        movable=movable,
    )
    return _minimise(sample, problem, plan.steps)


def descend_roughly(
    sample: Sample,
    plan: RoughRound,
    free: tuple[str, ...] = (),
    movable: Tensor | None = None,
    heeded: Tensor | float = 1,
) -> Work[Sample]:
    """As `descend`. Calm parts of the hologram are taken for ground."""
    seen, held = sample.observation, holds(sample.observation)
    weights = seen.tolerant(ROUGH_TOLERANCE) * heeded
    edges = Edges.of(sample.phase, torch.inf)
    prior = Smoothness(
        (_CALM_VALUE * held.calm + 1e-3 * held.inside / (1 + sample.phase**2 / 4) ** 2) * seen.binning**2,
        _CALM_SLOPE * held.calm + 0.1 * held.inside,
        torch.full_like(held.calm, plan.bend / seen.binning**2),
        (~edges.cuts).float(),
    )
    loss = amplitude_loss(seen.values, weights, noise_offset(seen), plan.blur_px / seen.binning)
    finest = max(plan.finest_px // seen.binning, 1).bit_length() - 1
    problem = Problem(loss, weights, {"phase": prior}, edges, free, float(plan.blur_px > 4), finest, movable)
    return _minimise(replace(sample, mixed=None), problem, plan.steps)


def ground_cost(sample: Sample) -> Tensor:
    """Return each pixel's penalty for a map that is not flat and zero where the hologram is calm."""
    seen, held = sample.observation, holds(sample.observation)
    slope = sum(rise.square_().clamp_max_(0.1) for rise in rises(sample.phase))
    cost = _CALM_SLOPE * held.calm * slope
    cost += _GROUND_VALUE * seen.binning**2 * held.ground * sample.phase.square()
    # A thick lens can pass for a thin one in a moat, and pits are the rarer.
    return cost / 2 + (-sample.phase).clamp_(0, 1) * (_MOAT_COST * seen.binning**2)


def _settled_edges(sample: Sample) -> tuple[Sample, Edges]:
    """Move each edge pixel whose field is mostly the far side's over to that side."""
    edges = Edges.of(sample.phase, SHEER_RAD)
    if sample.mixed is None or not len(edges.pixels):
        return sample, edges
    over = edges.shares_like(sample.unmixed(), sample.mixed) > 0.6
    over[edges.beside :] = False
    flat = sample.phase.flatten()
    phase = flat.index_copy(0, edges.pixels[over], flat[edges.across[over]]).view_as(sample.phase)
    phase = without_specks(phase)
    return sample.with_phase(phase, sample.mixed), Edges.of(phase, SHEER_RAD)


def _minimise(sample: Sample, problem: Problem, steps: int) -> Work[Sample]:
    yield None
    objective = Objective(sample, problem)
    yield None
    search = Lbfgs(objective, objective.precondition, objective.start)
    for _ in search.descend(steps):
        yield partial(_glimpse, objective, search.point)
    sample = objective.sample(search.point)
    return sample if sample.stain is None else replace(sample, stain=sample.stain.clamp_min(0))


def _glimpse(objective: Objective, point: Tensor) -> Estimate:
    return objective.sample(point).estimate()
