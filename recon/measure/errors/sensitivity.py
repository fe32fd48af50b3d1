"""How much each of some quantities changes with the optical thickness at each place on the map."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recon.result import Map

_MOST_SMOOTH_SAMPLES = 100_000
"""Over a whole map these are two to a cell of the error modes, each way."""
_ROW = 1024
"""OpenCV interpolates at a table of places, whose sides must be under 32768."""


def block_sums(values: NDArray[Any], side: int) -> NDArray[Any]:
    """Sum over squares in the last two axes; those at the far edges may be smaller."""
    for axis in (-1, -2) if side > 1 else ():
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], side), axis)
    return values


def interpolated(maps: NDArray[np.float32] | list[Map], x: Map, y: Map) -> Map:
    """Return each of the maps at the places x, y, bilinearly, as (map, *x.shape)."""
    import cv2

    table = [np.resize(at, (-(-x.size // _ROW), _ROW)) for at in (x, y)]
    found = np.empty((len(maps), *table[0].shape), np.float32)
    for values, plane in zip(maps, found, strict=True):
        plane[:] = cv2.remap(values, table[0], table[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return found.reshape(len(maps), table[0].size)[:, : x.size].reshape(len(maps), *x.shape)


def on_grid(rows: NDArray[np.intp], columns: NDArray[np.intp], values: NDArray[Any], fill: float = 0) -> Map:
    """Lay values, whose last axis runs over these pixels, out on the rectangle that bounds them."""
    grid = np.full((*values.shape[:-1], np.ptp(rows) + 1, np.ptp(columns) + 1), fill, np.float32)
    grid[..., rows - rows.min(), columns - columns.min()] = values
    return grid


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """To first order, quantity q changes by the sum of `weights[q]` times the map's change at x, y.

    The places form a square grid with a pitch of one pixel, which may be turned, as it is along a line.
    """

    weights: Map
    """(quantity, grid row, grid column)."""
    x: Map
    """Like `weights`, or with a first axis of 1 where the quantities share their places."""
    y: Map
    window: tuple[slice, slice] | None = None
    """The rows and columns, where the places are a rectangle of the map's own pixels."""

    @classmethod
    def to_window(cls, window: tuple[slice, slice], weights: Map) -> "Sensitivity":
        """From (quantity, row, column) weights on a rectangle of the map."""
        y, x = (np.arange(along.start, along.stop, dtype=np.float32) for along in window)
        shape = 1, len(y), len(x)
        return cls(weights, np.broadcast_to(x, shape), np.broadcast_to(y[:, None], shape), window)

    @classmethod
    def to_pixels(
        cls, rows: NDArray[np.intp], columns: NDArray[np.intp], weights: NDArray[Any]
    ) -> "Sensitivity":
        """From (quantity, pixel) weights."""
        down, across = (slice(at.min(), at.max() + 1) for at in (rows, columns))
        return cls.to_window((down, across), on_grid(rows, columns, weights))

    def sampled(self, values: Map) -> Map:
        """Return a map at the places."""
        return values[self.window][None] if self.window else interpolated([values], self.x, self.y)[0]

    def coarse(self) -> "Sensitivity":
        """Return the same in blocks, which is quicker and serves for smooth patterns."""
        side = math.ceil(math.sqrt(self.x.size / _MOST_SMOOTH_SAMPLES))
        counts = block_sums(np.ones(self.x.shape[1:], np.float32), side)
        x, y = (block_sums(at, side) / counts for at in (self.x, self.y))
        return Sensitivity(block_sums(self.weights, side), x, y)

    def response(self, patterns: NDArray[Any]) -> NDArray[np.float64]:
        """Return (quantity, pattern): how far each pattern, given at the places, moves each quantity."""
        values = np.moveaxis(patterns.reshape(len(patterns), len(self.x), self.x[0].size), 0, -1)
        return np.asarray((self.weights.reshape(len(self.weights), 1, -1) @ values)[:, 0], float)
