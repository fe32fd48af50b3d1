"""Hot and dead pixels that no dark frame or flat has shown."""

import torch
from torch import Tensor

from recon.model.grid.filters import padded

_APART = 1.5  # A defect lies outside its neighbours' range by this many times that range,
_LEAST = 0.15  # and by this share of the illumination.


def repaired(values: Tensor, valid: Tensor, stride: int) -> tuple[Tensor, Tensor]:
    """Mark each pixel that stands out alone as not valid, and give it the middle of its neighbours' range.

    Light that has diffracted never falls on one pixel only. `stride` is 2 for a mosaic.
    """
    rows, columns = values.shape[-2:]
    wide = padded(values, stride, "reflect")
    lowest, highest = torch.full_like(values, torch.inf), torch.full_like(values, -torch.inf)
    for y, x in ((y * stride, x * stride) for y in range(3) for x in range(3) if (y, x) != (1, 1)):
        neighbour = wide[..., y : y + rows, x : x + columns]
        torch.minimum(lowest, neighbour, out=lowest)
        torch.maximum(highest, neighbour, out=highest)
    middle, span = (lowest + highest) / 2, highest - lowest
    alone = (values - middle).abs() > (_APART + 0.5) * span + _LEAST
    return torch.where(alone, middle, values), valid & ~alone
