"""Step edges: where a thickness map jumps, and the pixels that such a jump runs through."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

STEP_RAD = 0.8
_SPECK_PX = 4
AXES = (-2, -1)


def rises(maps: Tensor) -> list[Tensor]:
    """Return the differences to the next row and to the next column of periodic maps."""
    return [maps.roll(-1, axis).sub_(maps) for axis in AXES]


def gathered(flows: list[Tensor]) -> Tensor:
    """The adjoint of `rises`."""
    down, across = flows
    return down.roll(1, AXES[0]).sub_(down).add_(across.roll(1, AXES[1])).sub_(across)


def slopes(phase: Tensor, linked: Tensor) -> list[Tensor]:
    """Return `rises`, leaving out the links that `linked` zeroes."""
    return [rise.mul_(kept) for rise, kept in zip(rises(phase), linked, strict=True)]


def curvature(phase: Tensor, linked: Tensor) -> Tensor:
    """Return minus the Laplacian, as if each step edge were the map's border."""
    return gathered(slopes(phase, linked))


def _median_of_three(first: Tensor, second: Tensor, third: Tensor) -> Tensor:
    return torch.maximum(torch.minimum(first, second), torch.minimum(torch.maximum(first, second), third))


def jumps(phase: Tensor) -> Tensor:
    """Return, as (axis, y, x), the part of each rise that the slopes around it do not account for."""
    found = []
    for axis, rise in zip(AXES, rises(phase), strict=True):
        before, after = rise.roll(2, axis), rise.roll(-2, axis)
        found.append(rise - _median_of_three(before, after, rise))
    return torch.stack(found)


@dataclass(frozen=True, eq=False)
class Edges:
    """A pixel beside a jump holds some of both sides. It has their mixed fields, not their mean height."""

    cuts: Tensor
    """(axis, y, x): True where the link to the next row or column crosses a jump."""
    pixels: Tensor
    """Flat indices of the pixels beside a jump, and then of those one further back, where the edge rings."""
    beside: int
    """How many of the pixels are beside a jump."""
    across: Tensor
    """For each, the nearest pixel on the far side."""

    @classmethod
    def of(cls, phase: Tensor, least_rad: float = STEP_RAD) -> "Edges":
        size = jumps(phase).abs_()
        # An edge may fall in two smaller jumps here and there; those next to a clear one keep it closed.
        clear = (size.amax(0) > least_rad).float()
        for axis in AXES:
            clear = clear + clear.roll(1, axis) + clear.roll(-1, axis)
        size *= (clear > 0) & (size > least_rad / 2.5)
        rows, columns = phase.shape
        around = torch.stack([size[0], size[1], size[0].roll(1, -2), size[1].roll(1, -1)]).flatten(1)
        pixels = (around.amax(0) > 0).nonzero()[:, 0]
        moves = pixels.new_tensor([[1, 0], [0, 1], [-1, 0], [0, -1]])[around[:, pixels].argmax(0)]
        across, behind = (
            (pixels // columns + move[:, 0]) % rows * columns + (pixels + move[:, 1]) % columns
            for move in (moves, -moves)
        )
        far = torch.full_like(around[0], -1, dtype=torch.long).scatter_reduce_(0, behind, across, "amax")
        further = (far.index_fill_(0, pixels, -1) >= 0).nonzero()[:, 0]
        return cls(size > 0, torch.cat([pixels, further]), len(pixels), torch.cat([across, far[further]]))

    @property
    def precision(self) -> Tensor:
        """One over the prior variance of each share."""
        beside = torch.arange(len(self.pixels), device=self.pixels.device) < self.beside
        return torch.where(beside, 0.7**-2, 0.06**-2)

    def islands(self) -> tuple[Tensor, Tensor]:
        """Return the flat indices of the pixels that jumps cut off from the rest, and their islands."""
        down, across = (~self.cuts).cpu().numpy()
        linked = np.zeros((2 * down.shape[0], 2 * down.shape[1]), bool)
        linked[::2, ::2], linked[1::2, ::2], linked[::2, 1::2] = True, down, across
        numbers = torch.from_numpy(ndimage.label(linked)[0][::2, ::2].ravel()).to(self.cuts.device).long()
        pixels = (numbers != numbers.bincount().argmax()).nonzero()[:, 0]
        return pixels, numbers[pixels]

    def mix(self, fields: Tensor, shares: Tensor) -> Tensor:
        """Give each edge pixel its share of the far side's field."""
        if not len(self.pixels):
            return fields
        return fields.flatten(1).index_add(1, self.pixels, shares * self.contrast(fields)).view_as(fields)

    def contrast(self, fields: Tensor) -> Tensor:
        flat = fields.flatten(1)
        return flat[:, self.across] - flat[:, self.pixels]

    def unmix_gradient(self, gradient: Tensor, fields: Tensor, shares: Tensor) -> Tensor:
        """Turn a gradient by the mixed fields, in place, into one by `fields`; return that by `shares`."""
        flat = gradient.flatten(1)
        here = flat[:, self.pixels]
        flat.index_add_(1, self.pixels, -shares * here).index_add_(1, self.across, shares * here)
        return (here * self.contrast(fields).conj()).real.sum(0)

    def shares_like(self, fields: Tensor, target: Tensor) -> Tensor:
        """Return the shares that bring the mixed fields nearest to `target`."""
        contrast = self.contrast(fields)
        wanted = (target - fields).flatten(1)[:, self.pixels]
        overlap = (wanted * contrast.conj()).real.sum(0)
        return (overlap / (contrast.abs().square().sum(0) + 0.05)).clamp(-0.3, 1.2)


def without_specks(phase: Tensor) -> Tensor:
    """Give each island too small to resolve the median around it; nothing else holds it in place."""
    pixels, numbers = Edges.of(phase).islands()
    specks = pixels[numbers.bincount()[numbers] <= _SPECK_PX]
    rows, columns = phase.shape
    offsets = torch.arange(-2, 3, device=phase.device)
    around = phase[
        (specks[:, None, None] // columns + offsets[:, None]) % rows,
        (specks[:, None, None] + offsets) % columns,
    ]
    return phase.flatten().index_copy(0, specks, around.flatten(1).median(1).values).view_as(phase)
