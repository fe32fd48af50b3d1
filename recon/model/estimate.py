"""A solver's answer, which is all that trust and the result's maps are made from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from torch import Tensor

from recon.model.instrument.microscope import Microscope

Specimen = Literal["clear", "extinction", "free", "absorbing"]
"""Only delays; also absorbs in step with its thickness; has any field at each pixel; only absorbs."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """A sample on the canvas of `model`, whose pixels may be binned."""

    model: Microscope
    fields: Tensor
    """Complex (wavelength, y, x)."""
    phase: Tensor
    """(y, x): optical thickness in unwrapped radians of the longest wavelength."""
    specimen: Specimen = "free"
    details: Mapping[str, Any] = field(default_factory=dict)
    spread: Mapping[str, Tensor] = field(default_factory=dict)
    """As `Result.spread`, on the canvas."""
    fitted: tuple[str, ...] = ()
    """The parts of the model that were fitted to this frame; the others stand at their stated values."""
    bare: Tensor | None = None
    """(y, x): near 1 where the hologram shows no sample."""
    freed: Tensor | None = None
    """(y, x): True where the fields do not follow from the thickness, in a specimen that is not free."""
    contested: Tensor | None = None
    """(y, x): True where a map on another fringe order explains the hologram about as well."""
    start: "Estimate | None" = None
    """The thickness map's own fit, where the fields were refined beyond it and so could hide its errors."""

    @property
    def has_thickness(self) -> bool:
        """Free absorption can stand in for any broad curvature, so such a fit says nothing of thickness."""
        return self.specimen in ("clear", "extinction")

    @property
    def shows_bare(self) -> bool:
        return self.bare is not None and bool(self.bare.any())

    def predicted(self) -> Tensor:
        return self.model.predict(self.fields)
