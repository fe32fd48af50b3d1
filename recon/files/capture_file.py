"""The capture file: raw frames, calibration, results and measurements in one HDF5 file.

HDF5 does not survive an interrupted write, so a file is never changed where it lies. Each save builds
the whole new file in memory, and `disk.writing` puts it in the old one's place in one step.
"""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import h5py

from recon.capture import Capture, Labels
from recon.errors import InputError
from recon.files import layout, shared_calibration
from recon.files.disk import AnyPath, check_writable, files_in, locked, write_bytes
from recon.files.outdated import is_outdated
from recon.result import Result
from recon.rig import Rig
from recon.settings import Settings

CAPTURE_SUFFIXES = (".h5", ".hdf5")
SERIES_RECORD = "time-lapse.json"
"""The file that makes a folder a time-lapse."""


@dataclass(frozen=True)
class Contents:
    """What a capture file holds, read without its pixels."""

    name: str
    notes: str
    simulated: bool
    rig: Rig
    time: datetime | None
    """When the first frame was exposed."""
    results: tuple[Settings, ...]
    """Oldest first; a result's index is its place here."""
    outdated: frozenset[int] = frozenset()
    """The indices of results that have to be solved again."""
    labels: Labels = field(default_factory=Labels)
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def ends_with(self, settings: Settings) -> bool:
        """Whether the newest result came from these settings, and still stands."""
        return self.results[-1:] == (settings,) and len(self.results) - 1 not in self.outdated


def is_capture_file(path: AnyPath) -> bool:
    return Path(path).suffix.lower() in CAPTURE_SUFFIXES


def captures_in(folder: AnyPath) -> list[Path]:
    """The capture files of a folder by name, without the scratch file that a killed save may leave."""
    return [path for path in files_in(folder) if is_capture_file(path)]


@contextmanager
def _changed(path: AnyPath) -> Iterator[h5py.File]:
    path = Path(path)
    with locked(path):
        with layout.opened(path):
            image = io.BytesIO(path.read_bytes())
        with h5py.File(image, "r+") as file:
            yield file
        write_bytes(path, image.getbuffer(), overwrite=True)


def write_capture(
    path: AnyPath,
    capture: Capture,
    results: Sequence[Result] = (),
    *,
    calibration_in: AnyPath | None = None,
    overwrite: bool = False,
) -> None:
    """Save a new capture file.

    With `calibration_in`, the file's own folder or any file in it, the calibration frames are left to that
    folder, which holds each once for all of a time-lapse.
    """
    folder, loans = Path(path).resolve().parent, {}
    if calibration_in is not None and folder in ((given := Path(calibration_in).resolve()), given.parent):
        check_writable(Path(path), overwrite=overwrite)
        loans = shared_calibration.share(folder, capture)
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        layout.put_capture(file, capture, loans)
        for result in results:
            layout.put_result(file, result)
    write_bytes(path, image.getbuffer(), overwrite=overwrite)


def read_capture(path: AnyPath) -> Capture:
    with layout.opened(path) as file:
        capture, loans = layout.get_capture(file)
    return shared_calibration.completed(capture, Path(path).resolve().parent, loans)


def read_contents(path: AnyPath) -> Contents:
    with layout.opened(path) as file:
        about = layout.get_json(file, "about")
        results = [
            layout.get_json(file[f"results/{index}"], "about") for index in range(len(file["results"]))
        ]
        return Contents(
            about["name"],
            layout.get_json(file, "notes"),
            about["simulated"],
            layout.rig_from(about["rig"]),
            layout.time_from(layout.get_json(file["frames/0"], "about")["time"]),
            tuple(layout.settings_from(one["settings"]) for one in results),
            frozenset(index for index, one in enumerate(results) if is_outdated(one)),
            layout.get_labels(file),
            about["metadata"],
        )


def first_solved(folder: AnyPath) -> Path:
    """The first capture file of a folder that can be read and holds a result."""
    for path in captures_in(folder):
        with suppress(InputError):
            if read_contents(path).results:
                return path
    raise InputError(f"{folder} holds no capture file with a result; run duoholo batch on it first.")


def _result_group(path: AnyPath, file: h5py.File, index: int) -> h5py.Group:
    count = len(file["results"])
    if count == 0:
        raise InputError(f"{path} holds no result yet; reconstruct it first.")
    if not -count <= index < count:
        raise InputError(f"{path} has no such result; it holds {count}.")
    return file["results"][str(index % count)]


def read_result(path: AnyPath, index: int = -1) -> Result:
    """Results count from 0, oldest first; -1 is the newest."""
    with layout.opened(path) as file:
        return layout.get_result(_result_group(path, file, index))


def add_result(path: AnyPath, result: Result) -> int:
    """Save a result beside the earlier ones, and return its index."""
    with _changed(path) as file:
        return layout.put_result(file, result)


def write_notes(path: AnyPath, notes: str, labels: Labels | None = None) -> None:
    with _changed(path) as file:
        layout.put_json(file, "notes", notes)
        if labels is not None:
            layout.put_json(file, "labels", labels._asdict())


def write_name(path: AnyPath, name: str) -> None:
    with _changed(path) as file:
        layout.put_json(file, "about", layout.get_json(file, "about") | {"name": name})


def file_with_notes(path: AnyPath) -> Path:
    """The capture file itself, or for a frame of a time-lapse the first, which holds the notes of all."""
    folder = Path(path).parent
    return captures_in(folder)[0] if (folder / SERIES_RECORD).is_file() else Path(path)


def read_measurements(path: AnyPath, index: int | None = -1) -> dict[str, Any]:
    """The measurements of one result as JSON, or with None those of the time-lapse that this starts."""
    with layout.opened(path) as file:
        group = file if index is None else _result_group(path, file, index)
        return dict(layout.get_json(group, "measurements")) if "measurements" in group else {}


def write_measurements(path: AnyPath, index: int | None, measurements: Mapping[str, Any]) -> None:
    with _changed(path) as file:
        group = file if index is None else _result_group(path, file, index)
        layout.put_json(group, "measurements", measurements)
