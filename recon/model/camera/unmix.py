"""Least-squares separation of the colour channels into one hologram per wavelength (DIDH-Net, step 1)."""

import torch
from torch import Tensor

from recon.model.grid.filters import convolve

_CUBIC = (-1 / 16, 0, 9 / 16, 1, 9 / 16, 0, -1 / 16)  # fills in every second pixel


def unmix_rgb(rgb: Tensor, crosstalk: Tensor) -> Tensor:
    """Turn (y, x, 3) into (wavelength, y, x), given the (wavelength, 3) response to each laser."""
    return torch.einsum("cw,yxc->wyx", torch.linalg.pinv(crosstalk), rgb)


class MosaicUnmixer:
    """Solves pixel = Σ response · hologram around every pixel of a mosaic, for two wavelengths."""

    def __init__(self, response: Tensor) -> None:
        """`response` is (wavelength, y, x)."""
        self._response = response
        first, second = convolve(response**2, _CUBIC)
        shared = convolve(response[0] * response[1], _CUBIC)
        determinant = (first * second - shared**2).clamp_min(1e-12)
        self._own = torch.stack([second, first]) / determinant
        self._other = -shared / determinant

    def __call__(self, mosaic: Tensor) -> Tensor:
        """Turn (..., 1, y, x) into (..., wavelength, y, x)."""
        sums = convolve(mosaic * self._response, _CUBIC)
        return torch.addcmul(sums * self._own, sums.flip(-3), self._other)
