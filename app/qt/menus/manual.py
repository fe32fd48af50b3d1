"""The manual, in a window of its own."""

import re
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QTextCursor
from PySide6.QtWidgets import QDialog, QHBoxLayout, QListWidget, QTextBrowser, QWidget

import resources
from recon.errors import DuoHoloError

_FIRST = ("first-measurement", "window", "measuring", "calibration")
_PICTURE_PX = 680


def manual_folder() -> Path:
    """An installation has it among its resources, and a checkout in `docs`."""
    package = Path(resources.__file__).parent
    for folder in (package / "manual", package.parent / "docs"):
        if (folder / "window.md").is_file():
            return folder
    raise DuoHoloError("This installation has no manual. It is the folder docs of DuoHolo's source.")


class Manual(QDialog):
    def __init__(self, parent: QWidget, folder: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle("DuoHolo manual")
        self.resize(980, 640)
        found = sorted(
            folder.glob("*.md"), key=lambda path: ((*_FIRST, path.stem).index(path.stem), path.stem)
        )
        self._paths = found
        self.contents, self.page = QListWidget(), QTextBrowser(openLinks=False)
        self.contents.addItems([path.read_text("utf-8").partition("\n")[0].lstrip("# ") for path in found])
        self.contents.setFixedWidth(215)
        self.contents.setSpacing(3)
        self.page.setSearchPaths([str(folder)])
        self.page.setStyleSheet("font-size: 13px")
        layout = QHBoxLayout(self)
        layout.addWidget(self.contents)
        layout.addWidget(self.page, 1)
        self.contents.currentRowChanged.connect(self._show_page)
        self.page.anchorClicked.connect(self._follow)

    def turn_to(self, link: str) -> None:
        """Take a link as the manual writes it, such as `window.md#keys`."""
        name, _, anchor = link.partition("#")
        if name in (names := [path.name for path in self._paths]):
            self.contents.setCurrentRow(names.index(name))
        self.show()
        self.raise_()
        block = self.page.document().begin()
        while anchor and block.isValid():
            slug = re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-")
            if block.blockFormat().headingLevel() and slug == anchor:
                top = self.page.document().documentLayout().blockBoundingRect(block).top()
                self.page.verticalScrollBar().setValue(round(top))
                break
            block = block.next()

    def _follow(self, link: QUrl) -> None:
        if link.scheme() in ("http", "https"):
            QDesktopServices.openUrl(link)
        else:
            self.turn_to(link.toString())

    def _show_page(self, place: int) -> None:
        self.page.setMarkdown(self._paths[place].read_text("utf-8"))
        document = self.page.document()
        document.setDocumentMargin(14)
        block = document.begin()
        while block.isValid():  # Markdown's paragraphs come with no room between them
            if not QTextCursor(block).currentTable() and not block.blockFormat().nonBreakableLines():
                spaced = block.blockFormat()
                spaced.setTopMargin(18 if spaced.headingLevel() else 6)
                spaced.setBottomMargin(6)
                QTextCursor(block).setBlockFormat(spaced)
            block = block.next()
        cursor = document.find("\ufffc")
        while not cursor.isNull():  # each picture, which would be wider than the page
            if cursor.charFormat().isImageFormat():
                picture = cursor.charFormat().toImageFormat()
                picture.setWidth(_PICTURE_PX)
                cursor.setCharFormat(picture)
            cursor = document.find("\ufffc", cursor)
