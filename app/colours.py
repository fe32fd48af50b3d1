"""Split a raw frame by colour for statistics, which need no interpolation between pixels."""

import numpy as np
from numpy.typing import NDArray

from recon.capture import Pixels, is_rgb
from recon.errors import InputError
from recon.rig import Rig

Planes = NDArray[np.float32]


def bayer_sites(pixels: Pixels, stride: int = 1) -> Pixels:
    """Return (4, y, x): the pixels of every `stride`-th 2×2 cell, row by row."""
    rows, columns = (length // 2 * 2 for length in pixels.shape)
    return np.stack([pixels[y : rows : 2 * stride, x : columns : 2 * stride] for y in (0, 1) for x in (0, 1)])


def site_colours(pattern: str) -> NDArray[np.float64]:
    """Return the (3, 4) matrix that averages the four sites into R, G and B."""
    return np.array([[(site == colour) / pattern.count(colour) for site in pattern] for colour in "RGB"])


def linearised(pixels: Pixels, rig: Rig, dark: Pixels) -> Pixels:
    """Return the frame that a linear sensor would have given, as far as the rig's own is measured."""
    if not (rig.optics and rig.optics.nonlinearity and rig.bit_depth):
        return pixels
    counts = pixels.astype(np.float32) - dark
    lost = counts * (4 * rig.optics.nonlinearity.values[0] / (2**rig.bit_depth - 1))
    return np.asarray(dark + 2 * counts / (1 + np.sqrt(np.maximum(1 - lost, 0))))


def laser_planes(pixels: Pixels, rig: Rig, dark: Pixels | None = None) -> Planes:
    """Return each laser's light in counts as (wavelength, y, x); a Bayer frame gives half its size."""
    light = pixels.astype(np.float32) - (np.float32(0) if dark is None else dark.astype(np.float32))
    if is_rgb(light):
        channels = np.moveaxis(light, -1, 0)
    elif light.ndim == 2 and rig.bayer_pattern:
        channels = np.tensordot(site_colours(rig.bayer_pattern).astype(np.float32), bayer_sites(light), 1)
    else:
        planes = light.reshape(-1, *light.shape[-2:])
        if len(planes) != len(rig.wavelengths_m):
            raise InputError(
                f"The frame has {len(planes)} plane(s) for {len(rig.wavelengths_m)} wavelength(s); "
                "two lasers at once need a colour camera and its Bayer order."
            )
        return planes
    return np.tensordot(np.linalg.pinv(responses(rig).T).astype(np.float32), channels, 1)


def responses(rig: Rig) -> NDArray[np.float64]:
    """Return the crosstalk matrix, or else the nearest filter alone for each laser."""
    if rig.crosstalk is not None:
        return np.array(rig.crosstalk)
    return np.eye(3)[[nearest_filter(wavelength_m) for wavelength_m in rig.wavelengths_m]]


def nearest_filter(wavelength_m: float) -> int:
    """Return 0, 1 or 2 for the R, G or B filter that passes the most of this wavelength."""
    return 0 if wavelength_m > 585e-9 else 1 if wavelength_m > 500e-9 else 2
