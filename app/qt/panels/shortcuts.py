"""The window's keys."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMainWindow, QPushButton, QTabWidget

from app.qt.panels.bars import TopBar


def add_shortcuts(window: QMainWindow, bar: TopBar, pages: QTabWidget) -> None:
    def press(target: QPushButton) -> None:
        if focused := window.focusWidget():
            focused.clearFocus()  # takes in a value that is still being typed
        target.click()

    def turn_to(index: int) -> None:
        if pages.isTabEnabled(index):
            pages.setCurrentIndex(index)

    actions: dict[str, Callable[[], object]] = {
        "Space": partial(press, bar.capture),
        "F5": partial(press, bar.capture),  # also while a text field would take the space
        "Esc": bar.stop.click,
        "Ctrl+O": partial(press, bar.open),
        "Ctrl+R": partial(press, bar.reconstruct),
        "Ctrl+K": partial(press, bar.rigs.calibrate_button),
        "Ctrl+Q": window.close,
        **{f"Ctrl+{index + 1}": partial(turn_to, index) for index in range(pages.count())},
    }
    for keys, action in actions.items():
        shortcut = QShortcut(QKeySequence(keys), window)
        shortcut.setAutoRepeat(False)
        shortcut.activated.connect(action)
