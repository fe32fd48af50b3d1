"""The thread that owns the GPU, and the queue of reconstructions that wait for it."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, Self, TypeVar

from recon.result import Progress

T = TypeVar("T")
Work = Callable[[Callable[[], bool]], Generator[Progress, None, None]]
"""Takes `should_finish`, as a solver does, and yields progress. It starts on the queue's thread."""

_log = logging.getLogger(__name__)
_MOST_CURVE_POINTS = 1000


class JobState(Enum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    CANCELLED = "cancelled"
    FAILED = "failed"


@dataclass(frozen=True)
class JobStatus:
    state: JobState = JobState.WAITING
    progress: Progress | None = None
    misfits: tuple[tuple[float, float], ...] = ()
    """Seconds since the start, and the misfit then."""
    error: Exception | None = None

    @property
    def ended(self) -> bool:
        return self.state not in (JobState.WAITING, JobState.RUNNING)


class Job:
    """One piece of work. `on_status` is called on the queue's thread, and once only with an ended status."""

    def __init__(self, title: str, work: Work, on_status: Callable[["Job", JobStatus], object]) -> None:
        self.title = title
        self.work = work
        self.on_status = on_status
        self.status = JobStatus()
        self.cancelled = False
        self.finishing = False

    def cancel(self) -> None:
        self.cancelled = True

    def stop_and_keep(self) -> None:
        self.finishing = True

    def report(self, **changes: Any) -> None:
        self.status = replace(self.status, **changes)
        self.on_status(self, self.status)


class JobQueue:
    """Runs jobs in order. Short calls go between two steps of a job, and a filler uses the idle time."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._jobs: deque[Job] = deque()
        self._fillers: deque[Job] = deque()
        self._calls: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self.closed = False
        self._thread = threading.Thread(target=self._serve, name="jobs", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, job: Job, *, filler: bool = False) -> Job:
        """Queue a job. A filler waits for all others, and is cancelled when another arrives while it runs."""
        with self._changed:
            (self._fillers if filler else self._jobs).append(job)
            self._changed.notify()
        return job

    def call(self, function: Callable[[], T]) -> Future[T]:
        """Run something short, such as a focus search, without waiting for the running job to end."""
        future: Future[T] = Future()
        with self._changed:
            if self.closed:
                future.cancel()
            else:
                self._calls.append((future, function))
                self._changed.notify()
        return future

    def close(self) -> None:
        """Cancel everything and wait for the thread."""
        with self._changed:
            self.closed = True
            self._changed.notify()
        self._thread.join()

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.closed or self._calls or self._jobs or self._fillers)
            self._answer_calls()
            if waiting := self._jobs or self._fillers:
                self._run(waiting.popleft(), is_filler=waiting is self._fillers)
            elif self.closed:
                return

    def _answer_calls(self) -> None:
        while self._calls:
            future, function = self._calls.popleft()
            if self.closed:
                future.cancel()
            elif future.set_running_or_notify_cancel():
                try:
                    future.set_result(function())
                except Exception as error:
                    future.set_exception(error)

    def _run(self, job: Job, is_filler: bool) -> None:
        def abandoned() -> bool:
            return job.cancelled or self.closed or (is_filler and bool(self._jobs))

        try:
            completed = not abandoned() and self._step_through(job, abandoned)
        except Exception as error:
            _log.warning("%s failed: %r", job.title, error)
            job.report(state=JobState.FAILED, error=error)
        else:
            job.report(state=JobState.DONE if completed else JobState.CANCELLED)

    def _step_through(self, job: Job, abandoned: Callable[[], bool]) -> bool:
        started_s = time.monotonic()
        job.report(state=JobState.RUNNING)
        with closing(job.work(lambda: job.finishing)) as steps:
            for progress in steps:
                misfits = job.status.misfits
                if math.isfinite(progress.misfit):
                    kept = misfits[::2] if len(misfits) >= _MOST_CURVE_POINTS else misfits
                    misfits = (*kept, (time.monotonic() - started_s, progress.misfit))
                job.report(progress=progress, misfits=misfits)
                if progress.fraction < 1:
                    self._answer_calls()
                    if abandoned():
                        return False
        return True
