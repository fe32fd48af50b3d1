"""The sample, lot, operator and notes of the chosen capture, saved as they are typed."""

from concurrent.futures import Executor
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QVBoxLayout, QWidget

from app.qt.bridge import watch
from app.qt.widgets.controls import row
from app.work.day import save_notes
from recon.capture import Labels

_TYPING_PAUSE_MS = 700


class Annotations(QWidget):
    edited = Signal(Path)

    def __init__(self, writer: Executor) -> None:
        super().__init__()
        self._writer = writer
        self._entry: Path | None = None
        self.typed: dict[Path, tuple[str, Labels]] = {}
        """It is never older than what a file holds."""
        self._unsaved: set[Path] = set()
        self.labels = {name: QLineEdit(placeholderText=name.capitalize()) for name in Labels._fields}
        self.notes = QPlainTextEdit(placeholderText="Notes", tabChangesFocus=True)
        self.notes.setFixedHeight(48)
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        sample, *others = self.labels.values()
        for widget in (sample, row(*others, spacing=4), self.notes):
            layout.addWidget(widget)
        for name, field in (*self.labels.items(), ("notes", self.notes)):
            field.setAcceptDrops(False)  # a dropped file is to be opened
            field.setToolTip(f"This capture's {name}, saved in its file as you type")
        for signal in (self.notes.textChanged, *(one.textChanged for one in self.labels.values())):
            signal.connect(self._take_typing)
        self._pause.timeout.connect(self.save)
        self.setEnabled(False)

    def show_entry(self, entry: Path | None, notes: str, labels: Labels) -> None:
        self._entry = entry
        self.setEnabled(entry is not None)
        if notes != self.notes.toPlainText():
            with QSignalBlocker(self.notes):
                self.notes.setPlainText(notes)
        for field, text in zip(self.labels.values(), labels, strict=True):
            if text != field.text().strip():
                with QSignalBlocker(field):
                    field.setText(text)
                    field.setCursorPosition(0)

    def save(self) -> None:
        while self._unsaved:
            entry = self._unsaved.pop()
            watch(self, self._writer.submit(save_notes, entry, *self.typed[entry]))

    def _take_typing(self) -> None:
        if entry := self._entry:
            labels = Labels(*(field.text().strip() for field in self.labels.values()))
            self.typed[entry] = self.notes.toPlainText(), labels
            self._unsaved.add(entry)
            self._pause.start()
            self.edited.emit(entry)
