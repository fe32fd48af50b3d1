"""What a measurement gives back."""

import math
from dataclasses import dataclass

UNITS = {
    "nm": (1e9, "nm"),
    "um": (1e6, "µm"),
    "um2": (1e12, "µm²"),
    "um3": (1e18, "µm³"),
    "pg": (1e15, "pg"),
}
"""By its name in ASCII: how many make the SI unit, and its symbol."""


def _decade(value: float) -> int:
    return math.floor(math.log10(abs(value))) if value else 0


@dataclass(frozen=True)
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

    def times(self, factor: float, name: str, unit: str) -> "Quantity":
        """Return the quantity that is this one times an exact factor."""
        spread, uncertainty = (one and one * abs(factor) for one in (self.spread, self.uncertainty))
        return Quantity(name, self.value * factor, unit, spread, uncertainty)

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
        if error:
            decimals = min(decimals, 1 - _decade(error))
        decimals = min(max(decimals, 0), 8)
        error = error and max(error, 10.0**-decimals)  # only a true zero may read as one
        numbers = (f"{one:z.{decimals}f}" for one in (value, error) if one is not None)
        return f"{' ± '.join(numbers)} {UNITS[self.unit][1]}"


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
        counts = f"{self.used} pixels used, {self.left_out} untrusted left out." if self.quantities else ""
        return f"{counts} {self.note}".strip()
