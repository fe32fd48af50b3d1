"""Dialogs that hold up the rest of their window, but never Stop.

A modal dialog would block every click on the window behind it, so none is modal.
"""

import shiboken6
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QWidget

_PARTS, _HOLDS = "parts_held_by_dialogs", "open_dialogs"


def hold_only(window: QWidget, *parts: QWidget) -> None:
    """Name what a dialog disables in this window. By default that is all of it."""
    setattr(window, _PARTS, parts)


def open_dialog(dialog: QDialog) -> None:
    """Show a dialog without a nested event loop, and delete it when it closes."""
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if parent := dialog.parentWidget():
        window, focused = parent.window(), QApplication.focusWidget()
        _hold(window, 1)

        def release() -> None:
            _hold(window, -1)
            if focused and shiboken6.isValid(focused):
                focused.setFocus()

        dialog.finished.connect(release, Qt.ConnectionType.SingleShotConnection)
    dialog.setEnabled(True)  # it is a child of what has just been disabled
    dialog.setModal(False)
    dialog.show()


def _hold(window: QWidget, change: int) -> None:
    """Dialogs are counted, since one may open the next before it has closed."""
    holds = (window.property(_HOLDS) or 0) + change
    window.setProperty(_HOLDS, holds)
    for part in getattr(window, _PARTS, [window]):
        inner = [(other, other.isEnabled()) for other in part.findChildren(QDialog)]
        part.setEnabled(not holds)
        for other, enabled in inner:
            other.setEnabled(enabled)
