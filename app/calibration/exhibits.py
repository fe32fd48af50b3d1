"""Each measured term of the optics as a picture, beside its value and any advice."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.calibration.evidence import Chart, Curve, Evidence
from app.pictures import Picture
from app.profiles import Profile
from app.profiles.dependence import only
from drivers.setup import laser_name
from recon.calibration.findings import Finding, findings, pupil_waves, wavefronts_rad
from recon.optics import Optics
from recon.rig import Rig

SIDE_PX = 128

Values = tuple[float, ...]


@dataclass(frozen=True)
class Exhibit:
    finding: Finding
    evidence: Evidence


def exhibits(rig: Rig) -> list[Exhibit]:
    """Findings of one term, such as the aberrations, share its picture."""
    shown, measured = [], (rig.optics or Optics()).measured
    for name, draw in _DRAWINGS.items():
        if name in measured:
            evidence = draw(rig, measured[name].values)
            shown += [Exhibit(finding, evidence) for finding in findings(only(rig, [name]))]
    return shown


def verdict(profile: Profile) -> str:
    """State the noise floor, and name what is worth realigning."""
    rig, fitted = profile.rig, profile.calibration.steps.get("optics")
    if not (rig.optics and rig.optics.blur_px2):
        return "The optics have not been measured, so error bars are wider than they need be."
    floor_m = fitted.values.get("noise_floor_m") if fitted else None
    floor = f"The noise floor is {floor_m * 1e9:.2g} nm. " if floor_m else ""
    names = ", ".join(one.name.lower() for one in findings(rig) if one.advice)
    return floor + (f"Worth realigning: {names}." if names else "Nothing is worth realigning.")


def _each_laser(rig: Rig, x: np.ndarray, curves: list[np.ndarray]) -> list[Curve]:
    lasers = zip(sorted(rig.wavelengths_m, reverse=True), curves, strict=True)
    return [Curve(laser_name(wavelength_m), wavelength_m, x, y) for wavelength_m, y in lasers]


def _field(rig: Rig) -> tuple[tuple[int, int], int]:
    """Return the shape of a small picture of the frame, and its binning."""
    rows, columns = (rig.optics and rig.optics.frame_px) or (SIDE_PX, SIDE_PX)
    binning = max(min(rows, columns) // SIDE_PX, 1)
    return (rows // binning, columns // binning), binning


def _colour_focus(rig: Rig, values: Values) -> Evidence:
    distances_m = np.linspace(-1, 1, 201) * max(2 * abs(values[0]), 0.05 * abs(rig.distance_m), 1e-6)
    widths_px = [
        np.sqrt(wavelength_m * abs(distances_m + further_m)) / rig.sensor_pitch_m
        for wavelength_m, further_m in zip(sorted(rig.wavelengths_m, reverse=True), (0, *values), strict=True)
    ]
    return Evidence(
        Chart("Distance (µm)", "First fringe (px)", _each_laser(rig, distances_m * 1e6, widths_px))
    )


def _colours_apart(rig: Rig, values: Values) -> Evidence:
    optics, (shape, binning) = rig.optics or Optics(), _field(rig)
    shift_px = optics.colour_shift_px.values if optics.colour_shift_px else (0.0, 0.0)
    scale = optics.colour_scale.values[0] if optics.colour_scale else 0.0
    down, across = (
        shift + scale * binning * (np.arange(side) - (side - 1) / 2)
        for shift, side in zip(shift_px, shape, strict=True)
    )
    apart_px = np.hypot(down[:, None], across)
    title, levels = "How far apart the colours lie", (0.0, max(float(apart_px.max()), 0.01))
    return Evidence(
        pictures=[Picture(title, apart_px, "px", rig.sample_pitch_m, "heat", levels, binning=binning)]
    )


def _pupil(rig: Rig, values: Values) -> Evidence:
    waves = pupil_waves(rig, SIDE_PX)
    most = max(float(np.nanmax(abs(waves))), 0.01)
    return Evidence(pictures=[Picture("The pupil at 550 nm", waves, "waves", None, "viridis", (-most, most))])


def _distance_scale(rig: Rig, values: Values) -> Evidence:
    distances_m = np.array([0, rig.distance_m])
    curves = _each_laser(rig, distances_m * 1e3, [1e6 * share * distances_m for share in values])
    return Evidence(Chart("Distance by the stage (mm)", "What the light adds (µm)", curves))


def _walk(rig: Rig, values: Values) -> Evidence:
    down_px, across_px = np.outer(values, np.linspace(0, rig.distance_m, 11))
    path = Curve("From the focus to the working distance", None, across_px, -down_px)
    return Evidence(Chart("Across (px)", "Up (px)", [path], points=True))


def _blur(rig: Rig, values: Values) -> Evidence:
    cycles = np.linspace(0, 0.5, 51)
    kept = Curve("", None, cycles, 100 * np.exp(-2 * np.pi**2 * values[0] * cycles**2))
    return Evidence(Chart("Fringes per pixel", "Contrast left (%)", [kept]))


def _nonlinearity(rig: Rig, values: Values) -> Evidence:
    share = np.linspace(0, 1, 51)
    error = Curve("", None, 100 * share, -100 * values[0] * share**2)
    return Evidence(Chart("Light (% of full scale)", "Error (% of full scale)", [error]))


def _visibility(rig: Rig, values: Values) -> Evidence:
    turns = np.linspace(0, 1, 101)
    beats = [100 * visibility * np.cos(2 * np.pi * turns) for visibility in values]
    return Evidence(
        Chart("The arm's phase (turns)", "Fringe (% of an ideal one)", _each_laser(rig, turns, beats))
    )


def _wavefronts(rig: Rig, values: Values) -> Evidence:
    shape, binning = _field(rig)
    lasers = zip(sorted(rig.wavelengths_m, reverse=True), wavefronts_rad(rig, shape), strict=True)
    return Evidence(
        pictures=[
            Picture(laser_name(one), phase, "rad", rig.sample_pitch_m, "viridis", binning=binning)
            for one, phase in lasers
        ]
    )


_DRAWINGS: dict[str, Callable[[Rig, Values], Evidence]] = {
    "colour_focus_m": _colour_focus,
    "colour_shift_px": _colours_apart,
    "colour_scale": _colours_apart,
    "aberrations_waves": _pupil,
    "distance_scale": _distance_scale,
    "walk_px_per_m": _walk,
    "blur_px2": _blur,
    "nonlinearity": _nonlinearity,
    "visibility": _visibility,
    "wavefront_rad": _wavefronts,
}
