"""A calibration in words and pictures: each term, and whether it is worth realigning."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggrid2d
from numpy.polynomial.polynomial import polygrid2d
from numpy.typing import NDArray

from recon.optics import ABERRATIONS, SEIDEL_TERMS, WAVEFRONT_DEGREE, Measured, Optics, orders
from recon.rig import Rig

_MARECHAL_WAVES = 0.075
_MOST_SHIFT_PX, _MOST_BLUR_PX, _MOST_WALK_PX, _MOST_STAGE_ERROR = 2.0, 0.8, 5.0, 0.02
_MOST_NONLINEARITY, _LEAST_VISIBILITY, _MOST_FRINGES = 0.1, 0.6, 1.0
_ABERRATION_ADVICE = {
    "spherical": "Check the cover glass's thickness, the correction collar and the tube length.",
    "astigmatism": "Look for a tilted plate or beam splitter in converging light.",
    "coma": "Level the slide, and centre the objective and the tube lens.",
}


class Finding(NamedTuple):
    name: str
    value: str
    advice: str = ""
    """Empty unless it is worth realigning. The solver corrects for the term either way."""


def findings(rig: Rig) -> list[Finding]:
    optics = rig.optics or Optics()
    return [
        *_colours(rig, optics),
        *_pupil(optics),
        *_stage(rig, optics),
        *_sensor(optics),
        *_arm(rig, optics),
    ]


def _found(name: str, term: Measured, factor: float, unit: str, advice: str, advised: bool) -> Finding:
    uncertainty = term.uncertainty * factor
    digits = max(0, 1 - math.floor(math.log10(uncertainty)) - (f"{uncertainty:e}"[0] > "2"))
    values = ", ".join(f"{value * factor:z.{digits}f}" for value in term.values)
    return Finding(name, f"{values} ± {uncertainty:.{digits}f} {unit}".strip(), advice if advised else "")


def _colours(rig: Rig, optics: Optics) -> Iterator[Finding]:
    if term := optics.colour_focus_m:
        advice = "The colours focus far apart; collimate both lasers, or use an apochromat."
        yield _found("Colour focus", term, 1e6, "µm", advice, abs(term.values[0]) > 0.2 * abs(rig.distance_m))
    if term := optics.colour_shift_px:
        advice = "Bring the two beams onto one axis."
        yield _found("Colour shift", term, 1, "px", advice, math.hypot(*term.values) > _MOST_SHIFT_PX)
    if (term := optics.colour_scale) and optics.frame_px:
        at_edge_px = abs(term.values[0]) * max(optics.frame_px) / 2
        advice = "The colours part towards the edge; use the tube lens that the objective was made for."
        yield _found("Colour scale", term, 100, "%", advice, at_edge_px > _MOST_SHIFT_PX)


def _pupil(optics: Optics) -> Iterator[Finding]:
    if term := optics.aberrations_waves:
        for name, waves in zip(ABERRATIONS, term.values, strict=True):
            one, advice = Measured((waves,), term.uncertainty), _ABERRATION_ADVICE[name.split()[0]]
            yield _found(name.capitalize(), one, 1, "waves", advice, abs(waves) > _MARECHAL_WAVES)


def _stage(rig: Rig, optics: Optics) -> Iterator[Finding]:
    if term := optics.distance_scale:
        advice = "Check the pixel size, the wavelengths and the stage's scale."
        off = max(map(abs, term.values)) > _MOST_STAGE_ERROR
        yield _found("Distance scale", term, 100, "%", advice, off)
    if term := optics.walk_px_per_m:
        far = math.hypot(*term.values) * abs(rig.distance_m) > _MOST_WALK_PX
        yield _found("Sideways walk", term, 1e-3, "px/mm", "Align the beam with the stage's travel.", far)


def _sensor(optics: Optics) -> Iterator[Finding]:
    if term := optics.blur_px2:
        advice = "Fine fringes are washed out; use a smaller pinhole, and look for vibration."
        yield _found("Blur variance", term, 1, "px²", advice, term.values[0] > _MOST_BLUR_PX**2)
    if term := optics.nonlinearity:
        advice = "Switch off the camera's gamma and any other tone curve."
        yield _found("Non-linearity", term, 100, "%", advice, abs(term.values[0]) > _MOST_NONLINEARITY)


def _arm(rig: Rig, optics: Optics) -> Iterator[Finding]:
    if term := optics.visibility:
        advice = "Match the arms' lengths and polarisations."
        yield _found("Visibility", term, 1, "", advice, min(term.values) < _LEAST_VISIBILITY)
    if term := optics.wavefront_rad:
        fringes = tuple((np.ptp(wavefronts_rad(rig, (64, 64)), axis=(1, 2)) / math.tau).tolist())
        across = Measured(fringes, 4 * term.uncertainty / math.tau)
        advice = "Tilt the reference until less than one fringe crosses the frame."
        yield _found("Reference wavefront", across, 1, "fringes", advice, max(fringes) > _MOST_FRINGES)


def pupil_waves(rig: Rig, side_px: int) -> NDArray[np.float64]:
    """Return the measured aberrations at 550 nm over the pupil, with NaN beyond its edge."""
    term, axis = rig.optics and rig.optics.aberrations_waves, np.linspace(-1, 1, side_px)
    powers = np.zeros((5, 5))
    for waves, weights in zip(term.values if term else (), SEIDEL_TERMS, strict=False):
        for place, weight in weights.items():
            powers[place] += waves * weight
    return np.where(np.hypot(axis[:, None], axis) <= 1, polygrid2d(axis, axis, powers), np.nan)


def wavefronts_rad(rig: Rig, shape: tuple[int, int]) -> NDArray[np.float64]:
    """Return each laser's reference phase over the frame, the longest wavelength first, up to its sign."""
    term, lasers = rig.optics and rig.optics.wavefront_rad, len(rig.wavelengths_m)
    terms = np.zeros((lasers, WAVEFRONT_DEGREE + 1, WAVEFRONT_DEGREE + 1))
    if term:
        down, across = zip(*orders(0, WAVEFRONT_DEGREE), strict=True)
        terms[:, down, across] = np.reshape(term.values, (lasers, -1))
    y, x = ((2 * np.arange(n) + 1) / n - 1 for n in shape)
    return np.stack([leggrid2d(y, x, own) for own in terms])
