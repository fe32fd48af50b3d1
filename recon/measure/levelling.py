"""Remove an offset, a tilt or a gentle curve, fitted on zones that the operator knows to be flat ground."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander

from recon.errors import InputError
from recon.measure.reading import Quantity, Reading
from recon.measure.shapes import Zone
from recon.result import Map

ORDERS = {"offset": 0, "plane": 1, "quadratic": 2, "cubic": 3, "quartic": 4}
_MOST_FITTED = 100_000
_MOST_GAIN = 50
"""How far an error of the ground may be magnified, in the mean, where the fit is carried past its zones."""


@dataclass(frozen=True)
class Levelling:
    form: str = "plane"
    zones: tuple[Zone, ...] = ()
    """Without any, nothing is levelled."""

    def __post_init__(self) -> None:
        if self.form not in ORDERS:
            raise InputError(f"The levelling {self.form!r} is not one of {', '.join(ORDERS)}.")


def level(thickness_m: Map, trusted: np.ndarray, levelling: Levelling) -> tuple[Map, Reading]:
    """Return the whole map less the form, and how flat that leaves the zones."""
    chosen = np.zeros(thickness_m.shape, bool)
    for zone in levelling.zones:
        chosen[zone.pixels(chosen.shape)] = True
    rows, columns = np.nonzero(chosen & trusted)
    order = ORDERS[levelling.form]
    in_y, in_x = np.array([(i, j) for i in range(order + 1) for j in range(order + 1 - i)]).T
    if len(rows) < len(in_y):
        raise InputError("The levelling zones hold too few trusted pixels.")

    along_y, along_x = (legvander(np.linspace(-1, 1, side), order) for side in thickness_m.shape)
    y, x = (indices[:: 1 + len(rows) // _MOST_FITTED] for indices in (rows, columns))
    terms = along_y[y][:, in_y] * along_x[x][:, in_x]
    # Scaled to an RMS of 1 over the map, a singular value says how much of a term the zones see.
    scale = np.sqrt((2 * in_y + 1) * (2 * in_x + 1))
    fitted, _, _, seen = np.linalg.lstsq(terms * scale, thickness_m[y, x].astype(float))
    if seen[-1] / np.sqrt(len(y)) < 1 / _MOST_GAIN:
        raise InputError(
            f"The zones cover too little of the map for {levelling.form} levelling; "
            "add zones further apart, or choose a simpler form."
        )
    coefficients = np.zeros((order + 1, order + 1))
    coefficients[in_y, in_x] = fitted * scale
    levelled = thickness_m - (along_y @ coefficients @ along_x.T).astype(np.float32)
    flatness = Quantity("residual RMS (optical thickness)", float(levelled[rows, columns].std()), "nm")
    return levelled, Reading((flatness,), len(rows), int(chosen.sum()) - len(rows))
