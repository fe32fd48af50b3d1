"""The lattice that the centres of an array's lenses lie on. Places and steps are complex: x + iy."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.complex128]
_NEIGHBOURS = 24
_ALIKE = 0.2
"""Of a step's length: steps that differ by less are the same one."""
_MOST_MISS = 0.1
"""Of the pitch. Centres that lie further from their places, in the RMS, form no array."""


@dataclass(frozen=True, eq=False)
class Lattice:
    along: complex
    """The step along a row. Rows are the close-packed lines that lie nearest to the x axis."""
    across: complex | None
    """To the nearest lens of the next row down; None for a single row."""
    miss_px: float
    """The RMS distance of the centres from their places."""
    errors_px: tuple[float, ...]
    """The standard error of each step, each way; empty where there are too few lenses to tell."""


def _usual(steps: Places, shortest: Places) -> complex:
    """Return the mean of the steps that are like the middle one of each lens's shortest."""
    guess = shortest[np.argsort(abs(shortest))[len(shortest) // 2]]
    either_way = np.concatenate([steps.ravel(), -steps.ravel()])
    return complex(either_way[abs(either_way - guess) < _ALIKE * abs(guess)].mean())


def _steps(centres: Places) -> list[complex]:
    from scipy.spatial import KDTree

    points = np.stack([centres.real, centres.imag], axis=1)
    nearest = KDTree(points).query(points, min(len(centres), _NEIGHBOURS + 1))
    steps = centres[nearest[1][:, 1:]] - centres[:, None]
    first = _usual(steps, steps[:, 0])
    aside = abs((steps / first).imag) > abs(steps / first) / 2
    if not aside.any():
        return [first if first.real >= 0 else -first]
    second = _usual(steps, steps[np.arange(len(steps)), aside.argmax(axis=1)][aside.any(axis=1)])
    third = min(second - first, second + first, key=abs)
    choices = [first, second, *[third] * (abs(third) < (1 + _ALIKE / 2) * abs(second))]
    along, across, *_ = sorted(choices, key=lambda step: abs(step.imag / step))
    along = along if along.real >= 0 else -along
    return [along, across if (across / along).imag > 0 else -across]


def lattice_of(centres: Places) -> Lattice | None:
    """Return None for fewer than two lenses, and for scattered ones."""
    if len(centres) < 2:
        return None
    steps = np.array(_steps(centres))
    offsets = centres - centres[abs(centres - centres.mean()).argmin()]
    indices = np.linalg.lstsq([steps.real, steps.imag], [offsets.real, offsets.imag])[0].round()
    terms = np.vstack([indices, np.ones(len(centres))])
    solver = np.linalg.pinv(terms.T)
    fitted = solver @ centres
    squares = float(np.sum(abs(centres - fitted @ terms) ** 2))
    miss_px = math.sqrt(squares / len(centres))
    if not miss_px < _MOST_MISS * abs(fitted[:-1]).min():
        return None
    spare = len(centres) - len(terms)
    errors_px = np.linalg.norm(solver[:-1], axis=1) * math.sqrt(squares / (2 * spare)) if spare else ()
    across = complex(fitted[1]) if len(steps) > 1 else None
    return Lattice(complex(fitted[0]), across, miss_px, tuple(map(float, errors_px)))
