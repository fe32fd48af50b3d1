"""The surface in 3-D, with axes. It is drawn on the CPU, so it needs no OpenGL and suits a remote desktop."""

import itertools
import math

import cv2
import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from app.qt.maps.map_items import colour_table
from app.qt.theme import BACKGROUND, DISABLED, MUTED, TEXT
from app.qt.widgets.units import round_length
from recon.colour_scales import levels_for
from recon.measure.study import Study

_POINTS, _POINTS_IN_A_DRAG = 640, 280
"""Along the longer side. More would hold up the window."""
_RELIEF = 0.3
"""The surface's drawn depth, as a share of its width."""
_START = math.radians(-30), math.radians(28), 1.0
Floats = NDArray[np.float32]


class SurfaceView(QWidget):
    """A parallel projection, so that one scale holds along each axis. Untrusted pixels leave holes."""

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip("Drag to turn, and use the wheel to zoom. A double click resets the view.")
        self.azimuth, self.elevation, self._zoom = _START
        self.axes: list[tuple[str, float, float]] = []
        """The name and the ends of x, y and z."""
        self._shown: tuple[object, float | None] = None, None
        self._share = np.zeros((0, 0), np.float32)
        self._caption = ""
        self._held: QPointF | None = None
        self._drawn: tuple[object, QImage] | None = None

    def show_study(self, study: Study | None) -> None:
        if study is None:
            self.axes, self._shown = [], (None, None)
            self.update()
            return
        surface, step = study.surface, study.plan.material.index_step
        if self._shown[0] is surface.optical_thickness_m and self._shown[1] == step:
            return
        self._shown, self._drawn = (surface.optical_thickness_m, step), None
        z_nm = surface.optical_thickness_m * np.float32(1e9 / (step or 1))
        low, high = levels_for("thickness", z_nm)
        self._share = ((z_nm - low) / (high - low)).clip(0, 1)
        height_um, width_um = (side * surface.pitch_m * 1e6 for side in z_nm.shape)
        name = "Optical thickness" if step is None else "Height"
        self.axes = [("x (µm)", 0, width_um), ("y (µm)", 0, height_um), ("nm", low, high)]
        stretch = _RELIEF * max(width_um, height_um) * 1e3 / (high - low)
        caveat = "" if study.result.quantitative else ", not quantitative"
        self._caption = f"{name}{caveat}, stretched {float(f'{stretch:.2g}'):g} times"
        if not np.isfinite(z_nm).any():
            self._caption = "No pixel of the thickness is trusted."
        self.update()

    def _project(
        self, x: Floats | float, y: Floats | float, z: Floats | float
    ) -> tuple[Floats, Floats, Floats]:
        """From shares of each axis to the widget's x and y, and how near the point is."""
        (rows, columns), longer = self._share.shape, max(self._share.shape)
        across, down = (x - 0.5) * (columns / longer), (y - 0.5) * (rows / longer)
        cos, sin, tilt = math.cos(self.azimuth), math.sin(self.azimuth), self.elevation
        right, near, up = across * cos - down * sin, across * sin + down * cos, (z - 0.5) * _RELIEF
        diagonal = math.hypot(rows, columns) / longer
        tall = diagonal * math.sin(tilt) + _RELIEF * math.cos(tilt)
        scale = self._zoom * max(min((self.width() - 110) / diagonal, (self.height() - 36) / tall), 20)
        return (
            np.asarray(self.width() / 2 + scale * right, np.float32),
            np.asarray(self.height() / 2 + scale * (near * math.sin(tilt) - up * math.cos(tilt)), np.float32),
            np.asarray(near, np.float32),
        )

    def _point(self, x: float, y: float, z: float) -> QPointF:
        across, down, _ = self._project(x, y, z)
        return QPointF(float(across), float(down))

    def _render(self) -> QImage:
        """Each point is a short upright stroke down to its lowest neighbour, drawn from the back forwards."""
        ratio, factor = self.devicePixelRatioF(), (_POINTS_IN_A_DRAG if self._held else _POINTS)
        size = [max(2, side * factor // max(self._share.shape)) for side in self._share.shape[::-1]]
        share = np.asarray(cv2.resize(self._share, size, interpolation=cv2.INTER_LINEAR), np.float32)
        known = np.isfinite(share)
        y, x = (np.indices(share.shape, np.float32) + 0.5) / np.reshape(share.shape, (2, 1, 1)).astype(
            np.float32
        )
        slope_down, slope_across = np.nan_to_num(np.gradient(share * (_RELIEF * factor)))
        light = (0.82 + 0.18 * np.tanh(slope_across + slope_down))[known, None]
        colours = (colour_table("viridis")[(share[known] * 255).astype(np.uint8)] * light).astype(np.uint32)
        argb = 0xFF000000 | colours[:, 0] << 16 | colours[:, 1] << 8 | colours[:, 2]
        foot = cv2.erode(np.where(known, share, 1), np.ones((3, 3), np.uint8))
        across, top, near = self._project(x[known], y[known], share[known])
        bottom = self._project(x[known], y[known], np.asarray(foot, np.float32)[known])[1]
        # No finer than the points lie, or the surface would have gaps.
        spacing = float(np.hypot(*(self._point(1, 0, 0) - self._point(0, 0, 0)).toTuple())) / size[0]
        across_px = float(np.hypot(*(self._point(0, 1, 0) - self._point(0, 0, 0)).toTuple())) / size[1]
        fineness = min(ratio, 0.7 / max(spacing, across_px))
        picture = np.zeros(
            (math.ceil(self.height() * fineness), math.ceil(self.width() * fineness)), np.uint32
        )
        order = np.argsort(near)
        column, first, last = ((one[order] * fineness).astype(np.int32) for one in (across, top, bottom))
        first, last = first.clip(0), (last + 1).clip(None, len(picture) - 1)
        lengths = (last - first + 1).clip(0) * ((column >= 0) & (column < picture.shape[1]))
        rows = np.repeat(first - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
        picture[rows, np.repeat(column, lengths)] = np.repeat(argb[order], lengths)
        image = QImage(picture.data, *picture.shape[::-1], QImage.Format.Format_ARGB32_Premultiplied).copy()
        image.setDevicePixelRatio(fineness)
        return image

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(BACKGROUND))
            if not self.axes:
                return
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            seen_as = self.azimuth, self.elevation, self._zoom, self.size(), self._held is None
            if self._drawn is None or self._drawn[0] != seen_as:
                self._drawn = seen_as, self._render()
            corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
            painter.setPen(QColor(DISABLED))
            for one, other in itertools.pairwise([*corners, corners[0]]):
                painter.drawLine(self._point(*one, 0), self._point(*other, 0))
            image = self._drawn[1]
            painter.drawImage(QRectF(QPointF(), image.deviceIndependentSize()), image, QRectF(image.rect()))
            front_x, front_y = max(
                corners, key=lambda corner: float(self._project(corner[0], corner[1], 0)[2])
            )
            left = min(corners, key=lambda corner: self._point(corner[0], corner[1], 0).x())
            self._draw_axis(painter, 0, (0, front_y, 0), (1, front_y, 0))
            self._draw_axis(painter, 1, (front_x, 0, 0), (front_x, 1, 0))
            self._draw_axis(painter, 2, (*left, 0), (*left, 1))
            painter.setPen(QColor(TEXT))
            painter.drawText(self.rect().adjusted(8, 5, -8, 0), Qt.AlignmentFlag.AlignLeft, self._caption)

    def _draw_axis(self, painter: QPainter, axis: int, first: tuple[int, ...], last: tuple[int, ...]) -> None:
        name, low, high = self.axes[axis]
        start, end = self._point(*first), self._point(*last)
        length = math.hypot(*(end - start).toTuple())
        if length < 24:  # seen from its end
            return
        out = QPointF((end - start).y(), -(end - start).x()) / length
        if QPointF.dotProduct(out, (start + end) / 2 - self._point(0.5, 0.5, 0)) < 0:
            out = -out

        def write(text: str, at: QPointF) -> None:
            painter.drawText(QRectF(at.x() - 40, at.y() - 8, 80, 16), Qt.AlignmentFlag.AlignCenter, text)

        painter.setPen(QColor(MUTED))
        painter.drawLine(start, end)
        step = round_length((high - low) / max(1.2, length / (50 if axis == 2 else 90)))
        for tick in np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0:
            at = start + (end - start) * float((tick - low) / (high - low))
            painter.drawLine(at, at + out * 4)
            write(f"{tick:g}", at + QPointF(out.x() * 20, out.y() * 13))
        write(
            name,
            end + QPointF(0, -14) if axis == 2 else (start + end) / 2 + QPointF(out.x() * 56, out.y() * 30),
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is not None:
            moved, self._held = (event.position() - self._held) / 150, event.position()
            self.azimuth -= moved.x()
            self.elevation = min(max(self.elevation + moved.y(), 0.05), math.pi / 2)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = None
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.azimuth, self.elevation, self._zoom = _START
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom = min(max(self._zoom * 1.001 ** event.angleDelta().y(), 0.5), 4)
        self.update()
