"""The spherical or parabolic cap that fits a set of points."""

from dataclasses import dataclass

import numpy as np

from recon.errors import InputError
from recon.measure.kinds.profile import Values

FEWEST_PIXELS = 40
FITTED_SHARE = 0.9
"""Of the lens's diameter; the objective rounds off the rim."""
MOST_MISFIT = 0.1
"""The residual's RMS over the sag, beyond which the object is no lens."""
NO_LENS = "No lens fits in this zone; draw it around one lens, with a little substrate on every side."


def normal_inverse(terms: Values) -> Values:
    """Return the inverse of the normal matrix of (term, point) values, whatever the terms' sizes."""
    normal = terms @ terms.T
    sizes = np.sqrt(normal.diagonal()) + 1e-300
    try:
        return np.asarray(np.linalg.inv(normal / sizes / sizes[:, None]) / sizes / sizes[:, None], float)
    except np.linalg.LinAlgError:
        raise InputError(NO_LENS) from None


@dataclass(frozen=True)
class Cap:
    """z = apex − c·r²/(1 + √(1 − (s·c·r)²)) with lengths in pixels: a sphere, or a paraboloid if s = 0."""

    x: float
    y: float
    apex: float
    curvature: float
    sphere: bool

    @classmethod
    def through(cls, x: Values, y: Values, z: Values, sphere: bool) -> "Cap":
        if len(z) < FEWEST_PIXELS:
            raise InputError(NO_LENS)
        # A sphere is linear in these terms: z = a + b·x + c·y + d·(x² + y² + z²).
        terms = np.stack([np.ones_like(x), x, y, x**2 + y**2 + sphere * z**2])
        a, b, c, d = normal_inverse(terms) @ (terms @ z)
        if abs(d) < 1e-12:
            raise InputError(NO_LENS)
        on_axis = a - (b**2 + c**2) / (4 * d)
        root = np.sqrt(max(1 - 4 * sphere * d * on_axis, 1e-12))
        return cls(-b / (2 * d), -c / (2 * d), 2 * on_axis / (1 + root), -2 * d / root, sphere)

    def at(self, x: Values, y: Values) -> Values:
        r2 = (x - self.x) ** 2 + (y - self.y) ** 2
        root = np.sqrt(np.maximum(1 - self.sphere * self.curvature**2 * r2, 0))
        return np.asarray(self.apex - self.curvature * r2 / (1 + root))

    def diameter(self, substrate: float) -> float:
        sag = self.apex - substrate
        r2 = 2 * sag / self.curvature - self.sphere * sag**2
        if r2 <= 0:
            raise InputError(NO_LENS)
        return float(2 * np.sqrt(r2))

    def sensitivities(self, x: Values, y: Values, substrate: float) -> tuple[Values, Values]:
        """Return how the sag, the diameter and the radius change with z.

        The first is (3, point), for the points that the cap was fitted to; the second for the substrate.
        """
        x, y, drop = x - self.x, y - self.y, self.apex - self.at(x, y)
        # On the cap, x² + y² + s·drop² = 2·radius·drop. These are its changes with apex, radius and centre.
        radius, sag = 1 / self.curvature, self.apex - substrate
        lean = 1 - self.sphere * self.curvature * drop
        changes = np.stack([lean, drop * self.curvature, x * self.curvature, y * self.curvature])
        of_apex, of_radius = np.linalg.inv(changes @ changes.T)[:2] @ changes * lean
        per_sag, per_radius = np.array([radius - self.sphere * sag, sag]) * 4 / self.diameter(substrate)
        of_diameter = per_sag * of_apex + per_radius * of_radius
        return np.stack([of_apex, of_diameter, of_radius]), np.array([-1, -per_sag, 0])
