"""The sensor's non-linearity, from one scene at a ladder of exposures."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from app.calibration.evidence import Chart, Curve, Evidence
from app.calibration.exposure import full_scale
from app.calibration.record import Finding
from app.calibration.session import Session
from app.calibration.steps.light import fresh_dark
from recon.calibration.findings import findings
from recon.errors import DuoHoloError
from recon.optics import Measured, Optics

RUNGS = 8
PASSES = 4
"""Up and down by turns, so that a drift of the light does not pass for a bend."""
BRIGHTEST = 0.85
"""Of full scale, at the top rung."""
BAND = (0.85, 0.97)
"""The quantiles of brightness between which pixels are followed: bright, but neither hot nor in a focus."""
LEAST_REACH = 0.4
LEAST_UNCERTAINTY, MOST_UNCERTAINTY = 0.001, 0.015
MOST_BEND = 0.18
MOST_OFFSET = 0.15
"""Of full scale, where the ladder points to at no exposure. A gamma of 2.2 gives 0.2."""

Values = NDArray[np.float64]


def why_no_ladder(session: Session) -> str:
    info = session.instrument.camera.info
    return "This camera's exposure cannot be set from here." if info and not info.exposure_range_s else ""


def climb_ladder(session: Session) -> Evidence:
    session.arrange()
    dark, rig, camera = fresh_dark(session).pixels, session.rig, session.instrument.camera
    session.light()
    scene, info = (session.mean_frame(bursts=1).pixels - dark) / full_scale(rig), camera.info
    if not (info and info.exposure_s and info.exposure_range_s):
        raise DuoHoloError("This camera's exposure cannot be set from here.")
    usual_s, (shortest_s, longest_s) = info.exposure_s, info.exposure_range_s
    low, high = np.quantile(scene, BAND).tolist()
    if high > BRIGHTEST or low < 0.02:
        raise DuoHoloError(f"The frame is too {'dark' if low < 0.02 else 'bright'}; set the exposure first.")
    band, top_s = (scene >= low) & (scene <= high), min(usual_s * BRIGHTEST / high, longest_s)
    bottom_s = max(top_s / RUNGS, shortest_s)
    if (top_s - bottom_s) / usual_s * high < LEAST_REACH:
        raise DuoHoloError(
            "The camera's exposures do not reach from dim to bright; change the lasers' power."
        )
    rungs_s = np.linspace(bottom_s, top_s, RUNGS).tolist()
    exposures_s: list[float] = []
    levels: list[float] = []
    try:
        for wanted_s in (rungs_s + rungs_s[::-1]) * (PASSES // 2):
            session.report(len(levels) / (RUNGS * PASSES), f"Exposing for {wanted_s * 1e3:.3g} ms", None)
            exposures_s.append(session.do(camera.set_exposure, wanted_s).exposure_s or wanted_s)
            levels.append(np.mean(session.frame().pixels[band] - dark[band], dtype=float) / full_scale(rig))
    finally:
        camera.set_exposure(usual_s).exception()
    spread = float(np.mean(scene[band] ** 2) / np.mean(scene[band]) ** 2)
    term, linear = fit_bend(np.array(exposures_s), np.array(levels), spread)
    (told,) = findings(replace(rig, optics=Optics(nonlinearity=term)))
    summary = f"The non-linearity is {told.value}: so much of the signal is lost at full scale."
    measured = replace(rig, optics=replace(rig.optics or Optics(), nonlinearity=term))
    session.keep("linearity", Finding(summary, told.advice, {"nonlinearity": term.values[0]}), measured)
    order = np.argsort(linear)
    curve = Curve("", None, 100 * linear[order], 100 * (levels - linear)[order])
    return Evidence(Chart("Light (% of full scale)", "Error (% of full scale)", [curve], points=True))


def fit_bend(exposures_s: Values, levels: Values, spread: float = 1.0) -> tuple[Measured, Values]:
    """Return b of `Optics.nonlinearity`, and the levels that a linear sensor would have given.

    Levels are shares of full scale, in the order taken, and means over pixels whose mean square is `spread`
    times their squared mean. The fit leaves room for an offset of the exposure, and a drift of the light.
    """
    dose, when = exposures_s / exposures_s.max(), np.linspace(-1, 1, len(levels))
    design = np.stack([dose**2, dose, np.ones_like(dose), dose * when, dose * (when**2 - 1 / 3)], axis=1)
    weights = np.linalg.lstsq(design, levels)[0]
    curvature, slope = weights[:2].tolist()
    if slope < LEAST_REACH / 2:
        raise DuoHoloError("The brightness does not follow the exposure; switch the camera's auto gain off.")
    variance = np.sum((levels - design @ weights) ** 2) / (len(levels) - len(weights))
    bend = -curvature / slope**2 / spread
    uncertainty = float(np.sqrt(variance * np.linalg.inv(design.T @ design)[0, 0])) / slope**2
    if abs(bend) > MOST_BEND + 3 * uncertainty or weights[2] > MOST_OFFSET:
        raise DuoHoloError("The camera is far from linear; switch off its gamma and any other tone curve.")
    if uncertainty > MOST_UNCERTAINTY:
        raise DuoHoloError(
            "The light is too unsteady for a ladder; block any reference arm, and dim the room."
        )
    term = Measured((round(bend, 5),), round(float(np.hypot(uncertainty, LEAST_UNCERTAINTY)), 5))
    return term, levels - curvature * dose**2
