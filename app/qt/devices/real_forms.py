"""A form each for a real camera, stage and laser. What a form does not show, it keeps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Generic, TypeVar

from PySide6.QtWidgets import QLineEdit, QWidget

from app.qt.widgets.choosing import PathField
from app.qt.widgets.controls import Choice, Label, Section, row
from app.qt.widgets.fields import QuantityField
from drivers.discover import Found
from drivers.obis.head import MOST_HEADS
from drivers.setup import TOP_VELOCITY_M_PER_S, TRAVEL_M, CameraSetup, LaserSetup, StageSetup, laser_name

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
        if len(matching) == 1:
            self.found.set_value(matching[0].setup)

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
            old if (driver, serial) == (old.driver, old.serial) else CameraSetup(driver, serial),
            producer=self.producer_file() if driver == "genicam" else "",
            bit_depth=self.bit_depth.value(),
            pixel_clock_hz=clock_mhz and clock_mhz * 1e6,
        )

    def _take(self, setup: CameraSetup) -> None:
        self.producer.setText(setup.producer)

    def _show_details(self) -> None:
        self.form.setRowVisible(self.producer, self.driver.value() == "genicam")
        self.form.setRowVisible(self.clock, self.driver.value() == "ueye")


class StageForm(_DeviceForm[StageSetup]):
    def __init__(self, setup: StageSetup | None) -> None:
        drivers = {BY_HAND: "Moved by hand", "kdc101": "Thorlabs KDC101 with MTS25-Z8"}
        super().__init__("Stage", drivers, setup.driver if setup else BY_HAND, setup.serial if setup else "")
        setup = setup or StageSetup("kdc101")
        self.port = _text_field(setup.port, "found by serial number")
        self.low, self.high = (
            QuantityField("mm", 0, TRAVEL_M, value=limit_m, tip="Only homing goes beyond these.")
            for limit_m in setup.limits_m
        )
        self.velocity = QuantityField(
            "mm", 1e-5, TOP_VELOCITY_M_PER_S, value=setup.velocity_m_per_s, step=1e-4
        )
        self.velocity.setSuffix(" mm/s")
        self.approach = QuantityField(
            "µm",
            0,
            1e-3,
            value=setup.approach_m,
            tip="Every move ends with this run upwards, against backlash.",
        )
        self.counts = QuantityField(
            "", 1e3, 1e6, value=setup.counts_per_mm, tip="Kinesis uses 34554.96; older software uses 34304."
        )
        self._add("Port", self.port)
        self._add("Limits", row(self.low, self.high))
        self._add("Velocity", self.velocity)
        self._add("Final approach", self.approach)
        self._add("Counts per mm", self.counts)
        self._show_details()

    def setup(self) -> StageSetup | None:
        if self.driver.value() == BY_HAND:
            return None
        return StageSetup(
            driver=self.driver.value(),
            serial=self.serial.text().strip(),
            port=self.port.text().strip(),
            counts_per_mm=self.counts.si(),
            limits_m=(self.low.si(), self.high.si()),
            velocity_m_per_s=self.velocity.si(),
            approach_m=self.approach.si(),
        )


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
