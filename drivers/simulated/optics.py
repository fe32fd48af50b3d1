"""Scalar diffraction from the sample's image to the sensor, on a grid finer and wider than the sensor."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from drivers.simulated.dust import Dust, Field
from drivers.simulated.flaws import Lens
from drivers.simulated.samples import Grid, Sample

FINE = 2
"""Grid points per sensor pixel, along each axis."""
MARGIN_STEP_PX = 64
WIDEST_SPREAD_PX = 512
SLIP_STEP_PX = 0.02


@dataclass(frozen=True)
class Scene:
    """All that fixes the light's angular spectrum."""

    sample: Sample
    shape: tuple[int, int]
    wavelengths_m: tuple[float, ...]
    pitch_m: float
    aperture: float
    """The sine of the steepest ray on the camera's side: NA over magnification."""
    lenses: tuple[Lens, ...]
    dust: Dust
    """On the slide's far face, so that it comes and goes with the sample."""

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
        self._frequencies = fy, fx = [fft.fftfreq(n, scene.pitch_m / FINE) for n in self._grid]
        frequency_squared = (fy[:, None] ** 2 + fx[None, :] ** 2).ravel()
        self._rays = []
        for wavelength_m, lens in zip(scene.wavelengths_m, scene.lenses, strict=True):
            edge = min(scene.aperture, 1) / wavelength_m
            passed = np.flatnonzero(frequency_squared <= edge**2)
            cosine = np.sqrt(1 - frequency_squared[passed] * wavelength_m**2)
            field = amplitude * np.exp(np.complex64(2j * np.pi / wavelength_m) * thickness_m)
            if scene.dust.specks_px:
                field *= scene.dust.field(y, x, wavelength_m, scene.pitch_m)
            if lens.scale:
                field = _stretched(_stretched(field, y, lens.scale).T, x, lens.scale).T
            weights = fft.fft2(field).ravel()[passed]
            if any(lens.aberrations_waves):
                rows, columns = np.divmod(passed, len(fx))
                path_m = lens.path_m(fy[rows] / edge, fx[columns] / edge)
                weights *= np.exp(2j * np.pi * path_m / wavelength_m)
            self._rays.append((passed, weights, 2 * np.pi * (cosine - 1) / wavelength_m))
        self._fields: list[tuple[object, Field | None]] = [(None, None)] * len(self._rays)

    def _field(self, laser: int, distance_m: float, shift_px: list[float]) -> Field:
        key, field = self._fields[laser]
        if field is None or key != (distance_m, shift_px):
            passed, weights, phase_per_m = self._rays[laser]
            phase_rad = phase_per_m * distance_m
            if any(shift_px):
                places = np.divmod(passed, self._grid[1])
                for frequencies, place, shift in zip(self._frequencies, places, shift_px, strict=True):
                    phase_rad -= (2 * np.pi * shift * self.scene.pitch_m * frequencies)[place]
            spectrum = np.zeros(self._grid, np.complex64)
            spectrum.ravel()[passed] = weights * np.exp(1j * phase_rad)
            field = fft.ifft2(spectrum, overwrite_x=True)
            self._fields[laser] = (distance_m, shift_px), field
        return field

    def on_sensor(
        self, distance_m: float, offset_px: tuple[float, float], walk_px: tuple[float, float]
    ) -> list[Field]:
        """Return each wavelength's fine field over the sensor; it is 1 where there is no sample."""
        fields = []
        for laser, lens in enumerate(self.scene.lenses):
            # The sample's own offset is magnified too; in steps, to spare a moving one most transforms.
            slip_px = [SLIP_STEP_PX * round(lens.scale * offset / SLIP_STEP_PX) for offset in offset_px]
            shift_px = [sum(parts) for parts in zip(lens.shift_px, walk_px, slip_px, strict=True)]
            fields.append(self._field(laser, distance_m + lens.focus_m, shift_px))
        top, left = (round((self.margin_px - shift) * FINE) for shift in offset_px)
        rows, columns = (side * FINE for side in self.scene.shape)
        return [field[top : top + rows, left : left + columns] for field in fields]


def _axis(points: int, side_px: int, margin_px: int) -> Grid:
    return np.asarray((np.arange(points) + 0.5) / FINE - margin_px - side_px / 2, np.float32)


def pixel_axes(shape: tuple[int, int]) -> tuple[Grid, Grid]:
    """Return the y and the x of the sensor's pixels, from its centre."""
    y, x = (np.arange(side, dtype=np.float32) - np.float32((side - 1) / 2) for side in shape)
    return y, x


def _stretched(field: Field, axis_px: Grid, scale: float) -> Field:
    """Magnify the first axis by 1 + scale about its zero, by Lagrange's interpolation through four points."""
    places = np.arange(len(axis_px)) - FINE * axis_px * scale / (1 + scale)
    below = np.floor(places).astype(int)
    taps, stretched = (-1, 0, 1, 2), np.zeros(field.shape, np.complex64)
    for tap in taps:
        weight = np.prod([(places - below - other) / (tap - other) for other in taps if other != tap], axis=0)
        stretched += field.take(below + tap, axis=0, mode="clip") * weight.astype(np.float32)[:, None]
    return stretched


def blurred(fine: Grid, variance_px2: float) -> Grid:
    if not variance_px2:
        return fine
    import cv2  # slow to import

    return np.asarray(cv2.GaussianBlur(fine, (7, 7), FINE * math.sqrt(variance_px2)), np.float32)


def binned(fine: Grid) -> Grid:
    """Average the fine grid over each sensor pixel."""
    total = np.zeros((fine.shape[0] // FINE, fine.shape[1] // FINE), np.float32)
    for row, column in np.ndindex(FINE, FINE):
        total += fine[row::FINE, column::FINE]
    total /= FINE**2
    return total
