"""Calibrate on a scan recorded earlier: a folder of captures, or of images named for their stage position."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.calibration.focus_curve import (
    FEWEST_POINTS,
    NoFocus,
    ScanPoint,
    best_focus,
    scan_point,
    stage_sign,
)
from app.colours import laser_planes
from recon.capture import Capture
from recon.errors import InputError
from recon.files.capture_file import is_capture_file
from recon.files.disk import Tell
from recon.files.images import IMAGE_SUFFIXES
from recon.files.opening import open_capture
from recon.rig import Rig

MOST_FILES = 2000
_METRES = {"um": 1e-6, "µm": 1e-6, "μm": 1e-6, "mm": 1e-3}
_POSITION = re.compile(r"([+-]?)(\d+(?:[.,p]\d+)?)[ _]?(um|µm|μm|mm)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class RecordedScan:
    points: Sequence[ScanPoint]
    focus_position_m: float | None
    """Of the least contrast; None where `refusal` says why there is none."""
    refusal: str
    stage_sign: int | None
    scale: float | None
    """Distance over stage travel; None where the frames do not show it."""
    sources: Mapping[float, tuple[Path, int]]
    """The file and the frame of each position."""
    load: Callable[[Path], Capture]

    @property
    def step_m(self) -> float:
        return float(np.median(np.diff([point.position_m for point in self.points])))


def position_in_name_m(path: Path) -> float | None:
    """Read the last length in µm or mm from a name such as z-020um.tif or cell_12.5mm.png."""
    found = list(_POSITION.finditer(path.stem))
    if not found:
        return None
    sign, digits, unit = found[-1].groups()
    if sign == "-" and re.search(r"(\w\w|\d)$", path.stem[: found[-1].start()].replace("_", " ")):
        raise InputError(f"In {path.name} the hyphen may or may not be a minus; write z-20um, or z20um.")
    return float(sign + re.sub("[,pP]", ".", digits)) * _METRES[unit.lower()]


def _frames(
    files: Sequence[Path], load: Callable[[Path], Capture], tell: Tell
) -> Iterator[tuple[float, Path, int, Capture]]:
    for file in files:
        named_m = None if is_capture_file(file) else position_in_name_m(file)
        if named_m is None and not is_capture_file(file):
            tell(f"{file.name} was left out, as its name holds no position in um or mm.")
            continue
        capture = load(file)
        for index, frame in enumerate(capture.frames):
            position_m = frame.stage_position_m if named_m is None else named_m
            if position_m is None:
                raise InputError(f"{file} was captured without a stage position.")
            yield round(position_m, 9), file, index, capture


def _point(position_m: float, capture: Capture, index: int) -> ScanPoint:
    planes = laser_planes(capture.frames[index].pixels, capture.rig, capture.dark)
    empty = capture.background if capture.flat is None else capture.flat
    if empty is not None:
        beams = laser_planes(empty, capture.rig, capture.dark)
        planes = planes / np.maximum(beams, 0.02 * beams.mean())
    return scan_point(position_m, planes)


def calibrate_recorded(
    folder: Path,
    rig: Rig | None,
    *,
    dark: Path | None = None,
    background: Path | None = None,
    besides: Sequence[Path | None] = (),
    tell: Tell = lambda note: None,
) -> RecordedScan:
    """Find the focus, the stage's scale, or both. Any reference arm must have been blocked.

    `besides` names other files in the folder that are no part of the scan.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    files = [
        file
        for file in sorted(folder.iterdir())
        if (file.suffix.lower() in IMAGE_SUFFIXES or is_capture_file(file))
        and not file.name.startswith(".")
        and file.resolve() not in [other.resolve() for other in (dark, background, *besides) if other]
    ]
    if len(files) > MOST_FILES:
        raise InputError(f"{folder} holds {len(files)} frames, and a scan may have {MOST_FILES}.")

    def load(file: Path) -> Capture:
        return open_capture(file, rig, dark=dark, background=background, check_distance=False)

    sources: dict[float, tuple[Path, int]] = {}
    points: list[ScanPoint] = []
    for position_m, file, index, capture in _frames(files, load, tell):
        if position_m in sources:
            raise InputError(f"{file.name} and {sources[position_m][0].name} are both at the same position.")
        sources[position_m] = file, index
        points.append(_point(position_m, capture, index))
        if points[-1].sketch.shape != points[0].sketch.shape:
            raise InputError(f"{file} has another size than the frames before it.")
    if len(points) < FEWEST_POINTS:
        raise InputError(
            f"{folder} holds {len(points)} frames with a position, as in z+020um.tif, "
            f"but a scan needs {FEWEST_POINTS}."
        )
    points.sort(key=lambda point: point.position_m)

    focus_m, sign, refusal = None, None, ""
    try:
        focus_m = best_focus(points).position_m
        sign = stage_sign(points, focus_m)
    except NoFocus as error:
        refusal = str(error)

    from app.calibration.stage_scale import stage_scale  # loads torch

    binning = 2 if capture.rig.bayer_pattern and capture.frames[0].pixels.ndim == 2 else 1
    scale = stage_scale(points, capture.rig, binning * capture.rig.sensor_pitch_m)
    if focus_m is None and scale is None:
        raise NoFocus(refusal)
    return RecordedScan(points, focus_m, refusal, sign, scale, sources, load)
