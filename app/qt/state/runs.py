"""The reconstructions that are under way or waiting, as signals."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from app.qt.bridge import queued, watch
from app.qt.errors import confirm, show_error
from app.qt.widgets.units import format_duration
from app.work.day import entry_name
from app.work.jobs import Job, JobQueue, JobState, JobStatus
from app.work.solving import NotSaved, Reconstruction
from recon.files.recipes.recipe import Recipe
from recon.rig import Rig
from recon.settings import Settings

LONG_RUN_S = 300
METHOD_NAMES = {
    "joint": "Joint",
    "didh-net": "DIDH-Net",
    "paddh": "PadDH",
    "cs": "Compressive sensing",
    "backprop": "Back-propagation",
}


def describe_settings(settings: Settings) -> str:
    parts = [METHOD_NAMES[settings.method]]
    parts += ["paper"] * (settings.preset == "paper") + [settings.sample] * (settings.sample != "mixed")
    parts += [f"seed {settings.seed}"] * bool(settings.seed) + ["region"] * bool(settings.region)
    return ", ".join(parts)


def result_names(results: Sequence[Settings]) -> dict[int, str]:
    return {index: f"{index + 1}   {describe_settings(settings)}" for index, settings in enumerate(results)}


@dataclass(eq=False)
class Run:
    entry: Path
    job: Job
    work: Reconstruction
    estimate_s: float | None = None
    """None until it is known, and the job is not queued before."""

    @property
    def whole(self) -> bool:
        """Whether it has run to its end."""
        return self.job.status.state is JobState.DONE and not (self.job.cancelled or self.job.finishing)


class Runs(QObject):
    changed = Signal()
    """Ten times a second while anything runs, and when a run begins or ends."""
    saved = Signal(Path, Path)
    """An entry, and its file that has a new result."""
    not_saved = Signal(NotSaved)
    noted = Signal(str)
    """What a recipe could not do."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self.jobs = JobQueue()
        self.active: list[Run] = []
        self.recipe: Recipe | None = None
        """For the results of every run that starts from now on."""
        self._clock = QTimer(self, interval=100)
        self._clock.timeout.connect(self.changed)
        self._ended = queued(self, self._end)

    def of(self, entry: Path | None) -> Run | None:
        return next((run for run in self.active if run.entry == entry), None)

    def start(
        self, entry: Path, settings: Settings, rig: Rig | None = None, *, new_only: bool = False
    ) -> Run:
        """Queue a reconstruction, after asking if it will take long."""
        on_saved, tell = (
            queued(self, lambda path: self.saved.emit(entry, path)),
            queued(self, self.noted.emit),
        )
        run = self._run_of(
            work := Reconstruction(entry, settings, rig, on_saved, self.recipe, tell, new_only)
        )
        job, name = run.job, entry_name(entry)

        def estimated(seconds: float) -> None:
            run.estimate_s = seconds
            if job.cancelled:
                return
            if seconds <= LONG_RUN_S:
                self.jobs.submit(job)
                return
            self._remove(run)
            question = (
                f"Reconstructing {name} with {describe_settings(settings)} will take about "
                f"{format_duration(seconds)} on this computer. A smaller region is quicker."
            )
            confirm(self._window, question, "Reconstruct", lambda: self._add(run, submit=True))

        self._add(run, submit=False)
        watch(self, self.jobs.call(work.estimate_seconds), estimated, lambda error: self._fail(run, error))
        return run

    def repeat(self, run: Run) -> Run:
        """Queue the same work again, without asking."""
        again = self._run_of(run.work)
        again.estimate_s = run.estimate_s
        self._add(again, submit=True)
        return again

    def _run_of(self, work: Reconstruction) -> Run:
        title = f"{entry_name(work.entry)}  ·  {describe_settings(work.settings)}"
        return Run(work.entry, Job(title, work.steps, self._on_status), work)

    def cancel(self, run: Run) -> None:
        run.job.cancel()
        self._remove(run)

    def close(self) -> None:
        self._clock.stop()
        self.jobs.close()

    def _add(self, run: Run, submit: bool) -> None:
        self.active.append(run)
        if submit:
            self.jobs.submit(run.job)
        self._clock.start()
        self.changed.emit()

    def _remove(self, run: Run) -> None:
        self.active = [other for other in self.active if other is not run]
        if not self.active:
            self._clock.stop()
        self.changed.emit()

    def _on_status(self, job: Job, status: JobStatus) -> None:
        if status.ended:
            self._ended(job)

    def _end(self, job: Job) -> None:
        for run in [run for run in self.active if run.job is job]:
            if job.status.error:
                self._fail(run, job.status.error)
            else:
                self._remove(run)

    def _fail(self, run: Run, error: BaseException) -> None:
        self._remove(run)
        if isinstance(error, NotSaved):
            self.not_saved.emit(error)
        elif not run.job.cancelled:
            show_error(self._window, error)
