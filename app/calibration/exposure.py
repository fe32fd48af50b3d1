"""Brightness per colour, and the exposure that uses the sensor's range without clipping fringes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.colours import bayer_sites, laser_planes, responses
from app.instrument import Instrument
from drivers.errors import DeviceError, Stopped
from drivers.protocols import ShouldStop, never
from drivers.setup import laser_name
from recon.capture import Pixels
from recon.errors import DuoHoloError
from recon.rig import Rig

BINS = 128
TARGET = 0.85
"""Of full scale, for the brightest fringe."""
FRINGE_OVER_GROUND = 1.8
"""Room kept even while no fringes are in view. A step edge overshoots by about this much."""
MOST_TRIES = 16
MOST_IMBALANCE = 1.5
_SAMPLED_PX = 256


@dataclass(frozen=True, eq=False)
class Level:
    name: str
    """R, G, B or Mono."""
    histogram: NDArray[np.float64]
    """The share of pixels in each of `BINS` equal parts of full scale."""
    clipped_share: float
    ground_share: float
    """The median, over full scale."""
    peak_share: float
    """The 99.9th percentile, over full scale."""


@dataclass(frozen=True, eq=False)
class Exposure:
    exposure_s: float
    levels: tuple[Level, ...]
    advice: str
    """What to do about the lasers; empty if they are fine."""


def full_scale(rig: Rig) -> int:
    """Of a rig that has its camera's depth, as from `Profile.rig_under`."""
    assert rig.bit_depth is not None
    return int(2**rig.bit_depth) - 1


def levels(pixels: Pixels, rig: Rig) -> tuple[Level, ...]:
    """Describe each colour of a camera's raw frame, from a sample of its pixels."""
    stride = max(min(pixels.shape) // (2 * _SAMPLED_PX), 1)
    sites, pattern = bayer_sites(pixels, stride), rig.bayer_pattern
    colours = {c: sites[[site == c for site in pattern]] for c in "RGB"} if pattern else {"Mono": sites}
    return tuple(_level(name, values, full_scale(rig)) for name, values in colours.items())


def _level(name: str, values: Pixels, top: int) -> Level:
    counts = np.bincount(np.minimum(values, top).astype(np.intp).ravel(), minlength=top + 1) / values.size
    ground, peak = np.searchsorted(counts.cumsum(), (0.5, 0.999)) / top
    return Level(name, counts.reshape(BINS, -1).sum(axis=1), float(counts[-1]), float(ground), float(peak))


def set_exposure(
    instrument: Instrument,
    rig: Rig,
    should_stop: ShouldStop = never,
    *,
    blocked_ratio: float = 0.0,
    dark: Pixels | None = None,
) -> Exposure:
    """Set the exposure by trial, or leave it as it was. This blocks.

    `blocked_ratio` keeps room for a reference arm of that amplitude, now blocked, whatever its phase will be.
    With `dark`, the advice on the lasers' balance is free of the black level.
    """
    camera = instrument.camera
    pixels = camera.fresh_frame().result().pixels
    info = camera.info
    if info is None or info.exposure_s is None or info.exposure_range_s is None:
        raise DeviceError("This camera's exposure cannot be set from here; use the lasers' power instead.")
    first_s = exposure_s = info.exposure_s
    try:
        for _ in range(MOST_TRIES):
            brightest = max(_brightest(level, blocked_ratio) for level in levels(pixels, rig))
            wanted_s = float(np.clip(exposure_s * min(TARGET / brightest, 10), *info.exposure_range_s))
            if abs(wanted_s / exposure_s - 1) < 0.05:
                break
            if should_stop():
                raise Stopped("Setting the exposure was stopped.")
            exposure_s = camera.set_exposure(wanted_s).result().exposure_s or wanted_s
            pixels = camera.fresh_frame().result().pixels
        found = levels(pixels, rig)
        if max(level.peak_share for level in found) < 0.05:
            raise DuoHoloError("No light reaches the camera; switch the lasers on and open the shutter.")
    except BaseException:
        camera.set_exposure(first_s)
        raise
    return Exposure(exposure_s, found, _advice(pixels, rig, brightest, dark))


def _brightest(level: Level, blocked_ratio: float) -> float:
    if level.peak_share >= 1:
        return 3.0 * (1 + blocked_ratio) ** 2  # clipped by an unknown amount
    fringe = max(level.peak_share, FRINGE_OVER_GROUND * level.ground_share, 1e-3)
    return float((fringe**0.5 + blocked_ratio * level.ground_share**0.5) ** 2)


def _advice(pixels: Pixels, rig: Rig, brightest: float, dark: Pixels | None) -> str:
    if brightest > 1.2 * TARGET:
        return "Even the shortest exposure is too bright; turn the lasers down."
    if brightest < TARGET / 2:
        return "Even the longest exposure is too dark; turn the lasers up."
    # Before the colour is calibrated, a wrong Bayer order would name the wrong laser.
    return balance_advice(pixels, rig, dark) if rig.bayer_pattern and rig.crosstalk else ""


def balance_advice(pixels: Pixels, rig: Rig, dark: Pixels | None = None) -> str:
    """Say which laser to turn up, if one is much the weaker."""
    counts = laser_planes(pixels, rig, dark).mean(axis=(1, 2)) * responses(rig).max(axis=1)
    name = laser_name(rig.wavelengths_m[int(counts.argmin())])
    if counts.max() > 8 * counts.min():
        return f"Turn the {name} laser on, or up: hardly any of its light arrives."
    if counts.max() > MOST_IMBALANCE * counts.min():
        return f"Turn the {name} laser up about {counts.max() / counts.min():.1f} times."
    return ""
