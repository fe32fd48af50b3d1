"""Put a result in the capture file that holds its very frames, and tell whether one is there already."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from recon.capture import Capture, Pixels
from recon.errors import InputError
from recon.files import layout
from recon.files.capture_file import (
    CAPTURE_SUFFIXES,
    add_result,
    read_capture,
    read_contents,
    read_result,
    write_capture,
)
from recon.files.disk import AnyPath, check_writable, locked, suffix_among
from recon.files.other_optics import with_rig_file
from recon.result import Result
from recon.rig import Rig
from recon.settings import Settings

_GIVEN_RIG = "given_rig"


def solved_with(result: Result, rig: Rig) -> Result:
    """Note in a result that its solver was given this rig in the place of the file's own."""
    return replace(result, details={**result.details, _GIVEN_RIG: asdict(rig)})


def given_rig(result: Result) -> Rig | None:
    """The rig that `solved_with` noted; None if the solver had the file's own."""
    given = result.details.get(_GIVEN_RIG)
    return layout.rig_from(given) if given else None


def _same_pixels(first: Pixels | None, second: Pixels | None) -> bool:
    if first is None or second is None:
        return first is second
    # Allowing for NaN is several times slower, and seldom needed.
    return np.array_equal(first, second) or np.array_equal(first, second, equal_nan=True)


def _stored_like(path: AnyPath, capture: Capture) -> Capture | None:
    """What the file holds, if that is the very same raw and calibration frames."""

    def arrays(one: Capture) -> list[Pixels | None]:
        return [one.dark, one.flat, one.background, *(frame.pixels for frame in one.frames)]

    try:
        stored = read_capture(path)
    except InputError:
        return None
    distances_m = stored.distances_m[1:], with_rig_file(stored, capture.rig).distances_m[1:]
    same = capture.distances_m[1:] in distances_m and all(map(_same_pixels, arrays(stored), arrays(capture)))
    return stored if same else None


def check_can_keep(path: AnyPath, capture: Capture, source: AnyPath, *, overwrite: bool = False) -> None:
    """Refuse before a long run what `keep_result` would refuse after it, and any change to the `source`."""
    suffix_among(path, CAPTURE_SUFFIXES, "a result")
    adding = _stored_like(path, capture) is not None
    if not adding and Path(path).resolve() == Path(source).resolve():
        raise InputError(f"The frames in {path} are never altered; save elsewhere with --out.")
    check_writable(Path(path), overwrite=overwrite or adding)


def keep_result(path: AnyPath, capture: Capture, result: Result, *, overwrite: bool = False) -> int:
    """Add a result to the file if it holds these frames, or else save a new one; return its index."""
    with locked(Path(path)):
        if (stored := _stored_like(path, capture)) is None:
            write_capture(path, capture, [result], overwrite=overwrite)
            return 0
        return add_result(path, result if stored.rig == capture.rig else solved_with(result, capture.rig))


def find_result(path: AnyPath, capture: Capture, settings: Settings) -> tuple[int, Result] | None:
    """The file's newest result that came from these frames, this rig and these settings, and still stands."""
    if (stored := _stored_like(path, capture)) is None:
        return None
    contents = read_contents(path)
    for index, used in reversed(list(enumerate(contents.results))):
        if replace(used, device=settings.device) == settings and index not in contents.outdated:
            result = read_result(path, index)
            if (given_rig(result) or stored.rig) == capture.rig:
                return index, result
    return None
