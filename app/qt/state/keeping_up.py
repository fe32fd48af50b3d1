"""Solve the frames of a time-lapse while it is being recorded."""

from pathlib import Path

from PySide6.QtCore import QObject

from app.qt.state.runs import Run, Runs
from recon.settings import Settings


class KeepingUp(QObject):
    """One run follows another, each on the frames saved meanwhile, so that other captures get their turn."""

    def __init__(self, runs: Runs) -> None:
        super().__init__(runs)
        self._runs = runs
        self._last: dict[Path, Run] = {}
        self._behind: set[Path] = set()
        self._ended: set[Path] = set()
        runs.changed.connect(self._go_on)

    def take_frame(self, entry: Path, settings: Settings) -> None:
        """The settings and the recipe of the first frame hold for all."""
        if entry in self._last:
            self._behind.add(entry)
            self._go_on()
        else:
            self._last[entry] = self._runs.start(entry, settings, new_only=True)

    def take_end(self, entry: Path) -> bool:
        """Return whether its last frames are seen to here. They are not after a cancel or a failure."""
        run = self._last.get(entry)
        if run is None or not (run.whole or run in self._runs.active):
            self._forget(entry)
            return False
        self._behind.add(entry)
        self._ended.add(entry)
        self._go_on()
        return True

    def _forget(self, entry: Path) -> None:
        self._last.pop(entry, None)
        self._behind.discard(entry)
        self._ended.discard(entry)

    def _go_on(self) -> None:
        for entry in list(self._behind):
            if entry not in self._behind or self._runs.of(entry):
                continue
            run, ended = self._last[entry], entry in self._ended
            if ended:
                self._forget(entry)
            if run.whole:
                self._behind.discard(entry)
                again = self._runs.repeat(run)
                if not ended:
                    self._last[entry] = again
