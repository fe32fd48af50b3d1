"""Record a time-lapse. Each frame is on the disk before the next is asked for."""

import logging
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from app.work.day import new_series_folder
from app.work.series import Plan, Series, frame_path, read_series, write_record
from drivers.errors import DeviceError
from recon.capture import Capture
from recon.errors import DuoHoloError
from recon.files.capture_file import write_capture

_log = logging.getLogger(__name__)
_FILE_OVERHEAD_BYTES = 20_000


@dataclass(frozen=True)
class Tally:
    folder: Path
    saved: int
    missed: int


def bytes_needed(plan: Plan, like: Capture) -> int:
    """Return the disk space for frames like this capture's; calibration frames are stored once."""
    calibration = sum(frame.nbytes for frame in (like.dark, like.flat, like.background) if frame is not None)
    return calibration + plan.count * (like.frames[0].pixels.nbytes + _FILE_OVERHEAD_BYTES)


def bytes_free(folder: Path) -> int:
    """Zero for a drive that is not there."""
    return next((shutil.disk_usage(path).free for path in (folder, *folder.parents) if path.exists()), 0)


def record(
    take: Callable[[], Capture],
    day: Path,
    plan: Plan,
    stop: threading.Event,
    on_tally: Callable[[Tally], object] = lambda tally: None,
) -> Series:
    """Take frame k at k intervals from the start. One that cannot start before the next is due is missed.

    So is one that a device fails to deliver: the recording goes on, as the device may be reconnected.
    """
    started_s, first = time.monotonic(), take()
    needed, free = bytes_needed(plan, first), bytes_free(day)
    if needed > free:
        raise DuoHoloError(
            f"This time-lapse needs {needed / 1e6:.0f} MB, but the disk has {free / 1e6:.0f} MB free."
        )
    folder = new_series_folder(day)
    write_record(folder, plan)
    came_due, saved, ending = 0, 0, "failed"
    try:
        while came_due < plan.count:
            if came_due and stop.wait(max(0.0, started_s + came_due * plan.interval_s - time.monotonic())):
                break
            place = came_due = came_due + 1
            if place > 1 and plan.interval_s and time.monotonic() > started_s + place * plan.interval_s:
                _log.warning("%s: frame %d was missed, as the one before took too long", folder, place)
            elif capture := first if place == 1 else _attempt(take, folder, place):
                lender = frame_path(folder, 1) if place > 1 else None
                named = replace(capture, name=f"{folder.name}, frame {place}")
                write_capture(frame_path(folder, place), named, calibration_in=lender)
                saved += 1
            on_tally(Tally(folder, saved, came_due - saved))
        ending = "finished" if came_due == plan.count else "stopped"
    finally:
        with suppress(DuoHoloError):  # on a full disk the frames' own names still give the account
            write_record(folder, plan, came_due, ending)
    return read_series(folder)


def _attempt(take: Callable[[], Capture], folder: Path, place: int) -> Capture | None:
    try:
        return take()
    except DeviceError as error:
        _log.warning("%s: frame %d was missed. %s", folder, place, error)
        return None
