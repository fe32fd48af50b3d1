"""The steps of a calibration, in order. Each can be done alone, and keeps nothing if it fails."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from app.calibration.evidence import Evidence
from app.calibration.session import Session
from app.calibration.steps import background, fringes, light, linearity, magnification, optics, stage


@dataclass(frozen=True)
class Step:
    name: str
    title: str
    about: str
    """What will happen, including whatever moves or lights."""
    work: Callable[..., Evidence]
    why_not: Callable[[Session], str] = lambda session: ""
    """Says why a rig has no use for this step."""

    def run(self, session: Session, **choices: Any) -> Evidence:
        before = session.profile
        try:
            return self.work(session, **choices)
        except BaseException:
            session.profile = before
            session.forget_hands()
            raise


def _why_no_scan(session: Session) -> str:
    return "" if session.instrument.stage else "This rig has no motorised stage."


STEPS = {
    step.name: step
    for step in (
        Step(
            "exposure",
            "Exposure",
            "Switches the lasers on and finds the longest exposure that leaves room for bright fringes.",
            light.expose,
        ),
        Step(
            "dark",
            "Dark frame",
            "Switches the lasers off, records the camera's black level, and switches them on again.",
            light.record_dark,
        ),
        Step(
            "linearity",
            "Linearity",
            "Records whatever is in view at a ladder of exposures, to find how far the camera's counts bend.",
            linearity.climb_ladder,
            linearity.why_no_ladder,
        ),
        Step(
            "colour",
            "Colour",
            "Lights each laser alone, to find the Bayer order and how much of each laser every pixel sees.",
            light.calibrate_colour,
            lambda session: "" if session.rig.bayer_pattern else "This camera has no colour mosaic.",
        ),
        Step(
            "scan",
            "Stage scan",
            "Moves the stage over the chosen range, coarse and then fine, to where a clear sample has the "
            "least contrast. That is near the focus. The stage then goes to the working distance.",
            stage.scan,
            _why_no_scan,
        ),
        Step(
            "distance",
            "Working distance",
            "Moves the stage to the working distance, and checks it by focusing a hologram numerically.",
            stage.check_distance,
        ),
        Step(
            "optics",
            "Optics",
            "Moves the stage to about seven distances on both sides of the focus, and fits the exact focus, "
            "the colour error and the aberrations there. The stage then goes to the working distance.",
            optics.measure_optics,
            _why_no_scan,
        ),
        Step(
            "background",
            "Background",
            "Records the illumination without a sample, where the stage is now. With a reference arm it also "
            "records each arm alone. The lasers go off for a moment if the dark frame is stale.",
            background.record_background,
        ),
        Step(
            "fringes",
            "Reference wave",
            "Records backgrounds while the reference's phase drifts, to find its wavefront and visibility.",
            fringes.measure_fringes,
            lambda session: "" if session.profile.rig.has_arm else "This rig has no reference arm.",
        ),
        Step(
            "magnification",
            "Magnification",
            "Moves the stage to the focus for a picture of a known length, and back again. "
            "Without this step, lengths on the sample rest on the objective's nominal magnification.",
            magnification.focused_picture,
        ),
    )
}
