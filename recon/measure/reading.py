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
    """SI, as is `spread`."""
    unit: str
    """The unit to show it in; a key of `UNITS`."""
    spread: float | None = None

    @property
    def shown(self) -> tuple[float, float | None]:
        """Value and spread in `unit`."""
        factor = UNITS[self.unit][0]
        return self.value * factor, None if self.spread is None else self.spread * factor

    def __str__(self) -> str:
        value, spread = self.shown
        decimals = 2 if self.unit == "nm" else 4 - _decade(value)
        if spread:
            decimals = min(decimals, 1 - _decade(spread))
        decimals = min(max(decimals, 0), 8)
        spread = spread and max(spread, 10.0**-decimals)  # only a true zero may read as one
        numbers = (f"{one:z.{decimals}f}" for one in (value, spread) if one is not None)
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
