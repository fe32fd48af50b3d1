"""Rounds of descent. Each takes its priors from the map so far, and then keeps them fixed."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from recon.model.estimate import Estimate
from recon.model.losses import Whitening, amplitude_loss, robust_loss
from recon.model.specimen.edges import Edges, without_specks
from recon.model.specimen.substrate import substrate_level, uncurved
from recon.solvers.fields import noise_offset
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.fitting.objective import Objective, Problem
from recon.solvers.joint.fitting.priors import adapted_prior, rough_prior
from recon.solvers.joint.tuning import RoughRound, Round
from recon.solvers.lbfgs import Lbfgs
from recon.solvers.steps import Work


def descend(
    candidate: Candidate,
    plans: Iterable[Round | RoughRound],
    free: tuple[str, ...] = (),
    movable: Tensor | None = None,
    data_weights: Tensor | float = 1,
) -> Work[Candidate]:
    """`free` names the parts fitted along with the map, and `movable` confines the map's changes."""
    for plan in plans:
        yield None
        if isinstance(plan, Round):
            candidate, problem = _close_problem(candidate, plan, data_weights, movable is None)
        else:
            candidate = replace(candidate, mixed=None)
            problem = _rough_problem(candidate, plan, data_weights)
        objective = Objective(candidate, replace(problem, free=free, movable=movable))
        yield None
        search = Lbfgs(objective, objective.precondition, objective.start, objective.first)
        for _ in search.descend(plan.steps):
            yield partial(_glimpse, objective, search.point)
        candidate = objective.candidate(search.point)
    return candidate


def _close_problem(
    candidate: Candidate, plan: Round, data_weights: Tensor | float, may_rezero: bool
) -> tuple[Candidate, Problem]:
    seen = candidate.observation
    candidate, edges = _settled_edges(candidate)
    weights, linked = seen.tolerant(plan.tolerance) * data_weights, (~edges.cuts).float()
    flat = uncurved(candidate.phase, linked, seen, loosely=plan.guided)
    if may_rezero and not bool(candidate.bare.any()):
        level = flat + 0.05 * candidate.has_edges  # Between step edges, even a rough floor is a level.
        candidate = candidate.zeroed_at(substrate_level(*map(seen.canvas.crop, (candidate.phase, level))))
    whitening = Whitening(seen, weights, plan.tolerance) if plan.tolerance.coherent else None
    prior = adapted_prior(candidate, plan, linked, flat, weights)
    loss = robust_loss(seen.values, weights, whitening)
    return candidate, Problem(loss, weights, plan.tolerance, prior, edges, overcount=plan.overcount)


def _rough_problem(candidate: Candidate, plan: RoughRound, data_weights: Tensor | float) -> Problem:
    seen = candidate.observation
    weights, blur_px = seen.tolerant(tuning.ROUGH) * data_weights, plan.blur_fringes * seen.fresnel_px
    loss = amplitude_loss(seen.values, weights, noise_offset(seen), blur_px)
    finest = max(int(1.4 * plan.finest_fringes * seen.fresnel_px), 1).bit_length() - 1
    edges = Edges.of(candidate.phase, torch.inf)
    return Problem(loss, weights, tuning.ROUGH, rough_prior(candidate, plan), edges, finest)


def _settled_edges(candidate: Candidate) -> tuple[Candidate, Edges]:
    """Move each edge pixel whose field is mostly the far side's over to that side."""
    edges = Edges.of(candidate.phase)
    if candidate.mixed is None or not len(edges.pixels):
        return candidate, edges
    over = edges.shares_like(candidate.unmixed(), candidate.mixed) > 0.6
    over[edges.beside :] = False
    flat = candidate.phase.flatten()
    phase = flat.index_copy(0, edges.pixels[over], flat[edges.across[over]]).view_as(candidate.phase)
    phase = without_specks(phase)
    return candidate.with_phase(phase, candidate.mixed), Edges.of(phase)


def _glimpse(objective: Objective, point: Tensor) -> Estimate:
    return objective.candidate(point).estimate()
