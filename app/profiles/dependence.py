"""Which measured terms of the optics outlive a change to the rig."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from recon.optics import SEIDEL_TERMS, Measured, Optics
from recon.rig import Rig

OVER_THE_FIELD = ("colour_shift_px", "colour_scale", "wavefront_rad")
OF_THE_STAGE = ("distance_scale", "walk_px_per_m")
OF_THE_ARM = ("visibility", "wavefront_rad")
_OF_THE_OBJECTIVE = (*OVER_THE_FIELD, *OF_THE_ARM, "colour_focus_m", "aberrations_waves", "blur_px2")
_RESTING_ON = {
    "wavelengths_m": (*_OF_THE_OBJECTIVE, "distance_scale"),
    "magnification": _OF_THE_OBJECTIVE,
    "numerical_aperture": _OF_THE_OBJECTIVE,
    "medium_index": (*_OF_THE_OBJECTIVE, "distance_scale"),
    "source_distance_m": (*_OF_THE_OBJECTIVE, *OF_THE_STAGE),
    "sensor_pitch_m": (*_OF_THE_OBJECTIVE, *OF_THE_STAGE),
    "has_arm": OF_THE_ARM,
}


def without(rig: Rig, terms: Collection[str]) -> Rig:
    return replace(rig, optics=_without(rig.optics, terms))


def only(rig: Rig, terms: Collection[str]) -> Rig:
    return without(rig, set((rig.optics or Optics()).measured) - set(terms))


def _without(optics: Optics | None, terms: Collection[str]) -> Optics | None:
    if optics is None:
        return None
    kept: dict[str, Any] = {name: term for name, term in optics.measured.items() if name not in terms}
    return (
        Optics(**kept, frame_px=optics.frame_px if set(kept) & set(OVER_THE_FIELD) else None)
        if kept
        else None
    )


def carried_over(old: Rig, new: Rig) -> Rig:
    """Give the new rig those measured terms of the old that still hold, unless it brings its own."""
    if new.optics not in (None, old.optics):
        return new
    return replace(new, optics=_without(old.optics, voided(old, new)))


def voided(old: Rig, new: Rig) -> set[str]:
    """Name the terms that rest on something that has changed, measured or not."""
    changed = (name for name in _RESTING_ON if not _same(getattr(old, name), getattr(new, name)))
    return {term for name in changed for term in _RESTING_ON[name]}


def _same(first: Any, second: Any) -> bool:
    """A value that has been through a form's units differs in its last bits."""
    if first is None or second is None or np.shape(first) != np.shape(second):
        return first is second
    return bool(np.allclose(first, second, rtol=1e-9, atol=0))


def remeasured(rig: Rig, magnification: float) -> Rig:
    """Take a better value for the same objective. The pupil's phase stays, and its edge moves."""
    if not (rig.optics and (term := rig.optics.aberrations_waves)):
        return replace(rig, magnification=magnification)
    factors = [math.pow(rig.magnification / magnification, sum(next(iter(one)))) for one in SEIDEL_TERMS]
    waves = Measured(tuple(np.multiply(term.values, factors).round(5).tolist()), term.uncertainty)
    return replace(rig, magnification=magnification, optics=replace(rig.optics, aberrations_waves=waves))
