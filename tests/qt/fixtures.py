"""What every test of a window shares."""

import gc
import threading
import time

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from app.qt.errors import ErrorDialog
from app.qt.theme import apply_theme

__all__ = ["PATIENCE_MS", "answer_yes", "click", "take_error", "themed", "tidy", "type_into"]

PATIENCE_MS = 240_000


def _shown(kind):
    return [w for w in QApplication.topLevelWidgets() if isinstance(w, kind) and w.isVisible()]


def open_errors():
    return [dialog.text() + dialog.detailedText() for dialog in _shown(ErrorDialog)]


@pytest.fixture(scope="session")
def themed(qapp):
    if not qapp.styleSheet():
        apply_theme(qapp)
    return qapp


@pytest.fixture(autouse=True)
def tidy(themed, private_home):
    """Fail a test that leaves a window, an unread error or a thread behind."""
    before = set(threading.enumerate())
    gc.disable()  # as in the app: Qt objects may be collected on the GUI thread only
    yield
    errors = open_errors()
    themed.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    windows = [w for w in _shown(object) if w.windowType() != Qt.WindowType.ToolTip]
    names = [type(window).__name__ for window in windows]
    for window in windows:
        window.close()
    deadline = time.monotonic() + 30
    for thread in set(threading.enumerate()) - before:
        if not thread.daemon or not thread.name.startswith(("Thread-", "Dummy-", "pytest_timeout")):
            thread.join(max(0, deadline - time.monotonic()))
            assert not thread.is_alive(), f"the thread {thread.name} is still running"
    themed.processEvents()
    gc.collect(1)
    gc.enable()
    assert not errors, "an error dialog was left open"
    assert not names, "a window was left open"


def click(button):
    assert button.isVisible(), "the button cannot be seen"
    assert button.isEnabled(), "the button is disabled"
    middle = button.rect().center()
    if button.inherits("QCheckBox") or button.inherits("QRadioButton"):
        middle.setX(8)
    QTest.mouseClick(button, Qt.MouseButton.LeftButton, pos=middle)


def type_into(field, text):
    assert field.isEnabled(), "the field is disabled"
    field.setFocus()
    field.selectAll()
    QTest.keyClick(field, Qt.Key.Key_Delete)
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Tab)
    if hasattr(field, "interpretText"):
        field.interpretText()


def take_error(qtbot):
    """Wait for the error dialog, close it and return its message."""
    qtbot.waitUntil(lambda: bool(_shown(ErrorDialog)), timeout=PATIENCE_MS)
    dialog = _shown(ErrorDialog)[0]
    text = dialog.text()
    click(dialog.button(QMessageBox.StandardButton.Ok))
    return text


def answer_yes(qtbot):
    """Wait for a question, agree to it and return its text."""
    qtbot.waitUntil(lambda: bool(_shown(QMessageBox)), timeout=PATIENCE_MS)
    dialog = _shown(QMessageBox)[0]
    text = dialog.text()
    agreeing = [b for b in dialog.buttons() if dialog.buttonRole(b) == QMessageBox.ButtonRole.AcceptRole]
    assert not isinstance(dialog, ErrorDialog), text
    click(agreeing[0])
    return text
