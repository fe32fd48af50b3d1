"""A form each for a real camera, stage and laser. What a form does not show, it keeps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Generic, TypeVar

from PySide6.QtWidgets import QLineEdit, QWidget

from app.qt.widgets.choosing import PathField
from app.qt.widgets.controls import Choice, Label, Section, row
from app.qt.widgets.fields import QuantityField
from drivers.discover import Found
from drivers.kinesis.models import STAGES, stages_for
from drivers.obis.head import MOST_HEADS
from drivers.setup import CameraSetup, LaserSetup, StageSetup, laser_name

S = TypeVar("S", CameraSetup, StageSetup, LaserSetup)
BY_HAND = ""


def _text_field(text: str, blank: str) -> QLineEdit:
    field = QLineEdit(text)
    field.setPlaceholderText(blank)
    return field


class _DeviceForm(Section, Generic[S]):
    """A driver, the devices that a search found, and a serial number."""

    def __init__(self, title: str, drivers: dict[str, str], driver: str, serial: str, name: str = "") -> None:
        super().__init__(title, Label(name, "heading"))
        self.driver = Choice(drivers)
        self.driver.set_value(driver)
        self.found: Choice[S | None] = Choice({None: ""})
        self.serial = _text_field(serial, "the only one")
        self._details: list[QWidget] = []
        self.form.addRow("Kind", self.driver)
        self.form.addRow("Found", self.found)
        self.form.setRowVisible(self.found, False)
        self._add("Serial number", self.serial)
        self.driver.currentIndexChanged.connect(self._show_details)
        self.found.currentIndexChanged.connect(self._chosen)

    def offer(self, found: Sequence[Found[S]]) -> None:
        """List what a search found. A lone device is taken, unless the form names another."""
        self.found.set_choices({None: "Choose…", **{one.setup: one.label for one in found}})
        self.form.setRowVisible(self.found, bool(found))
        serial = self.serial.text().strip()
        matching = [one for one in found if serial in ("", one.setup.serial)]
        if len({one.setup.serial for one in matching}) == 1 and (ways := self._ways(matching)):
            self.found.set_value(ways[0].setup)

    def _ways(self, found: list[Found[S]]) -> list[Found[S]]:
        """Of the ways in which one device was found, return those that may be taken unasked, best first."""
        return found

    def _add(self, label: str, field: QWidget) -> None:
        self.form.addRow(label, field)
        self._details.append(field)

    def _show_details(self) -> None:
        for field in self._details:
            self.form.setRowVisible(field, self.driver.value() != BY_HAND)

    def _chosen(self) -> None:
        if (setup := self.found.value()) is not None:
            self.driver.set_value(setup.driver)
            self.serial.setText(setup.serial)
            self._take(setup)

    def _take(self, setup: S) -> None:
        """Fill in the rest of a found device's address."""


class CameraForm(_DeviceForm[CameraSetup]):
    def __init__(self, setup: CameraSetup) -> None:
        super().__init__("Camera", {"genicam": "GenICam", "ueye": "IDS uEye"}, setup.driver, setup.serial)
        self._setup = setup
        self.producer = PathField("from GENICAM_GENTL64_PATH", "The maker's GenTL producer", "GenTL (*.cti)")
        self.producer.setText(setup.producer)
        self.bit_depth: Choice[int | None] = Choice(
            {None: "Best available", **{bits: f"{bits} bits" for bits in (8, 10, 12, 14, 16)}}
        )
        self.bit_depth.set_value(setup.bit_depth)
        self.clock = QuantityField("", 1, 1000, decimals=0, blank="the camera's default")
        self.clock.set_si(setup.pixel_clock_hz and setup.pixel_clock_hz / 1e6)
        self.clock.setToolTip("The sensor's gain varies with it, so calibrate again after a change.")
        self._add("Producer", self.producer)
        self._add("Bit depth", self.bit_depth)
        self._add("Pixel clock (MHz)", self.clock)
        self._show_details()

    def producer_file(self) -> str:
        return str(self.producer.path() or "")

    def setup(self) -> CameraSetup:
        """Another camera starts from its own exposure, gain and region."""
        driver, serial, old = self.driver.value(), self.serial.text().strip(), self._setup
        clock_mhz = self.clock.optional_si() if driver == "ueye" else None
        return replace(
            old if old.is_same_camera(new := CameraSetup(driver, serial)) else new,
            serial=serial,
            producer=self.producer_file() if driver == "genicam" else "",
            bit_depth=self.bit_depth.value(),
            pixel_clock_hz=clock_mhz and clock_mhz * 1e6,
        )

    def _ways(self, found: list[Found[CameraSetup]]) -> list[Found[CameraSetup]]:
        """IDS peak lists uEye cameras too. A camera that is named keeps its driver and its producer."""
        if self.serial.text().strip():
            found = [one for one in found if one.setup.driver == self.driver.value()]
        return sorted(
            found, key=lambda one: (one.setup.driver != "ueye", one.setup.producer != self.producer_file())
        )

    def _take(self, setup: CameraSetup) -> None:
        self.producer.setText(setup.producer)

    def _show_details(self) -> None:
        self.form.setRowVisible(self.producer, self.driver.value() == "genicam")
        self.form.setRowVisible(self.clock, self.driver.value() == "ueye")


