"""What stands out from the substrate, which may be tilted or wavy. Used to find objects, never to measure."""

import math
from dataclasses import dataclass

import numpy as np

from recon.measure.objects.finding.labels import Mask
from recon.measure.surface import Surface
from recon.result import Map

_COARSE_SIDE = 256
_ROUNDS_OF_PLANE, _ROUNDS_OF_WAVES = 8, 2
_WAVES_PER_SIDE = 16
_COMMON = 0.4
"""The share of the map that makes a level the substrate, even if there are hollows in it."""
_ROUGHEST = 3
"""A substrate's roughness, in stated local errors. More than that is relief, as in a confluent layer."""
_ERROR_PER_GRAIN = 3
"""Without an error model, the local error is taken to be this many times the finest scatter."""


@dataclass(frozen=True, eq=False)
class Relief:
    rise_m: Map
    """(y, x): above the substrate, smoothed over a pixel, untrusted pixels included."""
    noise_m: float
    """The standard deviation of `rise_m` on the substrate."""


def blurred(values: Map, sigma_px: float) -> Map:
    import cv2

    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma_px, borderType=cv2.BORDER_REPLICATE), np.float32)


def binned(values: Map, factor: int) -> Map:
    import cv2

    size = [max(side // factor, 1) for side in values.shape[::-1]]
    return np.asarray(cv2.resize(values, size, interpolation=cv2.INTER_AREA), np.float32)


def sample_of(values: Map) -> Map:
    """Return enough of a map for a median."""
    step = math.ceil(max(values.shape) / _COARSE_SIDE)
    return values[::step, ::step]


def _scatter_below(rise_m: Map) -> float:
    """Objects only add, so what lies below the substrate shows its noise."""
    below_m = -rise_m[rise_m <= 0]
    return 1.48 * float(np.median(below_m)) if below_m.size else 0.0


def _substrate_m(coarse_m: Map, roughest_m: float) -> Map:
    """Fit a plane, and then gentle waves, to ever fewer of the pixels that stand out.

    The substrate is a level that much of the map shares, or failing that the map's floor.
    """
    y, x = np.indices(coarse_m.shape, np.float32) / max(coarse_m.shape)
    terms = np.stack([np.ones_like(x), x, y], axis=-1)

    def plane_m(bare: Mask) -> Map:
        seen = terms[bare].astype(float)
        return np.asarray(terms @ np.linalg.lstsq(seen.T @ seen, seen.T @ coarse_m[bare])[0], np.float32)

    def low(rise_m: Map) -> Mask:
        return np.asarray(rise_m <= max(2 * min(_scatter_below(rise_m), roughest_m), rise_m.min()))

    def near(rise_m: Map) -> Mask:
        return np.asarray(abs(rise_m) <= max(2 * roughest_m, float(np.quantile(abs(rise_m), _COMMON))))

    for chosen in (near, low):
        bare = np.ones(coarse_m.shape, bool)
        for _ in range(_ROUNDS_OF_PLANE):
            bare = chosen(coarse_m - (level_m := plane_m(bare)))
        if np.mean(abs(coarse_m - level_m) <= 2 * roughest_m) > _COMMON:
            break
    sigma_px = max(coarse_m.shape) / _WAVES_PER_SIDE
    for _ in range(_ROUNDS_OF_WAVES):
        level_m, weights = plane_m(bare), blurred(bare.astype(np.float32), sigma_px) + np.float32(0.01)
        level_m += blurred((coarse_m - level_m) * bare, sigma_px) / weights
        bare = chosen(coarse_m - level_m)
    return level_m


def relief_of(surface: Surface, whole_m: Map) -> Relief:
    """`whole_m` is the surface with its untrusted pixels, or that negated to find hollows."""
    import cv2

    smooth_m = blurred(whole_m, 1)
    if surface.errors:
        error_m = float(np.median(sample_of(surface.errors.model.local_m)))
    else:
        error_m = _ERROR_PER_GRAIN * 1.48 * float(np.median(abs(sample_of(whole_m) - sample_of(smooth_m))))
    coarse_m = binned(smooth_m, math.ceil(max(whole_m.shape) / _COARSE_SIDE))
    smooth_m -= cv2.resize(_substrate_m(coarse_m, _ROUGHEST * error_m), whole_m.shape[::-1])
    return Relief(smooth_m, min(_scatter_below(sample_of(smooth_m)), _ROUGHEST * error_m))
