"""Remove an offset, a tilt or a gentle curve, fitted on zones known to be flat, bare substrate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from recon.errors import InputError
from recon.measure.reading import Quantity, Reading
from recon.measure.shapes import Zone
from recon.result import Map

ORDERS = {"offset": 0, "plane": 1, "quadratic": 2, "cubic": 3, "quartic": 4}
_MOST_FITTED = 100_000
_MOST_GAIN = 50
"""How far an error in the zones may be magnified, in the mean, where the fit is carried past them."""


@dataclass(frozen=True)
class Levelling:
    form: str = "plane"
    zones: tuple[Zone, ...] = ()
    """Without any, nothing is levelled."""

    def __post_init__(self) -> None:
        if self.form not in ORDERS:
            raise InputError(f"The levelling {self.form!r} is not one of {', '.join(ORDERS)}.")


@dataclass(frozen=True, eq=False)
class Form:
    """Products of Legendre polynomials over a map of this shape, fitted at some of its pixels."""

    order: int
    shape: tuple[int, ...]
    pixels: tuple[NDArray[np.intp], NDArray[np.intp]]
    """Rows and columns."""

    @property
    def degrees(self) -> NDArray[np.intp]:
        """(2, term): in y and in x."""
        return np.array([(i, j) for i in range(self.order + 1) for j in range(self.order + 1 - i)]).T

    def along(self, axis: int, at: NDArray[Any]) -> NDArray[np.float64]:
        """Return (degree, *at.shape). Each polynomial has an RMS of 1 over the map."""
        values = legvander(at * (2 / max(self.shape[axis] - 1, 1)) - 1, self.order)
        return np.moveaxis(values * np.sqrt(2 * np.arange(self.order + 1) + 1), -1, 0)

    def terms(self, x: NDArray[Any], y: NDArray[Any]) -> NDArray[np.float64]:
        """Return (term, *x.shape)."""
        in_y, in_x = self.degrees
        return np.asarray(self.along(0, y)[in_y] * self.along(1, x)[in_x])


def level(thickness_m: Map, trusted: np.ndarray, levelling: Levelling) -> tuple[Map, Reading, Form]:
    """Return the whole map less the form, how flat that leaves the zones, and how the form was fitted."""
    chosen = np.zeros(thickness_m.shape, bool)
    for zone in levelling.zones:
        chosen[zone.pixels(chosen.shape)] = True
    rows, columns = np.nonzero(chosen & trusted)
    y, x = (indices[:: 1 + len(rows) // _MOST_FITTED] for indices in (rows, columns))
    form = Form(ORDERS[levelling.form], thickness_m.shape, (y, x))
    in_y, in_x = form.degrees
    if len(rows) < len(in_y):
        raise InputError("The levelling zones hold too few trusted pixels.")

    # A singular value says how much of a term the zones see.
    fitted, _, _, seen = np.linalg.lstsq(form.terms(x, y).T, thickness_m[y, x].astype(float))
    if seen[-1] / np.sqrt(len(y)) < 1 / _MOST_GAIN:
        raise InputError(
            f"The zones cover too little of the map for {levelling.form} levelling; "
            "add zones further apart, or choose a simpler form."
        )
    coefficients = np.zeros((form.order + 1, form.order + 1))
    coefficients[in_y, in_x] = fitted
    along_y, along_x = (form.along(axis, np.arange(side)) for axis, side in enumerate(form.shape))
    levelled = thickness_m - (along_y.T @ coefficients @ along_x).astype(np.float32)
    flatness = Quantity("residual RMS (optical thickness)", float(levelled[rows, columns].std()), "nm")
    return levelled, Reading((flatness,), len(rows), int(chosen.sum()) - len(rows)), form
