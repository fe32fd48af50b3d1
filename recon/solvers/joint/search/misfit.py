"""Where a sample fails to explain the hologram, and choosing between two samples object by object."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from recon.compute.waves import squared_modulus
from recon.model.filters import blur
from recon.model.observation import Observation, Tolerance
from recon.solvers.joint.fitting.descent import SEARCH_TOLERANCE, ground_cost, information
from recon.solvers.joint.fitting.edges import Edges
from recon.solvers.joint.fitting.priors import bend_cost, energies
from recon.solvers.joint.fitting.sample import Sample

BAD_MISFIT = 1.7
# Differences are weighed whole, and then the large and the small ones apart, in case they joined two objects.
_DIFFERENT_RAD = ((0.5, torch.inf), (3.0, torch.inf), (0.5, 3.0))
_CUT_COST = 1.0  # per sensor pixel of sheer edge


def _squared_errors(sample: Sample, tolerance: Tolerance) -> Tensor:
    seen = sample.observation
    return (sample.estimate().predicted() - seen.values).square_() * seen.tolerant(tolerance)


def local_misfit(sample: Sample, tolerance: Tolerance = SEARCH_TOLERANCE) -> Tensor:
    """Return the local mean of χ² on the canvas: about 1 or less where the sample is right."""
    seen = sample.observation
    return seen.canvas.extend(blur(_squared_errors(sample, tolerance).mean((0, 1)), 2.5))


def unexplained(sample: Sample, tolerance: Tolerance = SEARCH_TOLERANCE) -> Tensor:
    """Mark where the misfit stands out, leaving out specks."""
    misfit = local_misfit(sample, tolerance)
    usual = max(float(misfit[::4, ::4].quantile(0.25)) / 0.8, 1)
    return blur((misfit > BAD_MISFIT * usual).float(), 1.5) > 0.6


def unexplained_share(sample: Sample, tolerance: Tolerance) -> float:
    """Return the share of the area with fringes that the sample does not explain."""
    seen = sample.observation
    busy = 1.001 - seen.calm
    return float(((seen.canvas.crop(local_misfit(sample, tolerance)) > BAD_MISFIT) * busy).sum() / busy.sum())


def cost_map(sample: Sample, tolerance: Tolerance = SEARCH_TOLERANCE) -> Tensor:
    """Return each canvas pixel's share of the negative log posterior."""
    seen, cuts = sample.observation, Edges.of(sample.phase).cuts
    data = (9 * ((1 + _squared_errors(sample, tolerance) / 9).sqrt() - 1)).sum((0, 1))
    maps = (
        sample.phase[None]
        if sample.absorption is None
        else torch.cat([sample.phase[None], sample.absorption])
    )
    bending = energies(maps, (~cuts).float(), seen.binning)[2] + 1e-6
    roughness = bend_cost(bending, information(seen, seen.tolerant(tolerance))).sum(0)
    return (
        seen.canvas.embed(data)
        + ground_cost(sample)
        + roughness * (seen.binning**2 / 2)
        + cuts.sum(0) * (_CUT_COST * seen.binning)
    )


def total_cost(sample: Sample, tolerance: Tolerance = SEARCH_TOLERANCE) -> float:
    return float(cost_map(sample, tolerance).sum())


def grown(mask: Tensor, radius_px: float) -> Tensor:
    """Return a mask widened by about `radius_px`."""
    return blur(mask.float(), radius_px / 1.5) > 0.04


def fuse(
    held: Sample,
    rival: Sample,
    where: Tensor | None = None,
    tolerance: Tolerance = SEARCH_TOLERANCE,
    handicap: Tensor | float = 0,
) -> tuple[Sample, float]:
    """Take from `rival` each connected difference that lowers the cost; return the outcome and the saving."""
    saved = 0.0
    change = (cost_map(rival, tolerance) - cost_map(held, tolerance) + handicap).cpu().numpy()
    for least_rad, most_rad in _DIFFERENT_RAD:
        apart = (rival.phase - held.phase).abs()
        if held.absorption is not None:
            apart = torch.maximum(apart, squared_modulus(rival.fields - held.fields).amax(0).sqrt())
        differs = (apart > least_rad) & ~grown(apart > most_rad, 16 / held.observation.binning)
        taken, answered, saving = _better_parts(
            held.observation, differs if where is None else differs & where, change
        )
        if not saving:
            continue
        change[answered], saved = 0, saved + saving
        absorption = None
        if held.absorption is not None and rival.absorption is not None:
            absorption = torch.lerp(held.absorption, rival.absorption, taken)
        mixed = held.fields + taken * (rival.fields - held.fields)
        held = replace(
            held, phase=torch.lerp(held.phase, rival.phase, taken), absorption=absorption, mixed=mixed
        )
    return held, saved


def _better_parts(
    seen: Observation, differs: Tensor, change: NDArray[np.float32]
) -> tuple[Tensor, NDArray[np.bool_], float]:
    """Return a soft mask of the parts that lower the cost, the pixels they answer for, and the saving."""
    parts, count = ndimage.label(grown(differs, 5 / seen.binning).cpu().numpy())
    if not count:
        return differs, parts > 0, 0.0
    # An error's light spreads beyond it, so each part also answers for the pixels nearest to it.
    distance, nearest = ndimage.distance_transform_edt(parts == 0, return_indices=True)
    owner = np.where(distance < 1.5 * seen.fresnel_px + 2, parts[tuple(nearest)], 0)
    saving = -np.bincount(owner.ravel(), change.ravel(), count + 1)
    saving[0] = 0
    answered = (saving > 0)[owner]
    taken = (answered * np.clip(1 - distance * seen.binning / 12, 0, 1)).astype(np.float32)
    return torch.from_numpy(taken).to(seen.device), answered, float(saving.clip(0).sum())
