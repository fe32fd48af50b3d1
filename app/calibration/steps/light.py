"""Exposure, dark frame and colour. A reference arm stays blocked, as its phase drifts."""

from dataclasses import replace

import numpy as np

from app.calibration.conditions import conditions_of
from app.calibration.crosstalk import leak_left, measure_colours
from app.calibration.evidence import Chart, Curve, Evidence
from app.calibration.exposure import BINS, balance_advice, full_scale, set_exposure
from app.calibration.record import Finding, Reference
from app.calibration.session import Session
from app.colours import bayer_sites, laser_planes, linearised
from app.pictures import Picture, laser_pictures
from drivers.setup import laser_name
from recon.errors import DuoHoloError

FILTERS_M = {"R": 620e-9, "G": 535e-9, "B": 460e-9}
BRIGHTEST_DARK = 0.15
"""Of full scale."""
MOST_LEAK = 0.01


def expose(session: Session) -> Evidence:
    session.arrange("clear")
    session.light()
    session.report(0.3, "Trying exposures", None)
    rig = session.rig
    ratio = max(rig.reference_ratio, default=0.0)
    known = session.profile.calibration.dark
    dark = known.pixels_for(conditions_of(session.instrument)) if known else None
    found = set_exposure(session.instrument, rig, session.stopping.is_set, blocked_ratio=ratio, dark=dark)
    room = ", with room for the reference arm" if rig.has_arm else ""
    summary = f"The exposure is {found.exposure_s * 1e3:.3g} ms{room}."
    session.keep("exposure", Finding(summary, found.advice, {"exposure_s": found.exposure_s}))
    centres = (np.arange(BINS) + 0.5) * 100 / BINS
    curves = [Curve(one.name, FILTERS_M.get(one.name), centres, 100 * one.histogram) for one in found.levels]
    rows = [
        (
            one.name,
            *(f"{100 * share:.1f} %" for share in (one.ground_share, one.peak_share, one.clipped_share)),
        )
        for one in found.levels
    ]
    chart = Chart("Brightness (% of full scale)", "Pixels (%)", curves)
    return Evidence(chart, table=[("Colour", "Median", "Peak", "Clipped"), *rows])


def record_dark(session: Session) -> Evidence:
    session.light(())
    session.report(0.3, "Recording the dark frame", None)
    dark, single = session.mean_frame(), session.frame().pixels
    top = full_scale(session.rig)
    sites = bayer_sites(dark.pixels).mean(axis=(1, 2))
    if sites.max() > BRIGHTEST_DARK * top or np.ptp(sites) > 0.01 * top:
        raise DuoHoloError("Light reaches the camera with the lasers off; check them, and dim the room.")
    level, noise = float(sites.mean()), float((single - dark.pixels).std())
    warning = ""
    if np.mean(single == 0) > 0.05:
        warning = "Many dark pixels read zero, which hides faint light; raise the camera's black level."
    session.report(0.8, "Switching the lasers on", None)
    session.light()
    summary = f"The black level is {level:.1f} counts, with {noise:.1f} counts of noise."
    session.keep("dark", Finding(summary, warning, {"level": level, "noise": noise}), dark=dark)
    return Evidence(pictures=[Picture("Dark frame", dark.pixels, "counts")])


def fresh_dark(session: Session) -> Reference:
    """Return a dark frame that suits today's settings, recording one first if need be."""
    dark = session.profile.calibration.dark
    if dark is None or conditions_of(session.instrument).changes_since(dark.conditions, in_the_dark=True):
        record_dark(session)
    assert session.profile.calibration.dark is not None
    return session.profile.calibration.dark


def calibrate_colour(session: Session) -> Evidence:
    session.arrange()
    dark, before = fresh_dark(session).pixels, session.rig
    alone, checks = [], []
    for index, wavelength_m in enumerate(before.wavelengths_m):
        session.report(0.2 + 0.3 * index, f"Recording {laser_name(wavelength_m)} alone", None)
        session.light([wavelength_m])
        alone.append(linearised(session.mean_frame(bursts=1).pixels, before, dark))
        checks.append(linearised(session.frame().pixels, before, dark))
    session.report(0.8, "Recording the lasers together", None)
    session.light()
    together = linearised(session.mean_frame(bursts=1).pixels, before, dark)
    rig = measure_colours(before, alone, together, dark, full_scale(before))
    assert rig.crosstalk is not None
    leak = leak_left(rig, checks, dark)
    claimed = conditions_of(session.instrument).bayer_pattern
    summary = f"The Bayer order is {rig.bayer_pattern}"
    summary += "." if rig.bayer_pattern == claimed else f", not {claimed} as the camera claims."
    if len(alone) == 2:
        raw_leak = leak_left(replace(rig, crosstalk=None), checks, dark)
        summary += f" Unmixing leaves {leak:.2%} of one laser in the other, down from {raw_leak:.1%}."
    warning = balance_advice(together, rig, dark)
    if leak > MOST_LEAK:
        warning = "The colours vary over the field; look for stray light or clipping."
    session.keep("colour", Finding(summary, warning, {"leak_left": leak}), rig)
    rows = [
        (laser_name(wavelength_m), *(f"{response:.4f}" for response in row))
        for wavelength_m, row in zip(rig.wavelengths_m, rig.crosstalk, strict=True)
    ]
    pictures = laser_pictures(laser_planes(together, rig, dark), rig, "Unmixed")
    return Evidence(pictures=pictures, table=[("Laser", "R", "G", "B"), *rows])
