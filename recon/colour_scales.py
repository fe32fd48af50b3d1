"""Which values a map's colours should span, in the window and in figures alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Levels = tuple[float, float]
_SAMPLES = 256**2
_LEAST_SPAN_NM = 1.0


def sample_of(values: NDArray[Any], trusted: NDArray[np.bool_] | None = None) -> NDArray[Any]:
    """Return enough of the finite values for a histogram; only trusted ones, unless those are very few."""
    stride = max(1, int((values.size / _SAMPLES) ** 0.5)) | 1  # odd, to meet every Bayer colour
    sample = values[::stride, ::stride]
    usable = np.isfinite(sample)
    if trusted is not None and (usable & trusted[::stride, ::stride]).mean() > 0.05:
        usable &= trusted[::stride, ::stride]
    return np.asarray(sample[usable])


def auto_levels(values: NDArray[Any], trusted: NDArray[np.bool_] | None = None) -> Levels:
    """Return a range that spans the trusted values, but for a few outliers."""
    if not (sample := sample_of(values, trusted)).size:
        return 0.0, 1.0
    low, high = (float(level) for level in np.percentile(sample, (0.02, 99.98)))
    return (low, high) if high > low else (low - 0.5, low + 0.5)


def levels_for(name: str, values: NDArray[Any], trusted: NDArray[np.bool_] | None = None) -> Levels:
    """Return the range for the map of that name, in nm for a length. A flat map keeps one colour."""
    if name == "phase":
        return -np.pi, np.pi
    low, high = auto_levels(values, trusted)
    if name == "intensity":
        sample = sample_of(values, trusted)  # a few bright specks would leave the rest dark
        return 0.0, max(1.2, float(np.percentile(sample, 99.5)) if sample.size else 0)
    if name in ("uncertainty", "spread"):
        return 0.0, max(high, 1e-3)
    if name in ("residual", "difference"):
        return -max(-low, high), max(-low, high)
    lacking = max(_LEAST_SPAN_NM - (high - low), 0) / 2
    return low - lacking, high + lacking
