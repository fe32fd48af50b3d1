"""What can lie on the simulated microscope.

A sample maps positions (y, x), in sensor pixels from the frame's centre, to its optical thickness in metres
and the amplitude that it transmits. Sizes shrink to fit frames below 256 pixels.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.float32]
Sample = Callable[[Grid, Grid, tuple[int, int]], tuple[Grid, Grid | float]]

TARGET_PERIOD_PX = 16.0
"""Of the target's upright bars; on the sample that is 16 × pitch / magnification, by default 4.4 µm."""


def _scale(shape: tuple[int, int]) -> float:
    return min(1.0, min(shape) / 256)


def _turned(y: Grid, x: Grid, angle_rad: float) -> tuple[Grid, Grid]:
    cos, sin = np.float32(np.cos(angle_rad)), np.float32(np.sin(angle_rad))
    return cos * y - sin * x, sin * y + cos * x


def empty(y: Grid, x: Grid, shape: tuple[int, int]) -> tuple[Grid, float]:
    return np.zeros((y.size, x.size), np.float32), 1.0


def lens(y: Grid, x: Grid, shape: tuple[int, int]) -> tuple[Grid, float]:
    """An 800 nm paraboloid, 120 pixels across."""
    radius_px = 60 * _scale(shape)
    return np.float32(800e-9) * np.maximum(1 - (y**2 + x**2) / radius_px**2, 0), 1.0


def step(y: Grid, x: Grid, shape: tuple[int, int]) -> tuple[Grid, float]:
    """An upright 180 nm bar, 60 pixels wide, over three fifths of the frame's height."""
    inside = (abs(x) < round(30 * _scale(shape))) & (abs(y) < round(0.3 * shape[0]))
    return np.float32(180e-9) * inside, 1.0


def terraces(y: Grid, x: Grid, shape: tuple[int, int]) -> tuple[Grid, float]:
    """Four sheer plateaus, three of them beyond the reach of one wavelength."""
    thickness_m, _ = empty(y, x, shape)
    plateaus = ((-1, -1, 0.2, 300e-9), (-1, 1, -0.4, 700e-9), (1, -1, 0.7, 1100e-9), (1, 1, 0.05, 1500e-9))
    for row, column, angle_rad, level_m in plateaus:
        v, u = _turned(y - 0.2 * row * shape[0], x - 0.2 * column * shape[1], angle_rad)
        thickness_m[(abs(u) < 0.09 * min(shape)) & (abs(v) < 0.07 * min(shape))] = level_m
    return thickness_m, 1.0


def cells(y: Grid, x: Grid, shape: tuple[int, int]) -> tuple[Grid, float]:
    """Grainy cells with nuclei, up to about 1.3 µm, one to each 230-pixel tile; the frame cuts some."""
    rng = np.random.default_rng(5)
    thickness_m, _ = empty(y, x, shape)
    scale = _scale(shape)
    tile_px = 230 * scale
    rows, columns = (round(side / 2 / tile_px) for side in shape)
    for row, column in np.ndindex(2 * rows + 1, 2 * columns + 1):
        dy, dx, long, short, peak, angle = rng.random(6).tolist()
        centre_y, centre_x = (
            (row - rows + 0.3 * dy - 0.15) * tile_px,
            (column - columns + 0.3 * dx - 0.15) * tile_px,
        )
        near_y, near_x = abs(y[:, 0] - centre_y) < tile_px / 2, abs(x[0] - centre_x) < tile_px / 2
        v, u = _turned((y[near_y] - centre_y) / scale, (x[:, near_x] - centre_x) / scale, np.pi * angle)
        body = np.maximum(1 - (u / (65 + 20 * long)) ** 2 - (v / (50 + 12 * short)) ** 2, 0) ** 1.3
        nucleus = np.maximum(1 - ((u - 12) ** 2 + v**2) / 20**2, 0)
        grain = sum(
            np.cos(ky * v + kx * u + phase) for ky, kx, phase in rng.normal(0, (0.25, 0.25, 9), (8, 3))
        )
        thickness_m[np.ix_(near_y, near_x)] += (
            (600e-9 + 450e-9 * peak) * (body + nucleus / 4) * (1 + grain / 90)
        )
    return thickness_m, 1.0


def etched(y: Grid, x: Grid, shape: tuple[int, int]) -> tuple[Grid, float]:
    """What a calibration needs: clear 110 nm discs and bars of all sizes, one to each 32-pixel tile."""
    tile_px, period = 32, 32
    rng = np.random.default_rng(11)
    rows, columns = (np.floor(axis / tile_px).astype(int) % period for axis in (y, x))

    def drawn(low: float, high: float) -> Grid:
        return np.asarray(rng.uniform(low, high, (period, period)).astype(np.float32)[rows, columns])

    dy, dx = (axis % tile_px - drawn(12, tile_px - 12) for axis in (y, x))
    angle_rad, size_px = drawn(0, np.pi), drawn(3, 9)
    along, aside = (
        np.cos(angle_rad) * dx + np.sin(angle_rad) * dy,
        np.cos(angle_rad) * dy - np.sin(angle_rad) * dx,
    )
    bar = (abs(along) < 11) & (abs(aside) < size_px / 2)
    return np.float32(110e-9) * np.where(drawn(0, 1) < 0.5, bar, dy**2 + dx**2 < size_px**2), 1.0


def target(y: Grid, x: Grid, shape: tuple[int, int]) -> tuple[Grid, Grid]:
    """Dark upright bars of `TARGET_PERIOD_PX`, over the middle half of the frame."""
    half_width_px = TARGET_PERIOD_PX * max(1, round(shape[1] / 4 / TARGET_PERIOD_PX)) + TARGET_PERIOD_PX / 2
    in_bar = abs((x / TARGET_PERIOD_PX + 0.5) % 1 - 0.5) < 0.25
    dark = in_bar & (abs(x) < half_width_px) & (abs(y) < shape[0] // 4)
    return empty(y, x, shape)[0], np.where(dark, np.float32(0.1), np.float32(1))


def from_map(thickness_m: NDArray[np.floating], amplitude: NDArray[np.floating] | None = None) -> Sample:
    """Return a sample that is flat across each pixel of these maps, and continues their edges outwards."""

    def sample(y: Grid, x: Grid, shape: tuple[int, int]) -> tuple[Grid, Grid | float]:
        index = tuple(
            np.clip(np.floor(axis + side / 2).astype(int), 0, side - 1)
            for axis, side in zip((y, x), shape, strict=True)
        )
        transmitted = 1.0 if amplitude is None else amplitude[index].astype(np.float32)
        return thickness_m[index].astype(np.float32), transmitted

    return sample


SAMPLES: dict[str, Sample] = {
    sample.__name__: sample for sample in (lens, step, cells, terraces, etched, target, empty)
}
