"""The scan that finds the stage's zero and direction, and the numerical check of the working distance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.calibration.conditions import conditions_of
from app.calibration.evidence import Chart, Curve, Evidence, scan_chart
from app.calibration.focus_curve import (
    ScanPoint,
    best_focus,
    depth_of_focus_m,
    lowest_point,
    scan_point,
    stage_sign,
)
from app.calibration.record import Finding
from app.calibration.session import Session
from app.calibration.steps.light import fresh_dark
from app.colours import laser_planes
from app.pictures import laser_pictures
from drivers.setup import laser_name
from recon.capture import Capture, Frame
from recon.errors import DuoHoloError, InputError

COARSE_STEPS = 25
FINER_BY = 5
LEAST_STEP_M = 1e-6
"""About the least step that the stage repeats."""
SHORTEST_SCAN_M = COARSE_STEPS * LEAST_STEP_M
AGREEMENT = 0.02
ROUGH_DEPTHS = 1.5
"""How many depths of focus the least contrast may lie from the focus, with colour error and aberrations."""


def scan(session: Session, range_m: tuple[float, float] | None = None, sign: int | None = None) -> Evidence:
    """Scan `range_m`, by default the whole travel. `sign` gives the direction where the mounting tells it."""
    low_m, high_m = session.stage.setup.limits_m
    start_m, end_m = sorted(range_m or (low_m, high_m))
    if not (low_m <= start_m and end_m <= high_m and end_m - start_m >= SHORTEST_SCAN_M):
        raise InputError(
            f"A scan must lie within the stage's travel ({low_m * 1e3:g} to {high_m * 1e3:g} mm) "
            f"and span at least {SHORTEST_SCAN_M * 1e3:g} mm. The stage has not moved."
        )
    session.arrange("clear")
    dark, rig = fresh_dark(session).pixels, session.rig
    session.light()
    points: list[ScanPoint] = []

    def visit(position_m: float, share: float, doing: str) -> None:
        session.move_to(position_m)
        frame = session.frame()
        points.append(scan_point(frame.stage_position_m or position_m, laser_planes(frame.pixels, rig, dark)))
        session.report(share, f"{doing} at {position_m * 1e3:.3f} mm", Evidence(scan_chart(points, rig)))

    step_m = (end_m - start_m) / COARSE_STEPS
    for index, position_m in enumerate(np.linspace(start_m, end_m, COARSE_STEPS + 1).tolist()):
        visit(position_m, 0.7 * index / COARSE_STEPS, "Coarse scan")
    coarse = list(points)
    while step_m > max(depth_of_focus_m(rig) / 3, FINER_BY * LEAST_STEP_M):
        centre_m, step_m = lowest_point(points).position_m, step_m / FINER_BY
        for index in filter(None, range(1 - FINER_BY, FINER_BY)):
            visit(centre_m + index * step_m, 0.85 + 0.1 * index / FINER_BY, "Fine scan")

    focus = best_focus(points)
    seen_sign = stage_sign(coarse, focus.position_m)
    if not (sign := sign or seen_sign):
        raise DuoHoloError(
            "This sample does not show which way the stage counts; "
            "use a few thin objects on a clear substrate, or give the direction from the stage's mounting."
        )
    warnings = []
    if seen_sign == -sign:
        warnings.append("With the direction that you gave, this sample reads as a pit, not as a delay.")
    if rig.optics and rig.optics.colour_focus_m:  # from the colours' mean to the longer one's focus
        focus = replace(focus, position_m=focus.position_m + sign * rig.optics.colour_focus_m.values[0] / 2)
    working_m = focus.position_m + sign * rig.distance_m
    if low_m <= working_m <= high_m:
        session.report(0.95, "Going to the working distance", None)
        session.move_to(working_m)
    else:
        warnings.append(
            "The working distance lies beyond the stage's travel; choose another in the next step."
        )
    finding = scan_finding(points, focus.position_m, sign, " ".join(warnings))
    finding = replace(finding, summary=f"{finding.summary} The Optics step makes that exact.")
    offset_m = conditions_of(session.instrument).home_offset_m
    calibration = session.profile.calibration.with_zero(focus.position_m, sign, finding, offset_m)
    session.profile = replace(session.profile, calibration=calibration)
    rows = zip(
        map(laser_name, rig.wavelengths_m), (f"{m * 1e3:.3f} mm" for m in focus.by_colour_m), strict=True
    )
    return Evidence(scan_chart(points, rig, focus.position_m), table=[("Laser", "Least contrast at"), *rows])


def scan_finding(points: Sequence[ScanPoint], focus_m: float, sign: int, warning: str = "") -> Finding:
    summary = (
        f"The focus is at {focus_m * 1e3:.3f} mm, "
        f"and the distance grows as the stage counts {'up' if sign > 0 else 'down'}."
    )
    values = {
        "positions_m": [point.position_m for point in points],
        "contrast": [[round(value, 5) for value in point.contrast] for point in points],
    }
    return Finding(summary, warning, values)


def check_distance(session: Session, distance_m: float | None = None) -> Evidence:
    """The stage's distance stands, as only sharp detail checks it. With no stage, the focus sets it."""
    rig = session.rig if distance_m is None else replace(session.rig, distance_m=distance_m)
    rig.check_fringes(session.frame().pixels.shape)
    if session.instrument.stage:
        session.report(0.1, "Going to the working distance", None)
        session.move_to(position_at_m(session, rig.distance_m))
    session.arrange("clear")
    dark = fresh_dark(session).pixels
    session.light()
    view = session.mean_frame(bursts=1)
    session.report(0.5, "Focusing numerically", None)
    from recon.focus import TooSmooth, find_focus  # loads torch

    session.sample_view = view
    hologram = laser_pictures(laser_planes(view.pixels, rig, dark), rig, "Hologram")[:1]
    stated = f"The stage gives {rig.distance_m * 1e3:.3f} mm"
    try:
        focus = find_focus(Capture(replace(rig, reference_ratio=()), (Frame(view.pixels),), dark))
    except TooSmooth:
        if not session.instrument.stage:
            raise
        session.keep(
            "distance", Finding(f"{stated}.", "This sample has no detail sharp enough to check it."), rig
        )
        return Evidence(pictures=hologram)
    gap_m, warning = focus.distance_m - rig.distance_m, ""
    marks = {"Numerical": focus.distance_m * 1e3}
    if session.instrument.stage:
        marks["Stage"] = rig.distance_m * 1e3
        summary = (
            f"{stated} and numerical focus {focus.distance_m * 1e3:.3f} mm, "
            f"a difference of {gap_m * 1e6:+.0f} µm."
        )
        depths = ROUGH_DEPTHS if session.profile.calibration.zero_is_rough else 0.5
        if abs(gap_m) > max(AGREEMENT * abs(rig.distance_m), depths * depth_of_focus_m(rig)):
            warning = (
                "They disagree, and the stage's value is used. Scan again if the sample was refocused; "
                "otherwise check the pixel size, the wavelengths and that the sample has sharp edges."
            )
    else:
        rig = replace(rig, distance_m=focus.distance_m)
        summary = f"Numerical focus gives {focus.distance_m * 1e3:.3f} mm, which is now the working distance."
        if not focus.sharp:
            warning = "This sample has little sharp detail, so the distance may be several percent off."
    session.keep("distance", Finding(summary, warning, {"numerical_distance_m": focus.distance_m}), rig)
    curve = Curve("", None, np.asarray(focus.distances_m) * 1e3, focus.scores)
    return Evidence(Chart("Distance (mm)", "Focus score", [curve], marks), hologram)


def position_at_m(session: Session, distance_m: float) -> float:
    calibration, limits_m = session.profile.calibration, session.stage.setup.limits_m
    position_m = calibration.position_for(distance_m)
    if position_m is None:
        raise DuoHoloError("Scan the stage first; until then its zero is unknown.")
    if not limits_m[0] <= position_m <= limits_m[1]:
        low_mm, high_mm = sorted((calibration.distance_at(limit_m) or 0.0) * 1e3 for limit_m in limits_m)
        raise InputError(
            f"The stage reaches distances from {low_mm:.2f} to {high_mm:.2f} mm, "
            f"not {distance_m * 1e3:g} mm. It has not moved."
        )
    return position_m
