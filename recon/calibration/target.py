"""Which frames of a scan are fitted, and whether its sample can measure the optics at all."""

import math
from dataclasses import replace

import numpy as np
import torch

from recon.calibration import PoorTarget
from recon.capture import Capture
from recon.compute.waves import squared_modulus
from recon.errors import InputError
from recon.model.grid.filters import blur
from recon.model.grid.propagate import fresnel_px
from recon.model.losses import unexplained_rms
from recon.solvers.fields import FieldSettings, fit_fields
from recon.solvers.joint.candidate import Candidate
from recon.solvers.steps import Work

FEWEST_FRAMES, MOST_FRAMES = 4, 6
_LEAST_FRINGE_PX = 5  # Nearer the focus, a clear sample shows next to nothing.
_LEAST_STRENGTH = 0.06
_MOST_UNEXPLAINED = 0.35
_MOST_RAD, _MOST_LOSS = math.tau, 0.25
_MOST_WANDER_FRINGES = 0.15
_ADVICE = "Use a thin, clear sample with sharp edges, such as an etched target or small beads in oil."


def chosen_frames(capture: Capture) -> Capture:
    """Keep the frame nearest the rig's own distance, and then those furthest from all kept so far."""
    rig, distances_m = capture.rig, np.array(capture.distances_m)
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
    return replace(capture, frames=tuple(capture.frames[index] for index in chosen))


def require_detail(empty: Candidate) -> None:
    if empty.observation.strength < _LEAST_STRENGTH:
        raise PoorTarget(f"The field is empty, or its sample makes too few fringes. {_ADVICE}")


def require_fit(found: Candidate, wander_px: float) -> Work[None]:
    """`wander_px` is how far the frames lie from a straight walk."""
    seen = found.observation
    if found.greatest_loss > _MOST_LOSS and _thickest_rad(found) < _MOST_RAD:
        raise PoorTarget(f"The sample absorbs, which looks like an error of focus. {_ADVICE}")
    if unexplained_rms(found.estimate()) > _MOST_UNEXPLAINED:
        raise PoorTarget((yield from _cause(found)))
    if _thickest_rad(found) > _MOST_RAD:
        raise PoorTarget(f"The sample is over a wavelength thick. {_ADVICE}")
    if wander_px > max(_MOST_WANDER_FRINGES * seen.fresnel_px * seen.binning, 1):
        raise PoorTarget(
            f"The sample moved during the scan, by about {wander_px:.0f} pixels. Clamp it, and scan again."
        )


def _thickest_rad(found: Candidate) -> float:
    phase = found.model.canvas.crop(found.phase)[::2, ::2]
    return float(phase.quantile(0.998) - phase.quantile(0.01))


def _cause(found: Candidate) -> Work[str]:
    """Several distances fix any field, so a free fit tells a changed sample from a dark or a thick one."""
    model = found.model
    fields = yield from fit_fields(model, FieldSettings(60, 0.01, momentum=0.9))
    free = replace(found.estimate(), fields=fields)
    errors = (free.predicted() - model.observation.values).square_().mean((1, 2, 3))
    if unexplained_rms(free) > _MOST_UNEXPLAINED or float(errors.max() / errors.median()) > 6:
        return (
            "No one sample explains all the frames: it moved or changed during the scan, "
            "or the positions, the pixel size or the wavelengths are wrong."
        )
    fields = model.canvas.crop(fields)
    scattered = blur(squared_modulus(fields - blur(fields, 2 * model.observation.fresnel_px)), 1.5)
    light = blur(squared_modulus(fields), 1.5)
    if float(torch.sum(light * scattered) / scattered.sum() / light.median()) < 1 - _MOST_LOSS:
        return f"The sample absorbs, or scatters light out of the aperture. {_ADVICE}"
    return f"The sample is too thick to be fitted as one thin layer. {_ADVICE}"
