"""The maps of a study, each with its label and the unit that people read it in."""

from dataclasses import dataclass

import numpy as np

from recon.errors import InputError
from recon.measure.kinds.lens import fit_lens
from recon.measure.shapes import Zone
from recon.measure.study import Study
from recon.result import Map

# The map's name: (its label, its SI unit, the unit shown, the field of Result that it comes from).
_LAYERS = {
    "thickness": ("optical thickness", "m", "nm", "optical_thickness_m"),
    "height": ("height", "m", "nm", "optical_thickness_m"),
    "uncertainty": ("standard uncertainty of optical thickness", "m", "nm", ""),
    "phase": ("phase", "rad", "rad", "phase_rad"),
    "intensity": ("relative intensity", "", "", "intensity"),
    "residual": ("lens residual in optical thickness", "m", "nm", ""),
}
MAP_NAMES = tuple(_LAYERS)


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    planes: Map
    """(plane, y, x) in `si_unit`: one plane, or one per wavelength."""
    labels: tuple[str, ...]
    """One per plane."""
    si_unit: str
    unit: str
    is_spread: bool = False

    @property
    def shown(self) -> Map:
        """The planes in `unit`."""
        return self.planes * np.float32(1e9) if self.unit == "nm" else self.planes

    @property
    def captions(self) -> list[str]:
        return [f"{label} ({self.unit})" if self.unit else label for label in self.labels]


def _residual_m(study: Study) -> Map:
    lenses = [one.shape for one in study.plan.measurements if one.kind == "lens"]
    fits = [fit_lens(study.surface, zone).residual_m for zone in lenses if isinstance(zone, Zone)]
    if not fits:
        raise InputError("There is no residual map until a lens has been measured.")
    return np.asarray(np.fmax.reduce(fits))


def _uncertainty_m(study: Study) -> Map:
    if (uncertainty_m := study.uncertainty_m) is None:
        raise InputError(
            "This result has no uncertainty map; reconstruct it with the default method to get one."
        )
    return uncertainty_m


def layer(
    study: Study,
    name: str = "thickness",
    *,
    wavelength_m: float | None = None,
    spread: bool = False,
    keep_untrusted: bool = False,
) -> Layer:
    """Untrusted pixels are NaN unless kept. `spread` gives the map's standard deviation over seeds."""
    if name not in _LAYERS:
        raise InputError(f"The map {name!r} is not one of {', '.join(MAP_NAMES)}.")
    result, (label, si_unit, unit, source) = study.result, _LAYERS[name]
    if spread:
        if source not in result.spread:
            raise InputError(
                f"This result has no spread of its {name}; paddh gives one with several repeats."
            )
        values, label = result.spread[source], f"spread of {label}"
    elif name == "residual":
        values = _residual_m(study)
    elif name == "uncertainty":
        values = _uncertainty_m(study)
    else:
        values = study.levelled_m if si_unit == "m" else getattr(result, source)
    if name == "height":
        if (step := study.plan.material.index_step) is None:
            raise InputError("A height needs the refractive indices of both the sample and its medium.")
        values = values / np.float32(abs(step) if spread else step)

    labels = [label]
    if values.ndim == 3:
        wavelengths_m = result.rig.wavelengths_m
        chosen = [
            i for i, one_m in enumerate(wavelengths_m) if abs(one_m - (wavelength_m or one_m)) < 0.51e-9
        ]
        if not chosen:
            raise InputError(f"This result has maps at {study.provenance['wavelengths']} only.")
        values, labels = values[chosen], [f"{label} at {wavelengths_m[i] * 1e9:g} nm" for i in chosen]
    if not keep_untrusted:
        values = np.where(result.trust_of(name), values, np.float32(np.nan))
    planes = values.reshape(-1, *values.shape[-2:]).astype(np.float32, copy=False)
    return Layer(name, planes, tuple(labels), si_unit, unit, spread)
