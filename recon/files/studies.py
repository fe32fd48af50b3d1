"""Open a saved result with its measurements, alone or through a time-lapse."""

from collections.abc import Iterator
from pathlib import Path

from recon.errors import InputError
from recon.files import capture_file
from recon.files.disk import AnyPath, Tell, locked
from recon.files.merging import merged
from recon.measure.plan import History, Plan
from recon.measure.study import Study
from recon.result import Result
from recon.settings import Settings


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
    return Study(result, plan, about.name or Path(path).stem, Path(path).name, about.time, about.simulated)


def open_study(path: AnyPath, index: int = -1, plan: Plan | None = None) -> Study:
    """A result (the newest by default) under the plan saved with it, or under the one given."""
    return study_of(path, capture_file.read_result(path, index), plan or read_history(path, index).plan)


def open_series(
    folder: AnyPath, like: Settings, plan: Plan, tell: Tell = lambda note: None
) -> Iterator[Study]:
    """Yield, from each capture file in turn, the newest result of the same method and region as `like`.

    `tell` is called with a sentence for each file that is passed over.
    """
    for path in capture_file.captures_in(folder):
        try:
            results = enumerate(capture_file.read_contents(path).results)
            alike = [i for i, one in results if (one.method, one.region) == (like.method, like.region)]
            if not alike:
                raise InputError(f"{path} holds no {like.method} result of the same region.")
            study = open_study(path, alike[-1], plan)
        except InputError as error:
            tell(str(error))
            continue
        try:
            study.readings()
        except InputError as error:
            tell(f"{path} cannot be levelled. {error}")
        else:
            yield study
