"""Reconstruct saved captures on the job queue, and save each result beside its raw frame."""

import logging
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from app.work.carrying import carry_over
from app.work.day import first_file
from recon.capture import Capture
from recon.errors import DuoHoloError, InputError
from recon.files.capture_file import add_result, captures_in, read_capture, read_contents, read_result
from recon.files.other_optics import with_optics
from recon.files.recipes.recipe import Recipe, apply_recipe
from recon.files.results import solved_with
from recon.result import Progress, Result
from recon.rig import Rig
from recon.settings import Region, Settings

_log = logging.getLogger(__name__)
EXPORTS_KEPT = "Exports that were there already"
"""How a recipe's note begins when it has left an export as it was."""


def in_the_window(note: str) -> str:
    """Reword a recipe's note that names an option of the command line."""
    return note.replace("--overwrite", "Apply, on the Method tab,")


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
    recipe: Recipe | None = None
    """Measures and exports each result, which then takes over nothing from an earlier one."""
    tell: Callable[[str], object] = lambda note: None
    new_only: bool = False
    """Do nothing where every frame is solved, rather than solve all again."""

    def estimate_seconds(self) -> float:
        paths = self._unsolved()
        return len(paths) * estimate_seconds(self._read(paths[0]), self.settings) if paths else 0.0

    def steps(self, should_finish: Callable[[], bool]) -> Generator[Progress, None, None]:
        from app.gpu_check import prepare_device
        from recon.methods import solve

        prepare_device(self.settings.device)
        paths = self._unsolved()
        result = self._before(paths[0]) if paths and self.entry.is_dir() else None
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
        if self.new_only:  # from the end, so that a long recording is not read through for each frame
            return list(takewhile(self._lacks_result, reversed(paths)))[::-1]
        return list(filter(self._lacks_result, paths)) or paths

    def _lacks_result(self, path: Path) -> bool:
        return not read_contents(path).ends_with(self.settings)

    def _before(self, path: Path) -> Result | None:
        """Return the result of the frame before, so that going on gives what one run would have."""
        earlier = list(takewhile(lambda other: other != path, captures_in(self.entry)))
        return read_result(earlier[-1]) if earlier and not self._lacks_result(earlier[-1]) else None

    def _save(self, path: Path, result: Result) -> None:
        try:
            index = add_result(path, result)
        except DuoHoloError as error:
            raise NotSaved(error, path, result) from error
        if self.recipe:
            self._apply(self.recipe, path, index, result)
        else:
            try:
                carry_over(path, index, result.trusted.shape)
            except DuoHoloError as error:
                _log.warning("The shapes stay with the earlier result. %s", error)
        self.on_saved(path)

    def _apply(self, recipe: Recipe, path: Path, index: int, result: Result) -> None:
        series, notes = None if path == self.entry else self.entry, list[str]()
        try:
            if recipe.plan.shapes and recipe.settings.region != result.settings.region:
                raise InputError("Its shapes were drawn on another region.")
            apply_recipe(recipe, path, index, series=series, tell=notes.append)
        except DuoHoloError as error:
            notes.append(f"It could not be applied to {path.name}. {error}")
        if notes:
            self.tell(text := f"Recipe {recipe.name}: {' '.join(map(in_the_window, dict.fromkeys(notes)))}")
            _log.warning("%s", text)


def _overall(progress: Progress, done: int, count: int, started_s: float) -> Progress:
    fraction = (done + progress.fraction) / count
    seconds_left = (time.monotonic() - started_s) * (1 - fraction) / fraction if fraction > 0 else None
    stage = f"Frame {done + 1} of {count}: {progress.stage}"
    return replace(progress, fraction=fraction, stage=stage, seconds_left=seconds_left)
