"""Which frames of a scan are fitted, and whether its sample can measure the optics at all."""

import math
from collections.abc import Sequence

import numpy as np

from recon.calibration import PoorTarget
from recon.calibration.terms import slide_rad, walk_of
from recon.compute.waves import squared_modulus
from recon.errors import InputError
from recon.model.grid.filters import blur
from recon.model.grid.propagate import fresnel_px
from recon.model.losses import unexplained_rms
from recon.rig import Rig
from recon.solvers.fields import FieldSettings, fit_fields
from recon.solvers.joint.candidate import Candidate
from recon.solvers.steps import Work

FEWEST_FRAMES, MOST_FRAMES = 4, 6
_LEAST_FRINGE_PX = 5  # Nearer the focus, a clear sample shows next to nothing.
_LEAST_STRENGTH = 0.06
_MOST_UNEXPLAINED = 0.35
_MOST_RAD, _MOST_LOSS, _DARK = math.tau, 0.1, 0.7
_MOST_SCALE, _MOST_DEFOCUS = 0.08, 0.5  # relative to the distance
_MOST_WANDER_FRINGES = 0.15
_ADVICE = "Use a thin, clear sample with sharp edges, such as an etched target or small beads in oil."
_ABSORBS = f"The sample absorbs, which looks like an error of focus. {_ADVICE}"


def chosen_frames(rig: Rig, all_distances_m: Sequence[float]) -> list[int]:
    """Return the frame nearest the rig's own distance, and then those furthest from all so far."""
    distances_m = np.array(all_distances_m)
    fringes_px = [fresnel_px(rig, rig.sensor_pitch_m, rig.collimated_m(z)) for z in distances_m]
    usable = np.flatnonzero(np.array(fringes_px) >= _LEAST_FRINGE_PX)
    if (count := len(set(distances_m[usable]))) < FEWEST_FRAMES:
        least_mm = (
            (_LEAST_FRINGE_PX * rig.sensor_pitch_m) ** 2 * rig.medium_index / max(rig.wavelengths_m) * 1e3
        )
        raise InputError(
            f"The optics are measured on {FEWEST_FRAMES} or more frames that lie at least {least_mm:.2g} mm "
            f"from the focus, and this scan has {count}."
        )
    chosen = [usable[np.abs(distances_m[usable] - rig.distance_m).argmin()]]
    while len(chosen) < min(MOST_FRAMES, count):
        chosen.append(usable[np.abs(distances_m[usable, None] - distances_m[chosen]).min(1).argmax()])
    return [int(index) for index in chosen]


def require_detail(empty: Candidate) -> None:
    if empty.observation.strength < _LEAST_STRENGTH:
        raise PoorTarget(f"The field is empty, or its sample makes too few fringes. {_ADVICE}")


def require_fit(found: Candidate, first: Candidate) -> Work[None]:
    """`first` is the empty start, whose instrument no wrong map has bent."""
    seen = found.observation
    relief = (seen.canvas.crop(found.phase) - slide_rad(found))[::2, ::2]
    thick = float(relief.quantile(0.998) - relief.quantile(0.01)) > _MOST_RAD
    if thick or unexplained_rms(found.estimate()) > _MOST_UNEXPLAINED:
        raise PoorTarget((yield from _cause(first)))
    if fault := _ABSORBS * (found.greatest_loss > _MOST_LOSS) or _movement(found):
        raise PoorTarget(fault)
    parameters = found.model.parameters
    off = (
        parameters.total("distance scale").abs().max(),
        parameters.total("defocus").abs() / abs(seen.distances_m[0]),
    )
    if float(off[0]) > _MOST_SCALE or float(off[1]) > _MOST_DEFOCUS:
        raise PoorTarget(
            "The frames fit only at distances far from those of the scan. "
            "Check the positions, the pixel size and the wavelengths, and that the sample is clear."
        )


def _movement(found: Candidate) -> str:
    seen, wander_px = found.observation, walk_of(found).wander_px
    if wander_px < max(_MOST_WANDER_FRINGES * seen.fresnel_px, 1) * seen.binning:
        return ""
    return f"The sample moved during the scan, by about {wander_px:.0f} pixels. Clamp it, and scan again."


def _cause(first: Candidate) -> Work[str]:
    """Several distances fix any field, so a free fit tells a dark sample from a thick one."""
    model, seen = first.model, first.observation
    fields = model.canvas.crop((yield from fit_fields(model, FieldSettings(100, 0.02))))
    scattered = blur(squared_modulus(fields - blur(fields, 2 * seen.fresnel_px)), 1.5)
    light = blur(squared_modulus(fields), 1.5)
    if float((light * scattered).sum() / scattered.sum() / light.median()) < _DARK:
        return _ABSORBS
    if _movement(first):
        return f"The frames do not line up: the sample moved during the scan, or is too thick. {_ADVICE}"
    return f"The sample is too thick to fit, unless the positions or the pixel size are wrong. {_ADVICE}"
