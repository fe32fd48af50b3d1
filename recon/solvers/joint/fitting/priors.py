"""Gaussian priors whose variance follows the map itself, so that objects are smoothed but not shrunk."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from recon.model.grid.filters import blur
from recon.model.observation import Observation
from recon.model.specimen.edges import curvature, gathered, rises, slopes
from recon.model.specimen.substrate import substrate_rad
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate

_LOCAL_PX = 3  # Local means span about the finest detail that an objective passes, in sensor pixels.


@dataclass(frozen=True, eq=False)
class Prior:
    """½ Σ level·map² + pit·min(map, 0)² + slope·|∇map|² + bend·(curvature − usual)², but for cut links."""

    level: Tensor
    pit: Tensor | float
    slope: Tensor
    bend: Tensor
    linked: Tensor
    """(axis, y, x): 0 for a link to the next row or column that crosses a step edge, and else 1."""
    usual: Tensor | float = 0.0

    def __call__(self, phase: Tensor) -> tuple[Tensor, Tensor]:
        """Return the penalty and its gradient."""
        own = slopes(phase, self.linked)
        moment = gathered(own).sub_(self.usual).mul_(self.bend)
        flows = rises(moment)
        for flow, slope, linked in zip(flows, own, self.linked, strict=True):
            flow.mul_(linked).addcmul_(slope, self.slope)
        gradient = gathered(flows).addcmul_(phase, self.level).add_(phase.clamp_max(0).mul_(self.pit))
        return (gradient.flatten() @ phase.flatten() - moment.mul_(self.usual).sum()) / 2, gradient


def rough_prior(candidate: Candidate, plan: tuning.RoughRound) -> Prior:
    """The same everywhere, but for the bare substrate. Pits are unlikely while the fringes are blurred."""
    seen, phase = candidate.observation, candidate.phase
    inside, _ = _in_view(seen)
    bare, area = candidate.bare * inside, seen.binning**2
    loose = tuning.ROUGH_LEVEL * inside / (1 + phase**2 / 4) ** 2
    return Prior(
        area * (tuning.BARE_LEVEL / 3 * bare + loose),
        tuning.ROUGH_PIT * (plan.blur_fringes > 0.3 and bool(bare.any())),
        tuning.BARE_SLOPE * bare + tuning.ROUGH_SLOPE * inside,
        torch.full_like(phase, tuning.ROUGH_BEND * plan.stiffness / area),
        phase.new_ones(2, *phase.shape),
    )


def adapted_prior(
    candidate: Candidate, plan: tuning.Round, linked: Tensor, flat: Tensor, weights: Tensor
) -> Prior:
    """`flat` marks where the map has no curvature, and `weights` are the data's."""
    seen, phase = candidate.observation, candidate.phase
    area, fringe_px, informed = seen.binning**2, seen.fresnel_px * seen.binning, information(seen, weights)
    inside, bendable = _in_view(seen)
    level, slope, bending = energies(phase, linked, seen.binning)
    flat_rad = plan.flat_rad / tuning.USUAL_FRINGE_PX
    level_rad = max(plan.level_rad, substrate_rad(seen))
    bare = candidate.bare * inside * (1 if plan.guided else tuning.SETTLED_BARE)
    flat, low = flat * inside, _within(level, level_rad)
    bend = bend_weight(bending + min(flat_rad / 8, 1e-3) ** 2, informed) * bendable / area
    sums = torch.stack([phase * low, low, phase.clamp_max(0), curvature(phase, linked) * bend, bend])
    low_sum, low_count, sunk, moment, total = blur(sums, seen.fresnel_px / 2)
    # Dust and the twin image swing about zero. The foot of an object does not.
    substrate = low * _within((low_sum / (low_count + 1e-3)).square_(), level_rad / 3) * inside**2
    substrate *= min(1, (max(0.1, substrate_rad(seen)) / level_rad) ** 2)
    return Prior(
        area
        * (
            low * (tuning.SPARSITY / level_rad**2 * inside + tuning.FLAT_LEVEL * flat)
            + tuning.SUBSTRATE_LEVEL * substrate
            + tuning.BARE_LEVEL * bare
        ),
        tuning.MOAT * informed * area * (-(sunk / tuning.PIT_RAD).square_()).clamp_min_(-30).exp_() * inside,
        tuning.SPARSITY / flat_rad**2 * _within(slope, flat_rad) * inside
        + tuning.FLAT_SLOPE * flat * _within(slope, tuning.FLAT_RAD / tuning.USUAL_FRINGE_PX)
        + tuning.SUBSTRATE_SLOPE * fringe_px**2 * substrate
        + tuning.BARE_SLOPE * bare,
        bend,
        linked,
        # Drawn to its local mean and not to zero, the curvature of a lens is not shrunk.
        moment / total * (1 - flat) * inside,
    )


