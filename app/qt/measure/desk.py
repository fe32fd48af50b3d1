"""The result being measured: its plan and undo history, worked out and saved off the GUI thread."""

import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from app.qt.bridge import in_background
from app.qt.errors import show_error
from app.work.day import Opened
from app.work.steps import step_fit
from recon.errors import DuoHoloError, InputError
from recon.files.studies import merge_history, read_history, study_of
from recon.measure.levelling import Levelling
from recon.measure.plan import History, Plan
from recon.measure.shapes import Line
from recon.measure.study import Study
from recon.result import Result

_SAVE_DELAY_MS = 1000
"""A save rewrites the capture file, so a run of quick edits is saved once."""


def worked_out(study: Study, plan: Plan) -> tuple[Study, str, str]:
    """The study with all that the window shows worked out, and why levelling or finding failed, if it did."""
    changed, problem, unfound = study.with_plan(plan), "", ""
    try:
        changed.surface  # noqa: B018
    except InputError as error:
        changed, problem = study.with_plan(replace(plan, levelling=Levelling())), f"Not levelled. {error}"
    try:
        changed.census  # noqa: B018
    except InputError as error:
        changed, unfound = changed.with_plan(replace(changed.plan, find="")), str(error)
    changed.readings()
    changed.inspection.sentence  # noqa: B018
    changed.uncertainty_m  # noqa: B018
    for measurement in plan.measurements:
        step_fit(changed, measurement)
    for shape in plan.shapes:
        if isinstance(shape, Line):
            with suppress(InputError):  # its reading says why
                changed.profile(shape).uncertainty_m  # noqa: B018
    return changed, problem, unfound


class Desk(QObject):
    plan_changed = Signal()
    """At once, also during a drag."""
    worked_out = Signal()
    """`study` has caught up with a plan; while a drag goes on, some plans are skipped."""
    _merged = Signal(object, object)
    """The history that was saved, and what the file holds with another program's changes."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.study: Study | None = None
        self.path, self.index = Path(), 0
        self.series: Path | None = None
        self.plan = Plan()
        self.history = History()
        self.levelling_problem = self.finding_problem = ""
        self.busy = False
        self._home = Path(), 0
        self._unsaved: dict[tuple[Path, int], History] = {}
        self._bases: dict[tuple[Path, int], Plan] = {}  # what the unsaved changes were made to
        self._merged.connect(self._take_over)
        self._saving, self._listing = threading.Lock(), threading.Lock()
        self._timer = QTimer(self, singleShot=True, interval=_SAVE_DELAY_MS)
        self._timer.timeout.connect(self.save_soon)

    def open(self, path: Path, index: int, result: Result) -> None:
        home = (path.parent, 0) if path.parent == self.series else (path, index)
        try:
            if (history := self._unsaved.get(home)) is None:
                history = read_history(*home)
                self._bases[home] = history.plan
            self.study = study_of(path, result, history.plan)
        except InputError:
            self.close()
            raise
        if home != self._home or history.plan != self.history.plan:
            self.history = history  # otherwise what can be redone is kept
        self.path, self.index, self._home = path, index, home
        self.levelling_problem = self.finding_problem = ""
        self.propose(history.plan)

    def plan_of(self, opened: Opened) -> Plan:
        """Return the plan of any result, with the changes that are not saved yet. Any thread may ask."""
        home = (opened.series.folder, 0) if opened.series else (opened.path, opened.index)
        return (self._unsaved.get(home) or read_history(*home)).plan

    def close(self) -> None:
        self.study, self.history = None, History()
        self.levelling_problem = self.finding_problem = ""
        self.propose(Plan())
        self.worked_out.emit()

    def propose(self, plan: Plan) -> None:
        """Show a plan without making it a step to undo."""
        self.plan = plan
        self.plan_changed.emit()
        self._work()

    def commit(self, plan: Plan) -> None:
        self._move_to(self.history.then(plan))

    def undo(self) -> None:
        if self.history.earlier:
            self._move_to(self.history.undo())

    def redo(self) -> None:
        if self.history.undone:
            self._move_to(self.history.redo())

    def save_soon(self) -> None:
        self._timer.stop()
        in_background(self, self.save)

    def flush(self) -> None:
        """Return once every change is in its file."""
        self._timer.stop()
        self.save()

    def _move_to(self, history: History) -> None:
        if self.study is not None and history is not self.history:
            with self._listing:
                self.history = self._unsaved[self._home] = history
            self._timer.start()
        self.propose(self.history.plan)

    def save(self) -> None:
        """Any thread may call it. What fails is tried again with the next change, and holds up nothing."""
        failures = []
        with self._saving:
            for home, history in list(self._unsaved.items()):
                try:
                    stored = merge_history(*home, self._bases[home], history)
                    self._bases[home] = history.plan
                    if stored is not history:
                        self._merged.emit(history, stored)
                except DuoHoloError as error:
                    failures.append(error)
                    if home[0].exists():
                        continue
                with self._listing:
                    if self._unsaved[home] is history:
                        del self._unsaved[home]
        if failures:
            raise failures[0]

    def _take_over(self, saved: History, stored: History) -> None:
        """If the operator has gone on since, the next save merges again."""
        if self.history is saved and self.plan == saved.plan:
            self.history, self._bases[self._home] = stored, stored.plan
            self.propose(stored.plan)

    def _work(self) -> None:
        study, plan = self.study, self.plan
        if self.busy or study is None:
            return

        def finish(outcome: tuple[Study, str, str]) -> None:
            self.busy = False
            stale = self.study is not study or self.plan != plan
            if self.study is study:
                self.study, self.levelling_problem, self.finding_problem = outcome
                self.worked_out.emit()
            if stale:
                self._work()

        def fail(error: BaseException) -> None:
            self.busy = False
            show_error(None, error)

        self.busy = True
        in_background(self, lambda: worked_out(study, plan), finish, fail)
