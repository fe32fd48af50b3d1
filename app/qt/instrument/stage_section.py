"""The stage's position and moves. Typing a number never moves it; a button does."""

from app.instrument.stage import StageOwner
from app.qt.errors import confirm
from app.qt.state.preferences import Preferences
from app.qt.state.rig_in_use import RigInUse
from app.qt.widgets.controls import Label, Section, button, row
from app.qt.widgets.fields import QuantityField


class StageSection(Section):
    def __init__(self, rig: RigInUse, stage: StageOwner, preferences: Preferences) -> None:
        super().__init__("Stage")
        self._rig, self._stage = rig, stage
        self.position, self.shifted = Label(), Label(role="warning", wrap=True)
        self.step = QuantityField("mm", 1e-6, 5e-3, value=0.1e-3, step=0.1e-3, tip="The length of one step")
        # Wider than the travel: a position beyond it is refused in words, not replaced by the old one.
        self.target = QuantityField(
            "mm", -1, 1, step=0.1e-3, blank="position", tip="Where Go moves the stage"
        )
        self.down = button("", lambda: self._jog(-1), icon_name="minus", tip="One step down")
        self.up = button("", lambda: self._jog(1), icon_name="plus", tip="One step up")
        self.go = button("Go", self._go, tip="Move to this position")
        self.home = button("Home…", self._home, tip="Find the stage's zero")
        self.to_working = button("Working distance", self._to_working, tip="Move to the calibrated distance")
        self.form.addRow(self.position)
        self.form.addRow(self.shifted)
        self.form.addRow("Step", row(self.step, self.down, self.up))
        self.form.addRow("Move to", row(self.target, self.go))
        self.form.addRow(row(self.home, self.to_working))
        preferences.keep("stage_step_m", self.step)

    def refresh(self) -> None:
        info, status = self._stage.info, self._stage.status
        shifted = self._rig.profile.calibration.shifted_zero(info.homing.offset_m if info else None)
        self.shifted.setText(shifted)
        self.form.setRowVisible(self.shifted, bool(shifted))
        self.setEnabled(status is not None and self._rig.busy <= {"time-lapse"})
        homed = bool(status and status.homed)
        self.go.setEnabled(homed)
        self.to_working.setEnabled(homed and not shifted and self._rig.profile.working_position_m is not None)
        if status is None or status.position_m is None:
            self.position.show_text("Not homed" if status else "Not connected", "warning")
            return
        text = f"At {status.position_m * 1e3:.3f} mm"
        if (distance_m := self._rig.profile.calibration.distance_at(status.position_m)) is not None:
            text += f"  ·  distance {distance_m * 1e3:.3f} mm"
        self.position.show_text(text, "warning" if status.moving else None)

    def _jog(self, direction: int) -> None:
        if self.step.accept_typing():
            self._rig.command(self._stage.move_by(direction * self.step.si()))

    def _go(self) -> None:
        if self.target.accept_typing() and (position_m := self.target.optional_si()) is not None:
            self._rig.command(self._stage.move_to(position_m))

    def _to_working(self) -> None:
        if (position_m := self._rig.profile.working_position_m) is not None:
            self._rig.command(self._stage.move_to(position_m))

    def _home(self) -> None:
        if (info := self._stage.info) is None:
            return
        question = f"{info.homing_notice()} Is the way clear?"
        confirm(
            self,
            question,
            "Home",
            lambda: self._rig.command(self._stage.home()) if self.isEnabled() else None,
        )
