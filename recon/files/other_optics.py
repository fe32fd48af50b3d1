"""A saved capture under other optics than those that were recorded with it."""

from dataclasses import replace

from recon.capture import Capture
from recon.rig import Rig


def with_optics(capture: Capture, rig: Rig | None) -> Capture:
    """Return the capture as if recorded with other optics, whose distance is that of the first frame."""
    if rig is None:
        return capture
    shift_m = rig.distance_m - capture.distances_m[0]
    frames = zip(capture.frames, capture.distances_m, strict=True)
    return replace(capture, rig=rig, frames=tuple(replace(f, distance_m=d + shift_m) for f, d in frames))


def with_rig_file(capture: Capture, rig: Rig) -> Capture:
    """A rig file has to state a distance, so only one that was changed overrules a stage's record."""
    if capture.frames[0].distance_m is None or rig.distance_m == capture.rig.distance_m:
        return replace(capture, rig=rig)
    return with_optics(capture, rig)
