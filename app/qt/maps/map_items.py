"""What is drawn over and beside a map, at a constant size on the screen."""

from functools import cache
from typing import Any

import cv2
import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPaintEvent, QTransform, qRgb
from PySide6.QtWidgets import QWidget

from app.qt.theme import BACKGROUND, MUTED
from app.qt.widgets.units import format_length, round_length
from recon.colour_scales import Levels

COLOURS = {
    "viridis": "Viridis",
    "cividis": "Cividis",
    "heat": "Inferno",
    "turbo": "Turbo",
    "grey": "Grey",
    "diverging": "Blue to red",
    "cyclic": "Twilight",
}
_OPENCV_MAPS = {
    "viridis": cv2.COLORMAP_VIRIDIS,
    "cividis": cv2.COLORMAP_CIVIDIS,
    "heat": cv2.COLORMAP_INFERNO,
    "turbo": cv2.COLORMAP_TURBO,
    "cyclic": cv2.COLORMAP_TWILIGHT,
}
_RAMPS = {"grey": [(0, 0, 0), (255, 255, 255)], "diverging": [(59, 76, 192), (221, 221, 221), (180, 4, 38)]}
CLIPPED_COLOUR = "#ff2bd6"


@cache
def colour_table(colours: str) -> NDArray[np.uint8]:
    """Return (256, RGB) for one of `COLOURS`."""
    if stops := _RAMPS.get(colours):
        at = np.linspace(0, len(stops) - 1, 256)
        table = np.transpose([np.interp(at, range(len(stops)), one) for one in np.transpose(stops)]).round()
    else:
        table = cv2.applyColorMap(np.arange(256, dtype=np.uint8), _OPENCV_MAPS[colours]).reshape(256, 3)[
            :, ::-1
        ]
    return np.ascontiguousarray(table, np.uint8)


