"""Choose, make, change, calibrate and delete rig profiles."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QHBoxLayout, QInputDialog, QMenu, QWidget

from app.profiles import SIMULATED, Profile, delete_profile, load_profile, profile_names
from app.qt.bridge import watch
from app.qt.errors import confirm, show_error
from app.qt.panels.optics_dialog import OpticsDialog
from app.qt.state.rig_in_use import RigInUse
from app.qt.widgets.controls import Choice, Label, button
from app.qt.widgets.dialogs import open_dialog
from recon.errors import InputError
from recon.rig import Rig


def _with_typed_optics(profile: Profile, rig: Rig) -> Profile:
    """What the wizard found of the magnification, and its warning, do not hold for one that was typed."""
    changed = profile.with_rig(rig)
    if math.isclose(rig.magnification, profile.rig.magnification):
        return changed
    steps = {name: found for name, found in changed.calibration.steps.items() if name != "magnification"}
    return replace(changed, calibration=replace(changed.calibration, steps=steps))


class RigChooser(QWidget):
    def __init__(self, rig: RigInUse) -> None:
        super().__init__()
        self._rig = rig
        self.badge = Label("SIMULATED", "badge")
        self.badge.setToolTip("The frames are computed; no real device is in use")
        self.badge.setFixedHeight(20)
        self.profile: Choice[str] = Choice({}, "The rig profile in use")
        self.profile.setMinimumWidth(150)
        self.more = button("Set up", icon_name="cog-outline", tip="Devices, optics and rig profiles")
        self.calibrate_button = button(
            "Calibrate", self.calibrate, icon_name="tune-vertical", tip="Run the calibration wizard (Ctrl+K)"
        )
        menu = QMenu(self.more)
        self.edit_devices = menu.addAction("Devices…", self._edit_devices)
        self.edit_optics = menu.addAction("Optics…", self._edit_optics)
        menu.addSeparator()
        self.new_rig = menu.addAction("New rig…", self._name_new_rig)
        self.delete_rig = menu.addAction("Delete this rig…", self._delete)
        self.more.setMenu(menu)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.badge, self.profile, self.more, self.calibrate_button):
            layout.addWidget(widget)
        self.profile.activated.connect(lambda: self._switch_to(self.profile.value()))
        rig.replaced.connect(self._list_profiles)
        rig.changed.connect(self._enable)
        self._list_profiles()
        self._enable()

    def calibrate(self, page: str | None = None) -> None:
        from app.qt.wizard import CalibrationWizard

        wizard = CalibrationWizard(self._rig.instrument, self._rig.station.profile_as_set(), self, page=page)
        wizard.calibrated.connect(self._rig.amend)
        self._rig.stopped.connect(wizard.stop)
        wizard.finished.connect(lambda: self._rig.set_busy("wizard", False))
        self._rig.set_busy("wizard", True)
        open_dialog(wizard)

    def _list_profiles(self) -> None:
        profile = self._rig.profile
        self.profile.set_choices({name: name for name in (*profile_names(), profile.name)})
        self.profile.set_value(profile.name)
        self.badge.setVisible(profile.simulated)
        self.delete_rig.setText("Reset this rig…" if profile.name == SIMULATED else "Delete this rig…")

    def _enable(self) -> None:
        self.profile.setEnabled(not self._rig.busy)
        self.more.setEnabled(not self._rig.busy)
        for action in self.more.menu().actions():  # the menu bar has them too
            action.setEnabled(not self._rig.busy)
        self.calibrate_button.setEnabled(self._rig.instrument.camera.ready and not self._rig.busy)

    def _switch_to(self, name: str) -> None:
        def failed(error: BaseException) -> None:
            self._list_profiles()
            show_error(self, error)

        if name != self._rig.profile.name:
            watch(self, self._rig.after_saving(partial(load_profile, name)), self._rig.use, failed)

    def _ask_for_devices(self, profile: Profile, then: Callable[[Profile], object]) -> None:
        from app.qt.devices import DeviceDialog

        dialog = DeviceDialog(profile.devices, self, profile.rig.wavelengths_m)
        dialog.accepted.connect(lambda: then(profile.with_devices(dialog.devices())))
        open_dialog(dialog)

    def _ask_for_optics(self, profile: Profile, then: Callable[[Profile], object]) -> None:
        dialog = OpticsDialog(self, f"Optics of {profile.name}", profile.rig)
        dialog.accepted.connect(lambda: then(_with_typed_optics(profile, dialog.rig())))
        open_dialog(dialog)

    def _edit_devices(self) -> None:
        self._ask_for_devices(self._rig.station.profile_as_set(), self._take_devices)

    def _take_devices(self, profile: Profile) -> None:
        """A change between simulated and real devices leads to another profile, and leaves this one alone."""
        if profile.simulated == self._rig.profile.simulated:
            self._rig.use(profile)
        elif profile.simulated:
            self._rig.use(replace(profile, name=SIMULATED))
        else:
            self._ask_for_name(lambda name: self._ask_for_optics(replace(profile, name=name), self._rig.use))

    def _edit_optics(self) -> None:
        self._ask_for_optics(self._rig.station.profile_as_set(), self._rig.amend)

    def _name_new_rig(self) -> None:
        now = self._rig.station.profile_as_set()

        def finish(profile: Profile) -> None:
            if profile.simulated:
                self._rig.use(profile)
            else:
                self._ask_for_optics(profile, self._rig.use)

        def named(name: str) -> None:
            unmeasured = replace(now.rig, optics=None)
            fresh = replace(now, name=name) if now.simulated else Profile(name, unmeasured, now.devices)
            self._ask_for_devices(fresh, finish)

        self._ask_for_name(named)

    def _ask_for_name(self, then: Callable[[str], object]) -> None:
        def check(name: str) -> None:
            try:
                if name.casefold() in map(str.casefold, profile_names()):
                    raise InputError(f"There is already a rig named {name}.")
                replace(self._rig.profile, name=name)
            except InputError as error:
                self._ask_for_name(then)
                show_error(self, error)
            else:
                then(name)

        dialog = QInputDialog(self)
        dialog.setWindowTitle("New rig")
        dialog.setLabelText("Name of the rig")
        dialog.textValueSelected.connect(lambda name: check(name.strip()))
        open_dialog(dialog)

    def _delete(self) -> None:
        name = self._rig.profile.name

        def delete() -> Profile:
            delete_profile(name)
            return load_profile(SIMULATED)

        def agreed() -> None:
            if self.more.isEnabled():  # the wizard or a time-lapse may have begun meanwhile
                watch(self, self._rig.after_saving(delete), self._rig.use)

        question = f"Discard the devices and calibration of {name}? Captures keep their own copies."
        confirm(self, question, "Discard", agreed)
