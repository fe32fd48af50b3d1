"""A 12-bit sensor under uneven beams: crosstalk, mosaic, shot and read noise, black level and clipping."""

import numpy as np
from numpy.typing import NDArray

from drivers.setup import BenchSetup
from drivers.simulated.dust import Dust
from drivers.simulated.flaws import Drift, flaws_of
from drivers.simulated.optics import pixel_axes
from drivers.simulated.samples import Grid

BIT_DEPTH = 12
FULL_SCALE = 2**BIT_DEPTH - 1
BLACK_LEVEL = 60.0
ELECTRONS_PER_COUNT = 3.2
READ_NOISE_ELECTRONS = 13.0
USUAL_EXPOSURE_S = 5e-3
USUAL_POWER_W = 20e-3
GAIN_PATTERN = 0.01
HOT_SHARE = 1e-4
COVER_GLASS_PERIOD_PX = 27.0


class Sensor:
    """One setup's sensor, with the cover glass and the dust that lie on it."""

    def __init__(self, setup: BenchSetup) -> None:
        self._shape, self._flaws = setup.shape, flaws_of(setup)
        self._axes, self._responses = pixel_axes(setup.shape), _responses(setup)
        rng = self._flaws.rng("sensor")
        self._glass_angles_rad = rng.uniform(0, np.pi, 2)
        hot = round(HOT_SHARE * setup.shape[0] * setup.shape[1]) * ("sensor" in setup.flaws)
        self._hot = tuple(rng.integers(side, size=hot) for side in setup.shape)
        self._hot_counts = rng.uniform(200, 2500, hot).astype(np.float32)
        if "sensor" in setup.flaws:
            pattern = 1 + GAIN_PATTERN * rng.standard_normal(setup.shape, np.float32)
            self._responses = [response * pattern for response in self._responses]
        if "dust" in setup.flaws:
            dust = Dust.scattered(self._flaws.rng("window"), setup.shape, 15, 1.5e-3)
            for response, wavelength_m in zip(self._responses, setup.wavelengths_m, strict=True):
                response *= abs(dust.field(*self._axes, wavelength_m, setup.sensor_pitch_m)) ** 2

    def counts(self, laser: int, intensity: Grid | float, drift: Drift) -> Grid:
        """Return what this light gives at the usual exposure and power."""
        counts: Grid = self._responses[laser] * intensity
        if depth := self._flaws.cover_glass_depth:
            angle_rad, (y, x) = self._glass_angles_rad[laser], self._axes
            down = 2 * np.pi / COVER_GLASS_PERIOD_PX * np.sin(angle_rad) * y + drift.cover_glass_rad
            across = 2 * np.pi / COVER_GLASS_PERIOD_PX * np.cos(angle_rad) * x
            # 1 + depth · cos(down + across), in one pass over the frame.
            left = np.array([np.ones_like(down), depth * np.cos(down), -depth * np.sin(down)], np.float32)
            counts *= left.T @ np.array([np.ones_like(across), np.cos(across), np.sin(across)], np.float32)
        return counts

    def signal(self, counts: list[Grid], exposure_s: float, gain: float) -> Grid:
        """Add up the lasers' counts and the hot pixels', and bend them as the amplifier does."""
        signal: Grid = sum(counts, np.zeros(self._shape, np.float32))
        if bend := self._flaws.nonlinearity * gain / FULL_SCALE:
            np.minimum(signal, 0.5 / bend, out=signal)  # the top of the parabola, far into clipping
            signal -= bend * signal**2
        signal[self._hot] += self._hot_counts * (exposure_s / USUAL_EXPOSURE_S)
        return signal


def _responses(setup: BenchSetup) -> list[Grid]:
    """Return, per laser, the counts from the bare object beam at the usual exposure and power."""
    y, x = (np.linspace(-0.5, 0.5, side, dtype=np.float32) for side in setup.shape)
    brightest = (1 + max(setup.reference_ratio, default=0.0)) ** 2
    level = 1400 * min(1.0, 2 / brightest)  # leaves room for fringes in either geometry
    planes = []
    for laser in range(len(setup.wavelengths_m)):
        off_centre = 0.1 - 0.18 * laser
        beam = np.exp(-0.5 * ((y[:, None] - off_centre) ** 2 + (x[None, :] + off_centre / 2) ** 2))
        plane: Grid = np.float32(level) * beam
        for cell, colour in enumerate(setup.bayer_pattern):
            plane[cell // 2 :: 2, cell % 2 :: 2] *= setup.crosstalk[laser]["RGB".index(colour)]
        planes.append(plane)
    return planes


def mean_of_frames(signal: Grid, gain: float, rng: np.random.Generator, frames: int) -> Grid:
    """Return the average of so many read-outs of `signal`, which is in counts at unit gain.

    Shot noise is drawn as Gaussian: where there are too few electrons for that, read noise hides it.
    """
    variance = signal / ELECTRONS_PER_COUNT + (READ_NOISE_ELECTRONS / ELECTRONS_PER_COUNT) ** 2
    noise = rng.standard_normal(signal.shape, np.float32) * np.sqrt(variance / frames)
    counts: Grid = np.clip(gain * (signal + noise) + BLACK_LEVEL, 0, FULL_SCALE)
    return counts


def read_out(signal: Grid, gain: float, rng: np.random.Generator) -> NDArray[np.uint16]:
    return np.rint(mean_of_frames(signal, gain, rng, 1)).astype(np.uint16)
