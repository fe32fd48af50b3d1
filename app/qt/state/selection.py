"""The capture that the pages show, and how the operator wants it reconstructed."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from app.pictures import inside
from app.qt.bridge import watch
from app.qt.errors import show_error
from app.work.day import Opened, open_entry
from app.work.solving import optics_of
from recon.rig import Rig
from recon.settings import Region


class Selection(QObject):
    asked = Signal(Path)
    """An entry was chosen, and is being read."""
    changed = Signal()
    """`opened` is another frame or result."""
    choices_changed = Signal()
    """The optics or the region for the next reconstruction have changed."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.opened: Opened | None = None
        self.entry: Path | None = None
        self.frame = 0
        self.region: Region | None = None
        self._edited: dict[Path, Rig | None] = {}
        self.loading = False
        self._reader = ThreadPoolExecutor(1, "reader")
        self._pending: Future[Opened] | None = None

    @property
    def other_optics(self) -> Rig | None:
        """What the operator has put in the place of the recorded optics. Each capture keeps its own."""
        return self._edited.get(self.opened.entry) if self.opened else None

    @property
    def optics(self) -> Rig | None:
        return self.other_optics or (optics_of(self.opened.capture) if self.opened else None)

    def show(self, entry: Path, frame: int = 0, index: int | None = None) -> None:
        """Read an entry off the GUI thread. Of several requests only the last is shown."""
        if self._pending:
            self._pending.cancel()
        self.entry, self.frame, self.loading = entry, frame, True
        self._pending = pending = self._reader.submit(open_entry, entry, frame, index)
        watch(
            self,
            pending,
            lambda opened: self._take(opened) if pending is self._pending else None,
            lambda error: self._fail(error) if pending is self._pending else None,
        )
        self.asked.emit(entry)

    def reload(self, index: int | None = None) -> None:
        if self.entry:
            self.show(self.entry, self.frame, index)

    def set_region(self, region: Region | None) -> None:
        self.region = region
        self.choices_changed.emit()

    def set_optics(self, rig: Rig | None) -> None:
        if self.opened:
            self._edited[self.opened.entry] = None if rig == optics_of(self.opened.capture) else rig
            self.choices_changed.emit()

    def follow_move(self, entry: Path, now: Path | None) -> None:
        """An entry has another name now, or with None has gone."""
        edited = self._edited.pop(entry, None)
        if now:
            self._edited[now] = edited
        if entry == self.entry:
            self.entry = self._pending = None
            if now:
                self.show(now, self.frame, self.opened.index if self.opened and self.opened.result else None)
            else:
                self._take(None)

    def set_distance(self, distance_m: float) -> None:
        if optics := self.optics:
            self.set_optics(replace(optics, distance_m=distance_m))

    def close(self) -> None:
        self._pending = None
        self._reader.shutdown(cancel_futures=True)

    def _take(self, opened: Opened | None) -> None:
        before, self.opened, self.loading = self.opened, opened, False
        if not (before and opened and before.entry == opened.entry):
            self.region = inside(self.region, opened.capture.shape) if opened else None
        self.changed.emit()

    def _fail(self, error: BaseException) -> None:
        self._take(None)
        show_error(None, error)
