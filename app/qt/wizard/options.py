"""What each step lets the operator choose. The wizard draws the rest."""

import math
from collections.abc import Callable
from typing import Any

import pyqtgraph as pg
from PySide6.QtWidgets import QHBoxLayout, QWidget

from app.calibration.session import Session
from app.calibration.steps.magnification import set_magnification
from app.instrument.laser import LaserOwner
from app.qt.bridge import watch
from app.qt.theme import ACCENT, WARNING
from app.qt.widgets.controls import Choice, Label, button
from app.qt.widgets.fields import QuantityField, require_typing
from app.qt.widgets.map_view import MapView
from drivers.setup import TRAVEL_M, laser_name


class Options(QWidget):
    """A row of labelled fields; this one has none."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)

    def _add(self, label: str, field: QWidget) -> None:
        field.setAccessibleName(label)
        self._row.addWidget(Label(label))
        self._row.addWidget(field)
        self._row.addSpacing(10)

    def choices(self) -> dict[str, Any]:
        """Return the step's keyword arguments."""
        return {}


class ExposureOptions(Options):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.arm = Choice({False: "No reference arm", True: "With a reference arm"}, "How the bench is built")
        self.arm.setMinimumContentsLength(16)
        self.arm.set_value(session.profile.rig.has_arm)
        self.arm.currentIndexChanged.connect(lambda: session.set_geometry(has_arm=self.arm.value()))
        self._add("Geometry", self.arm)
        self.powers = [self._add_power(laser) for laser in session.instrument.lasers]

    def _add_power(self, laser: LaserOwner) -> QuantityField:
        range_w = laser.info.power_range_w if laser.info else (0.0, 1.0)
        power_w = laser.status.set_power_w if laser.status else None
        field = QuantityField("mW", *range_w, value=power_w, decimals=2, tip="The laser's power")
        field.edited.connect(lambda power_w: watch(self, laser.set_power(power_w)))
        self._add(laser_name(laser.wavelength_m), field)
        return field


class ScanOptions(Options):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        stage = session.instrument.stage
        limits_m = stage.setup.limits_m if stage else (0.0, TRAVEL_M)
        tip = "A stage position. The focus must lie between the two."
        self.start, self.end = (QuantityField("mm", *limits_m, value=end_m, tip=tip) for end_m in limits_m)
        self.direction = Choice(
            {0: "Find with this sample", 1: "Counts up with distance", -1: "Counts down with distance"},
            "Finding it needs a few objects that delay the light, on a clear substrate: cells, beads, "
            "a lens, or a step below a third of a wavelength.",
        )
        self.direction.setMinimumContentsLength(20)
        self._add("From", self.start)
        self._add("to", self.end)
        self._add("Direction", self.direction)

    def choices(self) -> dict[str, Any]:
        return {"range_m": (self.start.si(), self.end.si()), "sign": self.direction.value() or None}


class DistanceOptions(Options):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        tip = "From the image to the sensor; negative in front of it. Without a stage, a rough guess will do."
        self.distance = QuantityField("mm", -1, 1, value=session.profile.rig.distance_m, decimals=4, tip=tip)
        self._add("Working distance", self.distance)

    def choices(self) -> dict[str, Any]:
        return {"distance_m": self.distance.si()}


class MagnificationOptions(Options):
    """A line on the picture, and the length that it stands for."""

    def __init__(
        self, session: Session, view: MapView, attempt: Callable[[Callable[[], None]], None]
    ) -> None:
        super().__init__(session)
        self.line = pg.LineSegmentROI([(0, 0), (1, 0)], pen=pg.mkPen(WARNING, width=2), handlePen=ACCENT)
        self.line.sigRegionChanged.connect(self._measure)
        view.add_item(self.line)
        self.length = QuantityField(
            "µm", 1e-7, 0.1, blank="not given", tip="What the line spans on the sample"
        )
        self.length.setMinimumWidth(120)
        self.line_text = Label(role="muted")
        self.apply_button = button(
            "Set magnification",
            lambda: attempt(self._apply),
            tip="Drag the line's ends onto like edges, as far apart as you can, and enter their distance",
        )
        self._add("Known length", self.length)
        self._row.addWidget(self.apply_button)
        self._row.addWidget(self.line_text)
        self.offer_line(None)

    def offer_line(self, shape: tuple[int, int] | None) -> None:
        """Lay the line across a picture of so many sensor pixels; None hides it."""
        self.line.setVisible(shape is not None)
        self.apply_button.setEnabled(shape is not None)
        if shape is None:
            self.line_text.setText("")
        else:
            self.place_line((0.3 * shape[1], shape[0] / 2), (0.7 * shape[1], shape[0] / 2))

    def place_line(self, *ends: tuple[float, float]) -> None:
        self.line.setPos((0, 0))
        for handle, end in zip(self.line.getHandles(), ends, strict=True):
            self.line.movePoint(handle, pg.Point(end))
        self._measure()

    @property
    def line_px(self) -> float:
        start, end = self.line.listPoints()
        return math.hypot(end.x() - start.x(), end.y() - start.y())

    def _measure(self) -> None:
        self.line_text.setText(f"Drag the line's ends. It is {self.line_px:.1f} px long.")

    def _apply(self) -> None:
        require_typing(self)
        set_magnification(self._session, self.line_px, self.length.optional_si() or 0.0)
