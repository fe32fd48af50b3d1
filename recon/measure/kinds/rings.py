"""The rings of pixels around a centre, over which a radial profile is averaged."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recon.measure.errors.propagation import Values
from recon.measure.errors.sensitivity import Sensitivity
from recon.measure.shapes import Point


@dataclass(frozen=True, eq=False)
class Rings:
    window: tuple[slice, slice]
    radius_px: Values
    """(y, x) within the window."""
    ring: NDArray[np.intp]
    """Each pixel's ring; one more than the last for those that are untrusted or too far out."""
    used: NDArray[np.intp]
    left_out: NDArray[np.intp]

    @classmethod
    def around(cls, centre: Point, radius_px: float, trusted: NDArray[np.bool_]) -> "Rings":
        reach = round(radius_px) + 1
        down, across = (
            slice(max(math.floor(at) - reach, 0), min(math.ceil(at) + reach + 1, side))
            for at, side in zip(centre[::-1], trusted.shape, strict=True)
        )
        y, x = np.ogrid[down, across]
        radii = np.hypot(x - centre[0], y - centre[1])
        # Counted from the nearest pixel, so that no ring is empty where the centre lies between pixels.
        every = np.rint(radii - radii.min()).clip(0, reach).astype(np.intp)
        ring = np.where(trusted[down, across], every, reach)
        counts, used = (np.bincount(one.ravel(), minlength=reach + 1)[:reach] for one in (every, ring))
        return cls((down, across), radii, ring, used, counts - used)

    def mean(self, values: Values) -> Values:
        """Return each ring's mean of values on the window; NaN where it has no trusted pixel."""
        sums = np.bincount(self.ring.ravel(), values.ravel(), len(self.used))[: len(self.used)]
        return np.asarray(sums / np.where(self.used, self.used, np.nan))

    def sensitivity(self, weights: Values) -> Sensitivity:
        """Return that of a weighted sum of the rings' means."""
        per_pixel = np.append(weights / self.used.clip(1), 0).astype(np.float32)
        near = self.radius_px < np.flatnonzero(weights).max(initial=0) + 2
        down, across = (
            slice(int(at[0]), int(at[-1]) + 1) for at in (np.flatnonzero(near.any(axis)) for axis in (1, 0))
        )
        top, left = (along.start for along in self.window)
        window = slice(top + down.start, top + down.stop), slice(left + across.start, left + across.stop)
        return Sensitivity.to_window(window, per_pixel[self.ring[down, across]][None])
