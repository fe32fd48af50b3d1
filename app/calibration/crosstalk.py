"""Find the Bayer order and each laser's colour from frames of one laser at a time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from app.colours import bayer_sites, laser_planes, nearest_filter, site_colours
from drivers.setup import laser_name
from recon.capture import Pixels
from recon.errors import DuoHoloError
from recon.rig import BAYER_PATTERNS, Rig

GREEN_PEAK_M = 535e-9
LEAST_SIGNAL = 0.01
"""Of full scale."""
ZONES = 4


def site_levels(frame: Pixels, dark: Pixels, full_scale: float, what: str) -> NDArray[np.float64]:
    """Return the mean light on the four Bayer sites, over the cells in which no pixel clips."""
    unclipped = bayer_sites(frame).max(axis=0) < 0.98 * full_scale
    if unclipped.mean() < 0.9:
        raise DuoHoloError(f"The frame of {what} is clipped; set the exposure first.")
    light = bayer_sites(frame.astype(np.float32) - dark)
    levels = np.asarray(light[:, unclipped].mean(axis=1, dtype=np.float64))
    if levels.max() < LEAST_SIGNAL * full_scale:
        raise DuoHoloError(
            f"Almost no light from {what} reaches the camera; check its key, shutter and power."
        )
    return levels


def measure_colours(
    rig: Rig, alone: Sequence[Pixels], together: Pixels, dark: Pixels, full_scale: float
) -> Rig:
    """Return the rig with its Bayer order and crosstalk, each laser's strongest response being 1."""
    levels = np.array(
        [
            site_levels(frame, dark, full_scale, f"the {laser_name(wavelength_m)} laser")
            for frame, wavelength_m in zip(alone, rig.wavelengths_m, strict=True)
        ]
    )
    total = site_levels(together, dark, full_scale, "the lasers together")
    if np.abs(levels.sum(axis=0) - total).max() > 0.05 * total.max():
        raise DuoHoloError(
            "The lasers alone do not add up to the lasers together, so both were on in one frame "
            "or the light changed meanwhile."
        )
    pattern = _bayer_pattern(levels / levels.max(axis=1, keepdims=True), rig)
    crosstalk = np.maximum(levels @ site_colours(pattern).T, 0)
    crosstalk /= crosstalk.max(axis=1, keepdims=True)
    if len(crosstalk) == 2:
        _check_lasers(crosstalk, rig.wavelengths_m)
    return replace(rig, bayer_pattern=pattern, crosstalk=tuple((r, g, b) for r, g, b in crosstalk.tolist()))


def _bayer_pattern(levels: NDArray[np.float64], rig: Rig) -> str:
    """The two greens agree for every laser, and red takes more of the longer wavelength than blue does."""

    def unlike_greens(pattern: str) -> float:
        return float(np.abs(levels[:, pattern.index("G")] - levels[:, pattern.rindex("G")]).max())

    if len(levels) == 2:
        redness = (levels[0] - levels[1]) * np.sign(rig.wavelengths_m[0] - rig.wavelengths_m[1])
    else:
        redness = levels[0] * (1 - nearest_filter(rig.wavelengths_m[0]))
    candidates = sorted(BAYER_PATTERNS, key=unlike_greens)[:2]
    if unlike_greens(candidates[0]) > 0.1 or np.ptp(levels, axis=1).max() < 0.2:
        raise DuoHoloError("These frames show no Bayer mosaic; the camera must send raw colour pixels.")
    # One green laser cannot tell red from blue, and need not: the profile's order then stands.
    return max(
        candidates, key=lambda p: (redness[p.index("R")] - redness[p.index("B")], p == rig.bayer_pattern)
    )


def _check_lasers(crosstalk: NDArray[np.float64], wavelengths_m: Sequence[float]) -> None:
    """Swapped lasers look like swapped red and blue pixels, but for the green pixels, which tell."""
    if np.linalg.cond(crosstalk) > 10:
        raise DuoHoloError("Both lasers have nearly the same colour on this camera; one may have stayed on.")
    near, far = np.argsort([abs(wavelength_m - GREEN_PEAK_M) for wavelength_m in wavelengths_m])
    margin_m = abs(wavelengths_m[far] - GREEN_PEAK_M) - abs(wavelengths_m[near] - GREEN_PEAK_M)
    if margin_m > 30e-9 and crosstalk[far, 1] > crosstalk[near, 1]:
        raise DuoHoloError(
            f"The wrong laser was on: the frame of {laser_name(wavelengths_m[far])} "
            f"has the colour of {laser_name(wavelengths_m[near])}."
        )


def leak_left(rig: Rig, alone: Sequence[Pixels], dark: Pixels) -> float:
    """Return the largest share of one laser that unmixing leaves in the other, in any zone of the field."""
    leaks = [0.0]
    for lit, frame in enumerate(alone):
        planes = laser_planes(frame, rig, dark)
        for band in np.array_split(planes, ZONES, axis=1):
            for zone in np.array_split(band, ZONES, axis=2):
                leaks += np.abs(np.delete(zone.mean(axis=(1, 2)), lit) / planes[lit].mean()).tolist()
    return max(leaks)
