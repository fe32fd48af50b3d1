"""Specks of dust on a surface in the beam, and the rings that they cast."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from drivers.simulated.samples import Grid

DARKNESS = 0.7
BEYOND_FRAME_PX = 48

Field = NDArray[np.complex64]


@dataclass(frozen=True)
class Dust:
    """Each speck is a Gaussian, whose diffraction has a closed form."""

    specks_px: tuple[tuple[float, float, float], ...] = ()
    """Each one's y and x from the frame's centre, and its width."""
    upstream_m: float = 0.0

    @staticmethod
    def scattered(
        rng: np.random.Generator, shape: tuple[int, int], per_mpx: float, upstream_m: float
    ) -> "Dust":
        rows, columns = (side + 2 * BEYOND_FRAME_PX for side in shape)
        count = max(1, round(per_mpx * rows * columns / 1e6))
        specks = rng.uniform((-rows / 2, -columns / 2, 1.2), (rows / 2, columns / 2, 2.2), (count, 3))
        return Dust(tuple(map(tuple, specks.tolist())), upstream_m)

    def field(self, y: Grid, x: Grid, wavelength_m: float, pitch_m: float, further_m: float = 0.0) -> Field:
        """Return what a plane wave has become on the grid of these axes, which are in pixels."""
        centre_y, centre_x, width = np.reshape(self.specks_px, (-1, 3)).T
        spread = width**2 + 1j * wavelength_m * (self.upstream_m + further_m) / (2 * np.pi * pitch_m**2)
        down = -DARKNESS * width**2 / spread * np.exp(-((y[:, None] - centre_y) ** 2) / (2 * spread))
        across = np.exp(-((x[:, None] - centre_x) ** 2) / (2 * spread))
        # Rounding turns the far tails into zeros, where single precision would crawl through denormals.
        return np.asarray(1 + down.round(9).astype(np.complex64) @ across.round(9).astype(np.complex64).T)
