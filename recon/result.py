"""What a reconstruction gives back, during the run and at its end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recon.rig import Rig
from recon.settings import Settings
from recon.uncertainty import ErrorModel
from recon.version import __version__

Map = NDArray[np.float32]


class Reasons(NamedTuple):
    """Why each untrusted pixel of a map is so."""

    codes: NDArray[np.uint8]
    """(y, x): 0 for no reason, or else the place in `words`, from 1."""
    words: tuple[str, ...]
    """Each continues a sentence that begins "This place"."""


@dataclass(frozen=True, eq=False)
class Result:
    """Maps cover `settings.region`, or else the whole frame, with one value per sensor pixel."""

    optical_thickness_m: Map
    """(y, x), at the longest wavelength, zero on the bare substrate."""
    phase_rad: Map
    """(wavelength, y, x), wrapped to ±π, positive for a delay."""
    intensity: Map
    """(wavelength, y, x), relative to the illumination."""
    trusted: NDArray[np.bool_]
    """(y, x); False where the thickness must not be measured."""
    verdict: str
    rig: Rig
    """As solved: its distance is the refined one, where the solver refined it."""
    settings: Settings
    quantitative: bool = True
    """False where the thickness is no measurement: for a preview, and for a fit of the fields alone."""
    misfit: float = float("nan")
    """RMS difference between the measured and modelled holograms, in units of the noise."""
    spread: Mapping[str, Map] = field(default_factory=dict)
    """Standard deviation over seeds, by the name of the map's field and in its unit."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """JSON values that the solver found or used, such as the dispersion, the arm's phase and the device."""
    seconds: float = 0.0
    created: datetime = field(default_factory=lambda: datetime.now(UTC))
    version: str = __version__
    errors: ErrorModel | None = None
    """The errors of the optical thickness, where the method gives them."""
    field_trusted: NDArray[np.bool_] | None = None
    """(y, x), the trust of the phase and the intensity; None if it is that of the thickness."""
    reasons: Mapping[str, Reasons] = field(default_factory=dict)
    """For `trusted` and `field_trusted`, by those names. Without them the verdict speaks for every pixel."""

    @cached_property
    def uncertainty_m(self) -> Map | None:
        """(y, x), the standard uncertainty of the optical thickness; None without an error model."""
        return None if self.errors is None else self.errors.standard_m(self.optical_thickness_m)

    @property
    def is_preview(self) -> bool:
        """Whether maps are shown unhatched although their numbers are not measurements."""
        return not self.quantitative and bool(self.trusted.any())

    def trust_of(self, name: str) -> NDArray[np.bool_]:
        """The (y, x) trust of the map `phase` or `intensity`, or for any other name that of the thickness."""
        own = self.field_trusted if name in ("phase", "intensity") else None
        return self.trusted if own is None else own

    def reasons_of(self, name: str) -> Reasons | None:
        """Those that go with `trust_of(name)`."""
        return self.reasons.get("trusted" if self.trust_of(name) is self.trusted else "field_trusted")


@dataclass(frozen=True)
class Progress:
    fraction: float
    """From 0 to 1; it is 1 only for the last report, which holds the final result."""
    stage: str
    """What the solver is doing, in words for the operator."""
    misfit: float
    """As `Result.misfit`; NaN where it is not known yet."""
    seconds_left: float | None
    result: Result | None
    """The picture so far. The same object is repeated until there is a newer one."""
