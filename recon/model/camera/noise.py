"""The noise of a hologram, measured on the hologram."""

import math

import torch
from torch import Tensor

from recon.model.grid.filters import block_mean, blur

_FAINTEST = 0.004  # No real bench matches the model better than this share of the illumination.
_LEAST_RIPPLE, _MOST_RIPPLE = 0.002, 0.04


def noise_variance(values: Tensor, expected: Tensor, valid: Tensor, stride: int) -> Tensor:
    """Return each pixel's variance as floor + slope · expected, for (y, x) maps.

    The finest checkerboard holds the least signal, so its power in the quietest cells is the noise. The same
    bound, taken for the brighter and darker cells apart, tells shot noise from additive noise.
    `stride` is 2 for a mosaic, whose neighbours of one colour lie two pixels apart.
    """
    detail, sound = values, valid
    for axis in (0, 1):
        n = detail.shape[axis] - 2 * stride
        before, here, after = (detail.narrow(axis, k * stride, n) for k in range(3))
        detail = (before + after - 2 * here) / 6**0.5
        sound = torch.stack([sound.narrow(axis, k * stride, n) for k in range(3)]).all(0)
    cell = min(12, *detail.shape)
    count = block_mean(sound.float(), cell)
    usable = count >= 0.5 * count.max()
    power = (block_mean(detail**2 * sound, cell) / count.clamp_min(1e-6))[usable]
    level = block_mean(expected[stride:-stride, stride:-stride], cell)[usable]
    quiet = power <= 2 * power.quantile(0.2)
    variance = power[quiet].mean().clamp_min(_FAINTEST**2)
    usual = level[quiet].median().clamp_min(1e-3)
    # Shot noise alone is a few percent of the signal; what far exceeds that is additive.
    additive = (variance / usual / 0.03).clamp(0.15, 0.85)
    return variance * (additive + (1 - additive) * expected.clamp_min(0) / usual)


def coherent_ripple(planes: Tensor, fringe_px: float, variance: float, quietest: float) -> float:
    """Return the RMS of patterns about a fringe wide, beyond white noise of this variance.

    It is taken in the `quietest` share of the (wavelength, y, x) planes, since a sample adds its own.
    """
    factor = max(1, min(int(fringe_px / 7), min(planes.shape[1:]) // 8))
    width_px = max(fringe_px / 5, 1) / factor
    smooth = blur(block_mean(planes, factor), width_px)
    band = smooth - blur(smooth, 3 * width_px)
    power = blur((band - blur(band, 3 * width_px)).square(), 4 * width_px).mean(0)
    white = 0.5 * variance / (4 * math.pi * (width_px * factor) ** 2)
    found = 1.5 * float(power[::2, ::2].quantile(quietest)) - white
    return min(math.sqrt(max(found, _LEAST_RIPPLE**2)), _MOST_RIPPLE)
