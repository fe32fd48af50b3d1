"""Measure the optics on a recorded scan, and the reference arm on recorded backgrounds."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from app.calibration.recorded import RecordedScan
from recon.calibration import ScanFit, fit_fringes, fit_scan
from recon.calibration.target import chosen_frames
from recon.capture import MOST_FRAMES
from recon.files.capture_file import is_capture_file
from recon.files.images import read_image
from recon.files.opening import open_capture
from recon.rig import Rig
from recon.solvers.steps import finish, relayed

_SCALE_OFF = 0.05  # The fit finds a smaller error of the stage's scale by itself.


def fitted_optics(
    scan: RecordedScan, rig: Rig, sign: int, reading_m: float | None, report: Callable[[float], object]
) -> tuple[ScanFit, float]:
    """Return the fit, and the stage's position at the focus.

    Holograms are taken at the stage's `reading_m`, or without one at the rig's own distance from the focus.
    A scan that stays on one side of the focus must be named by roughly its distances.
    """
    focus_m, positions_m = scan.focus_position_m or 0.0, sorted(scan.sources)
    scale = scan.scale if scan.scale and abs(scan.scale - 1) > _SCALE_OFF else 1.0
    distances_m = [sign * scale * (position_m - focus_m) for position_m in positions_m]
    working_m = rig.distance_m if reading_m is None else sign * scale * (reading_m - focus_m)
    rig, frames = replace(rig, distance_m=working_m), []
    for chosen in chosen_frames(rig, distances_m):
        file, index = scan.sources[positions_m[chosen]]
        capture = scan.load(file)
        frames.append(replace(capture.frames[index], distance_m=distances_m[chosen]))
    flat = capture.background if capture.flat is None else capture.flat
    rig = replace(rig, bit_depth=capture.rig.bit_depth)
    fit = finish(
        relayed(fit_scan(replace(capture, rig=rig, frames=tuple(frames), flat=flat, background=None)), report)
    )
    working_m += 0 if reading_m is None else fit.focus_offset_m
    rig = replace(fit.rig, distance_m=float(f"{working_m:.5g}"))
    return replace(fit, rig=rig), focus_m - sign * fit.focus_offset_m / scale


def with_fringes(rig: Rig, stack: Path, dark: Path | None, flat: Path | None) -> Rig:
    """`stack` holds backgrounds with both arms open, as the pages of an image or the frames of a capture."""
    if is_capture_file(stack):
        return fit_fringes(open_capture(stack, rig, dark=dark, flat=flat))
    image = read_image(stack)
    pages = range(1, min(len(image.pages), MOST_FRAMES) + 1)
    frames = tuple(open_capture(stack, rig, page=page, image=image).frames[0] for page in pages)
    return fit_fringes(
        replace(open_capture(stack, rig, page=1, image=image, dark=dark, flat=flat), frames=frames)
    )
