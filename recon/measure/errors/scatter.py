"""The standard error that a fit's own residual shows, allowing for its correlation from place to place."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recon.measure.errors.sensitivity import block_sums

_MOST_BLOCKS = 96
"""Along the longer side. Blocks average the fine noise away, which would hide a faint, wide waviness."""
_MOST_INFLATION = 2.0
"""Of the variance, for the scatter that the fit has absorbed. A smooth residual cannot tell how much."""


def scatter_variance(
    weights: NDArray[Any], residual: NDArray[Any], parameters: int, most_blocks: int = _MOST_BLOCKS
) -> NDArray[np.float64]:
    """Return the variance of each quantity if the map were as rough everywhere as the fit's residual is.

    `weights` are (quantity, row, column), and `residual` is (row, column), NaN where nothing was fitted.
    The residual's autocovariance is taken to be isotropic, and to end where it first falls to zero.
    """
    side = math.ceil(max(residual.shape) / most_blocks)
    known = np.isfinite(residual)
    blocks = block_sums(np.stack([known, np.where(known, residual, 0), *weights]), side).astype(float)
    padded = [2 * length for length in blocks.shape[1:]]
    products = np.fft.irfft2(abs(np.fft.rfft2(blocks, padded)) ** 2, padded)
    lag_y, lag_x = (np.fft.fftfreq(length, 1 / length) for length in padded)
    lag = np.hypot(lag_y[:, None], lag_x).round().astype(int).ravel()
    pairs, residual_products, *weight_products = (np.bincount(lag, one.ravel()) for one in products)
    reach = np.argmax((residual_products <= 0) | (pairs < 0.5))
    if not reach:
        return np.zeros(len(weights))
    covariance = residual_products[:reach] / pairs[:reach]
    independent = covariance[0] * known.sum() ** 2 / residual_products[:reach].sum()
    inflation = 1 / max(1 - parameters / independent, 1 / _MOST_INFLATION)
    return np.asarray(np.array(weight_products)[:, :reach] @ covariance * inflation)


def radial_variance(
    weights: NDArray[Any], residual: NDArray[Any], radius_px: NDArray[Any], parameters: int
) -> NDArray[np.float64]:
    """As `scatter_variance`, along the radial profile: for a residual that is alike all round a centre.

    `weights` are (quantity, pixel). Sums over rings are scaled so that noise is as large in each.
    """
    ring = radius_px.astype(int)
    roots = np.sqrt(np.bincount(ring).clip(1))
    profiles = np.array([np.bincount(ring, one) / roots for one in (residual, *weights)])[:, None]
    return scatter_variance(profiles[1:], profiles[0], parameters)
