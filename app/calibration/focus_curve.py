"""Read the focus and the stage's direction from frames of a clear sample along the stage.

With no reference arm, a sample that only delays the light nearly vanishes in focus.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from app.colours import Planes
from recon.errors import DuoHoloError
from recon.rig import Rig

FEWEST_POINTS = 5
LEAST_DIP = 0.08
"""The share by which contrast must fall. Noise alone varies it by 3% on a frame of 64 × 64 Bayer cells."""
LEAST_SKEW = 0.5
SKETCH_PX = 128
CENTRE_PX = 256


class NoFocus(DuoHoloError):
    """The curve has no lowest point that can be believed."""


@dataclass(frozen=True, eq=False)
class ScanPoint:
    position_m: float
    contrast: tuple[float, ...]
    sketch: Planes
    """(wavelength, y, x): a small copy with a mean of 1, so that a long scan takes little memory."""
    centre: Planes
    """(y, x): the middle of the first wavelength's plane, with all its detail."""


@dataclass(frozen=True)
class BestFocus:
    position_m: float
    by_colour_m: tuple[float, ...]


def scan_point(position_m: float, planes: Planes) -> ScanPoint:
    means = planes.mean(axis=(1, 2), keepdims=True)
    if not np.all(means > 0):
        raise NoFocus(f"The frame at {position_m * 1e3:.3f} mm holds no light from one of the lasers.")
    top, left = (max(length - CENTRE_PX, 0) // 2 for length in planes.shape[1:])
    centre = planes[0, top : top + CENTRE_PX, left : left + CENTRE_PX].copy()
    return ScanPoint(position_m, fringe_contrast(planes), sketch(planes / means), centre)


def fringe_contrast(planes: Planes) -> tuple[float, ...]:
    """Return each wavelength's RMS detail over its mean brightness, without the beam's own shape."""
    width = max(min(planes.shape[1:]) // 8, 3)
    detail = planes - ndimage.uniform_filter(planes, (1, width, width))
    return tuple((detail.std(axis=(1, 2)) / np.maximum(planes.mean(axis=(1, 2)), 1e-30)).tolist())


def sketch(planes: Planes, side_px: int = SKETCH_PX) -> Planes:
    """Average square blocks, down to no fewer than `side_px` along the shorter side."""
    block = max(min(planes.shape[1:]) // side_px, 1)
    rows, columns = (length // block for length in planes.shape[1:])
    blocks = planes[:, : rows * block, : columns * block].reshape(-1, rows, block, columns, block)
    return np.asarray(blocks.mean(axis=(2, 4)))


def depth_of_focus_m(rig: Rig) -> float:
    """Return n·λ/NA² on the camera's side, where the objective or the pixels limit the aperture."""
    wavelength_m = min(rig.wavelengths_m)
    aperture = min(wavelength_m / (2 * rig.sensor_pitch_m), rig.medium_index)
    if rig.numerical_aperture is not None:
        aperture = min(aperture, rig.numerical_aperture / rig.magnification)
    return rig.medium_index * wavelength_m / aperture**2


def lowest_point(points: Sequence[ScanPoint]) -> ScanPoint:
    """Return the point of least contrast, which must lie in a real dip inside the scan."""
    if len(points) < FEWEST_POINTS:
        raise NoFocus(f"A scan needs at least {FEWEST_POINTS} positions, and this one has {len(points)}.")
    contrast = np.mean([point.contrast for point in points], axis=1)
    if contrast.min() > (1 - LEAST_DIP) * contrast.max():
        raise NoFocus("The contrast hardly changes along the scan; put a clear sample with edges in view.")
    best = points[int(contrast.argmin())]
    positions_m = [point.position_m for point in points]
    if not min(positions_m) < best.position_m < max(positions_m):
        raise NoFocus(
            f"The least contrast is at the scan's end ({best.position_m * 1e3:.3f} mm), "
            "so the focus lies outside the scan or the sample is not clear."
        )
    return best


def best_focus(points: Sequence[ScanPoint]) -> BestFocus:
    """Find the bottom of each colour's curve between the points."""
    start_m = lowest_point(points).position_m
    positions_m = np.array([point.position_m for point in points])
    below_m, above_m = positions_m[positions_m < start_m].max(), positions_m[positions_m > start_m].min()
    curves = np.array([point.contrast for point in points]).T
    by_colour_m = [_vertex_m(positions_m, curve**2, start_m, (above_m - below_m) / 2) for curve in curves]
    return BestFocus(float(np.mean(by_colour_m)), tuple(by_colour_m))


def _vertex_m(
    positions_m: NDArray[np.float64], variance: NDArray[np.float64], vertex_m: float, spacing_m: float
) -> float:
    """Fit a parabola in a window that follows its vertex: any symmetric dip then gives its centre."""
    for _ in range(20):
        steps = (positions_m - vertex_m) / spacing_m
        weights = np.exp(-(steps**2) / 4)
        design = np.vander(steps, 3) * weights[:, None]
        curvature, slope, _ = np.linalg.lstsq(design, variance * weights)[0]
        if curvature <= 0:
            raise NoFocus("The contrast has no clear lowest point; use a thinner sample with sharp edges.")
        vertex_m += spacing_m * float(np.clip(-slope / (4 * curvature), -0.5, 0.5))
    return float(vertex_m)


def stage_sign(points: Sequence[ScanPoint], focus_m: float) -> int | None:
    """Return 1 if the distance grows with the stage's count, -1 if it falls, or None if the sample is mute.

    Light gathers behind a delay, so dI/dz = -∇²φ/k gives the phase up to the sign of z. Objects that cover
    less than half of the field and are known to delay must stand out of the substrate, not sink in.
    """
    contrast = np.mean([point.contrast for point in points], axis=1)
    clear = [point for point, value in zip(points, contrast, strict=True) if value >= np.median(contrast)]
    reach_m = min(abs(point.position_m - focus_m) for point in clear)
    before, after = (
        min(points, key=lambda point: abs(point.position_m - focus_m - side * reach_m)) for side in (-1, 1)
    )
    if before is after:
        before, after = (choose(points, key=lambda point: point.position_m) for choose in (min, max))
    skews = [_skew(_inverse_laplacian(change)) for change in after.sketch - before.sketch]
    if min(skews) > LEAST_SKEW:
        return 1
    return -1 if max(skews) < -LEAST_SKEW else None


def _inverse_laplacian(change: Planes) -> NDArray[np.float64]:
    """Solve -∇²φ = change, without the widest ripples, where drifting illumination outweighs the sample."""
    rows, columns = change.shape
    cycles = np.hypot(np.arange(rows)[:, None] / rows, np.arange(columns) / columns) * min(rows, columns) / 2
    return np.asarray(fft.idctn(fft.dctn(change) * cycles**2 / (cycles**4 + 1.5**4)))


def _skew(values: NDArray[np.float64]) -> float:
    return float(np.mean((values - values.mean()) ** 3) / max(values.std() ** 3, 1e-30))
