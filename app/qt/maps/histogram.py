"""A colour bar under the map's histogram, on which the ends of the scale are dragged."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from app.qt.maps.map_items import ColourBar
from app.qt.theme import DISABLED, TEXT
from recon.colour_scales import auto_levels, sample_of

_BINS, _HEIGHT_PX = 96, 24


class Histogram(ColourBar):
    """Counts are drawn logarithmically, so that a small object shows beside its substrate."""

    dragged = Signal(object)
    """The new levels, or None after a double click."""

    def __init__(self) -> None:
        super().__init__(top_px=_HEIGHT_PX + 3, widest_px=2000)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setToolTip("Drag either end of the colour scale. A double click sets it automatically.")
        self._heights = np.zeros(_BINS)
        self._held: int | None = None

    def show_values(self, values: NDArray[Any], trusted: NDArray[np.bool_] | None) -> None:
        if self._held is not None:
            return  # the axis must not move under the mouse
        sample = sample_of(values, trusted)
        ends = *self.levels, *(auto_levels(sample[None]) if sample.size and np.ptp(sample) else ())
        margin = 0.04 * (max(ends) - min(ends))
        self.span = min(ends) - margin, max(ends) + margin
        counts = np.log1p(np.histogram(sample.astype(float), _BINS, self.span)[0])
        self._heights = counts / max(counts.max(), 1)

    def paint_more(self, painter: QPainter, bar: QRectF) -> None:
        width = bar.width() / _BINS
        for index, share in enumerate(self._heights.tolist()):
            column = QRectF(bar.left() + index * width, bar.top() - 1, width + 1, -share * _HEIGHT_PX)
            painter.fillRect(column.normalized(), QColor(DISABLED))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(TEXT))
        painter.setBrush(QColor(TEXT))
        for x in map(self.x_of, self.levels):
            painter.drawLine(QPointF(x, 2), QPointF(x, bar.bottom()))
            painter.drawRoundedRect(QRectF(x - 2.5, bar.top() - 3, 5, bar.height() + 4), 2, 2)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._held = int(np.argmin([abs(self.x_of(one) - event.position().x()) for one in self.levels]))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is None:
            return
        bar, (first, last), (low, high) = self.bar, self.span, self.levels
        share = min(max((event.position().x() - bar.left()) / bar.width(), 0), 1)
        value, least = first + share * (last - first), (last - first) / 200
        self.dragged.emit((low, max(value, low + least)) if self._held else (min(value, high - least), high))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.dragged.emit(None)
