"""The light on the bare substrate, estimated from a hologram itself."""

import torch
from torch import Tensor

from recon.model.grid.filters import block_mean, resize
from recon.model.grid.polynomials import legendre, single_terms
from recon.optics import orders


def fringe_free_cells(plane: Tensor) -> tuple[Tensor, Tensor]:
    """Return a plane's means over some 48 × 48 cells, and how likely each is bare substrate.

    Substrate is free of fringes, so a cell counts for less the more it varies beyond the quietest quarter.
    """
    factor = max(2, min(min(plane.shape) // 8, max(plane.shape) // 48))
    mean = block_mean(plane, factor, False)
    smooth = block_mean(plane, 2, False) if factor > 3 else plane
    shape = mean.shape[0], mean.shape[1]
    variance = resize(smooth.double() ** 2, shape, "area") - resize(smooth.double(), shape, "area") ** 2
    variance = (variance.float() / mean.abs().clamp_min(0.05 * mean.mean().abs()) ** 2).clamp_min(1e-8)
    return mean, 1 / (1 + (variance / (2 * variance.quantile(0.25))) ** 2)


def substrate_light(plane: Tensor, degree: int) -> Tensor:
    """Return the smooth light that a (y, x) plane shows in its fringe-free cells."""
    mean, quiet = fringe_free_cells(plane)
    lit = (mean / mean.max()).clamp_min(1e-3)
    return robust_surface(lit.log(), quiet * lit**2, degree, plane).exp_().mul_(mean.max())


def robust_surface(cells: Tensor, weights: Tensor, degree: int, like: Tensor) -> Tensor:
    """Fit a polynomial to (y, x) cells, ignoring those that stand out; return it on the pixels of `like`."""
    units = single_terms(orders(0, degree), degree, like.device)
    basis = legendre((cells.shape[0], cells.shape[1]), degree, like.device).surface(units).flatten(1)
    level, weights = cells.flatten(), weights.flatten()
    order = level.argsort()
    fitted = level[order[torch.searchsorted(weights[order].cumsum(0), weights.sum() / 2)]]
    ridge = 1e-4 * torch.eye(len(basis), device=like.device)
    ridge[0, 0] = 0
    for _ in range(8):
        error = level - fitted
        spread = ((weights * error.abs()).sum() / weights.sum()).clamp_min(1e-4)
        weight = weights / (1 + (error / (1.5 * spread)) ** 2) ** 2
        weighted = basis * weight / weight.sum()
        terms = torch.linalg.solve(weighted @ basis.T + ridge, weighted @ level)
        fitted = terms @ basis
    return legendre((like.shape[0], like.shape[1]), degree, like.device).surface(
        torch.tensordot(terms, units, 1)
    )
