"""Open files that show the open capture's scene from other distances, and save all as one capture."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QDialog, QFileDialog, QFormLayout, QVBoxLayout, QWidget

from app.checks.combining import combine
from app.qt.bridge import in_background, watch
from app.qt.errors import explain
from app.qt.widgets.controls import Label, button, row, scrolled
from app.qt.widgets.dialogs import open_dialog
from app.qt.widgets.fields import QuantityField, require_typing
from app.qt.widgets.units import format_length
from app.work.day import Opened, save_numbered
from recon.errors import InputError
from recon.files.capture_file import CAPTURE_SUFFIXES, is_capture_file
from recon.files.images import IMAGE_SUFFIXES

if TYPE_CHECKING:
    from app.qt.main_window import MainWindow


def choose_other_distances(window: "MainWindow") -> None:
    if opened := window.selection.opened:
        kinds = " ".join(f"*{suffix}" for suffix in (*IMAGE_SUFFIXES, *CAPTURE_SUFFIXES))
        start = window.preferences.text("opened_from") or str(opened.path.parent)
        dialog = QFileDialog(window, "The same scene from other distances", start, f"Holograms ({kinds})")
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(
            lambda names: open_dialog(CombineDialog(window, opened, [*map(Path, names)]))
        )
        open_dialog(dialog)


class CombineDialog(QDialog):
    def __init__(self, window: "MainWindow", opened: Opened, paths: Sequence[Path]) -> None:
        super().__init__(window)
        self.setWindowTitle("Combine distances")
        self.resize(520, 320)
        self._window, self._first, self._paths = window, opened.path, paths
        self._optics = window.selection.other_optics
        files = QWidget()
        form = QFormLayout(files)
        first_m = (window.selection.optics or opened.capture.rig).distance_m
        form.addRow(Label(opened.capture.name), Label(format_length(first_m), "muted"))
        self.distances: dict[Path, QuantityField] = {}
        for path in paths:
            if not is_capture_file(path):
                self.distances[path] = QuantityField("mm", -1, 1, decimals=4, blank="distance")
            form.addRow(Label(path.name), self.distances.get(path) or Label("as recorded", "muted"))
        self.message = Label(wrap=True)
        self.ok = button("Combine", self._combine, role="primary")
        about = "They are saved as one new capture with the open one's calibration, and solved jointly."
        layout = QVBoxLayout(self)
        layout.addWidget(Label(about, "muted", wrap=True))
        layout.addWidget(scrolled(files), 1)
        layout.addWidget(self.message)
        layout.addWidget(row(None, button("Cancel", self.reject), self.ok))

    def _combine(self) -> None:
        try:
            require_typing(self)
        except InputError as error:
            self._refuse(error)
            return
        given = {path: field.optional_si() for path, field in self.distances.items()}
        others, window = [(path, given.get(path)) for path in self._paths], self._window
        day = window.capturing.today
        notes: list[str] = []

        def save() -> Path:
            return save_numbered(day, combine(self._first, others, self._optics, notes.append))[0]

        def show(path: Path) -> None:
            window.opener.imported.emit(path, " ".join(dict.fromkeys(notes)))

        self.ok.setEnabled(False)
        saving = in_background(self, save, lambda _: self.accept(), self._refuse)
        watch(window, saving, show, lambda _: None)  # also if this dialog is closed meanwhile

    def _refuse(self, error: BaseException) -> None:
        self.ok.setEnabled(True)
        self.message.show_text(explain(self, error), "danger")
