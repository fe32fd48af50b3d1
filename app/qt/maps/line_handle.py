"""A line on a map, whose ends and corners the operator drags."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPainterPathStroker, QPen, QPolygonF

from recon.measure.shapes import Line, Point


def pixel_centres(points: Sequence[Point], within: QRectF) -> list[Point]:
    """A view counts from the corner of the first pixel, and a shape from its centre."""
    first, last = (within.left(), within.top()), (within.right() - 1, within.bottom() - 1)
    return [(x, y) for x, y in (np.array(points) - 0.5).clip(first, last).round(2).tolist()]


class LineHandle(pg.LineSegmentROI):  # type: ignore[misc]
    """Drawn with a band as wide as the line, and a dot at its start. A radius has its circle."""

    def __init__(self, corners: int = 0) -> None:
        self._line = Line((0, 0), (1, 1))
        self._marked: Sequence[tuple[float, float]] = ()
        super().__init__([(0, 0), (1, 1)], rotatable=False)
        for _ in range(corners):
            self.addFreeHandle((0, 0))

    def place(self, line: Line) -> None:
        self.prepareGeometryChange()
        self._line = line
        self.setPos(0, 0)
        for handle, (x, y) in zip(self.endpoints, (line.start, line.end, *line.via), strict=True):
            self.movePoint(handle, QPointF(x + 0.5, y + 0.5), coords="parent")

    def mark(self, stretches: Sequence[tuple[float, float]]) -> None:
        """Shade these parts of the band, each from one share of the line's length to another."""
        self._marked = stretches
        self.update()

    def moved(self, line: Line, within: QRectF) -> Line:
        start, *via, end = pixel_centres([(self.pos() + one).toTuple() for one in self._points()], within)
        return replace(line, start=start, via=tuple(via), end=end)

    def _points(self) -> list[QPointF]:
        places = [QPointF(handle.pos()) for handle in self.endpoints]
        return [*places[:1], *places[2:], *places[1:2]]

    def shape(self) -> QPainterPath:
        """Where the mouse takes hold of it."""
        if not self._line.via:
            return QPainterPath(super().shape())
        path, stroker = QPainterPath(), QPainterPathStroker()
        path.addPolygon(QPolygonF(self._points()))
        stroker.setWidth(8 * (self.pixelWidth() or 1))
        return stroker.createStroke(path)

    def _path(self) -> QPainterPath:
        path, points = QPainterPath(), self._points()
        path.addPolygon(QPolygonF(points))
        if self._line.around:
            radius = pg.Point(points[-1] - points[0]).length()
            path.addEllipse(points[0], radius, radius)
        return path

    def boundingRect(self) -> QRectF:
        half = self._line.width_px / 2
        return (self._path().boundingRect() | QRectF(super().boundingRect())).adjusted(
            -half, -half, half, half
        )

    def paint(self, painter: QPainter, *options: Any) -> None:
        def band(opacity: int) -> QPen:
            colour = QColor(self.pen.color())
            colour.setAlpha(opacity)
            return QPen(colour, self._line.width_px, Qt.PenStyle.SolidLine, Qt.PenCapStyle.FlatCap)

        path = self._path()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.strokePath(path, band(70))
        painter.setPen(band(170))
        for first, last in self._marked:
            painter.drawLine(path.pointAtPercent(first), path.pointAtPercent(last))
        painter.strokePath(path, self.currentPen)
        dot = pg.mkPen(self.pen.color(), width=7)
        dot.setCapStyle(Qt.PenCapStyle.RoundCap)
        painter.setPen(dot)
        painter.drawPoint(self._points()[0])
