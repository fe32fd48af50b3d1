"""The low Zernike terms of a lens's form error. Each has an RMS of 1 over the unit disc, as in Noll's set."""

import math

import numpy as np

from recon.measure.errors.propagation import Values
from recon.measure.kinds.cap import normal_inverse
from recon.result import Map

NAMES = ("astigmatism 0", "astigmatism 45", "coma x", "coma y", "trefoil x", "trefoil y", "spherical")
_NORMS = np.sqrt([6, 6, 8, 8, 8, 8, 5], dtype=np.float32)[:, None]


def zernike_weights(x: Values, y: Values, radius_px: float) -> Map:
    """Return the (term, point) weights that fit `NAMES`, beside a piston, a tilt and a defocus."""
    u, v = ((at / radius_px).astype(np.float32) for at in (x, y))
    uu, vv = u * u, v * v
    r2 = uu + vv
    coma = 3 * r2 - 2
    terms = np.array(
        [
            *(uu - vv, 2 * u * v, coma * u, coma * v, u * (uu - 3 * vv), v * (3 * uu - vv)),
            *(6 * r2 * (r2 - 1) + 1, np.ones_like(u), u, v, math.sqrt(3) * (2 * r2 - 1)),
        ]
    )
    return np.asarray(normal_inverse(terms)[: len(NAMES)].astype(np.float32) / _NORMS @ terms)