class MapImage(pg.GraphicsObject):  # type: ignore[misc]
    """An image in 256 colours, averaged down to the screen's pixels. It draws 2048² in a few milliseconds."""

    def __init__(self) -> None:
        super().__init__()
        self._bytes: NDArray[Any] | None = None
        self._table: list[int] = []
        self._extent = QRectF()
        self._mosaic = self._cyclic = False
        self._drawn: tuple[int, QImage] | None = None

    def set_image(
        self,
        values: NDArray[Any],
        levels: tuple[float, float],
        table: NDArray[np.uint8],
        extent: QRectF,
        mosaic: bool,
    ) -> None:
        self.prepareGeometryChange()
        gain = 255 / (levels[1] - levels[0])
        if values.dtype not in (np.uint8, np.uint16, np.float32, np.float64):
            values = values.astype(np.float32)
        self._bytes = cv2.addWeighted(values, gain, values, 0, -gain * levels[0], dtype=cv2.CV_8U)
        self._table = [qRgb(*colour) for colour in table.tolist()]
        # The mean of +π and −π is not 0, so a scale whose ends meet is never averaged.
        self._cyclic = np.allclose(table[0], table[-1], atol=16)
        self._extent, self._mosaic, self._drawn = extent, mosaic, None
        self.update()

    def clear(self) -> None:
        self._bytes = self._drawn = None
        self.update()

    def boundingRect(self) -> QRectF:
        return self._extent

    def paint(self, painter: QPainter, *_: object) -> None:
        if self._bytes is None:
            return
        rows, columns = self._bytes.shape[:2]
        zoom = abs(painter.deviceTransform().m11()) * self._extent.width() / columns
        shows_pixels = zoom >= 3 or abs(zoom - 1) < 0.01
        block = min(max(int(1 / max(zoom, 1e-3)), 1), rows, columns)
        if self._mosaic and not shows_pixels:
            block += block % 2  # whole Bayer cells, or they beat with the screen's pixels
        if self._drawn is None or self._drawn[0] != block:
            self._drawn = block, self._averaged(self._bytes, block)
        image = self._drawn[1]
        target = QRectF(self._extent)
        target.setWidth(target.width() * image.width() * block / columns)
        target.setHeight(target.height() * image.height() * block / rows)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not shows_pixels)
        painter.drawImage(target, image)

    def _averaged(self, values: NDArray[Any], block: int) -> QImage:
        rows, columns = (length // block for length in values.shape[:2])
        whole = values[: rows * block, : columns * block]
        method = cv2.INTER_NEAREST if self._cyclic else cv2.INTER_AREA
        small = cv2.resize(whole, (columns, rows), interpolation=method)
        image = QImage(small.data, columns, rows, small.strides[0], QImage.Format.Format_Indexed8)
        image.setColorTable(self._table)
        return image.convertToFormat(QImage.Format.Format_RGB32)


class Marks(pg.GraphicsObject):  # type: ignore[misc]
    """Fills the pixels of a mask with a colour, or without one dims and hatches them."""

    def __init__(self, colour: str | None = None) -> None:
        super().__init__()
        self._colour = colour
        self._mask, self._extent = QImage(), QRectF()

    def set_mask(self, mask: NDArray[np.bool_] | None, extent: QRectF) -> None:
        self.prepareGeometryChange()
        self._mask, self._extent = QImage(), QRectF()
        if mask is not None and mask.any():
            alpha = np.ascontiguousarray(mask, np.uint8) * np.uint8(255)
            rows, columns = mask.shape
            self._mask = QImage(alpha.data, columns, rows, columns, QImage.Format.Format_Alpha8).copy()
            self._extent = extent
        self.update()

    def boundingRect(self) -> QRectF:
        return self._extent

    def paint(self, painter: QPainter, *_: object) -> None:
        if self._mask.isNull():
            return
        ratio = painter.device().devicePixelRatioF()
        layer = QImage(painter.window().size() * ratio, QImage.Format.Format_ARGB32_Premultiplied)
        layer.fill(0)
        with QPainter(layer) as stencil:
            stencil.setTransform(painter.worldTransform() * QTransform.fromScale(ratio, ratio))
            stencil.drawImage(self._extent, self._mask)
            stencil.resetTransform()
            stencil.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
            stencil.fillRect(layer.rect(), QBrush(QColor(self._colour) if self._colour else _stripes(ratio)))
        layer.setDevicePixelRatio(ratio)
        painter.setWorldTransform(QTransform())
        painter.drawImage(0, 0, layer)


def _stripes(ratio: float) -> QImage:
    side = round(8 * ratio)
    tile = QImage(side, side, QImage.Format.Format_ARGB32)
    tile.fill(QColor(0, 0, 0, 110))
    for x in range(side):
        for width in range(round(ratio)):
            tile.setPixelColor(x, (width - 1 - x) % side, QColor(255, 255, 255, 170))
    return tile


class ScaleBar(pg.GraphicsObject):  # type: ignore[misc]
    """A bar of a round length in the lower left corner of what is visible of an image."""

    _MOST_PX = 110

    def __init__(self, view_box: pg.ViewBox, image: MapImage) -> None:
        super().__init__()
        self._view_box, self._image = view_box, image
        self._pitch_m: float | None = None
        self.length_m = self.length_px = 0.0
        self.setParentItem(view_box)
        self.setZValue(100)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        view_box.sigTransformChanged.connect(self._follow)

    def set_pitch(self, pitch_m: float | None) -> None:
        self._pitch_m = pitch_m
        self._follow()

    def _follow(self) -> None:
        box = self._view_box
        self.setVisible(bool(self._pitch_m) and box.width() > 0)
        if not self._pitch_m or box.width() <= 0:
            return
        screen_pitch_m = self._pitch_m * box.viewRect().width() / box.width()
        seen = self._image.mapRectToItem(box, self._image.boundingRect()).intersected(box.rect())
        self.length_m = round_length(min(max(seen.width() / 3, 30), self._MOST_PX) * screen_pitch_m)
        self.length_px = self.length_m / screen_pitch_m
        self.setPos((box.rect() if seen.isEmpty() else seen).bottomLeft() + QPointF(4, -4))
        self.update()

    def boundingRect(self) -> QRectF:
        return QRectF(0, -24, self._MOST_PX + 10, 24)

    def paint(self, painter: QPainter, *_: object) -> None:
        width = max(self.length_px, 42) + 10
        painter.fillRect(QRectF(0, -24, width, 24), QColor(0, 0, 0, 140))
        painter.fillRect(QRectF((width - self.length_px) / 2, -7, self.length_px, 3), QColor("white"))
        painter.setPen(QColor("white"))
        painter.drawText(
            QRectF(0, -24, width, 16), Qt.AlignmentFlag.AlignCenter, format_length(self.length_m)
        )


class ColourBar(QWidget):
    """The colour scale under a map, with round values in the map's unit."""

    def __init__(self, top_px: int = 5, widest_px: int = 440) -> None:
        super().__init__()
        self.setFixedHeight(top_px + 27)
        self._top_px, self._widest_px = top_px, widest_px
        self._strip = QImage()
        self.levels = self.span = (0.0, 1.0)
        """The values at the ends of the colours, and at the ends of the bar."""
        self.unit = ""

    def set_scale(self, table: NDArray[np.uint8] | None, levels: Levels, unit: str) -> None:
        self.levels, self.unit = levels, unit
        self._strip = QImage()
        if table is not None:
            self._strip = QImage(table.tobytes(), len(table), 1, QImage.Format.Format_RGB888).copy()
        self.update()

    def show_values(self, values: NDArray[Any], trusted: NDArray[np.bool_] | None) -> None:
        self.span = self.levels

    @property
    def bar(self) -> QRectF:
        unit_px = self.fontMetrics().horizontalAdvance(self.unit) + 8
        width = max(min(self.width() - 30 - unit_px, self._widest_px), 1)
        return QRectF((self.width() - width - unit_px) / 2, self._top_px, width, 7)

    def x_of(self, value: float) -> float:
        return self.bar.left() + self.bar.width() * (value - self.span[0]) / (self.span[1] - self.span[0])

    def paint_more(self, painter: QPainter, bar: QRectF) -> None:
        """For a subclass to draw over the bar."""

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(BACKGROUND))
            if self._strip.isNull():
                return
            bar, (left, right) = self.bar, map(self.x_of, self.levels)
            painter.fillRect(bar, self._strip.pixelColor(255, 0))
            painter.fillRect(bar.adjusted(0, 0, left - bar.right(), 0), self._strip.pixelColor(0, 0))
            painter.drawImage(QRectF(left, bar.top(), right - left, bar.height()), self._strip)
            painter.setPen(QColor(MUTED))
            painter.drawText(QPointF(bar.right() + 8, bar.bottom() + 1), self.unit)
            low, high = self.span
            step = round_length((high - low) / max(2 if bar.width() > 130 else 1, bar.width() / 110))
            for tick in np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0:
                x = self.x_of(float(tick))
                painter.drawLine(QPointF(x, bar.bottom()), QPointF(x, bar.bottom() + 2))
                box = QRectF(x - 40, bar.bottom() + 3, 80, 15)
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, f"{tick:g}")
            self.paint_more(painter, bar)
