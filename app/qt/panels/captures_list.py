"""The day's captures, with thumbnails and notes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QPlainTextEdit, QVBoxLayout, QWidget

from app.qt.bridge import watch
from app.qt.errors import explain
from app.qt.state.selection import Selection
from app.qt.theme import MUTED, icon
from app.qt.widgets.controls import Choice, Label, plain_tip, row
from app.work.day import Summary, day_folder, days_in, entries_in, entry_name, save_notes, summarise

_ENTRY = Qt.ItemDataRole.UserRole
_TYPING_PAUSE_MS = 700


class CapturesList(QWidget):
    """Newest first. Files opened from elsewhere are listed too, until another day is chosen."""

    picked = Signal(Path)

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection
        self._items: dict[Path, QListWidgetItem] = {}
        self._summaries: dict[Path, Summary] = {}
        self._typed: dict[Path, str] = {}
        self._unsaved: set[Path] = set()
        self._reader = ThreadPoolExecutor(1, "thumbnails")
        self._writer = ThreadPoolExecutor(1, "notes")

        self.day: Choice[Path] = Choice({}, "The day whose captures are listed")
        self.list = QListWidget()
        self.list.setIconSize(QSize(52, 52))
        self.list.setUniformItemSizes(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._hint = Label("Press Capture,\nor drop a hologram here.", "muted")
        QVBoxLayout(self.list).addWidget(self._hint, alignment=Qt.AlignmentFlag.AlignCenter)
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.notes = QPlainTextEdit(placeholderText="Notes", tabChangesFocus=True)
        self.notes.setAcceptDrops(False)  # a dropped file is to be opened
        self.notes.setFixedHeight(62)
        self.notes.setToolTip("Saved in the capture's file as you type")
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 6, 8, 8)
        layout.addWidget(row(Label("CAPTURES", "heading"), self.day))
        layout.addWidget(self.list, 1)
        layout.addWidget(self.notes)

        self.day.activated.connect(self._list_day)
        self.list.currentItemChanged.connect(self._pick)
        self.list.itemClicked.connect(self._pick)
        self.notes.textChanged.connect(self._note_typing)
        self._pause.timeout.connect(self._save_notes)
        selection.asked.connect(self._mark)

    def show_root(self, root: Path) -> None:
        today = day_folder(root)
        self.day.set_choices({day: "Today" if day == today else day.name for day in days_in(root)})
        self.day.set_value(today)
        self._list_day()

    def add(self, entry: Path) -> None:
        """List an entry, or bring its row up to date, ahead of the thumbnails of a whole day."""
        self._make_row(entry)
        self._summarise(entry, self._writer)

    def shut_down(self) -> None:
        self._save_notes()
        self._writer.shutdown()
        self._reader.shutdown(cancel_futures=True)

    def _make_row(self, entry: Path) -> None:
        if entry not in self._items:
            item = self._items[entry] = QListWidgetItem(icon("image-outline", MUTED), entry_name(entry))
            item.setData(_ENTRY, str(entry))
            item.setSizeHint(QSize(0, 58))
            with QSignalBlocker(self.list):
                self.list.insertItem(0, item)
            self._hint.hide()

    def _summarise(self, entry: Path, worker: ThreadPoolExecutor) -> None:
        watch(
            self,
            worker.submit(lambda: summarise(entry) if entry in self._items else None),
            lambda summary: self._take(entry, summary) if summary else None,
            lambda error: self._mark_unreadable(entry, error),
        )

    def _list_day(self) -> None:
        self._items, self._summaries = {}, {}
        with QSignalBlocker(self.list):
            self.list.clear()
        self._hint.show()
        entries = entries_in(self.day.value())
        for entry in entries:
            self._make_row(entry)
        for entry in reversed(entries):
            self._summarise(entry, self._reader)
        if (chosen := self._selection.entry) and chosen in self._items:
            self._mark(chosen)
        self._show_notes()

    def _take(self, entry: Path, summary: Summary) -> None:
        if entry not in self._items:
            return
        rows, columns, _ = summary.thumbnail.shape
        image = QImage(summary.thumbnail.data, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
        picture = QIcon(thumbnail := QPixmap.fromImage(image))
        picture.addPixmap(thumbnail, QIcon.Mode.Selected)
        self._items[entry].setIcon(picture)
        self._summaries[entry] = replace(summary, notes=self._typed.get(entry, summary.notes))
        self._label(entry)
        self._show_notes()

    def _label(self, entry: Path) -> None:
        summary = self._summaries[entry]
        clock = f"{summary.time.astimezone():%H:%M:%S}  ·  " if summary.time else ""
        remarks = "  ·  ".join(
            filter(None, ["simulated" * summary.simulated, " ".join(summary.notes[:200].split())])
        )
        self._items[entry].setText(f"{entry_name(entry)}\n{clock}{summary.holds}\n{remarks}")
        self._items[entry].setToolTip(plain_tip(f"{entry}\n{summary.notes[:2000]}".strip()))

    def _mark_unreadable(self, entry: Path, error: BaseException) -> None:
        if item := self._items.get(entry):
            item.setIcon(icon("alert-outline", MUTED))
            item.setToolTip(plain_tip(explain(self, error)))

    def _pick(self, item: QListWidgetItem | None) -> None:
        if item:
            self.picked.emit(Path(item.data(_ENTRY)))

    def _mark(self, entry: Path) -> None:
        if entry not in self._items:
            self.add(entry)
        with QSignalBlocker(self.list):
            self.list.setCurrentItem(self._items[entry])
        self._show_notes()

    def _show_notes(self) -> None:
        summary = self._summaries.get(self._selection.entry) if self._selection.entry else None
        self.notes.setEnabled(summary is not None)
        if (text := summary.notes if summary else "") != self.notes.toPlainText():
            with QSignalBlocker(self.notes):
                self.notes.setPlainText(text)

    def _note_typing(self) -> None:
        if (entry := self._selection.entry) and entry in self._summaries:
            self._typed[entry] = text = self.notes.toPlainText()
            self._summaries[entry] = replace(self._summaries[entry], notes=text)
            self._unsaved.add(entry)
            self._label(entry)
            self._pause.start()

    def _save_notes(self) -> None:
        while self._unsaved:
            entry = self._unsaved.pop()
            watch(self, self._writer.submit(save_notes, entry, self._typed[entry]))
