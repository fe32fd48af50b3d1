"""Ask for files and folders without blocking the event loop."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from app.qt.theme import icon
from app.qt.widgets.controls import open_dialog


def choose_path(
    parent: QWidget,
    caption: str,
    on_chosen: Callable[[Path], object],
    *,
    kinds: str = "",
    start: Path | str = "",
    mode: QFileDialog.FileMode = QFileDialog.FileMode.ExistingFile,
) -> None:
    """`AnyFile` asks where to save, and adds the suffix of `start`. `on_chosen` is called for each path."""
    dialog = QFileDialog(parent, caption, str(start), kinds)
    dialog.setFileMode(mode)
    if mode is QFileDialog.FileMode.AnyFile:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(Path(start).suffix)
    dialog.filesSelected.connect(lambda names: [on_chosen(Path(name)) for name in names])
    open_dialog(dialog)


class PathField(QLineEdit):
    """A path to type, paste or browse for. Empty is None."""

    def __init__(self, blank: str, caption: str, kinds: str = "", folders_too: bool = False) -> None:
        super().__init__()
        self.setPlaceholderText(blank)
        self.setToolTip(caption)
        ways = [("file-outline", "Choose a file", QFileDialog.FileMode.ExistingFile)]
        ways += [("folder-outline", "Choose a folder", QFileDialog.FileMode.Directory)] * folders_too
        for picture, tip, mode in ways:
            browse = self.addAction(icon(picture), QLineEdit.ActionPosition.TrailingPosition)
            browse.setToolTip(tip)
            browse.triggered.connect(
                lambda _=False, mode=mode: choose_path(self, caption, self._take, kinds=kinds, mode=mode)
            )

    def _take(self, path: Path) -> None:
        self.setText(str(path))
        self.editingFinished.emit()

    def path(self) -> Path | None:
        text = self.text().strip().strip('"')  # Windows copies paths with quotes
        return Path(text).expanduser() if text else None
