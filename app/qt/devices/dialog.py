"""Choose between the simulated rig and real devices, and say which devices those are."""

from collections.abc import Sequence

from PySide6.QtWidgets import QDialog, QGridLayout, QRadioButton, QStackedWidget, QVBoxLayout, QWidget

from app.qt.bridge import in_background
from app.qt.devices.real_forms import CameraForm, LaserForm, StageForm
from app.qt.devices.simulated_form import SimulatedForm
from app.qt.errors import explain
from app.qt.widgets.controls import Label, button, column, row, scrolled
from app.qt.widgets.fields import require_typing
from drivers.discover import Discovery, discover
from drivers.setup import CameraSetup, Devices
from recon.errors import InputError


class DeviceDialog(QDialog):
    """It opens no device. Once it is accepted, `devices()` is the choice.

    `wavelengths_m` are the rig's, which gets a laser form for each.
    """

    def __init__(
        self, devices: Devices, parent: QWidget | None = None, wavelengths_m: Sequence[float] = ()
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Devices")
        self._devices = devices
        wavelengths_m = wavelengths_m or [laser.wavelength_m for laser in devices.lasers or Devices().lasers]
        real = Devices(CameraSetup("genicam"), None, ()) if devices.simulated else devices

        self.simulated_form = SimulatedForm(devices if devices.simulated else Devices())
        self.camera_form = CameraForm(real.camera)
        self.stage_form = StageForm(real.stage)
        self.laser_forms = [
            LaserForm(wavelength_m, real.laser(wavelength_m)) for wavelength_m in wavelengths_m
        ]
        self.use_simulated, self.use_real = QRadioButton("Simulated rig"), QRadioButton("Real devices")
        self.search = button(
            "Search",
            self._search,
            icon_name="magnify",
            tip="Look for attached devices. Nothing moves or lights.",
        )
        self.message = Label(wrap=True)
        self.ok = button("Use these devices", self.accept, role="primary")
        self.cancel = button("Cancel", self.reject)

        forms = QWidget()
        grid = QGridLayout(forms)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(column(self.camera_form, self.stage_form, None), 0, 0)
        grid.addWidget(column(*self.laser_forms, None), 0, 1)
        grid.setColumnStretch(0, 1)
        grid.setColumnStretch(1, 1)
        self._pages = QStackedWidget()
        self._pages.addWidget(column(row(self.simulated_form, None), None))
        self._pages.addWidget(scrolled(forms))
        layout = QVBoxLayout(self)
        layout.addWidget(row(self.use_simulated, self.use_real, None, margin=6, spacing=18))
        layout.addWidget(self._pages, 1)
        layout.addWidget(self.message)
        layout.addWidget(row(self.search, None, self.cancel, self.ok))
        (self.use_simulated if devices.simulated else self.use_real).setChecked(True)
        self.use_real.toggled.connect(self._show_page)
        self._show_page()
        self.resize(840, 600)

    def devices(self) -> Devices:
        return self._devices

    def accept(self) -> None:
        try:
            require_typing(self)
            self._devices = (
                self._real_devices() if self.use_real.isChecked() else self.simulated_form.devices()
            )
        except InputError as error:
            self.message.show_text(str(error), "danger")
        else:
            super().accept()

    def _real_devices(self) -> Devices:
        lasers = tuple(filter(None, (form.setup() for form in self.laser_forms)))
        return Devices(self.camera_form.setup(), self.stage_form.setup(), lasers)

    def _show_page(self) -> None:
        real = self.use_real.isChecked()
        self._pages.setCurrentIndex(real)
        self.search.setVisible(real)
        self.message.show_text("Search fills in the devices that are attached." if real else "", "muted")

    def _search(self) -> None:
        producer = self.camera_form.producer_file()
        self.search.setEnabled(False)
        self.message.show_text("Searching…", "muted")
        in_background(self, lambda: discover(producer), self._offer, self._failed)

    def _offer(self, found: Discovery) -> None:
        self.search.setEnabled(True)
        self.camera_form.offer(found.cameras)
        self.stage_form.offer(found.stages)
        for form in self.laser_forms:
            form.offer(found.lasers_at(form.wavelength_m))
        counts = ((found.cameras, "camera"), (found.stages, "stage"), (found.lasers, "laser"))
        summary = ", ".join(f"{len(kind) or 'no'} {name}{'s' * (len(kind) > 1)}" for kind, name in counts)
        self.message.show_text("\n".join([f"Found {summary}.", *found.notes]), "muted")

    def _failed(self, error: BaseException) -> None:
        self.search.setEnabled(True)
        self.message.show_text(f"The search failed. {explain(self, error)}", "danger")