class StageForm(_DeviceForm[StageSetup]):
    def __init__(self, setup: StageSetup | None) -> None:
        drivers = {BY_HAND: "Moved by hand", "kinesis": "Thorlabs Kinesis"}
        super().__init__("Stage", drivers, "kinesis" if setup else BY_HAND, setup.serial if setup else "")
        self._setup = setup
        self.model: Choice[str] = Choice({}, "The stage or actuator on the controller, as on its label")
        self._list_models()
        self.model.set_value(setup.stage_model.name if setup else "")
        self.port = _text_field(setup.port if setup else "", "found by serial number")
        self.low, self.high = (
            QuantityField("mm", 0, 0, tip="Only homing goes beyond these.") for _ in range(2)
        )
        self.velocity = QuantityField("mm", 0, 0, step=1e-4)
        self.velocity.setSuffix(" mm/s")
        self.approach = QuantityField(
            "µm", 0, 1e-3, tip="Every move ends with this run upwards, against backlash."
        )
        self.counts = QuantityField(
            "", 1e3, 1e7, tip="For Z8 motors, older software than Kinesis uses 34304."
        )
        self._limits = row(self.low, self.high)
        self._add("Model", self.model)
        self._add("Port", self.port)
        self._add("Limits", self._limits)
        self._add("Velocity", self.velocity)
        self._add("Final approach", self.approach)
        self._add("Counts per mm", self.counts)
        self.model.currentIndexChanged.connect(self._show_model)
        self.serial.textChanged.connect(self._list_models)
        self._show_model()
        self._show_details()

    def setup(self) -> StageSetup | None:
        if self.driver.value() == BY_HAND:
            return None
        serial = self.serial.text().strip()
        if not self.model.value():
            return StageSetup("kinesis", serial)  # which `Devices` refuses, with the models to choose from
        return replace(
            self._of_model().on_controller(serial),
            port=self.port.text().strip(),
            counts_per_mm=self.counts.si(),
            limits_m=(self.low.si(), self.high.si()),
            velocity_m_per_s=self.velocity.si(),
            approach_m=self.approach.si(),
        )

    def _of_model(self) -> StageSetup:
        """The profile's own settings for its model, and the defaults for any other."""
        old, name = self._setup, self.model.value()
        return old if old and old.stage_model.name == name else StageSetup("kinesis", model=name)

    def _list_models(self) -> None:
        before = self.model.value() if self.model.count() else None
        names = stages_for(self.serial.text().strip())
        self.model.set_choices(
            {"": "Choose…", **{name: f"{name}, {STAGES[name].travel_m * 1e3:g} mm" for name in names}}
        )
        if before not in (None, self.model.value()):
            self._show_model()

    def _show_model(self) -> None:
        setup = self._of_model()
        stage = setup.stage_model
        for field, limit_m in zip((self.low, self.high), setup.limits_m, strict=True):
            field.set_limits(0, stage.travel_m)
            field.set_si(limit_m)
        self.velocity.set_limits(1e-5, stage.top_velocity_m_per_s)
        self.velocity.set_si(setup.velocity_m_per_s)
        self.approach.set_si(setup.approach_m)
        self.counts.set_si(setup.counts_per_mm)
        for part in (self._limits, self.velocity, self.approach, self.counts):
            part.setEnabled(bool(self.model.value()))

    def _take(self, setup: StageSetup) -> None:
        """Another controller may have another stage, so that is asked again unless it can tell."""
        if setup.model or (self._setup and self._setup.serial not in ("", setup.serial)):
            self.model.set_value(setup.model)


class LaserForm(_DeviceForm[LaserSetup]):
    def __init__(self, wavelength_m: float, setup: LaserSetup | None) -> None:
        drivers = {BY_HAND: "Switched by hand", "obis": "Coherent OBIS"}
        driver, serial = (setup.driver, setup.serial) if setup else (BY_HAND, "")
        super().__init__("Laser", drivers, driver, serial, laser_name(wavelength_m))
        self.wavelength_m = wavelength_m
        self._setup = setup = setup or LaserSetup(wavelength_m, "obis")
        self.port = _text_field("", "found by wavelength")
        self.head: Choice[int | None] = Choice(
            {None: "The only one", **{head: f"Number {head}" for head in range(1, MOST_HEADS + 1)}},
            "Its place on a controller with several lasers",
        )
        self._take(setup)
        self._add("Port", self.port)
        self._add("Head", self.head)
        self._show_details()

    def setup(self) -> LaserSetup | None:
        if self.driver.value() == BY_HAND:
            return None
        serial = self.serial.text().strip()
        power_w = self._setup.power_w if serial == self._setup.serial else None
        return replace(
            self._setup, serial=serial, port=self.port.text().strip(), head=self.head.value(), power_w=power_w
        )

    def _take(self, setup: LaserSetup) -> None:
        self.port.setText(setup.port)
        self.head.set_value(setup.head)
