"""Keeps Stop and Esc working in whatever menu, list or dialog has the keyboard and the mouse."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QDialog, QPushButton

from app.qt.state.rig_in_use import RigInUse

_MAY_MOVE = {"wizard", "distances"}
_KEYS = QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress


class StopGuard(QObject):
    """It sees every event of the application, which costs time, so it looks only while the stage may move.

    While the stage does move, Esc does nothing but stop it.
    """

    def __init__(self, rig: RigInUse, stop: QPushButton) -> None:
        super().__init__(stop)
        self._rig, self._stop = rig, stop
        self._watching = False
        rig.changed.connect(self._follow)

    def _moving(self) -> bool:
        stage = self._rig.instrument.stage
        return bool(stage and stage.in_motion)

    def _follow(self) -> None:
        needed = self._moving() or bool(self._rig.busy & _MAY_MOVE)
        if needed != self._watching and (app := QApplication.instance()):
            self._watching = needed
            (app.installEventFilter if needed else app.removeEventFilter)(self)

    def eventFilter(self, target: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind in _KEYS and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape:
            moving = self._moving()
            self._rig.stop()
            event.setAccepted(event.isAccepted() or moving)
            return moving
        if kind == QEvent.Type.MouseButtonPress and isinstance(event, QMouseEvent):
            on_stop = self._stop.rect().contains(self._stop.mapFromGlobal(event.globalPosition().toPoint()))
            if on_stop and QApplication.activePopupWidget():  # the click would only close it
                self._rig.stop()
        elif kind == QEvent.Type.Show and isinstance(target, QDialog) and target.isModal():
            target.setModal(False)  # a file dialog has messages of its own
        return False
