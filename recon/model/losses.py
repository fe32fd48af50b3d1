"""Measures of the distance between a predicted hologram and the recorded one."""

import torch
from torch import Tensor

from recon.model.filters import blur
from recon.model.forward import Loss


def robust_loss(values: Tensor, weights: Tensor, knee: float = 3.0) -> Loss:
    """Half χ² for errors within `knee` standard deviations, growing only linearly beyond."""
    steepness, one = weights / knee**2, values.new_ones(())

    def loss(predicted: Tensor) -> tuple[Tensor, Tensor]:
        error = predicted.sub_(values)
        scaled = error * steepness
        root = torch.addcmul(one, scaled, error).sqrt_()
        return (root - 1).sum() * knee**2, scaled.div_(root).mul_(knee**2)

    return loss


def amplitude_loss(values: Tensor, weights: Tensor, offset: float, blur_px: float = 0) -> Loss:
    """Half χ² between square roots, which has fewer false minima. `weights` hold at an intensity of 1.

    `offset` keeps noisy values positive. `blur_px` blurs both holograms first, which hides the fine fringes.
    """

    def softened(maps: Tensor) -> Tensor:
        return blur(maps, blur_px) if blur_px else maps

    measured = (softened(values) + offset).clamp_min(0).sqrt()
    weights = weights * 4 * (1 + offset)

    def loss(predicted: Tensor) -> tuple[Tensor, Tensor]:
        root = softened(predicted).add_(offset).clamp_min_(1e-6).sqrt_()
        error = root - measured
        weighted = error * weights
        return error.mul_(weighted).sum() / 2, softened(weighted.div_(root).mul_(0.5))

    return loss
