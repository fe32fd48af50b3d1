"""Results that their capture's file could not take, as on a full disk or in a read-only folder."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from app.qt.errors import show_error
from app.qt.state.selection import Selection
from app.qt.widgets.choosing import ask_and_save
from app.work.solving import NotSaved
from recon.errors import DuoHoloError
from recon.files.capture_file import add_result, read_capture, write_capture
from recon.result import Result


class Unsaved:
    def __init__(self, page: QWidget, selection: Selection) -> None:
        self._page, self._selection = page, selection
        self.results: dict[Path, Result] = {}

    def keep(self, error: NotSaved) -> None:
        self.results[error.path] = error.result
        show_error(self._page, DuoHoloError(f"{error} The result is still under Maps; use Save as there."))

    def save_as(self) -> None:
        """Save the chosen capture with its result in a new file, or add the result to its own file."""
        if (opened := self._selection.opened) is None:
            return
        source, result = opened.path, self.results[opened.path]

        def write(path: Path, overwrite: bool) -> None:
            if path.resolve() == source.resolve():
                add_result(source, result)
            else:
                write_capture(path, read_capture(source), [result], overwrite=overwrite)

        def saved(path: Path) -> None:
            self.results.pop(source, None)
            self._selection.show(opened.entry if path.resolve() == source.resolve() else path)

        ask_and_save(self._page, source.with_name(f"{source.stem} copy"), {"Capture": "h5"}, write, saved)
