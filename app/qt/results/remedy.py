"""The verdict's one button, which does what would mend the result."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QPushButton

from app.qt.state.rig_in_use import RigInUse
from app.qt.state.runs import Runs
from app.qt.state.selection import Selection
from app.work.day import Opened
from app.work.remedies import Remedy, remedy_for

Act = tuple[Callable[[], bool], Callable[[], object]]
"""Whether it can be done now, and doing it."""


class RemedyButton(QObject):
    """It solves again by itself; `acts` do the other remedies, by name."""

    solving = Signal()

    def __init__(
        self, button: QPushButton, selection: Selection, runs: Runs, rig: RigInUse, acts: Mapping[str, Act]
    ) -> None:
        super().__init__(button)
        self._button, self._selection, self._runs, self._rig = button, selection, runs, rig
        self._acts = {"solve": (self._can_solve, self._solve), **acts}
        self._opened: Opened | None = None
        self._remedy: Remedy | None = None
        button.clicked.connect(self._apply)
        for signal in (rig.changed, runs.changed):
            signal.connect(self._refresh)

    def offer_for(self, opened: Opened | None) -> None:
        self._opened = opened
        self._refresh()

    def _refresh(self) -> None:
        self._remedy = remedy = remedy_for(self._opened, self._rig.profile.name) if self._opened else None
        self._button.setVisible(bool(remedy and self._acts[remedy.act][0]()))
        self._button.setText(remedy.text if remedy else "")

    def _apply(self) -> None:
        if self._remedy and self._opened is self._selection.opened and not self._selection.loading:
            self._acts[self._remedy.act][1]()

    def _can_solve(self) -> bool:
        return self._opened is not None and self._runs.of(self._opened.entry) is None

    def _solve(self) -> None:
        assert self._remedy and self._opened and self._opened.result
        self._selection.set_optics(self._remedy.optics)
        settings = self._opened.result.settings
        # The card that solved it may be another computer's.
        self._runs.start(self._opened.entry, replace(settings, device=None), self._selection.other_optics)
        self.solving.emit()
