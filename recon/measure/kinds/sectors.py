"""Standard errors from leaving out one sector of a zone at a time.

Neighbouring pixels share their noise, so an error from the number of pixels would be far too small.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recon.measure.kinds.profile import Values

SECTORS = 8


def sector_of(x: Values, y: Values) -> NDArray[np.intp]:
    """Number the sectors around the origin."""
    return np.asarray(np.floor(np.arctan2(y, x) / (2 * np.pi) * SECTORS), np.intp) % SECTORS


def standard_error(estimates: ArrayLike) -> Values:
    """The jackknife's, from one row of estimates for each sector left out."""
    rows = np.asarray(estimates)
    return np.asarray(rows.std(axis=0) * np.sqrt(len(rows) - 1))
