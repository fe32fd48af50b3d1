"""Open a saved result with its measurements, alone or through a time-lapse."""

from collections.abc import Callable, Iterator
from pathlib import Path

from recon.errors import InputError
from recon.files import capture_file
from recon.files.disk import AnyPath
from recon.measure.plan import History, Plan
from recon.measure.study import Study
from recon.settings import Settings


def read_history(path: AnyPath, index: int = -1) -> History:
    return History.from_json(capture_file.read_measurements(path, index))


def write_history(path: AnyPath, index: int, history: History) -> None:
    capture_file.write_measurements(path, index, history.to_json())


def open_study(path: AnyPath, index: int = -1, plan: Plan | None = None) -> Study:
    """A result (the newest by default) under the plan saved with it, or under the one given."""
    contents = capture_file.read_contents(path)
    return Study(
        capture_file.read_result(path, index),
        plan or read_history(path, index).plan,
        contents.name or Path(path).stem,
        Path(path).name,
        contents.time,
        contents.simulated,
    )


def open_series(
    folder: AnyPath, like: Settings, plan: Plan, tell: Callable[[str], object] = lambda note: None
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
            yield open_study(path, alike[-1], plan)
        except InputError as error:
            tell(str(error))
