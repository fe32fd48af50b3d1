"""The lines and zones that an operator draws on a map."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recon.errors import InputError

Point = tuple[float, float]
WIDEST_LINE_PX = 1024
LONGEST_POLYLINE_PX = 16384
LARGEST_RADIUS_PX = 512


@dataclass(frozen=True)
class Line:
    start: Point
    end: Point
    width_px: int = 1
    """The profile is the mean across this many pixels."""
    cursors: tuple[float, float] = (0.25, 0.75)
    """Two places on the line, as fractions of its length."""
    via: tuple[Point, ...] = ()
    """The corners between the start and the end, which make it a polyline."""
    around: bool = False
    """The line is a radius: its profile is the mean all round its start."""

    def __post_init__(self) -> None:
        if not 1 <= self.length_px < math.inf:
            raise InputError("A line must be at least one pixel long.")
        if not 1 <= self.width_px <= WIDEST_LINE_PX:
            raise InputError(f"A line must be 1 to {WIDEST_LINE_PX} pixels wide, not {self.width_px}.")
        if self.via and self.length_px > LONGEST_POLYLINE_PX:
            raise InputError(f"A polyline may be {LONGEST_POLYLINE_PX} pixels long at most.")
        if any(first == second for first, second in itertools.pairwise(self.points)):
            raise InputError("A polyline has the same point twice in a row.")
        if self.around and (self.via or self.length_px > LARGEST_RADIUS_PX):
            raise InputError(f"A radial profile is straight, and {LARGEST_RADIUS_PX} pixels long at most.")

    @classmethod
    def radius(cls, centre: Point, radius_px: float) -> "Line":
        """The line whose profile is the mean around a centre, with a cursor at each end."""
        if not radius_px >= 1:
            raise InputError("A radius must be at least one pixel.")
        return cls(centre, (centre[0] + radius_px, centre[1]), cursors=(0, 1), around=True)

    @property
    def points(self) -> tuple[Point, ...]:
        return self.start, *self.via, self.end

    @property
    def length_px(self) -> float:
        return sum(itertools.starmap(math.dist, itertools.pairwise(self.points)))


@dataclass(frozen=True)
class Zone:
    """A rectangle of whole pixels from its top-left one, or the ellipse or a polygon inside it."""

    x: int
    y: int
    width: int
    height: int
    elliptical: bool = False
    corners: tuple[Point, ...] = ()
    """Of a polygon, counted from the centre of the rectangle's top-left pixel."""

    def __post_init__(self) -> None:
        if min(self.width, self.height) < 1:
            raise InputError("A zone must be at least one pixel wide and high.")
        object.__setattr__(self, "corners", tuple((x, y) for x, y in self.corners))  # JSON gives lists
        if self.corners and (len(self.corners) < 3 or self.elliptical):
            raise InputError("A polygon needs at least three corners, and cannot be an ellipse.")

    @classmethod
    def polygon(cls, corners: Sequence[Point]) -> "Zone":
        """Return the zone of the pixels whose centres lie within these corners on the map."""
        points = np.array(corners, float)
        first, last = np.ceil(points.min(axis=0)), np.floor(points.max(axis=0))
        x, y, width, height = (int(one) for one in (*first, *(last - first + 1)))
        return cls(x, y, width, height, corners=(points - first).round(2).tolist())

    def _within_corners(self) -> NDArray[np.bool_]:
        from skimage.measure import grid_points_in_poly

        within = np.asarray(grid_points_in_poly((self.height, self.width), np.fliplr(self.corners)), bool)
        if not within.any():
            raise InputError("The polygon encloses no pixel.")
        return within

    def pixels(self, shape: tuple[int, ...]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Rows and columns of the zone's pixels, which must all lie on a map of this shape."""
        if min(self.x, self.y) < 0 or self.x + self.width > shape[1] or self.y + self.height > shape[0]:
            raise InputError(
                f"The zone {self.x},{self.y},{self.width},{self.height} "
                f"reaches outside the {shape[1]} × {shape[0]} map."
            )
        v, u = (((np.arange(side) + 0.5) * 2 / side - 1) for side in (self.height, self.width))
        rows, columns = np.nonzero(
            self._within_corners()
            if self.corners
            else np.hypot(v[:, None], u) <= (1 if self.elliptical else 2)
        )
        return rows + self.y, columns + self.x

    def on_rim(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Which of the zone's pixels lie within two of its outline."""
        if self.corners:
            from scipy.ndimage import binary_erosion

            return np.asarray(
                ~binary_erosion(self._within_corners(), iterations=2)[rows - self.y, columns - self.x]
            )
        v = abs(rows - self.y - (self.height - 1) / 2) / max(self.height / 2 - 2, 1e-9)
        u = abs(columns - self.x - (self.width - 1) / 2) / max(self.width / 2 - 2, 1e-9)
        return np.asarray((np.hypot(v, u) if self.elliptical else np.maximum(v, u)) > 1)
