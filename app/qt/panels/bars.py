"""The bars above and below the pages, which are always in sight."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QSizePolicy, QStatusBar, QToolBar

from app.instrument import State
from app.qt.instrument.rig_chooser import RigChooser
from app.qt.instrument.stop_guard import StopGuard
from app.qt.state.rig_in_use import RigInUse
from app.qt.widgets.controls import Label, OneLine, button, plain_tip, row
from drivers.setup import laser_name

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
        self.export = button("Export", icon_name="export-variant", tip="Maps, profiles, readings, the report")
        self.rigs = RigChooser(rig)
        self.stop = button("Stop", rig.stop, icon_name="octagon", role="danger", tip="Stop the stage (Esc)")
        self.capture.setMinimumWidth(120)
        self.stop.setMinimumWidth(90)
        self.all_but_stop = row(self.capture, self.open, self.reconstruct, self.export, None, self.rigs)
        self.all_but_stop.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        StopGuard(rig, self.stop)
        whole = row(self.all_but_stop, self.stop)
        whole.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(whole)


class StatusBar(QStatusBar):
    def __init__(self, rig: RigInUse) -> None:
        super().__init__(sizeGripEnabled=False)
        self._rig = rig
        self.message = OneLine()
        self.devices, self.emission, self.background = Label(), Label(), Label()
        self.recipe = Label()
        self.message.setContentsMargins(6, 0, 0, 0)
        self.addWidget(self.message, 1)
        self.addPermanentWidget(
            row(self.recipe, self.devices, self.emission, self.background, margin=3, spacing=18)
        )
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
        age, stale = self._rig.background_state()
        state = ", stale" * bool(stale and self._rig.profile.calibration.background)
        self.background.show_text(f"Background: {age.lower()}{state}", "warning" if stale else "muted")
        self.background.setToolTip(plain_tip("\n".join(stale)))
