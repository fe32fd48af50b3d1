"""Choices that return after a restart."""

import json
import math
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtWidgets import QAbstractButton, QLineEdit, QWidget

from app.folders import settings_folder
from app.qt.widgets.controls import Choice
from app.qt.widgets.fields import QuantityField

FORMAT_VERSION = 1
_MOST_RECENT = 10


class Preferences:
    """A value that is missing or damaged leaves the default in place."""

    def __init__(self) -> None:
        self._store = QSettings(str(settings_folder() / "window.ini"), QSettings.Format.IniFormat)
        self._store.setValue("format_version", FORMAT_VERSION)

    def text(self, key: str) -> str:
        value = self._store.value(key)
        return value if isinstance(value, str) else ""

    def set_text(self, key: str, text: str) -> None:
        self._store.setValue(key, text)

    def recent(self) -> list[Path]:
        """The files that were opened, newest first."""
        with suppress(ValueError, TypeError):
            return [Path(name) for name in json.loads(self.text("recent"))]
        return []

    def note_recent(self, path: Path) -> None:
        self._set_recent([path, *self.recent()])

    def follow_move(self, path: Path, now: Path | None) -> None:
        self._set_recent([now if one == path else one for one in self.recent()])

    def _set_recent(self, paths: list[Path | None]) -> None:
        self.set_text("recent", json.dumps([str(one) for one in dict.fromkeys(paths) if one][:_MOST_RECENT]))

    def keep(self, key: str, widget: QAbstractButton | Choice[str] | QuantityField | QLineEdit) -> None:
        """Give a widget the value it had last time, and store each change."""
        stored = self.text(key)
        if isinstance(widget, QAbstractButton):
            widget.setChecked({"True": True, "False": False}.get(stored, widget.isChecked()))
            widget.toggled.connect(lambda checked: self.set_text(key, str(checked)))
        elif isinstance(widget, Choice):
            widget.set_value(stored)
            widget.currentIndexChanged.connect(lambda: self.set_text(key, widget.value()))
        elif isinstance(widget, QuantityField):
            with suppress(ValueError):
                if math.isfinite(value := float(stored)):
                    widget.set_si(value)
            widget.edited.connect(lambda value: self.set_text(key, repr(value)))
        else:
            widget.setText(stored)
            widget.textChanged.connect(lambda text: self.set_text(key, text))

    def restore_geometry(self, window: QWidget) -> bool:
        return window.restoreGeometry(QByteArray.fromBase64(self.text("geometry").encode()))

    def save_geometry(self, window: QWidget) -> None:
        self.set_text("geometry", window.saveGeometry().toBase64().toStdString())
        self._store.sync()
