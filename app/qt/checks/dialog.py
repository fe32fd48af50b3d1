"""What the checks' dialogs share: the choices, the work on the job queue, and the outcome."""

from collections.abc import Callable, Generator
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QDialog, QHBoxLayout, QProgressBar, QVBoxLayout, QWidget

from app.calibration.evidence import Evidence
from app.checks.outcome import Checking, Outcome
from app.qt.bridge import newest, watch
from app.qt.errors import explain
from app.qt.widgets.controls import Label, button, row, scrolled
from app.qt.widgets.fields import require_typing
from app.qt.wizard.evidence_view import EvidenceView
from app.work.jobs import Job, JobState, JobStatus
from drivers.errors import Stopped
from recon.errors import DuoHoloError
from recon.result import Progress

if TYPE_CHECKING:
    from app.qt.main_window import MainWindow

ROLES = {True: "good", False: "danger", None: "warning"}


class CheckDialog(QDialog):
    """Stop, here or in the window, and closing end the work. Captures that were saved stay."""

    def __init__(self, window: "MainWindow", title: str, about: str, action: str) -> None:
        super().__init__(window)
        self.setWindowTitle(title)
        self.resize(820, 560)
        self._window, self._rig = window, window.rig
        self._job: Job | None = None
        self._stopped = False
        self.busy = False
        self.outcome: Outcome | None = None
        self.choices = QWidget()
        self._choices = QHBoxLayout(self.choices)
        self._choices.setContentsMargins(0, 0, 0, 0)
        self.start_button = button(action, self._start, icon_name="play", role="primary")
        self.stop_button = button("Stop", self._rig.stop, icon_name="stop", role="danger")
        self.close_button = button("Close", self.reject)
        self.message, self.progress, self.evidence = Label(wrap=True), QProgressBar(), EvidenceView()
        self.evidence.show_evidence(Evidence())
        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        layout.addWidget(Label(about, "muted", wrap=True))
        for part in (row(self.choices, self.start_button, None), self.message, self.progress):
            layout.addWidget(part)
        layout.addWidget(scrolled(self.evidence), 1)
        layout.addWidget(row(self.stop_button, None, self.close_button))
        self._rig.stopped.connect(self._stop)
        self._set_busy(False)

    def begin(self) -> None:
        """Start the check, which ends in `conclude` or `solve`."""
        raise NotImplementedError

    def add_choice(self, label: str, field: QWidget) -> None:
        field.setAccessibleName(label)
        self._choices.addWidget(Label(label))
        self._choices.addWidget(field)
        self._choices.addSpacing(10)

    def record(self, saving: Future[Path], doing: str, then: Callable[[Path], object]) -> None:
        """Follow a capture onto the disk and into the day's list."""
        window = self._window

        def saved(path: Path) -> None:
            if self._stopped:
                raise Stopped(f"Stopped; what was captured up to {path.name} is kept.")
            then(path)

        def listed(_: object) -> None:
            self._rig.set_busy("distances", False)
            window.captures.show_root(window.capturing.root)

        self.message.show_text(f"{doing}…")
        self._rig.set_busy("distances", True)
        watch(window, saving, listed, listed)
        watch(self, saving, lambda path: self._attempt(lambda: saved(path)), self._fail)

    def solve(self, checking: Checking) -> None:
        found: list[Outcome] = []

        def work(_: object) -> Generator[Progress, None, None]:
            found.append((yield from checking))

        def follow(_: Job, status: JobStatus) -> None:
            if status.ended:
                self._window.captures.show_root(self._window.capturing.root)
            if status.state is JobState.DONE:
                self.conclude(found[0])
            elif status.ended:
                self._fail(status.error or Stopped("Stopped; the captures are kept."))
            elif status.progress:
                self.message.show_text(f"{status.progress.stage}…")
                self.progress.setValue(round(100 * status.progress.fraction))

        self.message.show_text("Waiting for other reconstructions…")
        self._job = self._window.runs.jobs.submit(Job(self.windowTitle(), work, newest(self, follow)))

    def conclude(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self._set_busy(False)
        self.message.show_text(outcome.summary, ROLES[outcome.passed])
        self.evidence.show_evidence(Evidence(pictures=outcome.pictures, table=outcome.table))

    def reject(self) -> None:
        if self.busy:
            self._rig.stop()
        super().reject()

    def _start(self) -> None:
        self.outcome, self._stopped = None, False
        self.evidence.show_evidence(Evidence())
        self.progress.setValue(0)
        self._attempt(lambda: require_typing(self.choices), lambda: self._set_busy(True), self.begin)

    def _attempt(self, *acts: Callable[[], object]) -> None:
        try:
            for act in acts:
                act()
        except DuoHoloError as error:
            self._fail(error)

    def _stop(self) -> None:
        self._stopped = True
        if self._job:
            self._job.cancel()

    def _fail(self, error: BaseException) -> None:
        self._set_busy(False)
        self.message.show_text(explain(self, error), "warning" if isinstance(error, Stopped) else "danger")

    def _set_busy(self, busy: bool) -> None:
        self.busy = busy
        for part in (self.choices, self.start_button):
            part.setEnabled(not busy)
        for part in (self.progress, self.stop_button):
            part.setVisible(busy)
