"""The reference's wavefront and visibility, from backgrounds between which its phase has drifted."""

import time

import numpy as np

from app.calibration.conditions import conditions_of
from app.calibration.evidence import Evidence
from app.calibration.focus_curve import sketch
from app.calibration.record import Finding
from app.calibration.session import Session
from app.calibration.steps.light import fresh_dark
from app.colours import Planes, laser_planes
from app.profiles.dependence import OF_THE_ARM, only
from recon import calibration as fits
from recon.calibration.findings import findings
from recon.capture import Capture, Frame
from recon.errors import DuoHoloError
from recon.rig import Rig

FRAMES, FEWEST_FRAMES = 8, 5
NUDGED_FRAMES = 16
"""A very flat reference shows only cos θ, and so needs most of a turn."""
LEAST_CHANGE = 0.25
"""The RMS change of cos θ that makes a frame worth keeping; a step of about 0.4 rad gives it."""
PATIENCE_S = 3.0
"""How long to wait for the next such frame."""
CELLS = 16
NUDGE = (
    "The reference's phase hardly drifts. Go on, and then nudge it for a few seconds: "
    "rest a finger lightly on a mirror mount of the reference arm."
)


def measure_fringes(session: Session) -> Evidence:
    rig, flat, conditions = session.rig, session.profile.calibration.flat, conditions_of(session.instrument)
    flat_pixels = flat.pixels_for(conditions) if flat else None
    if flat is None or flat_pixels is None:
        raise DuoHoloError("Record the background first; it gives the object arm's light alone.")
    session.arrange("none", reference_arm=True)
    dark = fresh_dark(session).pixels
    session.light()
    if changes := conditions_of(session.instrument).changes_since(flat.conditions):
        raise DuoHoloError(f"Record the background again first: the {' and the '.join(changes)} changed.")
    swing = (
        2 * np.reshape(rig.reference_ratio, (-1, 1, 1)) * sketch(laser_planes(flat_pixels, rig, dark), CELLS)
    )
    kept: list[tuple[Frame, Planes]] = []

    def collect_and_fit(count: int) -> Rig:
        deadline = time.monotonic() + PATIENCE_S
        while len(kept) < count and time.monotonic() < deadline:
            session.report(0.8 * len(kept) / count, f"Waiting for phase {len(kept) + 1} of {count}", None)
            frame = session.frame()
            beat = sketch(laser_planes(frame.pixels, rig, dark), CELLS) / np.maximum(swing, 1)
            if all(np.sqrt(np.mean((beat - other) ** 2)) > LEAST_CHANGE for _, other in kept):
                kept.append((frame, beat))
                deadline = time.monotonic() + PATIENCE_S
        if len(kept) < FEWEST_FRAMES:
            raise fits.NoDrift(
                "The fringes hardly changed, even with a nudge; "
                "check that both arms are open and that they interfere."
            )
        session.report(0.8, "Fitting the reference", None)
        return fits.fit_fringes(Capture(rig, tuple(frame for frame, _ in kept), dark, flat_pixels))

    try:
        measured = collect_and_fit(FRAMES)
    except fits.NoDrift:
        with session.nudging(NUDGE):
            measured = collect_and_fit(NUDGED_FRAMES)
    arm = only(measured, OF_THE_ARM)
    found = findings(arm)
    summary = " ".join(f"{one.name}: {one.value}." for one in found)
    finding = Finding(summary, " ".join(one.advice for one in found if one.advice), {"frames": len(kept)})
    session.keep("fringes", finding, measured, optics_crop=conditions.crop)
    return Evidence(optics=arm)
