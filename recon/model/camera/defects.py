"""Hot and dead pixels that no dark frame or flat has shown, and the shadows of dust near the sensor."""

import torch
from torch import Tensor

from recon.model.grid.filters import blur, padded

_APART = 1.5  # A defect lies outside its neighbours' range by this many times that range,
_LEAST = 0.15  # and by this share of the illumination.
_SHADOW, _SHADOW_PX, _STANDS_OUT = 0.08, 6, 5  # a flat's local RMS; over this width; times its usual one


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


def shadows(beams: Tensor) -> Tensor:
    """Mark (y, x) where a flat shows a speck. Its shadow moves with the light, so no flat divides it out."""
    smooth = blur(beams, _SHADOW_PX).clamp_min(1e-3 * float(beams.max()))
    power = blur((blur(beams, 1) / smooth - 1).square_().mean(0), 1.5)
    return power > (_STANDS_OUT**2 * power[::4, ::4].median()).clamp_min(_SHADOW**2)
