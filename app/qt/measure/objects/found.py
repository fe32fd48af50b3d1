"""What has been found on the result on the screen, which object is selected, and corrections to cells."""

from collections import deque
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from app.qt.bridge import in_background
from app.qt.measure.desk import Desk
from recon.files.export.objects.pictures import colours_of
from recon.measure.objects.census import Census
from recon.measure.plan import Plan
from recon.measure.shapes import Point
from recon.measure.study import Study
from recon.result import Result


class Findings(QObject):
    """The map, the table and the plots all draw from it, and so select each other."""

    changed = Signal()
    selected = Signal()
    refused = Signal(object)
    """The error of a correction that could not be made."""

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self.desk = desk
        self.study: Study | None = None
        """All worked out, so that asking it holds nothing up. None while another result's is awaited."""
        self.colours: dict[int, str] = {}
        self.number = 0
        """Of the selected object, or 0."""
        self._edits: deque[tuple[Result, str, list[Point]]] = deque()
        desk.plan_changed.connect(self._drop_stale)
        desk.worked_out.connect(self._take)

    @property
    def census(self) -> Census | None:
        return self.study.census if self.study else None

    @property
    def busy(self) -> bool:
        return self.desk.busy or bool(self._edits)

    def select(self, number: int) -> None:
        if number != self.number:
            self.number = number
            self.selected.emit()

    def edit(self, action: str, points: list[Point]) -> None:
        """Corrections are checked off the GUI thread, each on the cells that the one before has left."""
        if self.desk.study:
            self._edits.append((self.desk.study.result, action, points))
            if len(self._edits) == 1:
                self._check_next()

    def _check_next(self) -> None:
        desk = self.desk
        while self._edits and not (desk.study and desk.study.result is self._edits[0][0]):
            self._edits.popleft()
        if not (self._edits and (study := desk.study)):
            return
        (_, action, points), plan = self._edits[0], replace(study.plan, edits=desk.plan.edits)

        def finish(outcome: Plan | BaseException) -> None:
            if not isinstance(outcome, Plan):
                self.refused.emit(outcome)
            elif desk.study and desk.study.result is study.result:
                desk.commit(replace(desk.plan, edits=(*desk.plan.edits, outcome.edits[-1])))
            self._edits.popleft()
            self._check_next()

        in_background(self, lambda: study.with_plan(plan).editing(action, points), finish, finish)

    def _drop_stale(self) -> None:
        shown, now = self.study, self.desk.study
        if shown and not (now and now.result is shown.result and self.desk.plan.find == shown.plan.find):
            self.study, self.colours, self.number = None, {}, 0
            self.changed.emit()

    def _take(self) -> None:
        before, self.study = self.study, self.desk.study
        self.colours = colours_of(self.study) if self.study and self.study.census else {}
        # A new levelling finds the objects anew, and may number them otherwise.
        alike = before and self.study and before.plan.levelling == self.study.plan.levelling
        if not alike or self.number not in self.colours:
            self.number = 0
        self.changed.emit()
