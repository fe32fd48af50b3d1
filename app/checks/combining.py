"""One capture from files that show the same scene from several distances."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.calibration.record import SAME_SHARE
from app.profiles.dependence import voided
from recon.capture import Capture, Frame
from recon.errors import InputError
from recon.files.capture_file import is_capture_file
from recon.files.disk import Tell
from recon.files.opening import open_capture
from recon.files.other_optics import with_optics
from recon.rig import Rig


def combine(
    first: Path,
    others: Sequence[tuple[Path, float | None]],
    rig: Rig | None = None,
    tell: Tell = lambda note: None,
) -> Capture:
    """Add frames to those of a capture file, whose calibration serves for all.

    An image needs its distance; a capture file has its own. `rig` takes the place of the first's optics.
    """
    stored = open_capture(first, tell=tell)
    capture = with_optics(stored, rig)
    for path, distance_m in others:
        if is_capture_file(path):
            other = open_capture(path)
            frames = _frames_of(other, stored, path)
            capture = replace(capture, simulated=capture.simulated or other.simulated)
        elif distance_m is None:
            raise InputError(f"Give the distance of {path.name}.")
        else:
            linear = "curve_undone" not in stored.metadata
            frames = open_capture(first, also=[(path, distance_m)], linear=linear, tell=tell).frames[-1:]
        for frame in frames:
            if any(np.array_equal(frame.pixels, other.pixels) for other in capture.frames):
                raise InputError(f"{path.name} holds a frame that is there already.")
        capture = replace(capture, frames=capture.frames + frames)
    sources = [first.name, *(path.name for path, _ in others)]
    name = f"{len(capture.frames)} distances"
    return replace(capture, name=name, metadata={**capture.metadata, "combined_from": sources})


def _frames_of(other: Capture, like: Capture, path: Path) -> tuple[Frame, ...]:
    sensors = {(one.shape, one.rig.bayer_pattern, one.rig.bit_depth) for one in (like, other)}
    if len(sensors) > 1 or voided(like.rig, other.rig):
        raise InputError(f"{path.name} was recorded with other optics, another crop or another camera.")
    first_s, other_s = (one.frames[0].exposure_s for one in (like, other))
    if first_s and other_s and not math.isclose(first_s, other_s, rel_tol=SAME_SHARE):
        raise InputError(f"{path.name} has another exposure, so one calibration cannot serve for both.")
    frames = zip(other.frames, other.distances_m, strict=True)
    return tuple(replace(frame, distance_m=distance_m) for frame, distance_m in frames)
