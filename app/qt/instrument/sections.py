"""The devices' state, the exposure, the lasers, the background and the simulated sample."""

from collections.abc import Callable

from PySide6.QtWidgets import QCheckBox

from app.calibration.exposure import Exposure
from app.instrument import State
from app.instrument.laser import LaserOwner
from app.qt.state.rig_in_use import RigInUse
from app.qt.theme import MUTED, icon, wavelength_colour
from app.qt.widgets.controls import Choice, Label, Section, button, row
from app.qt.widgets.fields import QuantityField
from drivers.setup import SIMULATED_SAMPLES, SIMULATED_SPEED_PX_PER_S, laser_name
from drivers.simulated import Bench


class DevicesSection(Section):
    def __init__(self, rig: RigInUse) -> None:
        super().__init__("Devices")
        self._instrument = rig.instrument
        self.form.setVerticalSpacing(3)
        self.lines = [Label(wrap=True) for _ in rig.instrument.health]
        for health, line in zip(rig.instrument.health, self.lines, strict=True):
            self.form.addRow(Label(health.name, "muted"), line)
        self.reconnect = button("Reconnect", rig.instrument.connect, icon_name="connection")
        self.form.addRow(self.reconnect)

    def refresh(self) -> None:
        healths, camera = self._instrument.health, self._instrument.camera.info
        for health, line in zip(healths, self.lines, strict=True):
            role = {State.READY: "good", State.FAILED: "danger", State.LOST: "danger"}.get(
                health.state, "muted"
            )
            warned = line is self.lines[0] and camera and camera.warnings
            line.show_text(health.message, "warning" if warned else role)
        self.form.setRowVisible(self.reconnect, any(h.state in (State.FAILED, State.LOST) for h in healths))


class ExposureSection(Section):
    def __init__(self, rig: RigInUse) -> None:
        super().__init__("Camera")
        self._rig, camera = rig, rig.instrument.camera
        self.exposure = QuantityField("ms", 0, 60, step=0.5e-3)
        self.gain = QuantityField("dB", 0, 0, decimals=1)
        self.automatic = button("Auto", self._set_exposure, tip="Use the sensor's range without clipping")
        self.advice = Label(role="warning", wrap=True)
        self.form.addRow("Exposure", row(self.exposure, self.automatic))
        self.form.addRow("Gain", self.gain)
        self.form.addRow(self.advice)
        self.exposure.edited.connect(lambda exposure_s: rig.command(camera.set_exposure(exposure_s)))
        self.gain.edited.connect(lambda gain_db: rig.command(camera.set_gain(gain_db)))

    def refresh(self) -> None:
        info = self._rig.instrument.camera.info
        self.setEnabled(info is not None and self._rig.busy <= {"time-lapse"})
        self.form.setRowVisible(self.advice, bool(self.advice.text()))
        if info:
            self.exposure.follow(info.exposure_s, info.exposure_range_s)
            self.gain.follow(info.gain_db, info.gain_range_db)
            self.automatic.setEnabled(info.exposure_s is not None and not self._rig.busy)

    def _set_exposure(self) -> None:
        def advise(exposure: Exposure) -> None:
            self.advice.setText(exposure.advice)
            self.refresh()

        self._rig.command(self._rig.station.set_exposure(), advise, task="exposure")


class LasersSection(Section):
    def __init__(self, rig: RigInUse) -> None:
        super().__init__("Lasers")
        self.rows = [_LaserRow(rig, laser) for laser in rig.instrument.lasers]
        for laser in self.rows:
            self.form.addRow(laser.name, row(laser.power, laser.switch))
            self.form.addRow(laser.remark)

    def refresh(self) -> None:
        for laser in self.rows:
            laser.refresh()
            self.form.setRowVisible(laser.remark, bool(laser.remark.text()))


class _LaserRow:
    def __init__(self, rig: RigInUse, laser: LaserOwner) -> None:
        self._laser = laser
        self.name = laser_name(laser.wavelength_m)
        self.power = QuantityField("mW", 0, 1, decimals=2, tip="The power that is set")
        self.switch = button(
            "Off", lambda: rig.command(laser.switch(not self._on)), tip="Switch the emission"
        )
        self.remark = Label(wrap=True)
        self._on = False
        self.switch.setIcon(icon("power", MUTED))
        self.power.edited.connect(lambda power_w: rig.command(laser.set_power(power_w)))

    def refresh(self) -> None:
        info, status = self._laser.info, self._laser.status
        self.switch.setEnabled(status is not None)
        self.power.follow(status.set_power_w if status else None, info.power_range_w if info else None)
        if (on := bool(status and status.on)) != self._on:
            self._on = on
            self.switch.setText("On" if on else "Off")
            self.switch.setIcon(
                icon("flare", wavelength_colour(self._laser.wavelength_m)) if on else icon("power", MUTED)
            )
        problems, waiting = (status.problems, status.waiting) if status else ((), "")
        self.remark.show_text(" ".join(problems) or waiting or "", "danger" if problems else "muted")


class BackgroundSection(Section):
    def __init__(self, rig: RigInUse, record: Callable[[], object]) -> None:
        super().__init__("Background")
        self._rig = rig
        self.age = Label()
        self.stale = Label(role="warning", wrap=True)
        self.record = button("Record…", record, tip="Record the beam without a sample")
        self.form.addRow(row(self.age, None, self.record))
        self.form.addRow(self.stale)

    def refresh(self) -> None:
        age, stale = self._rig.background_state()
        self.age.show_text(age, "warning" if stale else None)
        self.stale.setText(" ".join(stale))
        self.form.setRowVisible(self.stale, bool(stale))
        self.record.setEnabled(self._rig.instrument.camera.ready and not self._rig.busy)


class SampleSection(Section):
    """Stands in for the operator's hands on the simulated rig."""

    def __init__(self, bench: Bench) -> None:
        super().__init__("Simulated sample")
        self._bench = bench
        self.sample = Choice(SIMULATED_SAMPLES)
        self.moving = QCheckBox("Moving")
        self.form.addRow(row(self.sample, self.moving))
        self.sample.activated.connect(lambda: bench.change(sample=self.sample.value()))
        self.moving.clicked.connect(lambda on: bench.change(speed_px_per_s=SIMULATED_SPEED_PX_PER_S * on))

    def refresh(self) -> None:
        if not self.sample.view().isVisible():
            self.sample.set_value(self._bench.setup.sample)
        self.moving.setChecked(self._bench.setup.speed_px_per_s > 0)
