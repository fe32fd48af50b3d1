"""One day's captures or those that a search finds, with thumbnails."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, QSignalBlocker, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from app.qt.bridge import queued, watch
from app.qt.captures.annotations import Annotations
from app.qt.errors import explain
from app.qt.state.selection import Selection
from app.qt.theme import MUTED, icon
from app.qt.widgets.controls import Choice, Label, plain_tip, row
from app.work.day import Summary, day_folder, days_in, entries_in, entry_name, summarise
from app.work.filing import search
from recon.capture import Labels

_ENTRY = Qt.ItemDataRole.UserRole
_ROW_PX = 58
_EMPTY = "Press Capture,\nor drop a hologram here."


class CapturesList(QWidget):
    """Newest first. Files opened from elsewhere are listed too, until another day is chosen.

    Only the rows in sight are read from their files.
    """

    picked = Signal(Path)

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection, self._root = selection, Path()
        self._items: dict[Path, QListWidgetItem] = {}
        self._summaries: dict[Path, Summary] = {}
        self._read: set[Path] = set()
        self._reading = False
        self._search_over = threading.Event()
        self._reader, self._searcher = ThreadPoolExecutor(1, "thumbnails"), ThreadPoolExecutor(1, "search")
        self.writer = ThreadPoolExecutor(1, "notes")
        """Changes to the files go through it, in order."""

        self.day: Choice[Path] = Choice({}, "The day whose captures are listed")
        self.query = QLineEdit(placeholderText="Search all days", clearButtonEnabled=True)
        self.query.setToolTip("By name, date, sample, lot, operator or notes (Ctrl+F)")
        self.query.setAcceptDrops(False)
        self.list = QListWidget()
        self.list.setIconSize(QSize(52, 52))
        self.list.setUniformItemSizes(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._blank = icon("image-outline", MUTED)
        self._hint = Label(_EMPTY, "muted")
        QVBoxLayout(self.list).addWidget(self._hint, alignment=Qt.AlignmentFlag.AlignCenter)
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.annotations = Annotations(self.writer)
        self._pause = QTimer(self, singleShot=True, interval=250)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 6, 8, 8)
        for widget in (row(Label("CAPTURES", "heading"), self.day), self.query, self.list, self.annotations):
            layout.addWidget(widget, int(widget is self.list))

        self.day.activated.connect(self._list_day)
        self.query.textChanged.connect(lambda: self._pause.start())
        self._pause.timeout.connect(self._search)
        self.list.currentItemChanged.connect(self._pick)
        self.list.itemClicked.connect(self._pick)
        scrolling = self.list.verticalScrollBar()
        for signal in (scrolling.valueChanged, scrolling.rangeChanged):
            signal.connect(self._read_next)
        self.annotations.edited.connect(self._label)
        selection.asked.connect(self._mark)

    def show_root(self, root: Path) -> None:
        self._root, today = root, day_folder(root)
        self.day.set_choices({day: "Today" if day == today else day.name for day in days_in(root)})
        self.day.set_value(today)
        self._list_day()

    def entries(self) -> dict[Path, str]:
        """Those that are listed, with their titles."""
        items = (self.list.item(place) for place in range(self.list.count()))
        return {Path(item.data(_ENTRY)): item.text().partition("\n")[0] for item in items}

    def add(self, entry: Path) -> None:
        """List an entry, or bring its row up to date."""
        self._make_row(entry, 0)
        self._read.discard(entry)
        self._read_next()

    def follow_move(self, entry: Path, now: Path | None) -> None:
        """An entry has another name now, or with None has gone."""
        self.annotations.typed.pop(entry, None)
        self._summaries.pop(entry, None)
        self._read.discard(entry)
        if item := self._items.pop(entry, None):
            with QSignalBlocker(self.list):
                self.list.takeItem(place := self.list.row(item))
                self.list.setCurrentRow(-1)
            if now:
                self._make_row(now, place)
        self._hint.setVisible(not self._items)
        self._show_annotations()
        self._read_next()

    def shut_down(self) -> None:
        self._search_over.set()
        self._reading = True
        self.annotations.save()
        self.writer.shutdown()
        for worker in (self._reader, self._searcher):
            worker.shutdown(cancel_futures=True)
        self._items = {}

    def _clear(self, hint: str) -> None:
        self._search_over.set()
        self._items, self._summaries, self._read = {}, {}, set()
        with QSignalBlocker(self.list):
            self.list.clear()
        self._hint.setText(hint)
        self._hint.show()
        self._show_annotations()

    def _list_day(self) -> None:
        with QSignalBlocker(self.query):
            self.query.clear()
        self._clear(_EMPTY)
        self._append(*reversed(entries_in(self.day.value())))

    def _search(self) -> None:
        if not (query := self.query.text().strip()):
            self._list_day()
            return
        self._clear("Searching…")
        self.annotations.save()
        saved, root = self.writer.submit(int), self._root
        self._search_over = over = threading.Event()
        found = queued(self, lambda entry: None if over.is_set() else self._append(entry))

        def look() -> None:
            saved.result()
            for entry, matches in search(root, query):
                if over.is_set():
                    return
                if matches:
                    found(entry)

        watch(
            self,
            self._searcher.submit(look),
            lambda _: None if over.is_set() else self._hint.setText("Nothing found."),
        )

    def _append(self, *entries: Path) -> None:
        for entry in entries:
            self._make_row(entry, self.list.count())
        if (chosen := self._selection.entry) and chosen in entries:
            self._mark(chosen)
        self._read_next()

    def _make_row(self, entry: Path, place: int) -> None:
        if entry not in self._items:
            item = self._items[entry] = QListWidgetItem(self._blank, self._title(entry))
            item.setData(_ENTRY, str(entry))
            item.setSizeHint(QSize(0, _ROW_PX))
            with QSignalBlocker(self.list):
                self.list.insertItem(place, item)
            self._hint.hide()

    def _title(self, entry: Path, source: str = "") -> str:
        """Files of one name are told apart by the folder that they, or their images, came from."""
        elsewhere = entry.parent != self.day.value() or self.query.text().strip()
        folder = entry.parent.name if elsewhere else source
        return f"{entry_name(entry)} ({folder})" if folder else entry_name(entry)

    def _read_next(self) -> None:
        if self._reading:
            return
        top = max(self.list.indexAt(QPoint(1, 1)).row(), 0)
        rows = range(top, min(top + self.window().height() // _ROW_PX + 2, self.list.count()))
        wanted = [self._selection.entry, *(Path(self.list.item(place).data(_ENTRY)) for place in rows)]
        if entry := next((one for one in wanted if one in self._items and one not in self._read), None):
            self._read.add(entry)
            self._reading = True
            take = partial(self._take, entry)
            watch(self, self._reader.submit(summarise, entry), take, take)

    def _take(self, entry: Path, found: Summary | BaseException) -> None:
        self._reading = False
        if (item := self._items.get(entry)) and isinstance(found, Summary):
            rows, columns, _ = found.thumbnail.shape
            image = QImage(found.thumbnail.data, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
            picture = QIcon(thumbnail := QPixmap.fromImage(image))
            picture.addPixmap(thumbnail, QIcon.Mode.Selected)
            item.setIcon(picture)
            self._summaries[entry] = found
            self._label(entry)
            self._show_annotations()
        elif item and isinstance(found, BaseException):
            item.setIcon(icon("alert-outline", MUTED))
            item.setToolTip(plain_tip(explain(self, found)))
        self._read_next()

    def _annotations_of(self, entry: Path) -> tuple[str, Labels]:
        summary = self._summaries[entry]
        return self.annotations.typed.get(entry, (summary.notes, summary.labels))

    def _label(self, entry: Path) -> None:
        summary, (notes, labels) = self._summaries[entry], self._annotations_of(entry)
        clock = f"{summary.time.astimezone():%H:%M:%S}  ·  " if summary.time else ""
        parts = ["simulated" * summary.simulated, labels.sample, labels.lot, notes[:200]]
        remarks = "  ·  ".join(" ".join(part.split()) for part in parts if part.strip())
        self._items[entry].setText(f"{self._title(entry, summary.source)}\n{clock}{summary.holds}\n{remarks}")
        self._items[entry].setToolTip(plain_tip("\n".join(filter(None, [str(entry), *labels, notes[:2000]]))))

    def _pick(self, item: QListWidgetItem | None) -> None:
        if item:
            self.picked.emit(Path(item.data(_ENTRY)))

    def _mark(self, entry: Path) -> None:
        self._make_row(entry, 0)
        with QSignalBlocker(self.list):
            self.list.setCurrentItem(self._items[entry])
        self._show_annotations()
        self._read_next()

    def _show_annotations(self) -> None:
        if (entry := self._selection.entry) and entry in self._summaries:
            self.annotations.show_entry(entry, *self._annotations_of(entry))
        else:
            self.annotations.show_entry(None, "", Labels())
