"""The map that is measured, and the refractive indices that turn it into heights."""

from collections.abc import Sequence
from dataclasses import dataclass

from recon.errors import InputError
from recon.measure.errors.propagation import Propagation, Values
from recon.measure.errors.sensitivity import Sensitivity
from recon.measure.reading import Quantity
from recon.result import Map


@dataclass(frozen=True)
class Material:
    """Neither index has a default, so nothing is called a height until the operator has given both."""

    sample_index: float | None = None
    medium_index: float | None = None
    """Of what surrounds the sample, which need not be the rig's medium."""
    increment_m3_per_kg: float = 0.18e-3
    """The index gained per concentration of dry mass; 0.18 mL/g is usual for cells."""

    def __post_init__(self) -> None:
        for index in (self.sample_index, self.medium_index):
            if index is not None and not 1 <= index <= 5:
                raise InputError(f"A refractive index must lie between 1 and 5, not {index:g}.")
        if self.index_step is not None and abs(self.index_step) < 1e-5:
            raise InputError("The sample's and the medium's index are equal, so there is no height.")
        if not 0.01e-3 <= self.increment_m3_per_kg <= 1e-3:
            raise InputError("The refractive increment must lie between 0.01 and 1 mL/g.")

    @property
    def index_step(self) -> float | None:
        """Optical thickness per height."""
        if self.sample_index is None or self.medium_index is None:
            return None
        return self.sample_index - self.medium_index


@dataclass(frozen=True, eq=False)
class Surface:
    optical_thickness_m: Map
    """(y, x), NaN where untrusted."""
    pitch_m: float
    material: Material = Material()
    errors: Propagation | None = None

    def vertical(
        self,
        name: str,
        thickness_m: float,
        spread_m: float | None = None,
        uncertainty_m: float | None = None,
        *,
        signed: bool = True,
    ) -> list[Quantity]:
        """An optical thickness, followed by its height where that is known. A roughness is not `signed`."""
        optical = Quantity(f"{name} (optical thickness)", float(thickness_m), "nm", spread_m, uncertainty_m)
        return self.with_height(optical, signed=signed)

    def with_height(self, optical: Quantity, *, signed: bool = True) -> list[Quantity]:
        """As `vertical`, from a quantity whose name ends in "(optical thickness)"."""
        if (step := self.material.index_step) is None:
            return [optical]
        name = optical.name.replace("(optical thickness)", "(height)")
        return [optical, optical.times(1 / (step if signed else abs(step)), name, "nm")]

    def quantities(
        self, values: Sequence[tuple[str, float, str]], change: Sensitivity, scatter: Values | float = 0
    ) -> list[Quantity]:
        """Give each (name, value, unit) the uncertainty that follows from its sensitivity."""
        if self.errors is None:
            return [Quantity(name, float(value), unit) for name, value, unit in values]
        return [
            Quantity(name, float(value), unit, None, float(standard), shared)
            for (name, value, unit), standard, shared in zip(
                values, *self.errors.budget_m(change, scatter), strict=True
            )
        ]
