"""The lines and zones that an operator draws on a map."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recon.errors import InputError

Point = tuple[float, float]
WIDEST_LINE_PX = 1024


@dataclass(frozen=True)
class Line:
    start: Point
    end: Point
    width_px: int = 1
    """The profile is the mean across this many pixels."""
    cursors: tuple[float, float] = (0.25, 0.75)
    """Two places on the line, as fractions of its length."""

    def __post_init__(self) -> None:
        if not 1 <= self.length_px < math.inf:
            raise InputError("A line must be at least one pixel long.")
        if not 1 <= self.width_px <= WIDEST_LINE_PX:
            raise InputError(f"A line must be 1 to {WIDEST_LINE_PX} pixels wide, not {self.width_px}.")

    @property
    def length_px(self) -> float:
        return math.dist(self.start, self.end)


@dataclass(frozen=True)
class Zone:
    """A rectangle of whole pixels from its top-left one, or the ellipse that fits inside it."""

    x: int
    y: int
    width: int
    height: int
    elliptical: bool = False

    def __post_init__(self) -> None:
        if min(self.width, self.height) < 1:
            raise InputError("A zone must be at least one pixel wide and high.")

    def pixels(self, shape: tuple[int, ...]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Rows and columns of the zone's pixels, which must all lie on a map of this shape."""
        if min(self.x, self.y) < 0 or self.x + self.width > shape[1] or self.y + self.height > shape[0]:
            raise InputError(
                f"The zone {self.x},{self.y},{self.width},{self.height} "
                f"reaches outside the {shape[1]} × {shape[0]} map."
            )
        v, u = (((np.arange(side) + 0.5) * 2 / side - 1) for side in (self.height, self.width))
        rows, columns = np.nonzero(np.hypot(v[:, None], u) <= (1 if self.elliptical else 2))
        return rows + self.y, columns + self.x

    def on_rim(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Which of the zone's pixels lie within two of its outline."""
        v = abs(rows - self.y - (self.height - 1) / 2) / max(self.height / 2 - 2, 1e-9)
        u = abs(columns - self.x - (self.width - 1) / 2) / max(self.width / 2 - 2, 1e-9)
        return np.asarray((np.hypot(v, u) if self.elliptical else np.maximum(v, u)) > 1)
