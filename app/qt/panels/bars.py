"""The bars above and below the pages, which are always in sight, and the keyboard."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMainWindow, QPushButton, QSizePolicy, QStatusBar, QTabWidget, QToolBar

from app.calibration.colours import laser_name
from app.instrument import State
from app.qt.instrument.rig_chooser import RigChooser
from app.qt.instrument.sections import background_state
from app.qt.state.rig_in_use import RigInUse
from app.qt.widgets.controls import Label, Line, button, plain_tip, row

_NOTE_MS = 20_000
_AGEING_MS = 20_000


class TopBar(QToolBar):
    def __init__(self, rig: RigInUse) -> None:
        super().__init__(movable=False)
        self.capture = button(
            "Capture", icon_name="camera", role="primary", tip="Save a fresh frame (Space or F5)"
        )
        self.open = button("Open…", icon_name="folder-open-outline", tip="Or drop a file here (Ctrl+O)")
        self.reconstruct = button(
            "Reconstruct", icon_name="play", tip="Add a result to this capture (Ctrl+R)"
        )
        self.rigs = RigChooser(rig)
        self.stop = button(
            "Stop", lambda: rig.station.stop(), icon_name="octagon", role="danger", tip="Stop the stage (Esc)"
        )
        self.capture.setMinimumWidth(120)
        self.stop.setMinimumWidth(90)
        whole = row(self.capture, self.open, self.reconstruct, None, self.rigs, self.stop)
        whole.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(whole)


class StatusBar(QStatusBar):
    def __init__(self, rig: RigInUse) -> None:
        super().__init__(sizeGripEnabled=False)
        self._rig = rig
        self.message = Line()
        self.devices, self.emission, self.background = Label(), Label(), Label()
        self.message.setContentsMargins(6, 0, 0, 0)
        self.addWidget(self.message, 1)
        self.addPermanentWidget(row(self.devices, self.emission, self.background, margin=3, spacing=18))
        self.setContentsMargins(0, 0, 6, 0)
        self._fade = QTimer(self, singleShot=True, interval=_NOTE_MS)
        self._fade.timeout.connect(lambda: self.message.show_text(""))
        ageing = QTimer(self, interval=_AGEING_MS)
        ageing.timeout.connect(rig.changed)
        ageing.start()
        rig.noted.connect(self.note)
        rig.changed.connect(self._refresh)

    def note(self, text: str, role: str = "muted") -> None:
        self.message.show_text(text, role)
        self._fade.start()

    def _refresh(self) -> None:
        instrument = self._rig.instrument
        troubled = [health for health in instrument.health if health.state is not State.READY]
        failed = any(health.state in (State.FAILED, State.LOST) for health in troubled)
        text = ", ".join(f"{health.name} {health.state.value}" for health in troubled) or "All connected"
        self.devices.show_text(
            text if len(troubled) < 2 else f"{len(troubled)} devices not connected",
            "danger" if failed else "muted",
        )
        self.devices.setToolTip(plain_tip("\n".join(f"{h.name}: {h.message}" for h in instrument.health)))
        lit = [
            laser_name(laser.wavelength_m) for laser in instrument.lasers if laser.status and laser.status.on
        ]
        self.emission.show_text(f"Laser on: {', '.join(lit)}" if lit else "", "muted")
        age, stale = background_state(self._rig)
        state = ", stale" * bool(stale and self._rig.profile.calibration.background)
        self.background.show_text(f"Background: {age.lower()}{state}", "warning" if stale else "muted")
        self.background.setToolTip(plain_tip("\n".join(stale)))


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
