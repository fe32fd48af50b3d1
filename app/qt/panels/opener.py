"""Open files. An image has no optics, so it is asked about and then saved as one of the day's captures."""

import json
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QWidget

from app.qt.bridge import in_background
from app.qt.errors import explain, show_error
from app.qt.panels.optics_dialog import OpticsDialog
from app.qt.state.preferences import Preferences
from app.qt.widgets.choosing import PathField, choose_path
from app.qt.widgets.controls import Label
from app.qt.widgets.dialogs import open_dialog
from app.qt.widgets.fields import QuantityField
from app.work.day import save_numbered
from app.work.series import RECORD_NAME, is_series
from recon.errors import InputError
from recon.files.capture_file import CAPTURE_SUFFIXES, is_capture_file, read_contents
from recon.files.images import IMAGE_SUFFIXES, read_image
from recon.files.opening import NeedsPage, open_capture
from recon.files.rig_file import rig_from_table, rig_to_table
from recon.rig import Rig

_IMAGES = " ".join(f"*{suffix}" for suffix in IMAGE_SUFFIXES)
_HOLOGRAMS = " ".join([_IMAGES, RECORD_NAME, *(f"*{suffix}" for suffix in CAPTURE_SUFFIXES)])


class ImageDialog(OpticsDialog):
    imported = Signal(Path, str)
    """The new capture file, and what the operator should know about the image."""

    def __init__(self, parent: QWidget, path: Path, rig: Rig | None, day: Path) -> None:
        super().__init__(parent, f"How was {path.name} recorded?", rig)
        self._path, self._day = path, day
        self.ok.setText("Open")
        self.distance.set_si(None)  # the rest of the last image's optics may well hold, but this seldom does
        self.page = QuantityField("", 1, 1e6, decimals=0, blank="choose one")
        self.variable = QLineEdit(placeholderText="the only one")
        self.linear = QCheckBox("Linear, whatever gamma the file declares")
        self.frames = {
            name: PathField("none", caption, f"Images ({_IMAGES})")
            for name, caption in (
                ("dark", "No light"),
                ("flat", "No sample, reference arm blocked"),
                ("background", "No sample, both arms open"),
            )
        }
        self.recording.addRow("Page", self.page)
        self.recording.addRow("Variable", self.variable)
        self.recording.addRow("Values", self.linear)
        self.recording.setRowVisible(self.linear, path.suffix.lower() == ".png")
        self.recording.setRowVisible(self.page, False)
        self.recording.setRowVisible(self.variable, path.suffix.lower() == ".mat")
        self.recording.addRow(heading := Label("CALIBRATION FRAMES", "heading"))
        heading.setContentsMargins(0, 8, 0, 0)
        for name, field in self.frames.items():
            self.recording.addRow(name.capitalize(), field)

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

        def done(saved: Path) -> None:
            self.imported.emit(saved, " ".join(notes).replace("with --linear", "again with Linear ticked"))
            OpticsDialog.use(self, rig)

        self.ok.setEnabled(False)
        self.message.clear()
        in_background(self, read, done, self._refuse)

    def _refuse(self, error: BaseException) -> None:
        self.ok.setEnabled(True)
        self.message.setText(explain(self, error))
        if isinstance(error, NeedsPage):
            self.recording.setRowVisible(self.page, True)
            self.page.set_limits(1, error.pages)
            self.message.setText(f"{self._path.name} has {error.pages} pages; say which is the hologram.")


class Opener(QObject):
    """Several files are taken one after the other."""

    opened = Signal(Path)
    """A capture file or a time-lapse, where it lies."""
    imported = Signal(Path, str)

    def __init__(self, window: QWidget, preferences: Preferences, today: Callable[[], Path]) -> None:
        super().__init__(window)
        self._window, self._preferences, self._today = window, preferences, today
        self._paths: deque[Path] = deque()

    def browse(self) -> None:
        kinds, mode = f"Holograms ({_HOLOGRAMS});;All files (*)", QFileDialog.FileMode.ExistingFiles
        start = self._preferences.text("opened_from")
        choose_path(self._window, "Open a hologram", self.open, kinds=kinds, start=start, mode=mode)

    def open(self, path: Path) -> None:
        self._paths.append(path.absolute())
        if len(self._paths) == 1:
            self._begin()

    def _begin(self) -> None:
        path = self._paths[0]
        entry = path.parent if path.name == RECORD_NAME else path

        def needs_optics() -> bool:
            if is_series(entry):
                return False
            if is_capture_file(entry):
                read_contents(entry)
                return False
            if entry.suffix.lower() != ".mat":  # which variable to read is not known yet
                read_image(entry)
            return True

        def checked(ask: bool) -> None:
            self._preferences.set_text("opened_from", str(entry.parent))
            self._preferences.note_recent(entry)
            if ask:
                self._ask(entry)
            else:
                self.opened.emit(entry)
                self._next()

        def failed(error: BaseException) -> None:
            show_error(self._window, error)
            self._next()

        in_background(self, needs_optics, checked, failed)

    def _next(self) -> None:
        self._paths.popleft()
        if self._paths:
            self._begin()

    def _ask(self, path: Path) -> None:
        last = None
        with suppress(ValueError, TypeError, AttributeError, InputError):
            last = rig_from_table(json.loads(self._preferences.text("image_optics")))
        dialog = ImageDialog(self._window, path, last, self._today())
        dialog.imported.connect(self.imported)

        def finished(accepted: int) -> None:
            if accepted:
                self._preferences.set_text("image_optics", json.dumps(rig_to_table(dialog.rig())))
                self._next()
            else:
                self._paths.clear()

        dialog.finished.connect(finished)
        open_dialog(dialog)
