"""Ask how an image, a stack or a folder of images was recorded, and save it among the day's captures."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from app.batch.importing import import_into_day
from app.batch.jobs import Batch
from app.qt.bridge import in_background, newest
from app.qt.errors import explain
from app.qt.panels.optics_dialog import OpticsDialog
from app.qt.widgets.choosing import PathField
from app.qt.widgets.controls import Label
from app.qt.widgets.fields import QuantityField
from app.work.day import save_numbered
from app.work.series import LONGEST_INTERVAL_S
from recon.files.images import IMAGE_SUFFIXES
from recon.files.opening import NeedsPage, open_capture
from recon.rig import Rig

IMAGES = " ".join(f"*{suffix}" for suffix in IMAGE_SUFFIXES)
_MOST_NOTES = 3


class ImageDialog(OpticsDialog):
    imported = Signal(Path, str)
    """The new capture file or time-lapse, and what the operator should know about the image."""

    def __init__(self, parent: QWidget, path: Path, rig: Rig | None, day: Path) -> None:
        super().__init__(parent, f"How was {path.name} recorded?", rig)
        self._path, self._day = path, day
        self.ok.setText("Open")
        self.distance.set_si(None)  # the rest of the last image's optics may well hold, but this seldom does
        self.page = QuantityField("", 1, 1e6, decimals=0, blank="choose one")
        self.every = QCheckBox("All, as a time-lapse")
        self.every.setChecked(path.is_dir())
        self.interval = QuantityField(
            "s", 1e-6, LONGEST_INTERVAL_S, decimals=6, blank="not known", tip="Growth rates need it"
        )
        self._left = left = threading.Event()
        self.finished.connect(lambda: left.set())
        self.variable = QLineEdit(placeholderText="the only one")
        self.linear = QCheckBox("Linear, whatever gamma the file declares")
        self.frames = {
            name: PathField("none", caption, f"Images ({IMAGES})")
            for name, caption in (
                ("dark", "No light"),
                ("flat", "No sample, reference arm blocked"),
                ("background", "No sample, both arms open"),
            )
        }
        self.recording.addRow("Pages", self.every)
        self.recording.addRow("Page", self.page)
        self.recording.addRow("Interval", self.interval)
        self.recording.setRowVisible(self.every, False)
        self.recording.setRowVisible(self.interval, path.is_dir())
        self.every.toggled.connect(self._ask_for_pages)
        self.recording.addRow("Variable", self.variable)
        self.recording.addRow("Values", self.linear)
        self.recording.setRowVisible(self.linear, path.suffix.lower() == ".png" or path.is_dir())
        self.recording.setRowVisible(self.page, False)
        self.recording.setRowVisible(self.variable, path.suffix.lower() == ".mat")
        self.recording.addRow(heading := Label("CALIBRATION FRAMES", "heading"))
        heading.setContentsMargins(0, 8, 0, 0)
        for name, field in self.frames.items():
            self.recording.addRow(name.capitalize(), field)

    def _ask_for_pages(self) -> None:
        self.recording.setRowVisible(self.every, True)
        self.recording.setRowVisible(self.page, not self.every.isChecked())
        self.recording.setRowVisible(self.interval, self.every.isChecked())

    def use(self, rig: Rig) -> None:
        dark, flat, background = (field.path() for field in self.frames.values())
        page = None if (number := self.page.optional_si()) is None else round(number)
        variable, linear = self.variable.text().strip() or None, self.linear.isChecked()
        notes: list[str] = []

        def read() -> Path:
            capture = open_capture(
                self._path,
                rig,
                dark=dark,
                flat=flat,
                background=background,
                page=page,
                variable=variable,
                linear=linear,
                tell=notes.append,
            )
            metadata = {**capture.metadata, "source_folder": self._path.parent.name}
            return save_numbered(self._day, replace(capture, metadata=metadata))[0]

        def done(saved: Path | None) -> None:
            said = [note for note in dict.fromkeys(notes) if "--rig" not in note]
            if self.every.isChecked() and len(said) > _MOST_NOTES:
                said[_MOST_NOTES:] = [f"There are {len(said) - _MOST_NOTES} more such remarks."]
            if saved:
                self.imported.emit(saved, " ".join(said).replace("with --linear", "again with Linear ticked"))
                OpticsDialog.use(self, rig)

        work: Callable[[], Path | None] = read
        if self.every.isChecked():
            batch = Batch(self._path, None, rig, dark, flat, background, variable, linear)
            count = newest(self, lambda saved: self.message.show_text(f"Frames read: {saved}", "muted"))
            interval_s = self.interval.optional_si()
            work = partial(import_into_day, batch, self._day, interval_s, notes.append, count, self._left)

        self.ok.setEnabled(False)
        self.message.clear()
        in_background(self, work, done, self._refuse)

    def _refuse(self, error: BaseException) -> None:
        self.ok.setEnabled(True)
        self.message.show_text(explain(self, error), "danger")
        if isinstance(error, NeedsPage):
            self._ask_for_pages()
            self.page.set_limits(1, error.pages)
            self.message.setText(
                f"{self._path.name} has {error.pages} pages; say which is the hologram, or open all."
            )
