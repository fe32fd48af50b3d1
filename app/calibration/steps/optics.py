"""The optics, fitted to full frames of a clear sample from both sides of the focus."""

import math
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from app.calibration.conditions import conditions_of
from app.calibration.evidence import Evidence
from app.calibration.record import Finding, Reference
from app.calibration.session import Session
from app.calibration.steps.background import looks_the_same, record_empty, require_colours
from app.calibration.steps.light import fresh_dark
from app.calibration.steps.stage import position_at_m
from app.pictures import Picture
from recon import calibration as fits
from recon.calibration.findings import findings
from recon.capture import Capture
from recon.errors import DuoHoloError
from recon.rig import Rig

if TYPE_CHECKING:
    from recon.calibration import ScanFit

SHARES = (-0.4, -0.2, 0.2, 0.4, 0.7, 1.0, 1.2)
"""The frames' distances, over the working distance."""
IN_PLACE_OF_FAR_SIDE = (0.55, 0.85)
LEAST_FRINGE_PX = 12
"""A working distance with a narrower first fringe is too short a yardstick for the scan."""


def scan_distances_m(rig: Rig, reach_m: tuple[float, float]) -> list[float]:
    """Return the distances to record, the working distance among them, within the stage's `reach_m`."""
    least_m = (LEAST_FRINGE_PX * rig.sensor_pitch_m) ** 2 * rig.medium_index / max(rig.wavelengths_m)
    unit_m = math.copysign(max(abs(rig.distance_m), rig.uncollimated_m(least_m)), rig.distance_m)
    back, out = sorted(end_m / unit_m for end_m in reach_m)
    shares = [share for share in SHARES if share > 0]
    far_side = {max(share, back) for share in SHARES if share < 0 and back <= -min(shares)}
    shares = [min(out, 1) * share if share < 1 else min(share, out) for share in shares]
    shares += [*far_side, *(min(out, 1) * share for share in IN_PLACE_OF_FAR_SIDE[len(far_side) :])]
    distances_m = sorted({unit_m * share for share in shares}, key=lambda one: abs(one - rig.distance_m))
    return sorted([rig.distance_m, *distances_m[1:]])


def measure_optics(session: Session) -> Evidence:
    require_colours(session.rig)
    capture = _record(session)
    fit = _fitted(session, capture)
    calibration, rig = session.profile.calibration, replace(session.rig, optics=fit.rig.optics)
    assert calibration.focus_position_m is not None
    focus_m = calibration.focus_position_m - calibration.stage_sign * fit.focus_offset_m
    found = findings(rig)
    warnings = list(dict.fromkeys(one.advice for one in found if one.advice))
    low_m, high_m = session.stage.setup.limits_m
    if low_m <= (working_m := focus_m + calibration.stage_sign * rig.distance_m) <= high_m:
        session.report(0.98, "Going to the working distance", None)
        session.move_to(working_m)
    else:
        warnings.append("The working distance now lies beyond the stage's travel; choose a shorter one.")
    summary = (
        f"The fit puts the focus at {focus_m * 1e3:.3f} ± {fit.focus_uncertainty_m * 1e3:.3f} mm. "
        f"The noise floor is {fit.noise_floor_m * 1e9:.2g} nm."
    )
    values = {"noise_floor_m": fit.noise_floor_m, "focus_uncertainty_m": fit.focus_uncertainty_m}
    finding, crop = Finding(summary, " ".join(warnings), values), conditions_of(session.instrument).crop
    session.keep("optics", finding, rig, focus_position_m=focus_m, optics_crop=crop)
    target = Picture("The target", fit.thickness_m * np.float32(1e9), "nm", rig.sample_pitch_m, "viridis")
    return Evidence(pictures=[target], optics=rig)


def _record(session: Session) -> Capture:
    """It ends at the working distance with the sample out, which is how the next step starts."""
    calibration, rig, limits_m = session.profile.calibration, session.rig, session.stage.setup.limits_m
    working_m = position_at_m(session, rig.distance_m)
    if shifted := calibration.shifted_zero(conditions_of(session.instrument).home_offset_m):
        raise DuoHoloError(shifted)
    rig.check_fringes(session.frame().pixels.shape)
    first_m, last_m = (calibration.distance_at(limit_m) or 0.0 for limit_m in limits_m)
    distances_m = scan_distances_m(rig, (first_m, last_m))
    positions_m = np.sort([calibration.position_for(one) or 0.0 for one in distances_m]).clip(*limits_m)
    session.arrange("clear")
    dark = fresh_dark(session).pixels
    session.light()
    frames = []
    for index, position_m in enumerate(positions_m.tolist()):
        session.report(0.2 * index / len(positions_m), f"Recording at {position_m * 1e3:.3f} mm", None)
        session.move_to(position_m)
        frame = session.frame()
        frames.append(
            replace(frame, distance_m=calibration.distance_at(frame.stage_position_m or position_m))
        )
    session.move_to(working_m)
    at_work = frames[int(np.argmin(abs(positions_m - working_m)))].pixels
    session.sample_view = Reference(at_work, conditions_of(session.instrument))
    session.arrange("none")
    flat, _ = record_empty(session, dark, "the empty field", 0.2)
    if looks_the_same(flat.pixels, at_work, rig, dark):
        raise fits.PoorTarget(
            "The frame is the same with and without the target, "
            "so the field was empty during the scan, or the target is still in view."
        )
    return Capture(rig, tuple(frames), dark, flat.pixels)


def _fitted(session: Session, capture: Capture) -> "ScanFit":
    session.report(0.25, "Fitting the optics", None)
    with closing(fits.fit_scan(capture)) as fitting:
        while True:
            session.check()
            try:
                session.report(0.25 + 0.7 * next(fitting), "Fitting the optics", None)
            except StopIteration as done:
                fit: ScanFit = done.value
                return fit
