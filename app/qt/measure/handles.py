"""The lines and zones on the map, which the operator drags.

The view counts from the corner of the first pixel, and a shape from its centre.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QObject, QPointF, QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QPainter, QPainterPath, QPolygonF

from app.qt.maps.line_handle import LineHandle, pixel_centres
from app.qt.measure.desk import Desk
from app.qt.widgets.map_view import MapView
from recon.errors import InputError
from recon.measure.plan import Plan
from recon.measure.shapes import Line, Point, Zone
from recon.measure.study import Study
from recon.measure.tolerances import VERDICT_COLOURS

_COLOURS = ("#ff6b6b", "#ffb347", "#6fd3ff", "#f58cff", "#b8f26b", "#c9b2ff")
_GROUND_COLOUR = "#ffffff"


def colour_of(plan: Plan, index: int) -> str:
    return _COLOURS[index % len(_COLOURS)] if index < len(plan.measurements) else _GROUND_COLOUR


def shape_from(kind: type[Line | Zone], points: Sequence[Point], within: QRectF) -> Line | Zone:
    """Return the shape that was sketched through these points of a map's view."""
    if kind is Line:
        start, *via, end = pixel_centres(points, within)
        return Line(start, end, via=tuple(via))
    if len(points) > 2:
        return Zone.polygon(_corners(points, within))
    (left, top), (right, bottom) = np.sort(np.round(points).astype(int), axis=0).tolist()
    return Zone(left, top, right - left, bottom - top)


def _corners(points: Sequence[Point], within: QRectF) -> list[Point]:
    return [(x, y) for x, y in (np.clip(points, 0, (within.width(), within.height())) - 0.5).tolist()]


class ZoneHandle(pg.ROI):  # type: ignore[misc]
    def __init__(self) -> None:
        self._elliptical = False
        super().__init__((0, 0), rotatable=False, translateSnap=True, scaleSnap=True)
        for corner in ((0, 0), (1, 1)):
            self.addScaleHandle(corner, (1 - corner[0], 1 - corner[1]))

    def place(self, zone: Zone) -> None:
        self._elliptical = zone.elliptical
        self.setPos(zone.x, zone.y)
        self.setSize((zone.width, zone.height))

    def moved(self, zone: Zone, within: QRectF) -> Zone:
        """The part that lies on the map."""
        corners = np.array([self.pos().toTuple(), (self.pos() + self.size()).toTuple()]).round()
        (left, top), (right, bottom) = corners.clip(0, (within.width(), within.height())).astype(int).tolist()
        return replace(zone, x=left, y=top, width=right - left, height=bottom - top)

    def paint(self, painter: QPainter, *options: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(self.currentPen)
        (painter.drawEllipse if self._elliptical else painter.drawRect)(self.boundingRect())


class PolygonHandle(pg.ROI):  # type: ignore[misc]
    def __init__(self, corners: int) -> None:
        self._corners: list[Any] = []
        super().__init__((0, 0), rotatable=False, translateSnap=True)
        self._corners = [self.addFreeHandle((0, 0)) for _ in range(corners)]

    def place(self, zone: Zone) -> None:
        self.setPos(0, 0)
        for handle, (x, y) in zip(self._corners, zone.corners, strict=True):
            self.movePoint(handle, QPointF(zone.x + x + 0.5, zone.y + y + 0.5), coords="parent")

    def moved(self, zone: Zone, within: QRectF) -> Zone:
        return Zone.polygon(_corners([(self.pos() + one.pos()).toTuple() for one in self._corners], within))

    def shape(self) -> QPainterPath:
        path = QPainterPath()
        path.addPolygon(QPolygonF([one.pos() for one in self._corners]))
        path.closeSubpath()
        return path

    def boundingRect(self) -> QRectF:
        return self.shape().boundingRect().adjusted(-1, -1, 1, 1)

    def paint(self, painter: QPainter, *options: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.strokePath(self.shape(), self.currentPen)


class Handles(QObject):
    """Keeps one handle on the view for each shape of the desk's plan."""

    touched = Signal(int)

    def __init__(self, view: MapView, desk: Desk) -> None:
        super().__init__(desk)
        self._view, self._desk = view, desk
        self.items: list[Any] = []
        self._forms: list[tuple[bool, int]] = []
        self._dragging = False
        self._judged: dict[int, str] = {}

    def show(self, selected: int) -> None:
        plan = self._desk.plan
        forms = [
            (True, len(one.via)) if isinstance(one, Line) else (False, len(one.corners))
            for one in plan.shapes
        ]
        if forms != self._forms:
            self._forms = forms
            for item in self.items:
                item.blockSignals(True)
                self._view.remove_item(item)
            self.items = [self._made(*form, index) for index, form in enumerate(forms)]
        self._paint(selected)
        for item, shape in zip(self.items, plan.shapes, strict=True):
            # A line stays within reach where it crosses a zone, and a small zone inside a large one.
            item.setZValue(12 if isinstance(shape, Line) else 10 + 1 / (shape.width * shape.height))
            if not self._dragging:
                with QSignalBlocker(item):
                    item.place(shape)

    def _paint(self, selected: int) -> None:
        plan = self._desk.plan
        for index, item in enumerate(self.items):
            dashes = Qt.PenStyle.SolidLine if index < len(plan.measurements) else Qt.PenStyle.DashLine
            colour = self._judged.get(index) or colour_of(plan, index)
            item.setPen(pg.mkPen(colour, width=2 if index == selected else 1, style=dashes))

    def judge(self, study: Study | None, selected: int) -> None:
        """Give each shape that has a tolerance the colour of its verdict."""
        verdicts = [study.inspection.verdict_of(one.name) for one in study.plan.measurements] if study else []
        self._judged = {index: VERDICT_COLOURS[one] for index, one in enumerate(verdicts) if one}
        self._paint(selected)

    def mark(self, index: int, stretches: Sequence[tuple[float, float]]) -> None:
        """Shade parts of a line. A study may lag behind the plan, so there may be none at that place."""
        if index < len(self.items) and isinstance(self.items[index], LineHandle):
            self.items[index].mark(stretches)

    def _made(self, is_line: bool, corners: int, index: int) -> Any:
        item: Any = LineHandle(corners) if is_line else PolygonHandle(corners) if corners else ZoneHandle()
        self._view.add_item(item)
        item.hoverPen = pg.mkPen("white", width=2)
        item.setAcceptedMouseButtons(Qt.MouseButton.LeftButton)
        item.sigClicked.connect(lambda *_: self.touched.emit(index))
        item.sigRegionChanged.connect(lambda _: self._follow(index, self._desk.propose, dragging=True))
        item.sigRegionChangeFinished.connect(lambda _: self._follow(index, self._desk.commit, dragging=False))
        return item

    def _follow(self, index: int, tell: Callable[[Plan], None], dragging: bool) -> None:
        study, plan = self._desk.study, self._desk.plan
        if study is None:
            return
        with suppress(InputError):  # dragged off the map or down to nothing: it keeps its last shape
            within = QRectF(0, 0, *study.result.trusted.shape[::-1])
            plan = plan.with_shape(index, self.items[index].moved(plan.shapes[index], within))
        self._dragging = dragging
        try:
            tell(plan)
            self.touched.emit(index)
        finally:
            self._dragging = False
