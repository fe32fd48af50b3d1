"""The illumination without a sample; with a reference arm, also each arm alone and their ratio."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from app.calibration.evidence import Evidence
from app.calibration.exposure import full_scale
from app.calibration.record import Finding, Reference
from app.calibration.session import Session
from app.calibration.steps.light import fresh_dark
from app.colours import Planes, laser_planes, linearised
from app.pictures import laser_pictures
from drivers.setup import laser_name
from recon.capture import Pixels
from recon.errors import DuoHoloError
from recon.rig import Rig

MOST_CLIPPED = 0.01
LEAST_LIGHT = 0.005
"""Of full scale."""
SAME_WITHIN = 0.03


def require_colours(rig: Rig) -> None:
    if rig.bayer_pattern and len(rig.wavelengths_m) == 2 and rig.crosstalk is None:
        raise DuoHoloError("Calibrate the colour first; until then the two lasers cannot be told apart.")


def record_empty(
    session: Session, dark: Pixels, what: str, share: float, *, may_be_dark: bool = False
) -> tuple[Reference, Planes]:
    """Return the mean raw frame, and each laser's light in it."""
    session.report(share, f"Recording {what}", None)
    reference, rig = session.mean_frame(), session.rig
    if np.mean(reference.pixels >= 0.99 * full_scale(rig)) > MOST_CLIPPED:
        raise DuoHoloError(f"The frame of {what} is clipped; set the exposure first.")
    planes = laser_planes(linearised(reference.pixels, rig, dark), rig, dark)
    for wavelength_m, plane in zip(rig.wavelengths_m, planes, strict=True):
        if plane.mean() < LEAST_LIGHT * full_scale(rig) and not may_be_dark:
            raise DuoHoloError(f"Almost no {laser_name(wavelength_m)} light arrives in the frame of {what}.")
    return reference, planes


def record_background(session: Session) -> Evidence:
    rig = session.rig
    require_colours(rig)
    session.arrange("none")
    dark, top = fresh_dark(session).pixels, full_scale(rig)
    session.light()
    record = partial(record_empty, session, dark)
    flat, flat_planes = record("the object arm" if rig.has_arm else "the background", 0.2)
    seen = session.sample_view
    comparable = seen and not flat.conditions.changes_since(seen.conditions)
    if seen and comparable and looks_the_same(flat.pixels, seen.pixels, rig, dark):
        raise DuoHoloError("The sample is still in view; move it away, or it would be in every measurement.")
    if not rig.has_arm:
        session.keep("background", Finding("The background is recorded."), flat=None, background=flat)
        return Evidence(pictures=laser_pictures(flat_planes, rig, "Background"))

    session.arrange("none", reference_arm=True, object_arm=False)
    arm_planes = record("the reference arm", 0.5)[1]
    session.arrange("none", reference_arm=True)
    background, both_planes = record("both arms", 0.8, may_be_dark=True)
    alone, arm, both = (
        planes.mean(axis=(1, 2), dtype=float) for planes in (flat_planes, arm_planes, both_planes)
    )
    ratios = np.sqrt(arm / alone)
    cosines = (both - alone - arm) / (2 * np.sqrt(alone * arm))
    unchanged = any(np.allclose(both, one, rtol=SAME_WITHIN / 3) for one in (alone, arm))
    if unchanged or np.abs(cosines).max() > 1.1:
        raise DuoHoloError("The three frames do not fit two interfering arms; one was not blocked or opened.")
    warning = ""
    if np.mean((np.sqrt(flat_planes.clip(0)) + np.sqrt(arm_planes.clip(0))) ** 2 > top) > MOST_CLIPPED:
        warning = "The frame will clip when the arms drift into phase; set the exposure again."
    summary = (
        f"The reference arm's amplitude is {' and '.join(f'{r:.3f}' for r in ratios)} of the object arm's."
    )
    finding = Finding(summary, warning, {"cos_arm_phase": cosines.tolist()})
    rig = replace(rig, reference_ratio=tuple(ratios.tolist()))
    session.keep("background", finding, rig, flat=flat, background=background)
    rows = [
        (laser_name(wavelength_m), *(f"{level:.0f}" for level in levels), f"{ratio:.3f}", f"{cosine:+.2f}")
        for wavelength_m, ratio, cosine, *levels in zip(
            rig.wavelengths_m, ratios, cosines, alone, arm, both, strict=True
        )
    ]
    heading = ("Laser", "Object (counts)", "Reference (counts)", "Both (counts)", "Ratio", "cos θ")
    return Evidence(pictures=laser_pictures(both_planes, rig, "Both arms"), table=[heading, *rows])


def looks_the_same(empty: Pixels, with_sample: Pixels, rig: Rig, dark: Pixels) -> bool:
    before, after = (
        ndimage.uniform_filter(laser_planes(pixels, rig, dark).sum(axis=0), 5)
        for pixels in (with_sample, empty)
    )
    return bool(np.abs(after / after.mean() - before / before.mean()).max() < SAME_WITHIN)
