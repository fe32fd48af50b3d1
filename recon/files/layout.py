"""Where each value lies inside a capture file. docs/files.md describes it for other programs."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, fields
from datetime import datetime
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from recon.capture import Capture, Frame, Labels, Pixels
from recon.errors import InputError
from recon.files import outdated
from recon.files.disk import AnyPath, locked, reading
from recon.files.images import MOST_VALUES
from recon.optics import Measured, Optics
from recon.result import Reasons, Result
from recon.rig import Rig
from recon.settings import Region, Settings
from recon.uncertainty import ErrorModel
from recon.version import __version__

FORMAT = "DuoHolo capture"
FORMAT_VERSION = 2
"""Older programs pass over a new dataset, but not a new key in any `about`: that needs a new version."""
_CALIBRATION = ("dark", "flat", "background")
_MAPS = ("optical_thickness_m", "phase_rad", "intensity", "trusted")
_ERROR_ARRAYS = ("modes_m", "local_m")
Loans = dict[str, tuple[str, int]]
"""The (file name, checksum) of each calibration frame that a neighbouring file holds."""


def _check_format(path: Path, file: h5py.File) -> None:
    if file.attrs.get("format") != FORMAT:
        raise InputError(f"{path} is an HDF5 file, but not a DuoHolo capture file.")
    if file.attrs["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} was saved by DuoHolo {file.attrs['version']}; update to open it.")


@contextmanager
def opened(path: AnyPath) -> Iterator[h5py.File]:
    path = Path(path)
    with (
        reading(path, "a DuoHolo capture file"),
        # Windows cannot replace a file that is open, so there a save waits for the readers.
        locked(path, to_read=True) if os.name == "nt" else nullcontext(),
        # By name, HDF5 would refuse a file that this process has open with other flags.
        path.open("rb") as stream,
        h5py.File(stream) as file,
    ):
        _check_format(path, file)
        yield file


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Rig | Settings):
        return asdict(value)
    return value.tolist()  # NumPy's numbers and arrays


def put_json(group: h5py.Group, name: str, value: Any) -> None:
    group.pop(name, None)
    group[name] = json.dumps(value, default=_plain)


def get_json(group: h5py.Group, name: str) -> Any:
    return json.loads(group[name][()])


def checksum(array: Pixels) -> int:
    return zlib.crc32(np.ascontiguousarray(array).data)


def _put_array(group: h5py.Group, name: str, array: Pixels) -> None:
    """Uncompressed: noisy pixels shrink little, and compressing would hold up a capture."""
    group.create_dataset(name, data=array).attrs["crc32"] = checksum(array)


def get_array(dataset: h5py.Dataset) -> Pixels:
    if dataset.size > MOST_VALUES:
        raise ValueError("larger than any array that DuoHolo saves")
    array: Pixels = dataset[()]
    if checksum(array) != dataset.attrs["crc32"]:
        raise ValueError("the checksum differs")
    return array


def _about(value: Any, *arrays: str) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value) if field.name not in arrays}


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def rig_from(stored: Mapping[str, Any]) -> Rig:
    values = {name: _tuples(value) for name, value in stored.items()}
    if optics := values.get("optics"):
        terms = {name: _tuples(term) for name, term in optics.items() if term}
        frame_px = terms.pop("frame_px", None)
        values["optics"] = Optics(
            **{name: Measured(*term) for name, term in terms.items()}, frame_px=frame_px
        )
    return Rig(**values)


def settings_from(stored: Mapping[str, Any]) -> Settings:
    return Settings(**{**stored, "region": stored["region"] and Region(*stored["region"])})


def time_from(stored: str | None) -> datetime | None:
    return datetime.fromisoformat(stored) if stored else None


def calibration_of(capture: Capture) -> dict[str, Pixels]:
    return {name: pixels for name in _CALIBRATION if (pixels := getattr(capture, name)) is not None}


def put_calibration(file: h5py.File, frames: Mapping[str, Pixels]) -> None:
    """Begin a new file with these calibration frames."""
    file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION, version=__version__)
    group = file.create_group("calibration")
    for name, pixels in frames.items():
        _put_array(group, name, pixels)


def put_capture(file: h5py.File, capture: Capture, loans: Loans) -> None:
    put_calibration(file, {name: one for name, one in calibration_of(capture).items() if name not in loans})
    put_json(file, "about", _about(capture, "frames", "notes", "labels", *_CALIBRATION))
    put_json(file, "labels", capture.labels._asdict())
    put_json(file, "notes", capture.notes)
    for index, frame in enumerate(capture.frames):
        group = file.create_group(f"frames/{index}")
        _put_array(group, "pixels", frame.pixels)
        put_json(group, "about", _about(frame, "pixels"))
    put_json(file, "calibration_elsewhere", loans)
    file.create_group("results")


def get_labels(file: h5py.File) -> Labels:
    stored = get_json(file, "labels") if "labels" in file else {}
    return Labels(*(stored.get(name, "") for name in Labels._fields))


def get_capture(file: h5py.File) -> tuple[Capture, Loans]:
    frames = []
    for index in range(len(file["frames"])):
        group = file[f"frames/{index}"]
        about = get_json(group, "about")
        frames.append(Frame(get_array(group["pixels"]), **about | {"time": time_from(about["time"])}))
    about = get_json(file, "about")
    about |= {name: get_array(dataset) for name, dataset in file["calibration"].items()}
    about |= {"rig": rig_from(about["rig"]), "frames": tuple(frames), "notes": get_json(file, "notes")}
    return Capture(**about, labels=get_labels(file)), get_json(file, "calibration_elsewhere")


def put_result(file: h5py.File, result: Result) -> int:
    index = len(file["results"])
    group = file.create_group(f"results/{index}")
    put_json(group, "about", _about(result, "spread", "errors", "field_trusted", "reasons", *_MAPS))
    for name in (*_MAPS, "field_trusted", "uncertainty_m"):
        if (values := getattr(result, name)) is not None:
            _put_array(group, name, values)
    if result.errors is not None:
        errors = group.create_group("errors")
        put_json(errors, "about", _about(result.errors, *_ERROR_ARRAYS))
        for name in _ERROR_ARRAYS:
            _put_array(errors, name, getattr(result.errors, name))
    spread = group.create_group("spread")
    for name, values in result.spread.items():
        _put_array(spread, name, values)
    for name, reasons in result.reasons.items():
        stored = group.create_group(f"reasons/{name}")
        _put_array(stored, "codes", reasons.codes)
        put_json(stored, "words", reasons.words)
    return index


def get_result(group: h5py.Group) -> Result:
    about = get_json(group, "about")
    if outdated.is_outdated(about):
        about |= {"quantitative": False, "verdict": outdated.VERDICT}
    about |= {name: get_array(group[name]) for name in _MAPS}
    if "field_trusted" in group:
        about["field_trusted"] = get_array(group["field_trusted"])
    if "errors" in group:
        arrays = {name: get_array(group["errors"][name]) for name in _ERROR_ARRAYS}
        about["errors"] = ErrorModel(**get_json(group["errors"], "about") | arrays)
    about |= {
        "spread": {name: get_array(dataset) for name, dataset in group["spread"].items()},
        "reasons": {
            name: Reasons(get_array(stored["codes"]), tuple(get_json(stored, "words")))
            for name, stored in group.get("reasons", {}).items()
        },
        "rig": rig_from(about["rig"]),
        "settings": settings_from(about["settings"]),
        "created": time_from(about["created"]),
    }
    return Result(**about)
