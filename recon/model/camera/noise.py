"""The noise of a hologram, measured on the hologram."""

import torch
from torch import Tensor

from recon.model.filters import block_mean

_FAINTEST = 0.004  # No real bench matches the model better than this share of the illumination.


def noise_variance(values: Tensor, expected: Tensor, valid: Tensor, stride: int) -> Tensor:
    """Return each pixel's variance as floor + slope · expected, for (y, x) maps.

    The finest checkerboard holds the least signal, so its power in the calmest cells is the noise. The same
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
    calm = power <= 2 * power.quantile(0.2)
    variance = power[calm].mean().clamp_min(_FAINTEST**2)
    usual = level[calm].median().clamp_min(1e-3)
    # Shot noise alone is a few percent of the signal; what far exceeds that is additive.
    additive = (variance / usual / 0.03).clamp(0.15, 0.85)
    return variance * (additive + (1 - additive) * expected.clamp_min(0) / usual)
