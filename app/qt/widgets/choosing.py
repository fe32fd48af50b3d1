"""Ask for files and folders without blocking the event loop."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from app.qt.bridge import in_background
from app.qt.errors import confirm, show_error
from app.qt.theme import icon
from app.qt.widgets.dialogs import open_dialog
from recon.files.disk import AlreadyExists

CSV, EXCEL = {"CSV": "csv"}, {"Excel workbook": "xlsx"}
FIGURE, OME_TIFF = {"PNG image": "png", "SVG drawing": "svg", "PDF": "pdf"}, {"OME-TIFF": "ome.tif"}
"""Formats for `ask_and_save`."""


def choose_path(
    parent: QWidget,
    caption: str,
    on_chosen: Callable[[Path], object],
    *,
    kinds: str = "",
    start: Path | str = "",
    mode: QFileDialog.FileMode = QFileDialog.FileMode.ExistingFile,
) -> None:
    """`on_chosen` is called for each path."""
    dialog = QFileDialog(parent, caption, str(start), kinds)
    dialog.setFileMode(mode)
    dialog.filesSelected.connect(lambda names: [on_chosen(Path(name)) for name in names])
    open_dialog(dialog)


def ask_and_save(
    owner: QWidget,
    suggested: Path,
    formats: dict[str, str],
    write: Callable[..., None],
    done: Callable[[Path], object],
) -> None:
    """Ask for a name, then call `write(path, overwrite=...)` off the GUI thread."""
    endings = {f"{name} (*.{ending})": ending for name, ending in formats.items()}
    dialog = QFileDialog(owner.window(), "Save as", str(suggested.parent), ";;".join(endings))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)  # asked below, once the ending is known
    dialog.selectFile(suggested.name)

    def save(path: Path, overwrite: bool) -> None:
        def fail(error: BaseException) -> None:
            if isinstance(error, AlreadyExists):
                confirm(
                    owner, f"{error.name} already exists. Replace it?", "Replace", lambda: save(path, True)
                )
            else:
                show_error(owner, error)

        in_background(owner, lambda: write(path, overwrite=overwrite), lambda _: done(path), fail)

    def chosen(name: str) -> None:
        known = tuple(f".{ending.split('.')[-1]}" for ending in endings.values())
        ending = endings.get(dialog.selectedNameFilter(), next(iter(endings.values())))
        save(Path(name if name.lower().endswith(known) else f"{name}.{ending}"), False)

    dialog.fileSelected.connect(chosen)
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
