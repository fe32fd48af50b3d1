"""Hints of a slip that the raw frames give. A smooth, faint object can fit well in spite of one."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.measure import block_reduce

from recon.capture import Capture, Pixels, is_rgb
from recon.model.camera.mosaic import clipped, colour_index, full_scale
from recon.model.grid.propagate import fresnel_px

_ALIKE = 0.06
_SAMPLE_CONTRAST = 0.1  # Dust rings stay under half of this.
_LEAST_RANGE, _LEAST_EXPOSURE = 0.015, 0.2
_CELL_PX, _LEAST_VARIANCE = 6, 1.0  # Under that many counts squared, rounding is much of the noise.


def colour_error(capture: Capture) -> float:
    """Return the sine of the angle between the hologram's mean colour and any mixture of the two lasers.

    It is NaN without two lasers, their crosstalk and three colours.
    """
    rig, pixels = capture.rig, capture.frames[0].pixels
    if len(rig.crosstalk or ()) != 2 or not (is_rgb(pixels) or (rig.bayer_pattern and pixels.ndim == 2)):
        return math.nan
    cells = _cells(capture, pixels)
    sums = cells[:, np.isfinite(cells).all(0)].sum(1)
    index = np.arange(3) if is_rgb(pixels) else colour_index(str(rig.bayer_pattern), (2, 2)).ravel()
    colours = np.bincount(index, sums) / np.bincount(index)
    normal = np.cross(*np.array(rig.crosstalk))
    return float(abs(normal @ colours) / (np.linalg.norm(normal) * np.linalg.norm(colours) + 1e-30))


def is_as_bright_as_its_flat(capture: Capture) -> bool:
    """An open reference arm would change the level, unless by chance."""
    if capture.flat is None:
        return False
    hologram, flat = (
        np.nanmean(_cells(capture, own), (1, 2)) for own in (capture.frames[0].pixels, capture.flat)
    )
    return bool((abs(hologram - flat) < _ALIKE * flat).all())


def flat_shows_a_sample(capture: Capture) -> bool:
    flat = capture.background if capture.flat is None else capture.flat
    assert flat is not None
    light = np.nan_to_num(_cells(capture, flat).mean(0))
    width = round(fresnel_px(capture.rig, capture.rig.sensor_pitch_m, capture.collimated_m[0])) + 3
    fringes = ndimage.uniform_filter(light, 2) - ndimage.uniform_filter(light, width)
    return bool(fringes.std() > _SAMPLE_CONTRAST * light.mean())


def noise_growth(capture: Capture) -> float:
    """Return the power of the light with which the noise's variance grows.

    Shot noise gives 1 on a linear sensor, and about 0 behind a gamma curve. Floats give NaN, and so
    do dim frames, in which the read noise may prevail.
    """
    pixels = capture.frames[0].pixels
    counts = pixels[..., 1] if is_rgb(pixels) else pixels.reshape(-1, *capture.shape)[0]
    counts = counts[::2, ::2] if capture.rig.bayer_pattern and pixels.ndim == 2 else counts
    if pixels.dtype.kind == "f" or min(counts.shape) < 8 * _CELL_PX:
        return math.nan
    grain = counts.astype(np.float32)
    for axis in (0, 1):
        grain = ndimage.correlate1d(grain, [1, -3, 3, -1], axis) / math.sqrt(20)
    level, power, full = (
        block_reduce(each, _CELL_PX, np.mean)[1:-1, 1:-1].ravel()
        for each in (counts, grain**2, clipped(counts, capture.rig.bit_depth))
    )
    sound = (full == 0) & (level > 0) & (power > 0)
    dim = level.mean() < _LEAST_EXPOSURE * full_scale(pixels, capture.rig.bit_depth)
    if (
        dim
        or sound.sum() < 30
        or np.median(power) < _LEAST_VARIANCE
        or level[sound].std() < _LEAST_RANGE * level.mean()
    ):
        return math.nan
    return float(np.polyfit(np.log(level[sound]), np.log(power[sound]), 1)[0])


def _cells(capture: Capture, pixels: Pixels) -> NDArray[np.float32]:
    """Return (channel, y, x) above the dark level, at half the resolution. A mosaic gives four channels."""
    counts = pixels.astype(np.float32) - (0 if capture.dark is None else capture.dark)
    if counts.ndim == 3:
        return (np.moveaxis(counts, 2, 0) if is_rgb(pixels) else counts)[:, ::2, ::2]
    rows, columns = (n // 2 * 2 for n in counts.shape)
    return np.stack([counts[y:rows:2, x:columns:2] for y in (0, 1) for x in (0, 1)])
