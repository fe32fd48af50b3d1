"""Messages and questions. None of them is modal, so Stop stays within reach."""

import logging
import traceback
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMessageBox, QWidget

from app.failures import sentence_for
from app.folders import log_folder
from recon.errors import DuoHoloError

_log = logging.getLogger(__name__)
_MOST_OPEN_ERRORS = 3
_UNEXPECTED = "DuoHolo met an unexpected error. Captures and results that were saved are safe."


class ErrorDialog(QMessageBox):
    """A message about something that went wrong."""


def describe(error: BaseException) -> str:
    """Return one sentence for the operator."""
    return sentence_for(error) or _UNEXPECTED


def explain(parent: QWidget, error: BaseException) -> str:
    """Return the sentence for a panel to show in place. An unexpected error also gets its dialog."""
    if sentence_for(error) is None:
        show_error(parent, error)
    return describe(error)


def show_error(parent: QWidget | None, error: BaseException) -> None:
    """Log an error and show it, unless the same message is on the screen already."""
    expected = sentence_for(error) is not None
    text = describe(error)
    _log.error("%s", text, exc_info=None if isinstance(error, DuoHoloError) else error)
    shown = [w.text() for w in QApplication.topLevelWidgets() if isinstance(w, ErrorDialog) and w.isVisible()]
    if text in shown or len(shown) >= _MOST_OPEN_ERRORS:
        return
    dialog = ErrorDialog(parent.window() if parent else QApplication.activeWindow())
    _fill(dialog, text, QMessageBox.Icon.Warning if expected else QMessageBox.Icon.Critical)
    if not expected:
        dialog.setInformativeText(f"The log is in {log_folder()}.")
        dialog.setDetailedText("".join(traceback.format_exception(error)))
    dialog.setStandardButtons(QMessageBox.StandardButton.Ok)
    dialog.setModal(False)
    dialog.show()
    _orphans.add(dialog)
    dialog.finished.connect(lambda: _orphans.discard(dialog))


_orphans: set[ErrorDialog] = set()
"""Keeps dialogs without a parent alive while they are open."""


def confirm(parent: QWidget, question: str, action_text: str, on_yes: Callable[[], object]) -> None:
    """Ask before acting. Enter and Escape both mean no."""
    dialog = QMessageBox(parent.window())
    _fill(dialog, question, QMessageBox.Icon.Question)
    yes = dialog.addButton(action_text, QMessageBox.ButtonRole.AcceptRole)
    dialog.setDefaultButton(dialog.addButton(QMessageBox.StandardButton.Cancel))
    dialog.finished.connect(lambda: dialog.clickedButton() is yes and on_yes())
    dialog.setModal(False)
    dialog.show()


def _fill(dialog: QMessageBox, text: str, picture: QMessageBox.Icon) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle("DuoHolo")
    dialog.setTextFormat(Qt.TextFormat.PlainText)
    dialog.setIcon(picture)
    dialog.setText(text)
