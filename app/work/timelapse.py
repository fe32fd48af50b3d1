"""Record a time-lapse. Each frame is on the disk before the next is asked for."""

import errno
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
from recon.errors import DuoHoloError, InputError
from recon.files.capture_file import read_capture, write_capture
from recon.files.layout import calibration_of

_log = logging.getLogger(__name__)
_FILE_OVERHEAD_BYTES = 20_000


@dataclass(frozen=True)
class Tally:
    folder: Path
    saved: int
    missed: int


def bytes_needed(plan: Plan, like: Capture) -> int:
    """Return the disk space for frames like this capture's; calibration frames are stored once."""
    calibration = sum(frame.nbytes + _FILE_OVERHEAD_BYTES for frame in calibration_of(like).values())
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

    So is one that a device fails to deliver, or that the disk refuses for now: the recording goes on.
    """
    started_s, first = time.monotonic(), take()
    _check_space(plan, first, day)
    series = Series(new_series_folder(day), plan, (), ())
    return _go_on(series, take, first, started_s, stop, on_tally)


def resume(
    take: Callable[[], Capture],
    series: Series,
    stop: threading.Event,
    on_tally: Callable[[Tally], object] = lambda tally: None,
) -> Series:
    """Take the frames that a stopped or killed recording still lacks, the first of them now."""
    if not series.not_taken:
        raise InputError(f"{series.folder.name} has no frames left to take.")
    started_s, first = time.monotonic(), take()
    if series.frames and _kind(read_capture(series.frames[-1])) != _kind(first):
        raise InputError(f"{series.folder.name} was recorded with another rig, frame size or bit depth.")
    _check_space(replace(series.plan, count=series.not_taken), first, series.folder)
    return _go_on(series, take, first, started_s, stop, on_tally)


def _kind(capture: Capture) -> object:
    rig = capture.rig
    return capture.simulated, capture.shape, rig.wavelengths_m, rig.bit_depth, rig.has_arm


def _check_space(plan: Plan, like: Capture, folder: Path) -> None:
    needed, free = bytes_needed(plan, like), bytes_free(folder)
    if needed > free:
        raise DuoHoloError(
            f"This time-lapse needs {needed / 1e6:.0f} MB, but the disk has {free / 1e6:.0f} MB free."
        )


def _go_on(
    series: Series,
    take: Callable[[], Capture],
    first: Capture,
    started_s: float,
    stop: threading.Event,
    on_tally: Callable[[Tally], object],
) -> Series:
    folder, plan = series.folder, series.plan
    came_due = before = plan.count - series.not_taken
    saved, ending = len(series.frames), "failed"
    write_record(folder, plan, came_due)
    try:
        while came_due < plan.count:
            due_s, is_first = started_s + (came_due - before) * plan.interval_s, came_due == before
            if not is_first and stop.wait(max(0.0, due_s - time.monotonic())):
                break
            place = came_due = came_due + 1
            try:
                if not is_first and plan.interval_s and time.monotonic() > due_s + plan.interval_s:
                    raise DeviceError("The one before took too long.")
                named = replace(first if is_first else take(), name=f"{folder.name}, frame {place}")
                write_capture(frame_path(folder, place), named, calibration_in=folder)
            except DuoHoloError as error:
                if isinstance(error, DeviceError) and stop.wait(0):
                    came_due -= 1
                    break
                if not _may_pass(error):
                    raise
                _log.warning("%s: frame %d was missed. %s", folder, place, error)
            else:
                saved += 1
            on_tally(Tally(folder, saved, came_due - saved))
        ending = "finished" if came_due == plan.count else "stopped"
    finally:
        with suppress(DuoHoloError):  # on a full disk the frames' own names still give the account
            write_record(folder, plan, came_due, ending)
    return read_series(folder)


def _may_pass(error: DuoHoloError) -> bool:
    """A device comes back and a scanner lets go, but a full disk stays full and a deleted file stays away."""
    cause = error.__cause__
    lasting = errno.ENOSPC, errno.EDQUOT, errno.ENOENT
    return isinstance(error, DeviceError) or (isinstance(cause, OSError) and cause.errno not in lasting)
