"""The level of the substrate under an object, from the bare pixels around it."""

import numpy as np

from recon.measure.errors.propagation import Values
from recon.measure.errors.scatter import scatter_variance
from recon.measure.objects.finding.labels import Mask, depth_px
from recon.result import Map

FEWEST_BARE_PX = 12
_OUTLYING = 6.0
"""Median absolute deviations, which make four standard deviations."""
_SHORTEST_LEVER = 0.1
"""Of the reach. Bare pixels that spread less than this, some way, give no tilt along it."""
_PLANE, _SCATTER_BLOCKS = 3, 16


def unevenness_m2(weights: Map, residual_m: Map) -> Values:
    """Return the variance of each quantity if the substrate is as uneven under an object as around it."""
    return scatter_variance(weights, residual_m, _PLANE, _SCATTER_BLOCKS)


def _middle(values: Map) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def ring_of(own: Mask, bare: Mask, width_px: float) -> Mask:
    return np.asarray(bare & (depth_px(~own) <= width_px))


def substrate_weights(thickness_m: Map, ring: Mask, x: float, y: float) -> tuple[Map, Map]:
    """Fit a plane to a ring of trusted pixels, less any specks on it.

    Return the plane, and the weights on the pixels that give its level at x, y.
    """
    rows, columns = np.nonzero(ring)
    values_m = thickness_m[rows, columns]
    terms = np.stack([np.ones(len(rows)), columns - x, rows - y])
    stiffness = np.diag([0, 1, 1]) * (_SHORTEST_LEVER**2 * np.square(terms[1:]).sum())

    def solver_of(kept: Mask) -> Map:
        return np.asarray(np.linalg.solve((terms * kept) @ terms.T + stiffness, np.eye(3)) @ (terms * kept))

    def near(misses_m: Map, deviations: float) -> Mask:
        return np.asarray(abs(misses_m) <= deviations * _middle(abs(misses_m)))

    first = solver_of(near(values_m - _middle(values_m), _OUTLYING / 2))
    solver = solver_of(near(values_m - (first @ values_m) @ terms, _OUTLYING))
    weights = np.zeros(ring.shape, np.float32)
    weights[rows, columns] = solver[0]
    level_m, per_x, per_y = solver @ values_m
    along_y, along_x = (np.arange(side) for side in ring.shape)
    plane_m = (level_m + per_y * (along_y - y)).astype(np.float32)[:, None]
    return plane_m + (per_x * (along_x - x)).astype(np.float32), weights
