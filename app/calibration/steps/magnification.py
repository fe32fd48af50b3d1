"""The magnification, from a known length on the sample."""

from dataclasses import replace

from app.calibration.evidence import Evidence
from app.calibration.record import Finding
from app.calibration.session import Session
from app.colours import laser_planes
from app.pictures import laser_pictures
from app.profiles.dependence import remeasured
from recon.errors import InputError

SHORTEST_LINE_PX = 20
SURPRISING = 0.1


def focused_picture(session: Session) -> Evidence:
    """Take the picture to measure on. The step ends with `set_magnification`."""
    focus_m = session.profile.calibration.focus_position_m
    status = session.instrument.stage.status if session.instrument.stage else None
    back_m = (status and status.position_m) or session.profile.working_position_m
    session.light()
    if status and focus_m is not None:
        session.report(0.1, "Going to the focus", None)
        session.move_to(focus_m)
    session.arrange("scale", reference_arm=True)
    pixels, rig = session.mean_frame(bursts=1).pixels, session.rig
    if status and focus_m is not None and back_m is not None:
        session.report(0.6, "Going back", None)
        session.move_to(back_m)
    pictures = laser_pictures(laser_planes(pixels, rig), rig, "In focus")
    brightest = max(pictures, key=lambda picture: float(picture.values.mean()))
    return Evidence(pictures=[replace(brightest, pitch_m=None)])  # the scale is what is being measured


def set_magnification(session: Session, line_px: float, length_m: float) -> None:
    """Take it that `length_m` on the sample covers `line_px` sensor pixels."""
    if not line_px >= SHORTEST_LINE_PX:
        raise InputError(f"The line must be at least {SHORTEST_LINE_PX} pixels long, not {line_px:.0f}.")
    if not length_m > 0:
        raise InputError("The known length must be above zero.")
    session.check()
    draft = session.profile
    if session.last_try and session.last_try[1] is draft:
        draft = session.last_try[0]
    before, old = draft, draft.rig
    magnification = line_px * old.sensor_pitch_m / length_m
    rig = remeasured(old, magnification)
    summary = (
        f"The magnification is {rig.magnification:.4g}×, and a pixel is {rig.sample_pitch_m * 1e6:.4g} µm "
        f"on the sample. An error of one pixel in the line would change that by {1 / line_px:.1%}."
    )
    warnings = []
    if abs(magnification / session.first_magnification - 1) > SURPRISING:
        warnings.append(f"It was {session.first_magnification:.4g}×; check the length and its unit.")
    if abs(magnification / old.magnification - 1) > SURPRISING:
        draft = draft.with_rig(replace(old, magnification=magnification))
        if (rig := draft.rig).optics != old.optics:
            warnings.append("The optics were measured at the old value; measure them again.")
    session.profile = draft
    finding = Finding(summary, " ".join(warnings), {"line_px": line_px, "length_m": length_m})
    session.keep("magnification", finding, rig)
    session.last_try = before, session.profile
