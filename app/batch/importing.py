"""Turn a stack, or a folder of images, into a time-lapse like one that was recorded here."""

import shutil
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from app.batch.jobs import Batch
from app.work.day import new_series_folder
from app.work.series import Plan, frame_path, write_record
from recon.errors import InputError
from recon.files.capture_file import write_capture
from recon.files.disk import Tell, files_in
from recon.files.studies import check_interval, in_order


def import_time_lapse(
    batch: Batch, folder: Path, interval_s: float | None = None, tell: Tell = lambda note: None
) -> Iterator[Path]:
    """Save each hologram as a frame in a new folder, and yield its file. To cancel, stop iterating.

    With `interval_s`, times count from when the first image was last changed. An image that cannot be read is
    told of, and counts as a missed frame. The folder is a time-lapse once the last frame is in.
    """
    check_interval(interval_s)
    plan, files = Plan(interval_s or 0, 1), in_order(batch.files(tell))
    if files_in(folder):
        raise InputError(f"{folder} is not empty; choose a new folder for the time-lapse.")
    start, saved = datetime.fromtimestamp(files[0].stat().st_mtime, UTC), 0
    for place, job in enumerate(batch.jobs(files, tell), 1):
        plan = replace(plan, count=place)
        try:
            capture = job.open()
        except InputError as error:
            tell(str(error))
            continue
        if interval_s:
            first = replace(capture.frames[0], time=start + timedelta(seconds=(place - 1) * interval_s))
            capture = replace(capture, frames=(first, *capture.frames[1:]))
        folder.mkdir(parents=True, exist_ok=True)
        write_capture(frame_path(folder, place), capture, calibration_in=folder)
        saved += 1
        yield frame_path(folder, place)
    if not saved:
        raise InputError(f"None of the holograms in {batch.source} could be read.")
    write_record(folder, plan, plan.count)


def import_into_day(
    batch: Batch,
    day: Path,
    interval_s: float | None,
    tell: Tell,
    count: Callable[[int], object],
    stop: threading.Event,
) -> Path | None:
    """Make it the day's next time-lapse. If that is stopped or fails, nothing is left of it."""
    folder, whole = new_series_folder(day), False
    try:
        for saved, _ in enumerate(import_time_lapse(batch, folder, interval_s, tell), 1):
            if stop.is_set():
                return None
            count(saved)
        whole = True
    finally:
        if not whole:
            shutil.rmtree(folder, ignore_errors=True)
    return folder
