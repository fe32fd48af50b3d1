"""Outlines, numbers and verdicts on the map. They are drawn on the screen's pixels, so any zoom suits."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QTransform

from app.qt.measure.objects.found import Findings
from recon.files.export.objects.pictures import outline_image
from recon.measure.objects.census import Census
from recon.measure.shapes import Line
from recon.measure.study import Study
from recon.measure.tolerances import VERDICT_COLOURS

_ROOM_PX = 2400
"""Square pixels of the screen for each object in sight, with which numbers and bold outlines still fit."""


class Overlay(pg.GraphicsObject):  # type: ignore[misc]
    def __init__(self, findings: Findings) -> None:
        super().__init__()
        self._findings = findings
        self._extent = QRectF()
        self._drawn: tuple[object, QImage] | None = None
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        findings.changed.connect(self._take)
        findings.selected.connect(self._take)

    def _take(self) -> None:
        self.prepareGeometryChange()
        study, self._drawn = self._findings.study, None
        self._extent = QRectF(0, 0, *study.result.trusted.shape[::-1]) if study else QRectF()
        self.update()

    def boundingRect(self) -> QRectF:
        return self._extent

    def paint(self, painter: QPainter, *_: object) -> None:
        if (study := self._findings.study) is None or not (study.census or study.inspection.checks):
            return
        to_screen = painter.worldTransform()
        area = to_screen.mapRect(self._extent).toAlignedRect() & painter.window()
        if area.isEmpty():
            return
        painter.setWorldTransform(QTransform())
        painter.setClipRect(area, Qt.ClipOperation.IntersectClip)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        font = painter.font()
        font.setPixelSize(10)
        painter.setFont(font)
        if study.census:
            self._paint_objects(painter, study.census, to_screen, area)
        _paint_verdicts(painter, study, to_screen)

    def _paint_objects(self, painter: QPainter, census: Census, to_screen: QTransform, area: QRect) -> None:
        chosen = self._findings.number
        colours = self._findings.colours | ({chosen: "#ffffff"} if chosen else {})
        places = {
            one.number: to_screen.map(QPointF(one.x_px + 0.5, one.y_px + 0.5)) for one in census.objects
        }
        in_sight = [number for number, place in places.items() if area.contains(place.toPoint())]
        roomy = len(in_sight) * _ROOM_PX <= area.width() * area.height()
        ratio = painter.device().devicePixelRatioF()
        if self._drawn is None or self._drawn[0] != (to_screen, area, ratio):
            seen = to_screen.inverted()[0].mapRect(QRectF(area))
            size = round(area.width() * ratio), round(area.height() * ratio)
            image = _outlines(census, colours, seen, size, round((1 + roomy) * ratio))
            self._drawn = (to_screen, area, ratio), image
        painter.drawImage(area, self._drawn[1])
        for number in in_sight if roomy else ():
            _paint_tag(painter, places[number], str(number), colours[number])
        if chosen and not roomy:
            painter.setPen(QPen(QColor("white"), 2))
            painter.drawEllipse(places[chosen], 18, 18)
            _paint_tag(painter, places[chosen] - QPointF(0, 18), str(chosen), colours[chosen])


def _outlines(
    census: Census, colours: dict[int, str], seen: QRectF, size: tuple[int, int], width_px: int
) -> QImage:
    """Each outline has a dark lining, which sets it off from any colour of the map."""
    columns, rows = (
        (start + (np.arange(count) + 0.5) * length / count).astype(int)
        for start, length, count in zip(seen.topLeft().toTuple(), seen.size().toTuple(), size, strict=True)
    )
    labels = census.labels.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
    lines = outline_image(labels, colours, width_px)
    lining = outline_image(labels, dict.fromkeys(colours, "#000000"), width_px + 1)
    lines[..., 3] |= lining[..., 3] >> 1
    return QImage(lines.data, *size, QImage.Format.Format_RGBA8888).copy()


def _paint_verdicts(painter: QPainter, study: Study, to_screen: QTransform) -> None:
    """Tag the middle of each drawn shape that has a tolerance."""
    for one in study.plan.measurements:
        if verdict := study.inspection.verdict_of(one.name):
            if isinstance(shape := one.shape, Line):
                x, y = np.mean(shape.points[:2], axis=0) + 0.5
            else:
                x, y = shape.x + shape.width / 2, shape.y + shape.height / 2
            _paint_tag(
                painter, to_screen.map(QPointF(x, y)) - QPointF(0, 12), verdict, VERDICT_COLOURS[verdict]
            )


def _paint_tag(painter: QPainter, middle: QPointF, text: str, colour: str) -> None:
    box = QRectF(0, 0, painter.fontMetrics().horizontalAdvance(text) + 5, 12)
    box.moveCenter(middle)
    painter.fillRect(box, QColor(colour))
    painter.setPen(QColor("black"))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
