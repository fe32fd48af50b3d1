"""Rename the chosen capture, or move it to the system's bin."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QFile, QObject, Signal
from PySide6.QtWidgets import QInputDialog

from app.qt.bridge import watch
from app.qt.captures.listing import CapturesList
from app.qt.errors import confirm, show_error
from app.qt.state.selection import Selection
from app.qt.widgets.dialogs import open_dialog
from app.work.day import entry_name
from app.work.filing import rename, require_whole, split_name
from recon.errors import DuoHoloError, InputError


def _move_to_bin(entry: Path) -> None:
    require_whole(entry)
    if not QFile(str(entry)).moveToTrash():
        raise DuoHoloError(
            f"{entry} could not be moved to the bin; the drive may have none. It is still there."
        )


class Filing(QObject):
    """`in_use` tells whether an entry is still being written to. `save_edits` runs off the GUI thread."""

    moved = Signal(Path, object)
    """An entry, and its new path or None."""

    def __init__(
        self,
        captures: CapturesList,
        selection: Selection,
        in_use: Callable[[Path], bool],
        save_edits: Callable[[], object],
    ) -> None:
        super().__init__(captures)
        self._captures, self._selection = captures, selection
        self._in_use, self._save_edits = in_use, save_edits

    def ask_for_name(self) -> None:
        if (entry := self._selection.entry) is None:
            return
        number, name = split_name(entry)
        dialog = QInputDialog(self._captures)
        dialog.setWindowTitle("Rename")
        dialog.setLabelText(f"Name, after its number {number}" if number else "Name")
        dialog.setTextValue(name)
        dialog.textValueSelected.connect(lambda text: self._move(entry, lambda: rename(entry, text)))
        open_dialog(dialog)

    def ask_to_bin(self) -> None:
        if entry := self._selection.entry:
            frames = "all its frames" if entry.is_dir() else "its raw frames"
            question = f"Move {entry_name(entry)} to the bin, with {frames} and results?"
            confirm(
                self._captures,
                question,
                "Move to bin",
                lambda: self._move(entry, lambda: _move_to_bin(entry)),
            )

    def _move(self, entry: Path, move: Callable[[], Path | None]) -> None:
        if self._in_use(entry):
            problem = (
                f"{entry_name(entry)} is still being recorded or reconstructed, or has a result to save."
            )
            show_error(self._captures, InputError(problem))
            return

        def work() -> Path | None:
            self._save_edits()
            return move()

        self._captures.annotations.save()
        watch(self._captures, self._captures.writer.submit(work), lambda now: self.moved.emit(entry, now))
