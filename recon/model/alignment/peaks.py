"""The peaks of a curve, as `scipy.signal` defines them; importing that would add a third of a second."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Peak(NamedTuple):
    prominence: float
    place: int
    width: float
    """In samples, at half the prominence."""


def peaks(curve: NDArray[np.float64]) -> list[Peak]:
    """Return the local maxima, the most prominent first."""
    found = []
    for place in 1 + np.flatnonzero((curve[1:-1] > curve[:-2]) & (curve[1:-1] > curve[2:])):
        sides = curve[place::-1], curve[place:]
        saddle = max(side[: np.argmax(side > side[0]) or None].min() for side in sides)
        half, width = (curve[place] + saddle) / 2, 0.0
        for side in sides:
            below = np.argmax(side <= half)
            width += below - (half - side[below]) / (side[below - 1] - side[below])
        found.append(Peak(float(curve[place] - saddle), int(place), float(width)))
    return sorted(found, reverse=True)
