"""Where a candidate fails to explain the hologram, and choosing between candidates object by object."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from recon.model.grid.filters import blur, grown
from recon.model.observation import Observation, Tolerance
from recon.model.specimen.edges import Edges
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.fitting.priors import prior_cost

# Differences are weighed whole, and then the large and the small ones apart, in case they joined two objects.
_DIFFERENT_RAD = ((0.5, torch.inf), (3.0, torch.inf), (0.5, 3.0))
_ANOTHER_ORDER_RAD = 0.8


def _squared_errors(candidate: Candidate, weights: Tensor) -> Tensor:
    return (candidate.model.predict(candidate.fields) - candidate.observation.values).square_() * weights


def local_misfit(candidate: Candidate, tolerance: Tolerance = tuning.SEARCH) -> Tensor:
    """Return the local mean of χ² on the canvas: about 1 or less where the candidate is right."""
    seen = candidate.observation
    return seen.canvas.extend(blur(_squared_errors(candidate, seen.tolerant(tolerance)).mean((0, 1)), 2.5))


def unexplained(candidate: Candidate) -> Tensor:
    """Mark where the misfit stands out, leaving out specks."""
    misfit = local_misfit(candidate, tuning.CHOICE)
    usual = max(float(misfit[::4, ::4].quantile(0.25)) / 0.8, 1)
    return blur((misfit > tuning.UNEXPLAINED * usual).float(), 1.5) > 0.6


def unexplained_share(candidate: Candidate, tolerance: Tolerance = tuning.CHOICE) -> float:
    """Return the share of the fringes that the candidate does not explain."""
    seen = candidate.observation
    fringes = seen.contrast.sum((0, 1)).sqrt() + 1e-9
    failed = seen.canvas.crop(local_misfit(candidate, tolerance)) > tuning.UNEXPLAINED
    return float((failed * fringes).sum() / fringes.sum())


def price(candidate: Candidate) -> float:
    """Return the factor by which a specimen that absorbs must fit better than a clear one."""
    return tuning.EXTINCTION_PRICE if candidate.greatest_loss > tuning.PLAIN_EXTINCTION else 1.0


def cost_map(candidate: Candidate, tolerance: Tolerance = tuning.CHOICE, data_only: bool = False) -> Tensor:
    """Return each canvas pixel's share of the negative log posterior."""
    seen = candidate.observation
    weights = seen.tolerant(tolerance)
    data = (9 * ((1 + _squared_errors(candidate, weights) / 9).sqrt() - 1)).sum((0, 1))
    if data_only:
        return seen.canvas.embed(data) * price(candidate)
    return seen.canvas.embed(data) + prior_cost(candidate, Edges.of(candidate.phase).cuts, weights)


def total_cost(candidate: Candidate, tolerance: Tolerance = tuning.CHOICE) -> float:
    return float(cost_map(candidate, tolerance).sum())


def best_of(candidates: Iterable[Candidate]) -> Candidate:
    """Return the cheapest, with each object that another explains better."""
    best, *others = sorted(candidates, key=total_cost)
    for other in others:
        best, _ = fuse(best, other)
    return best


def fuse(held: Candidate, rival: Candidate) -> tuple[Candidate, float]:
    """Take from `rival` each connected difference that lowers the cost; return the outcome and the saving."""
    seen, own, theirs = held.observation, cost_map(held), cost_map(rival)
    first = float(own.sum())
    for least_rad, most_rad in _DIFFERENT_RAD:
        apart = (rival.phase - held.phase).abs()
        parts = _Parts.of(seen, (apart > least_rad) & ~grown(apart > most_rad, seen.fresnel_px))
        better = parts.sums(theirs - own) < 0
        if not better.any():
            continue
        taken = held.phase.new_tensor(better[parts.owner] * np.clip(1 - parts.fringes / 0.8, 0, 1))
        fields = held.fields
        fused = held.with_phase(
            torch.lerp(held.phase, rival.phase, taken), fields + taken * (rival.fields - fields)
        )
        # The rival's saving may rest on its own parameters, or on relief that reaches beyond the part taken.
        if float((cost := cost_map(fused)).sum()) < float(own.sum()):
            held, own = replace(fused, starts=tuple(dict.fromkeys(held.starts + rival.starts))), cost
    return held, first - float(own.sum())


def contested(
    best: Candidate,
    rivals: Iterable[Candidate],
    tolerance: Tolerance = tuning.CHOICE,
    data_only: bool = False,
) -> Tensor:
    """Mark where a rival lies on another fringe order, and yet costs about the same."""
    seen, own = best.observation, cost_map(best, tolerance, data_only)
    marked, misfit = np.zeros(seen.canvas.shape, bool), cost_map(best, tuning.CLOSE, True)
    for rival in rivals:
        apart = rival.phase - best.phase
        # Without an arm, broad differences are the soft modes that the error bars carry.
        apart -= seen.canvas.crop(apart).median() if seen.rig.has_arm else blur(apart, seen.fresnel_px)
        differs = blur((apart.abs() > _ANOTHER_ORDER_RAD).float(), 1.5) > 0.8
        parts = _Parts.of(seen, differs & (seen.canvas.beyond_px(seen.device) == 0))
        close = parts.sums(cost_map(rival, tolerance, data_only)) < tuning.CLOSE_RIVAL * parts.sums(own)
        close &= parts.sums(cost_map(rival, tuning.CLOSE, True)) < tuning.PLAINLY_WORSE * parts.sums(misfit)
        marked |= close[parts.owner] & (parts.fringes == 0)
    return torch.from_numpy(marked).to(seen.device)


class _Parts(NamedTuple):
    """Connected differences. An error's light spreads, so each part also answers for the pixels near it."""

    owner: NDArray[np.int32]
    """The number of each pixel's part, or 0 if none is near."""
    fringes: NDArray[np.float64]
    """The distance from that part, in Fresnel lengths."""

    @classmethod
    def of(cls, seen: Observation, differs: Tensor) -> "_Parts":
        parts, count = ndimage.label(grown(differs, seen.fresnel_px / 3).cpu().numpy())
        if not count:
            return cls(parts, np.ones(parts.shape))
        distance, nearest = ndimage.distance_transform_edt(parts == 0, return_indices=True)
        return cls(
            np.where(distance < 1.5 * seen.fresnel_px + 2, parts[tuple(nearest)], 0),
            distance / seen.fresnel_px,
        )

    def sums(self, costs: Tensor) -> NDArray[np.float64]:
        """Return each part's cost; that of part 0 is zero."""
        sums = np.bincount(self.owner.ravel(), costs.cpu().numpy().ravel()).astype(float)
        sums[0] = 0
        return sums
