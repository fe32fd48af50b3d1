"""The slower of the two live speeds: the chosen solver, run again and again on the newest frame."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

from app.work.jobs import Job, JobQueue, JobStatus
from recon.capture import Capture
from recon.result import Progress, Result
from recon.settings import Settings


@dataclass(frozen=True)
class LiveResult:
    result: Result
    frame_number: int | None
    settled: bool
    """False for the picture so far of the first solve."""


class ContinuousSolver:
    """Fills the job queue's idle time, so a saved capture never waits for it. Nothing is saved.

    `next_capture(number)` waits briefly for a frame newer than that one, and gives None if none comes.
    """

    def __init__(
        self,
        jobs: JobQueue,
        next_capture: Callable[[int | None], Capture | None],
        settings: Settings,
        on_result: Callable[[LiveResult], object],
        on_error: Callable[[Exception], object],
    ) -> None:
        self._jobs, self._next_capture, self._settings = jobs, next_capture, settings
        self._on_result, self._on_error = on_result, on_error
        self._last: tuple[Capture, Result] | None = None
        self._stopped = False
        self._submit()

    def stop(self) -> None:
        self._stopped = True
        self._job.cancel()

    def _submit(self) -> None:
        self._job = Job("Live thickness", self._solve_newest, self._go_on)
        self._jobs.submit(self._job, filler=True)

    def _go_on(self, job: Job, status: JobStatus) -> None:
        if self._stopped:
            return
        if status.error is not None:
            self._on_error(status.error)
        elif status.ended and not self._jobs.closed:
            self._submit()

    def _solve_newest(self, should_finish: Callable[[], bool]) -> Generator[Progress, None, None]:
        from app.gpu_check import prepare_device
        from recon.methods import solve

        prepare_device(self._settings.device)
        earlier, start = self._last or (None, None)
        number = earlier.frames[0].number if earlier else None
        capture = None if self._stopped else self._next_capture(number)
        if capture is None:
            return
        if earlier and (earlier.shape, earlier.rig.wavelengths_m) != (
            capture.shape,
            capture.rig.wavelengths_m,
        ):
            start = None
        shown = None
        for progress in solve(capture, self._settings, start=start, pictures=start is None):
            settled = progress.fraction == 1
            if progress.result and (settled or (start is None and progress.result is not shown)):
                shown = progress.result
                if settled:
                    self._last = capture, shown
                self._on_result(LiveResult(shown, capture.frames[0].number, settled))
            yield progress
