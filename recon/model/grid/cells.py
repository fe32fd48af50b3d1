"""A coarse grid on the host, on which the broad relief of a map can be solved for exactly."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu
from torch import Tensor

from recon.model.grid.filters import resize
from recon.model.grid.propagate import Shape

Array = NDArray[np.float64]


class Cells:
    """Cells that span the frame, and a margin of those beyond it whose light falls into the frame.

    Vectors hold them all, row by row.
    """

    def __init__(self, shape: Shape, fringe_px: float, most: int) -> None:
        """There are at most about `most` cells each way."""
        self.px = min(
            max(math.ceil(math.sqrt(math.prod(shape)) / most), round(fringe_px / 2.5), 2), min(shape) // 3
        )
        self.shape = shape[0] // self.px, shape[1] // self.px
        self.margin = math.ceil(fringe_px / self.px) + 1
        rows, columns = self.whole = self.shape[0] + 2 * self.margin, self.shape[1] + 2 * self.margin
        self.inner = np.flatnonzero(np.pad(np.ones(self.shape), self.margin))
        down, across = (sparse.eye_array(n - 1, n, k=1) - sparse.eye_array(n - 1, n) for n in self.whole)
        self.rises = sparse.vstack(
            [sparse.kron(down, sparse.eye_array(columns)), sparse.kron(sparse.eye_array(rows), across)]
        ).tocsr()
        self.curvature = (self.rises.T @ self.rises).tocsr()
        self.each = sparse.eye_array(rows * columns, format="csr")
        self.contrast = fringe_px**2 / (2 * math.pi * self.px**2)
        """The hologram's contrast for a curvature of 1 radian per cell²."""

    def means(self, maps: Tensor) -> Array:
        """Turn (..., y, x) into (..., rows, columns)."""
        return resize(maps, self.shape, "area").double().cpu().numpy()

    def vector(self, cells: Array, outside: float = 0.0) -> Array:
        """Flatten the frame's cells, with the nearest one's value times `outside` in the margin."""
        inside = np.pad(np.ones(self.shape), self.margin, constant_values=outside)
        return np.asarray((np.pad(cells, self.margin, "edge") * inside).ravel())


def factored(symmetric: sparse.sparray) -> SuperLU:
    return splu(symmetric.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
