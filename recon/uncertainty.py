"""The errors of a thickness map, with the correlations that decide how they add up in a reading."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """The error of an optical thickness L is scale·L·a + Σ modes[k]·b[k] + local·n.

    The numbers a and b[k] and the map n are independent, each with a mean of 0 and a variance of 1.
    """

    scale: float
    """The relative standard uncertainty that is common to the whole map."""
    modes_m: NDArray[np.float32]
    """(mode, rows, columns): independent one-sigma error patterns, each fully correlated. There may be none.

    Their cells evenly span the whole map, and are interpolated bilinearly, as `cv2.resize` does.
    """
    local_m: NDArray[np.float32]
    """(y, x): the standard deviation of the remaining error."""
    correlation_px: float
    """The remaining error is correlated like white noise blurred by a Gaussian of this sigma."""

    def standard_m(self, thickness_m: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return the (y, x) standard uncertainty of each pixel of this thickness map."""
        import cv2

        variance = np.square(thickness_m * np.float32(self.scale)) + np.square(self.local_m)
        if len(self.modes_m):
            variance += cv2.resize(np.square(self.modes_m).sum(axis=0), thickness_m.shape[::-1])
        return np.asarray(np.sqrt(variance), np.float32)
