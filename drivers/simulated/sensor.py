"""A 12-bit sensor under uneven beams: crosstalk, mosaic, shot and read noise, black level and clipping."""

import numpy as np
from numpy.typing import NDArray

from drivers.setup import BenchSetup
from drivers.simulated.samples import Grid

BIT_DEPTH = 12
FULL_SCALE = 2**BIT_DEPTH - 1
BLACK_LEVEL = 60.0
ELECTRONS_PER_COUNT = 3.2
READ_NOISE_ELECTRONS = 13.0
USUAL_EXPOSURE_S = 5e-3
USUAL_POWER_W = 20e-3


def responses(setup: BenchSetup) -> list[Grid]:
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
