"""One folder a day, whose captures and time-lapses are numbered in the order they were made."""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from app.work.series import Series, is_series, read_series
from recon.capture import Capture, Labels, is_rgb
from recon.errors import DuoHoloError
from recon.files.capture_file import (
    captures_in,
    is_capture_file,
    read_capture,
    read_contents,
    read_result,
    write_capture,
    write_notes,
)
from recon.files.disk import AlreadyExists
from recon.files.shared_calibration import lost_note
from recon.result import Result
from recon.settings import Settings
from recon.status import stale_in

THUMBNAIL_PX = 104


def day_folder(root: Path, day: date | None = None) -> Path:
    return root / (day or date.today()).isoformat()


def days_in(root: Path) -> list[Path]:
    """Today's folder, whether or not it exists yet, and those of other days; newest first."""
    found = root.glob("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]")
    return sorted({day_folder(root), *filter(Path.is_dir, found)}, reverse=True)


def entries_in(folder: Path) -> list[Path]:
    """Capture files and time-lapse folders, oldest first."""
    return sorted([*captures_in(folder), *filter(is_series, folder.glob("*"))])


def _next_number(folder: Path) -> int:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DuoHoloError(f"The folder {folder} cannot be made ({error.strerror}).") from error
    numbers = (re.match(r"\d{4,6}\b", path.name) for path in folder.iterdir())
    return 1 + max((int(number[0]) for number in numbers if number), default=0)


def save_numbered(folder: Path, capture: Capture) -> tuple[Path, Capture]:
    """Save a capture under the day's next number, followed by its name if it has one."""
    while True:
        name = f"{_next_number(folder):04d} {capture.name}"[:100].strip()
        path, named = folder / f"{name}.h5", replace(capture, name=name)
        try:
            write_capture(path, named)
        except AlreadyExists:
            continue  # another window took the number first
        return path, named


def new_series_folder(folder: Path) -> Path:
    path = folder / f"{_next_number(folder):04d} time-lapse"
    path.mkdir()
    return path


def entry_name(entry: Path) -> str:
    return entry.stem if is_capture_file(entry) else entry.name


def first_file(entry: Path) -> Path:
    """The file that stands for an entry: a time-lapse keeps its notes in its first frame."""
    if not entry.is_dir():
        return entry
    if frames := captures_in(entry):
        return frames[0]
    raise DuoHoloError(f"{entry} holds no frames.")


def save_notes(entry: Path, notes: str, labels: Labels) -> None:
    write_notes(first_file(entry), notes, labels)


@dataclass(frozen=True, eq=False)
class Opened:
    """One frame of an entry, with one of its results."""

    entry: Path
    path: Path
    capture: Capture
    results: tuple[Settings, ...]
    index: int
    result: Result | None
    series: Series | None

    @property
    def caution(self) -> str:
        """What was stale about the calibration when the frame was taken, and what of it is lost."""
        return " ".join([*stale_in(self.capture.metadata), lost_note(self.capture)]).strip()


def open_entry(entry: Path, frame: int = 0, index: int | None = None) -> Opened:
    """Read a capture file or one frame of a time-lapse, with that result or else the newest."""
    series = read_series(entry) if entry.is_dir() else None
    path = (
        series.frames[min(frame, len(series.frames) - 1)] if series and series.frames else first_file(entry)
    )
    results = read_contents(path).results
    index = len(results) - 1 if index is None else index
    result = read_result(path, index) if results else None
    if result:
        result.uncertainty_m  # noqa: B018  (worked out here, since the window's own thread must not wait)
    return Opened(entry, path, read_capture(path), results, index, result, series)


@dataclass(frozen=True)
class Summary:
    """What the list of captures shows of one entry."""

    time: datetime | None
    notes: str
    labels: Labels
    source: str
    """The folder that an opened image came from."""
    simulated: bool
    holds: str
    thumbnail: NDArray[np.uint8]
    """(y, x, 3): the newest thickness map if any of it is trusted, or else the hologram."""


def summarise(entry: Path) -> Summary:
    path = first_file(entry)
    contents = read_contents(path)
    result = read_result(path) if contents.results else None
    if result and result.trusted.any():
        thumbnail = cv2.applyColorMap(_small(result.optical_thickness_m), cv2.COLORMAP_VIRIDIS)
    else:
        pixels = read_capture(path).frames[0].pixels
        plane = pixels.mean(axis=2) if is_rgb(pixels) else pixels.reshape(-1, *pixels.shape[-2:])[0]
        thumbnail = cv2.cvtColor(_small(plane), cv2.COLOR_GRAY2BGR)
    holds = ", ".join(dict.fromkeys(settings.method for settings in contents.results)) or "raw"
    if entry.is_dir():
        holds = f"{len(read_series(entry).frames)} frames"
    rgb = np.ascontiguousarray(thumbnail[..., ::-1], np.uint8)
    source = str(contents.metadata.get("source_folder", ""))
    return Summary(contents.time, contents.notes, contents.labels, source, contents.simulated, holds, rgb)


def _small(plane: NDArray[np.generic]) -> NDArray[np.uint8]:
    smooth = cv2.blur(np.nan_to_num(plane.astype(np.float32)), (2, 2))  # evens out a Bayer mosaic
    size = [max(1, length * THUMBNAIL_PX // max(plane.shape)) for length in plane.shape[::-1]]
    small = np.asarray(cv2.resize(smooth, size, interpolation=cv2.INTER_AREA), np.float64)
    return np.asarray(255 * (small - small.min()) / (np.ptp(small) or 1.0), np.uint8)
