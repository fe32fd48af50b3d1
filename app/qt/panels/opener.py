"""Open files. An image has no optics, so it is asked about and then saved as one of the day's captures."""

import json
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from app.qt.bridge import in_background
from app.qt.errors import show_error
from app.qt.panels.image_dialog import IMAGES, ImageDialog
from app.qt.state.preferences import Preferences
from app.qt.widgets.choosing import choose_path
from app.qt.widgets.dialogs import open_dialog
from app.work.series import RECORD_NAME, is_series
from recon.errors import InputError
from recon.files.capture_file import CAPTURE_SUFFIXES, is_capture_file, read_contents
from recon.files.disk import files_in
from recon.files.images import IMAGE_SUFFIXES, read_image
from recon.files.rig_file import rig_from_table, rig_to_table

_HOLOGRAMS = " ".join([IMAGES, RECORD_NAME, *(f"*{suffix}" for suffix in CAPTURE_SUFFIXES)])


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

    def browse_folders(self) -> None:
        start, mode = self._preferences.text("opened_from"), QFileDialog.FileMode.Directory
        choose_path(
            self._window, "Open a folder of images as a time-lapse", self.open, start=start, mode=mode
        )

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
            if entry.is_dir():
                if not any(one.suffix.lower() in IMAGE_SUFFIXES for one in files_in(entry)):
                    raise InputError(f"{entry} is not a time-lapse, and holds no images to make one from.")
                return True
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
