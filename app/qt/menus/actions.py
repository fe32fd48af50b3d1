"""Menu entries, most of which press a button of the window and so share its state."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QAbstractButton, QApplication, QMenu, QWidget

from app.qt.widgets.controls import popup_menu


def entry(menu: QMenu, text: str, act: Callable[[], object], *keys: str) -> QAction:
    """The menu shows the first of the keys."""
    action = menu.addAction(text)
    action.setShortcuts([QKeySequence(key) for key in keys])
    action.setAutoRepeat(False)
    action.triggered.connect(lambda: act())
    return action


def mirror(
    menu: QMenu, text: str, button: QAbstractButton, *keys: str, first: Callable[[], object] = lambda: None
) -> QAction:
    """Add an entry that is enabled and ticked as the button is. `first` may bring the button into sight."""

    def press() -> None:
        focused = QApplication.focusWidget()
        if focused and focused.inherits("QAbstractSpinBox") | focused.inherits("QLineEdit"):
            focused.clearFocus()  # takes in a value that is still being typed
        first()
        button.click()
        action.setChecked(button.isChecked())

    action = entry(menu, text, press, *keys)
    action.setCheckable(button.isCheckable())
    action.setChecked(button.isChecked())
    button.toggled.connect(action.setChecked)
    _Follower(action, button)
    return action


class _Follower(QObject):
    def __init__(self, action: QAction, button: QAbstractButton) -> None:
        super().__init__(action)
        self._action = action
        action.setEnabled(button.isEnabled())
        button.installEventFilter(self)

    def eventFilter(self, target: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.EnabledChange and isinstance(target, QWidget):
            self._action.setEnabled(target.isEnabled())
        return False


def on_right_click(widget: QWidget, *actions: QAction) -> None:
    def show(at: QPoint) -> None:
        menu = popup_menu(widget)
        menu.addActions(actions)
        menu.popup(widget.mapToGlobal(at))

    widget.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
    widget.customContextMenuRequested.connect(show)
