"""Reconstruct saved captures on the job queue, and save each result beside its raw frame."""

import logging
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from app.work.carrying import carry_over
from app.work.day import first_file
from recon.capture import Capture
from recon.errors import DuoHoloError
from recon.files.capture_file import add_result, captures_in, read_capture, read_contents
from recon.files.other_optics import with_optics
from recon.files.results import solved_with
from recon.result import Progress, Result
from recon.rig import Rig
from recon.settings import Region, Settings

_log = logging.getLogger(__name__)


class NotSaved(DuoHoloError):
    """The reconstruction succeeded, but its file could not take it."""

    def __init__(self, cause: DuoHoloError, path: Path, result: Result) -> None:
        super().__init__(str(cause))
        self.path, self.result = path, result


def optics_of(capture: Capture) -> Rig:
    return replace(capture.rig, distance_m=capture.distances_m[0])


def estimate_seconds(capture: Capture, settings: Settings) -> float:
    """It loads torch and may time a few steps, so call it on the job queue."""
    from recon import methods

    return methods.estimate_seconds(capture, settings)


def find_distance_m(capture: Capture, region: Region | None) -> tuple[float, bool]:
    """Focus numerically, and say whether sharp edges fixed the distance. Call it on the job queue."""
    from recon.focus import find_focus

    focus = find_focus(capture, region)
    return focus.distance_m, focus.sharp


@dataclass
class Reconstruction:
    """One capture file, or the frames of a time-lapse, each of which starts from the one before."""

    entry: Path
    settings: Settings
    rig: Rig | None = None
    """Takes the place of the optics that were recorded."""
    on_saved: Callable[[Path], object] = lambda path: None

    def estimate_seconds(self) -> float:
        paths = self._unsolved()
        return len(paths) * estimate_seconds(self._read(paths[0]), self.settings)

    def steps(self, should_finish: Callable[[], bool]) -> Generator[Progress, None, None]:
        from app.gpu_check import prepare_device
        from recon.methods import solve

        prepare_device(self.settings.device)
        paths = self._unsolved()
        result: Result | None = None
        started_s = time.monotonic()
        for done, path in enumerate(paths):
            for progress in solve(self._read(path), self.settings, start=result, should_finish=should_finish):
                if progress.fraction == 1 and (result := progress.result):
                    self._save(path, solved_with(result, self.rig) if self.rig else result)
                yield progress if path == self.entry else _overall(progress, done, len(paths), started_s)
            if should_finish():
                return

    def _read(self, path: Path) -> Capture:
        return with_optics(read_capture(path), self.rig)

    def _unsolved(self) -> Sequence[Path]:
        """A time-lapse that was left half solved with these settings goes on from there."""
        if not self.entry.is_dir():
            return [self.entry]
        paths = captures_in(self.entry) or [first_file(self.entry)]
        if self.rig is not None:
            return paths
        return [path for path in paths if not read_contents(path).ends_with(self.settings)] or paths

    def _save(self, path: Path, result: Result) -> None:
        try:
            index = add_result(path, result)
        except DuoHoloError as error:
            raise NotSaved(error, path, result) from error
        try:
            carry_over(path, index, result.trusted.shape)
        except DuoHoloError as error:
            _log.warning("The shapes stay with the earlier result. %s", error)
        self.on_saved(path)


def _overall(progress: Progress, done: int, count: int, started_s: float) -> Progress:
    fraction = (done + progress.fraction) / count
    seconds_left = (time.monotonic() - started_s) * (1 - fraction) / fraction if fraction > 0 else None
    stage = f"Frame {done + 1} of {count}: {progress.stage}"
    return replace(progress, fraction=fraction, stage=stage, seconds_left=seconds_left)
