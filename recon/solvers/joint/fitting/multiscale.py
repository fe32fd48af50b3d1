"""A multilevel (BPX) preconditioner: it moves each scale of a map, at each place, as far as is safe there."""

from collections.abc import Callable

import torch
from torch import Tensor

from recon.model.grid.filters import block_mean, convolve, padded, resize

# For a quadratic B-spline one pixel wide: its mean squared gradient and Laplacian, over its mean square.
SPLINE_SLOPE, SPLINE_BEND = 3.6, 28.0
_SMALLEST_ISLAND_PX = 50


def _refined(maps: Tensor) -> Tensor:
    """Double both axes of a periodic map by the B-spline rule [1, 3, 3, 1] / 4."""
    wide = padded(maps, 1, "circular")
    return resize(wide, (2 * wide.shape[-2], 2 * wide.shape[-1]))[..., 2:-2, 2:-2]


def _coarsened(maps: Tensor) -> Tensor:
    """The adjoint of `_refined`."""
    return block_mean(convolve(padded(maps, 2, "circular"), (0.5, 1, 0.5)), 2)[..., 1:-1, 1:-1]


class Multiscale:
    def __init__(
        self,
        data: Tensor,
        shares: Callable[[int], tuple[float, ...]],
        value: Tensor,
        slope: Tensor,
        bend: Tensor,
    ) -> None:
        """The data's curvature along a bump is the sum of the `data` maps, times the `shares` of its width.

        The other three maps weigh a prior's squared value, gradient and Laplacian.
        """
        self._gains: list[Tensor] = []
        weights, width = torch.cat([torch.stack([value, slope, bend]), data]), 1
        while True:
            prior = (
                weights[0] + weights[1] * (SPLINE_SLOPE / width**2) + weights[2] * (SPLINE_BEND / width**4)
            )
            for plane, share in zip(weights[3:], shares(width), strict=True):
                prior.add_(plane, alpha=share)
            self._gains.append(1 / ((prior + 1e-6) * width**2))
            if any(n % 2 or n < 8 for n in weights.shape[-2:]) or width >= 64:
                break
            weights, width = _coarsened(weights) / 4, width * 2

    def __call__(self, gradient: Tensor, finest: int = 0) -> Tensor:
        """Levels below `finest` are left still."""
        levels = [gradient]
        for _ in self._gains[1:]:
            levels.append(_coarsened(levels[-1]))
        total = levels.pop() * self._gains[-1]
        for level in reversed(range(len(levels))):
            total = _refined(total)
            if level >= finest:
                total.addcmul_(levels[level], self._gains[level])
        return total.contiguous()


class Islands:
    """Lets each plateau rise as a whole, which no sum of smooth bumps does well."""

    def __init__(self, pixels: Tensor, numbers: Tensor, curvature: Tensor) -> None:
        """`pixels` are flat indices, `numbers` their islands, and `curvature` each pixel's share."""
        self._pixels, self._numbers = pixels, numbers
        self._gains = (numbers.bincount() >= _SMALLEST_ISLAND_PX) / (
            numbers.bincount(curvature.flatten()[pixels]).float() + 10
        )

    def add_moves(self, moves: Tensor, gradient: Tensor) -> None:
        sums = torch.zeros_like(self._gains).index_add_(0, self._numbers, gradient.flatten()[self._pixels])
        moves.view(-1).index_add_(0, self._pixels, (sums * self._gains)[self._numbers])
