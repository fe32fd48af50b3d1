"""The loss and priors of a candidate as a function of one vector, with a preconditioner to match."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from recon.model.instrument.microscope import Loss
from recon.model.observation import Tolerance
from recon.model.specimen.edges import Edges
from recon.model.specimen.transmission import transmission_gradient
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.fitting.curvature import Curvature
from recon.solvers.joint.fitting.priors import Prior


@dataclass(frozen=True, eq=False)
class Problem:
    loss: Loss
    weights: Tensor
    """Those of the loss, from which the step sizes follow."""
    tolerance: Tolerance
    prior: Prior
    edges: Edges
    finest: int = 0
    """The finest level of the preconditioner that moves."""
    free: tuple[str, ...] = ()
    """The parts of the model that are fitted along with the map."""
    movable: Tensor | None = None
    """Confines the changes of the map."""
    overcount: float = tuning.OVERCOUNT


class Objective:
    """The vector holds the map, the share of the far side in each edge pixel, and the parameters."""

    def __init__(self, candidate: Candidate, problem: Problem) -> None:
        self._candidate, self._problem = candidate, problem
        parameters, fields, edges = candidate.model.parameters, candidate.unmixed(), problem.edges
        self._free_terms, self._share_precision = parameters.terms_of(problem.free), edges.precision
        shares = edges.shares_like(fields, fields if candidate.mixed is None else candidate.mixed)
        parts = candidate.phase.flatten(), shares, parameters.deviations
        self.start, self._sizes = torch.cat(parts), [len(part) for part in parts]
        curvature = Curvature(candidate, problem.weights, problem.tolerance)
        self._levels, self._islands = curvature.map_steps(problem.prior, edges)
        self._share_steps = curvature.share_steps(edges)
        self.first = self(self.start)
        moving = parameters.chosen(problem.free) * ~parameters.blocked(self.first[1].split(self._sizes)[2])
        self._parameter_steps = curvature.parameter_steps(moving, problem.overcount)

    def _unpacked(self, vector: Tensor) -> tuple[Candidate, Tensor]:
        phase, shares, deviations = vector.split(self._sizes)
        old = self._candidate
        deviations = old.model.parameters.bounded(deviations)
        model = old.model.with_deviations(deviations, self._free_terms) if self._free_terms else old.model
        return replace(old, model=model, phase=phase.view_as(old.phase), mixed=None), shares

    def candidate(self, vector: Tensor) -> Candidate:
        candidate, shares = self._unpacked(vector)
        return replace(candidate, mixed=self._problem.edges.mix(candidate.unmixed(), shares))

    def __call__(self, vector: Tensor) -> tuple[Tensor, Tensor]:
        (candidate, shares), problem = self._unpacked(vector), self._problem
        model, phase, fields = candidate.model, candidate.phase, candidate.unmixed()
        value, by_fields, by_terms = model.gradient(
            problem.edges.mix(fields, shares), problem.loss, self._free_terms
        )
        by_shares = problem.edges.unmix_gradient(by_fields, fields, shares)
        if candidate.patches:
            by_fields *= 1 - candidate.patches.where
        by_phase, by_specimen = transmission_gradient(by_fields, fields, phase, model.terms)
        penalty, pull = problem.prior(phase)
        by_phase += pull
        held, deviations = self._share_precision * shares, model.parameters.deviations
        value += penalty + (held @ shares + problem.overcount * deviations @ deviations) / 2
        by_parameters = problem.overcount * deviations
        if self._free_terms:
            by_parameters = by_parameters + model.parameters.gradient(by_terms | by_specimen)
            by_parameters *= vector[-len(deviations) :] == deviations
        return value, torch.cat([by_phase.flatten(), by_shares + held, by_parameters])

    def precondition(self, gradient: Tensor) -> Tensor:
        by_phase, by_shares, by_parameters = gradient.split(self._sizes)
        by_phase, movable = by_phase.view_as(self._candidate.phase), self._problem.movable
        if movable is not None:
            moves = self._levels(by_phase * movable, self._problem.finest).mul_(movable)
        else:
            moves = self._levels(by_phase, self._problem.finest)
            if self._islands:
                self._islands.add_moves(moves, by_phase)
        return torch.cat(
            [moves.flatten(), by_shares * self._share_steps, self._parameter_steps @ by_parameters]
        )
