"""Scalar diffraction from the sample's image to the sensor, on a grid finer and wider than the sensor."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from drivers.simulated.samples import Grid, Sample

FINE = 2
"""Grid points per sensor pixel, along each axis."""
MARGIN_STEP_PX = 64
WIDEST_SPREAD_PX = 512

Field = NDArray[np.complex64]


@dataclass(frozen=True)
class Scene:
    """All that fixes the light's angular spectrum."""

    sample: Sample
    shape: tuple[int, int]
    wavelengths_m: tuple[float, ...]
    pitch_m: float
    aperture: float
    """The sine of the steepest ray on the camera's side: NA over magnification."""

    def margin_px(self, distance_m: float, reach_px: float) -> int:
        """Return a margin from beyond which no light gets to a frame displaced by up to `reach_px`."""
        steepest = min(self.aperture, max(self.wavelengths_m) * FINE / (2 * self.pitch_m))
        spread_px = min(abs(distance_m) * steepest / self.pitch_m, WIDEST_SPREAD_PX)
        return MARGIN_STEP_PX * (1 + int((spread_px + reach_px + 8) / MARGIN_STEP_PX))

    def thickness_m(self, offset_px: tuple[float, float]) -> Grid:
        """Return the sample's optical thickness, averaged over each sensor pixel."""
        y, x = (
            _axis(side * FINE, side, 0) - np.float32(shift)
            for side, shift in zip(self.shape, offset_px, strict=True)
        )
        return binned(self.sample(y[:, None], x[None, :], self.shape)[0])


class Light:
    """The field behind one sample. The spectrum and the last distance's field are kept."""

    def __init__(self, scene: Scene, margin_px: int) -> None:
        self.scene, self.margin_px = scene, margin_px
        self._grid = tuple(fft.next_fast_len((side + 2 * margin_px) * FINE) for side in scene.shape)
        y, x = (_axis(n, side, margin_px) for n, side in zip(self._grid, scene.shape, strict=True))
        thickness_m, amplitude = scene.sample(y[:, None], x[None, :], scene.shape)
        fy, fx = (fft.fftfreq(n, scene.pitch_m / FINE) for n in self._grid)
        frequency_squared = (fy[:, None] ** 2 + fx[None, :] ** 2).ravel()
        self._rays = []
        for wavelength_m in scene.wavelengths_m:
            passed = np.flatnonzero(frequency_squared <= (min(scene.aperture, 1) / wavelength_m) ** 2)
            cosine = np.sqrt(1 - frequency_squared[passed] * wavelength_m**2)
            field = amplitude * np.exp(np.complex64(2j * np.pi / wavelength_m) * thickness_m)
            self._rays.append(
                (passed, fft.fft2(field).ravel()[passed], 2 * np.pi * (cosine - 1) / wavelength_m)
            )
        self._distance_m = math.nan
        self._fields: list[Field] = []

    def on_sensor(self, distance_m: float, offset_px: tuple[float, float]) -> list[Field]:
        """Return each wavelength's fine field over the sensor; it is 1 where there is no sample."""
        if distance_m != self._distance_m:
            self._distance_m, self._fields = math.nan, []
            for passed, weights, phase_per_m in self._rays:
                spectrum = np.zeros(self._grid, np.complex64)
                spectrum.ravel()[passed] = weights * np.exp(1j * phase_per_m * distance_m)
                self._fields.append(fft.ifft2(spectrum, overwrite_x=True))
            self._distance_m = distance_m
        top, left = (round((self.margin_px - shift) * FINE) for shift in offset_px)
        rows, columns = (side * FINE for side in self.scene.shape)
        return [field[top : top + rows, left : left + columns] for field in self._fields]


def _axis(points: int, side_px: int, margin_px: int) -> Grid:
    return np.asarray((np.arange(points) + 0.5) / FINE - margin_px - side_px / 2, np.float32)


def binned(fine: Grid) -> Grid:
    """Average the fine grid over each sensor pixel."""
    total = np.zeros((fine.shape[0] // FINE, fine.shape[1] // FINE), np.float32)
    for row, column in np.ndindex(FINE, FINE):
        total += fine[row::FINE, column::FINE]
    total /= FINE**2
    return total
