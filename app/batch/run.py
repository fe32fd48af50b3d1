"""Run a batch: pass over what is done already, save each result as it comes, and carry on past failures."""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace

from app.batch.jobs import Job
from app.batch.lot import Lot
from app.batch.workers import Workers
from app.failures import sentence_for
from recon.capture import Capture
from recon.errors import DuoHoloError
from recon.files.results import check_can_keep, find_result, keep_result
from recon.result import Result
from recon.settings import Settings

_log = logging.getLogger(__name__)
_POLL_S = 0.5
"""On Windows, Ctrl+C does not interrupt a wait without an end."""


@dataclass(frozen=True)
class Outcome:
    """A row of the summary. The figures are None for a failure; thickness is over the trusted pixels."""

    hologram: str
    status: str
    """`solved`, `done before` or `failed`."""
    method: str
    message: str
    saved_in: str = ""
    result: int | None = None
    """Counted from 1."""
    seconds: float | None = None
    misfit: float | None = None
    trusted_percent: float | None = None
    least_thickness_nm: float | None = None
    greatest_thickness_nm: float | None = None
    inspection: str = ""
    """`pass`, `undecided` or `fail`, by a recipe's tolerances."""


def _success(job: Job, status: str, index: int, result: Result) -> Outcome:
    known_nm = result.optical_thickness_m[result.trusted] * 1e9
    extremes = (float(known_nm.min()), float(known_nm.max())) if known_nm.size else (None, None)
    figures = result.seconds, result.misfit, 100 * float(result.trusted.mean()), extremes[0], extremes[1]
    return Outcome(
        job.name, status, result.settings.method, result.verdict, job.target.name, index + 1, *figures
    )


def _failure(job: Job, settings: Settings, error: BaseException) -> Outcome:
    if (message := sentence_for(error)) is None:
        _log.info("%s failed", job.name, exc_info=error)
        message = f"The solver stopped with {type(error).__name__}: {' '.join(str(error).split())[:300]}"
    return Outcome(job.name, "failed", settings.method, message)


def inspected(job: Job, outcome: Outcome, lot: Lot) -> Outcome:
    """Add a solved hologram to the lot. One that cannot be measured has failed, though its result is kept."""
    if outcome.result is None:
        return outcome
    try:
        inspection = lot.add(job.target, outcome.result - 1)
    except DuoHoloError as error:
        return replace(outcome, status="failed", message=f"It is solved, but not measured. {error}")
    return replace(
        outcome, message=f"{outcome.message} {inspection.sentence}".strip(), inspection=inspection.verdict
    )


def run_batch(
    jobs: Iterable[Job], settings: Settings, workers: Workers, *, overwrite: bool = False
) -> Iterator[tuple[Job, Outcome]]:
    """Yield each job as it ends. The result files are the only record, so any stopped run can be resumed."""
    pending: dict[Future[Result], tuple[Job, Capture]] = {}

    def collect(down_to: int) -> Iterator[tuple[Job, Outcome]]:
        while len(pending) > down_to:
            wait(pending, _POLL_S, FIRST_COMPLETED)
            for future in [future for future in pending if future.done()]:
                job, capture = pending.pop(future)
                try:
                    result = future.result()
                    index = keep_result(job.target, capture, result, overwrite=overwrite)
                    yield job, _success(job, "solved", index, result)
                except Exception as error:
                    yield job, _failure(job, settings, error)

    for job in jobs:
        try:
            capture = job.open()
            if found := find_result(job.target, capture, settings):
                yield job, _success(job, "done before", *found)
            else:
                check_can_keep(job.target, capture, job.source, overwrite=overwrite)
                pending[workers.submit(capture, settings)] = job, capture
        except Exception as error:
            yield job, _failure(job, settings, error)
        yield from collect(down_to=workers.slots - 1)
    yield from collect(down_to=0)
