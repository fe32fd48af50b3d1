"""What every check gives back, and the solving that leads up to it."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from app.pictures import Picture
from recon.capture import Capture
from recon.errors import InputError
from recon.result import Progress, Result
from recon.settings import Settings


@dataclass(frozen=True)
class Outcome:
    passed: bool | None
    """None where the data cannot decide."""
    summary: str
    values: dict[str, Any] = field(default_factory=dict)
    """JSON values, each with its unit in its name."""
    table: Sequence[Sequence[str]] = ()
    """The first row is the heading."""
    pictures: Sequence[Picture] = ()


Checking = Generator[Progress, None, Outcome]
"""To cancel a check, stop iterating. No report's fraction reaches 1."""


def solved(
    capture: Capture, settings: Settings, what: str, start: float, end: float
) -> Generator[Progress, None, Result]:
    """Solve afresh, as the part of a check that runs from `start` to `end`."""
    from app.gpu_check import prepare_device
    from recon.methods import solve

    prepare_device(settings.device)
    for progress in solve(capture, settings, pictures=False):
        fraction = start + (end - start) * min(progress.fraction, 0.999)
        yield replace(
            progress, fraction=fraction, stage=f"{what}: {progress.stage}", seconds_left=None, result=None
        )
    assert progress.result is not None
    return progress.result


def require_error_bars(result: Result) -> None:
    if not result.quantitative or result.errors is None:
        raise InputError(
            f"A check needs a thickness with error bars, and this {result.settings.method} result has none. "
            f"{result.verdict}"
        )
