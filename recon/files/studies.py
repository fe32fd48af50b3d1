"""Open a saved result with its measurements, alone or through a time-lapse."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from recon.errors import InputError
from recon.files import capture_file
from recon.files.disk import AnyPath, Tell, locked
from recon.files.merging import merged
from recon.measure.plan import History, Plan
from recon.measure.study import Study
from recon.result import Result
from recon.settings import Region, Settings


@dataclass(frozen=True, eq=False)
class SavedStudy(Study):
    """It knows its capture file, from which a report reads the notes as they are by then."""

    path: Path = field(default_factory=Path, kw_only=True)


def _home(path: AnyPath, index: int) -> tuple[AnyPath, int | None]:
    """A time-lapse's folder has one set of measurements for all frames, kept in its first file."""
    if not Path(path).is_dir():
        return path, index
    if not (files := capture_file.captures_in(path)):
        raise InputError(f"{path} holds no capture files.")
    return files[0], None


def read_history(path: AnyPath, index: int = -1) -> History:
    return History.from_json(capture_file.read_measurements(*_home(path, index)))


def write_history(path: AnyPath, index: int, history: History) -> None:
    capture_file.write_measurements(*_home(path, index), history.to_json())


def merge_history(path: AnyPath, index: int, base: Plan, history: History) -> History:
    """Save changes to the plan `base`, keeping what others have saved since. Return what the file holds."""
    with locked(Path(_home(path, index)[0])):
        stored = read_history(path, index)
        if stored.plan != base:
            history = stored.then(merged(base, history.plan, stored.plan))
        write_history(path, index, history)
    return history


def study_of(path: AnyPath, result: Result, plan: Plan) -> Study:
    """A result that has been read already, named after its capture file."""
    about = capture_file.read_contents(path)
    names = about.name or Path(path).stem, Path(path).name
    return SavedStudy(
        result,
        plan,
        *names,
        about.time,
        about.simulated,
        _standard(about.metadata),
        path=Path(path).absolute(),
    )


def _standard(metadata: Mapping[str, Any]) -> str:
    try:
        outcome = metadata["calibration"]["steps"]["standard"]
        return f"{outcome['time'][:10]}, {outcome['summary']}"
    except (KeyError, TypeError):
        return ""


def open_study(path: AnyPath, index: int = -1, plan: Plan | None = None) -> Study:
    """A result (the newest by default) under the plan saved with it, or under the one given."""
    return study_of(path, capture_file.read_result(path, index), plan or read_history(path, index).plan)


def in_order(paths: Iterable[Path]) -> list[Path]:
    """Sort frames by name, with the numbers in a name by their value: frame 2 comes before frame 10."""

    def key(path: Path) -> list[str | int]:
        return [
            int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", path.name.casefold()))
        ]

    return sorted(paths, key=key)


def check_interval(interval_s: float | None) -> None:
    if interval_s is not None and not 0 < interval_s < math.inf:
        raise InputError(f"The interval between frames must be above 0 s, not {interval_s:g}.")


def open_time_lapse(
    folder: AnyPath, plan: Plan | None = None, tell: Tell = lambda note: None, interval_s: float | None = None
) -> Iterator[Study]:
    """As `open_series`, like the first solved frame, and under the saved plan unless one is given."""
    like = capture_file.read_contents(capture_file.first_solved(folder)).results[-1]
    return open_series(folder, like, plan or read_history(folder).plan, tell, interval_s)


def open_series(
    folder: AnyPath,
    like: Settings,
    plan: Plan,
    tell: Tell = lambda note: None,
    interval_s: float | None = None,
) -> Iterator[Study]:
    """Yield, from each capture file in turn, the newest result of the same method and region as `like`.

    `tell` is called with a sentence for each file that is passed over. `interval_s` is for frames that
    have no times, and takes the place of any that they have.
    """
    check_interval(interval_s)
    for place, path in enumerate(in_order(capture_file.captures_in(folder)), 1):
        try:
            study = open_frame(path, like.method, like.region, plan, place, interval_s)
        except InputError as error:
            tell(str(error))
        else:
            yield study


def open_frame(
    path: Path, method: str, region: Region | None, plan: Plan, place: int, interval_s: float | None = None
) -> Study:
    """Return a capture file's newest result of this method and region, as a frame of a series."""
    results = enumerate(capture_file.read_contents(path).results)
    if not (alike := [i for i, one in results if (one.method, one.region) == (method, region)]):
        raise InputError(f"{path} holds no {method} result of the same region.")
    elapsed_s = interval_s and (place - 1) * interval_s
    study = replace(open_study(path, alike[-1], plan), place=place, elapsed_s=elapsed_s)
    try:
        study.surface  # noqa: B018
    except InputError as error:
        raise InputError(f"{path} cannot be levelled. {error}") from error
    return study
