"""What every solver yields."""

from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple, TypeVar

from recon.model.estimate import Estimate


class Step(NamedTuple):
    fraction: float
    stage: str
    estimate: Callable[[], Estimate]
    """Called for only some steps, and before the solver goes on. The last step's is the answer."""


Steps = Iterator[Step]
Peek = Callable[[], Estimate]
T = TypeVar("T")
R = TypeVar("R")
Y = TypeVar("Y")
Work = Generator[Peek | None, None, T]
"""A part of a solver: it yields often, so that it can be watched and stopped, and returns its outcome.

None offers nothing new to see, only a moment to stop.
"""


def staged(
    work: Work[T], stage: str, start: float, end: float, steps: int, show: Peek | None = None
) -> Generator[Step, None, T]:
    """Report `work`, expected to yield `steps` times, as the stretch of a solve from `start` to `end`."""
    done, peek = 0, show
    while True:
        try:
            offered = next(work)
        except StopIteration as finish:
            outcome: T = finish.value
            return outcome
        done, peek = done + (offered is not None), show or offered or peek
        if peek:
            yield Step(start + (end - start) * min(done / steps, 0.999), stage, peek)


def relayed(work: Generator[Y, None, T], report: Callable[[Y], R]) -> Generator[R, None, T]:
    """Run `work`, and yield a report in the place of each thing that it yields."""
    while True:
        try:
            offered = next(work)
        except StopIteration as end:
            outcome: T = end.value
            return outcome
        yield report(offered)


def veiled(work: Generator[object, None, T], report: R) -> Generator[R, None, T]:
    """Run `work`, and yield only this at each of its moments to stop."""
    return relayed(work, lambda _: report)


def finish(work: Generator[object, None, T]) -> T:
    """Run `work` to its end unwatched."""
    while True:
        try:
            next(work)
        except StopIteration as end:
            outcome: T = end.value
            return outcome
