"""The conic of revolution that fits a lens, and how each of its measures changes with each pixel."""

import math
from dataclasses import dataclass

import numpy as np

from recon.errors import InputError
from recon.measure.errors.propagation import Values
from recon.measure.kinds.cap import NO_LENS, Cap, normal_inverse

_MOST_STEPS = 8
_SETTLED = 0.01
"""Of the residual's RMS: a step that moves the surface less than this is the last."""
_STEEPEST = 0.02
"""The least value under the root, which is 0 where an ellipsoid's side is vertical."""


@dataclass(frozen=True, eq=False)
class Conic:
    """z = apex − c·r²/(1 + √(1 − q·r²)), with q = (1 + k)·c² and lengths in pixels.

    Stretching z leaves it a conic, so its sag and diameter do not depend on the refractive indices.
    """

    x: float
    y: float
    apex: float
    curvature: float
    q: float
    changes: Values
    """(3, point): of the apex, the curvature and q, with z at each point."""
    residual: Values

    @classmethod
    def through(cls, x: Values, y: Values, z: Values, start: Cap) -> "Conic":
        """Gauss-Newton steps from the cap that fits the same points."""
        values = np.array([start.apex, start.curvature, start.sphere * start.curvature**2, start.x, start.y])
        terms = np.ones((5, len(z)))
        for _ in range(_MOST_STEPS):
            dx, dy = x - values[3], y - values[4]
            r2 = dx**2 + dy**2
            values[2] = min(values[2], (1 - _STEEPEST) / r2.max())
            apex, curvature, q = values[:3]
            root = np.sqrt(1 - q * r2)
            shape, slope = r2 / (1 + root), curvature / root
            terms[1:] = -shape, -slope * shape**2 / 2, slope * dx, slope * dy
            residual, inverse = z - apex + curvature * shape, normal_inverse(terms)
            step = inverse @ (terms @ residual)
            values += step
            moved = step @ terms
            residual -= moved
            if moved @ moved <= _SETTLED**2 * (residual @ residual) + (1e-6 * apex) ** 2:
                break
        apex, curvature, q, centre_x, centre_y = values.tolist()
        return cls(centre_x, centre_y, apex, curvature, q, inverse[:3] @ terms, residual)

    def diameter_at(self, level: float) -> tuple[float, Values]:
        """Return the diameter where it meets a level, and its change with the apex, the curvature and q."""
        depth = (self.apex - level) / self.curvature
        if depth <= 0 or self.q * depth >= 2:
            raise InputError(NO_LENS)
        radius = math.sqrt(2 * depth - self.q * depth**2)
        per_depth = (2 - 2 * self.q * depth) / radius
        per_apex = per_depth / self.curvature
        return 2 * radius, np.array([per_apex, -per_apex * depth, -(depth**2) / radius])

    def drop_at(self, radius: float) -> tuple[float, Values]:
        """Return how far it falls from the apex to a radius, and the change of that as in `diameter_at`."""
        root = math.sqrt(max(1 - self.q * radius**2, _STEEPEST))
        shape = radius**2 / (1 + root)
        return self.curvature * shape, np.array([0, shape, self.curvature * shape**2 / 2 / root])

    @property
    def constant(self) -> tuple[float, Values]:
        """The conic constant k, where z is a height, and its change as in `diameter_at`."""
        ratio = self.q / self.curvature**2
        return ratio - 1, np.array([0, -2 * ratio / self.curvature, 1 / self.curvature**2])
