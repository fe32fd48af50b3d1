"""The level of the sample-free ground, estimated from a hologram itself."""

import math

import torch
from torch import Tensor

from recon.model.filters import block_mean, blur, resize
from recon.model.polynomials import Polynomials


def ground_cells(plane: Tensor) -> tuple[Tensor, Tensor]:
    """Return a plane's means over some 48 × 48 cells, and how likely each is bare ground.

    Ground is free of fringes, so a cell counts for less the more it varies beyond the calmest quarter.
    """
    factor = max(2, min(min(plane.shape) // 8, max(plane.shape) // 48))
    mean = block_mean(plane, factor, False)
    smooth = block_mean(plane, 2, False) if factor > 3 else plane
    shape = mean.shape[0], mean.shape[1]
    variance = resize(smooth.double() ** 2, shape, "area") - resize(smooth.double(), shape, "area") ** 2
    variance = (variance.float() / mean.abs().clamp_min(0.05 * mean.mean().abs()) ** 2).clamp_min(1e-8)
    return mean, 1 / (1 + (variance / (2 * variance.quantile(0.25))) ** 2)


def ground_level(plane: Tensor, degree: int) -> Tensor:
    """Fit a polynomial to the logarithm of a (y, x) plane's calm cells, ignoring those that stand out."""
    mean, calm = ground_cells(plane)
    level = mean.clamp_min(1e-3 * mean.max()).log().flatten()
    basis = Polynomials((mean.shape[0], mean.shape[1]), degree, plane.device).basis().flatten(1)
    calm = calm.flatten() * (mean / mean.max()).flatten().clamp_min(0) ** 2
    order = level.argsort()
    fitted = level[order[torch.searchsorted(calm[order].cumsum(0), calm.sum() / 2)]]
    ridge = 1e-4 * torch.eye(len(basis), device=plane.device)
    ridge[0, 0] = 0
    for _ in range(8):
        error = level - fitted
        spread = ((calm * error.abs()).sum() / calm.sum()).clamp_min(1e-4)
        weight = calm / (1 + (error / (1.5 * spread)) ** 2) ** 2
        weighted = basis * weight / weight.sum()
        terms = torch.linalg.solve(weighted @ basis.T + ridge, weighted @ level)
        fitted = terms @ basis
    return Polynomials((plane.shape[0], plane.shape[1]), degree, plane.device).surface(terms).exp_()


def calm_ground(planes: Tensor, variance: Tensor, width_px: float, ripple: float) -> Tensor:
    """Return 1 where the planes, blurred this wide, show only noise and this share of ripple."""
    ground = torch.stack([ground_level(plane, 3) for plane in planes])
    allowed = variance / (4 * math.pi * width_px**2) + (ripple * ground.clamp_min(1)) ** 2
    activity = blur(blur(planes - ground, width_px) ** 2 / allowed, 2 * width_px).mean(0)
    return 1 / (1 + (activity / 2.5) ** 4)