def prior_cost(candidate: Candidate, cuts: Tensor, weights: Tensor) -> Tensor:
    """Return each pixel's penalty, with the weights that it would itself choose, for comparing candidates."""
    seen, phase = candidate.observation, candidate.phase
    area = seen.binning**2
    bending = energies(phase, (~cuts).float(), seen.binning)[2] + 1e-6
    cost = bend_weight(bending, information(seen, weights)) * bending * (0.75 * area)
    slope = sum(rise.square_().clamp_max_(0.1) for rise in rises(phase))
    cost += (
        candidate.bare
        * _in_view(seen)[0]
        * (tuning.BARE_SLOPE * slope + tuning.BARE_LEVEL * area * phase**2)
        / 2
    )
    return (
        cost
        + (-phase).clamp_(0, 1) * (tuning.PIT_COST * area)
        + cuts.sum(0) * (tuning.EDGE_COST * seen.binning)
    )


def energies(phase: Tensor, linked: Tensor, binning: int) -> Tensor:
    """Return the local mean squares of value, gradient and Laplacian, per sensor pixel, as (3, y, x)."""
    down, across = own = slopes(phase, linked)
    steepness = down.square().addcmul_(across, across) / binning**2
    squares = torch.stack([phase.square(), steepness, gathered(own).square_() / binning**4])
    return blur(squares, _LOCAL_PX / binning)


def bend_weight(bending: Tensor, information: float) -> Tensor:
    """Return the weight of (∇²map)² that the evidence favours, given its local mean and the data's curvature.

    The map's degrees of freedom per pixel are sqrt(information / weight) / 8, and the best weight is that
    over the mean square (MacKay's rule). Half as much again lets pure noise settle to smooth.
    """
    return (bending * (8 / math.sqrt(information))).pow(-2 / 3) * 1.5


def information(observation: Observation, weights: Tensor) -> float:
    """Return the loss's curvature along fine detail of the phase, per sensor pixel."""
    each = observation.per_wavelength(weights).sum(0).mean((1, 2), keepdim=True)
    return 2 * float((each * observation.wavenumbers**2).sum()) / observation.binning**2 + 1e-6


def _within(square: Tensor, size: float) -> Tensor:
    """Return 1 for values well under `size`, falling so fast that a weight has no pull on those well over."""
    return (size**2 / (size**2 + square)) ** 2


def _in_view(seen: Observation) -> tuple[Tensor, Tensor]:
    """Return how firmly the priors on level and slope, and the one on curvature, apply on the canvas.

    Beyond the frame nothing shows where the substrate is. Without an arm, an object that is drawn to zero
    there sinks within the frame.
    """
    beyond_px = seen.canvas.beyond_px(seen.device)
    far = (beyond_px / (2 * seen.fresnel_px)).clamp_max_(1) * (not seen.rig.has_arm)
    return torch.where(beyond_px > 0, tuning.BEYOND_FRAME, 1) * 0.01**far, 0.1**far
