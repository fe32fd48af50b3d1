"""What a measurement gives back."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

UNITS = {
    "nm": (1e9, "nm"),
    "um": (1e6, "µm"),
    "um2": (1e12, "µm²"),
    "um3": (1e18, "µm³"),
    "pg": (1e15, "pg"),
    "pg_per_h": (3.6e18, "pg/h"),
    "per_h": (3600.0, "/h"),
    "h": (1 / 3600, "h"),
    "deg": (180 / math.pi, "°"),
    "percent": (100.0, "%"),
    "": (1.0, ""),
}
"""By its name in ASCII: how many make the SI unit, and its symbol."""


def _decade(value: float) -> int:
    return math.floor(math.log10(abs(value))) if value else 0


@cache
def key_of(name: str, unit: str, part: str = "") -> str:
    """Return a quantity's heading in a table, such as `optical_sag_nm`, or that of a `part` of it."""
    words = re.sub(r"(.*) \(optical thickness\)", r"optical \1", name).lower()
    return "_".join(re.findall(r"[a-z0-9]+", f"{words} {part} {unit}"))


@dataclass(frozen=True, slots=True)
class Quantity:
    name: str
    value: float
    """SI, as are `spread` and `uncertainty`."""
    unit: str
    """The unit to show it in; a key of `UNITS`."""
    spread: float | None = None
    """The scatter within this map, as each kind of measurement defines it."""
    uncertainty: float | None = None
    """The standard uncertainty of the value. None without an error model, and for a mere count of pixels."""
    shared: NDArray[np.float64] | None = field(default=None, compare=False, repr=False)
    """The signed parts of the uncertainty that others on this map share: the scale's, then each mode's."""

    @property
    def key(self) -> str:
        """The name by which tables and tolerances know it."""
        return key_of(self.name, self.unit)

    def times(self, factor: float, name: str, unit: str) -> "Quantity":
        """Return the quantity that is this one times an exact factor."""
        spread, uncertainty = (one and one * abs(factor) for one in (self.spread, self.uncertainty))
        shared = None if self.shared is None else self.shared * factor
        return Quantity(name, self.value * factor, unit, spread, uncertainty, shared)

    @property
    def shown(self) -> tuple[float, float | None]:
        """Value and spread in `unit`."""
        factor = UNITS[self.unit][0]
        return self.value * factor, None if self.spread is None else self.spread * factor

    @property
    def shown_uncertainty(self) -> float | None:
        return self.uncertainty and self.uncertainty * UNITS[self.unit][0]

    def __str__(self) -> str:
        value, error = self.shown[0], self.shown_uncertainty
        decimals = 2 if self.unit == "nm" else 4 - _decade(value)
        if isinstance(self.value, int):
            decimals = 0
        if error:
            decimals = min(decimals, 1 - _decade(error))
        decimals = min(max(decimals, 0), 8)
        error = error and max(error, 10.0**-decimals)  # only a true zero may read as one
        numbers = (f"{one:z.{decimals}f}" for one in (value, error) if one is not None)
        return f"{' ± '.join(numbers)} {UNITS[self.unit][1]}".rstrip()


class Correlated:
    """Quantities of separate objects on one map, which share the errors of its scale and its modes."""

    def __init__(self, quantities: Sequence[Quantity]) -> None:
        self.values = np.array([one.value for one in quantities])
        self._known = all(one.shared is not None for one in quantities)
        if self._known:
            self._shared = np.array([one.shared for one in quantities])
            variances = np.array([one.uncertainty for one in quantities], float) ** 2
            self._own = (variances - np.square(self._shared).sum(axis=1)).clip(0)

    def derived(
        self, name: str, value: float, unit: str, weights: ArrayLike, spread: float | None = None
    ) -> Quantity:
        """Return a quantity that changes with each of these by its weight."""
        if not self._known:
            return Quantity(name, float(value), unit, spread)
        shared = np.asarray(weights) @ self._shared
        uncertainty = math.sqrt(shared @ shared + np.square(weights) @ self._own)
        return Quantity(name, float(value), unit, spread, uncertainty, shared)


@dataclass(frozen=True)
class Reading:
    quantities: tuple[Quantity, ...]
    """Empty where nothing could be measured; `note` then says why."""
    used: int = 0
    left_out: int = 0
    """Untrusted pixels that would otherwise have been used."""
    note: str = ""

    def __getitem__(self, name: str) -> Quantity:
        return {quantity.name: quantity for quantity in self.quantities}[name]

    @property
    def remark(self) -> str:
        counts = f"{self.used} pixels used, {self.left_out} untrusted left out." if self.used else ""
        return f"{counts} {self.note}".strip()
