"""The lines and zones on the map, which the operator drags.

The view counts from the corner of the first pixel, and a shape from its centre.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QObject, QPointF, QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen

from app.qt.measure.desk import Desk
from app.qt.widgets.map_view import MapView
from recon.errors import InputError
from recon.measure.plan import Plan
from recon.measure.shapes import Line, Zone

_COLOURS = ("#ff6b6b", "#ffb347", "#6fd3ff", "#f58cff", "#b8f26b", "#c9b2ff")
_GROUND_COLOUR = "#ffffff"


def colour_of(plan: Plan, index: int) -> str:
    return _COLOURS[index % len(_COLOURS)] if index < len(plan.measurements) else _GROUND_COLOUR


class LineHandle(pg.LineSegmentROI):  # type: ignore[misc]
    """Drawn with a band as wide as the line, and a dot at its start."""

    def __init__(self) -> None:
        self._width_px = 1
        super().__init__([(0, 0), (1, 1)], rotatable=False)

    def place(self, line: Line) -> None:
        self.prepareGeometryChange()
        self._width_px = line.width_px
        self.setPos(0, 0)
        for handle, (x, y) in zip(self.endpoints, (line.start, line.end), strict=True):
            self.movePoint(handle, QPointF(x + 0.5, y + 0.5), coords="parent")

    def moved(self, line: Line, shape: tuple[int, ...]) -> Line:
        ends = np.array([(self.pos() + end.pos()).toTuple() for end in self.endpoints]) - 0.5
        (x1, y1), (x2, y2) = ends.clip(0, (shape[1] - 1, shape[0] - 1)).round(2).tolist()
        return replace(line, start=(x1, y1), end=(x2, y2))

    def boundingRect(self) -> QRectF:
        half = self._width_px / 2
        return QRectF(super().boundingRect()).adjusted(-half, -half, half, half)

    def paint(self, painter: QPainter, *options: Any) -> None:
        start, end = (handle.pos() for handle in self.endpoints)
        band = QColor(self.pen.color())
        band.setAlpha(70)
        painter.setPen(QPen(band, self._width_px, Qt.PenStyle.SolidLine, Qt.PenCapStyle.FlatCap))
        painter.drawLine(start, end)
        super().paint(painter, *options)
        dot = pg.mkPen(self.pen.color(), width=7)
        dot.setCapStyle(Qt.PenCapStyle.RoundCap)
        painter.setPen(dot)
        painter.drawPoint(start)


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

    def moved(self, zone: Zone, shape: tuple[int, ...]) -> Zone:
        """The part that lies on the map."""
        corners = np.array([self.pos().toTuple(), (self.pos() + self.size()).toTuple()]).round()
        (left, top), (right, bottom) = corners.clip(0, shape[::-1]).astype(int).tolist()
        return replace(zone, x=left, y=top, width=right - left, height=bottom - top)

    def paint(self, painter: QPainter, *options: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(self.currentPen)
        (painter.drawEllipse if self._elliptical else painter.drawRect)(self.boundingRect())


class Handles(QObject):
    """Keeps one handle on the view for each shape of the desk's plan."""

    touched = Signal(int)

    def __init__(self, view: MapView, desk: Desk) -> None:
        super().__init__(desk)
        self._view, self._desk = view, desk
        self.items: list[Any] = []
        self._dragging = False

    def show(self, selected: int) -> None:
        plan = self._desk.plan
        kinds = [LineHandle if isinstance(shape, Line) else ZoneHandle for shape in plan.shapes]
        if kinds != [type(item) for item in self.items]:
            for item in self.items:
                item.blockSignals(True)
                self._view.remove_item(item)
            self.items = [self._made(kind(), index) for index, kind in enumerate(kinds)]
        for index, (item, shape) in enumerate(zip(self.items, plan.shapes, strict=True)):
            dashes = Qt.PenStyle.SolidLine if index < len(plan.measurements) else Qt.PenStyle.DashLine
            item.setPen(pg.mkPen(colour_of(plan, index), width=2 if index == selected else 1, style=dashes))
            # A line stays within reach where it crosses a zone, and a small zone inside a large one.
            item.setZValue(12 if isinstance(shape, Line) else 10 + 1 / (shape.width * shape.height))
            if not self._dragging:
                with QSignalBlocker(item):
                    item.place(shape)

    def _made(self, item: Any, index: int) -> Any:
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
            plan = plan.with_shape(
                index, self.items[index].moved(plan.shapes[index], study.result.trusted.shape)
            )
        self._dragging = dragging
        try:
            tell(plan)
            self.touched.emit(index)
        finally:
            self._dragging = False
