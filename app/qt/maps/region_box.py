"""A rectangle that the operator drags over a map."""

import pyqtgraph as pg
from PySide6.QtCore import QObject, QRectF, QSignalBlocker, Signal

from app.pictures import inside
from app.qt.theme import WARNING
from app.qt.widgets.controls import button
from app.qt.widgets.map_view import MapView
from recon.measure.shapes import Point
from recon.settings import Region

_LEAST_SIDE_PX = 32


class RegionBox(QObject):
    """`button` starts one, or removes it. `changed` gives a Region or None, when a drag has ended."""

    changed = Signal(object)

    def __init__(self, view: MapView, text: str, tip: str) -> None:
        super().__init__(view)
        self.region: Region | None = None
        self._view, self._shape = view, (0, 0)
        self.button = button(text, self._toggle, icon_name="selection-drag", tip=tip, role="flat")
        self.button.setCheckable(True)
        self.button.setEnabled(False)
        pen = pg.mkPen(WARNING, width=1.5)
        self.roi = pg.ROI((0, 0), (1, 1), pen=pen, handlePen=pen, rotatable=False)
        self.roi.handleSize = 7
        for x, y in ((0, 0), (0, 1), (1, 0), (1, 1)):
            self.roi.addScaleHandle((x, y), (1 - x, 1 - y))
        self.roi.setZValue(20)
        self.roi.hide()
        view.view_box.addItem(self.roi, ignoreBounds=True)
        self.roi.sigRegionChangeFinished.connect(self._dragged)

    def set_shape(self, shape: tuple[int, int]) -> None:
        """Keep within a frame of (rows, columns). A region that no longer fits is dropped."""
        if shape != self._shape:
            self._shape = shape
            self.roi.maxBounds = QRectF(0, 0, shape[1], shape[0])
            self.button.setEnabled(True)
            if self.region and not inside(self.region, shape):
                self._choose(None)

    def set_region(self, region: Region | None) -> None:
        self.region = region
        self.button.setChecked(region is not None or self._view.sketch.started_by(self.button))
        self.roi.setVisible(region is not None)
        if region:
            with QSignalBlocker(self.roi):
                self.roi.setPos(region[:2])
                self.roi.setSize(region[2:])

    def _choose(self, region: Region | None) -> None:
        self.set_region(region)
        self.changed.emit(region)

    def _toggle(self) -> None:
        if self.button.isChecked():
            self._view.sketch.begin(self.button, "box", self._drawn)
        else:
            self._view.sketch.cancel()
            self._choose(None)

    def _drawn(self, corners: list[Point]) -> None:
        (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
        self._choose(self._snapped(left, top, right - left, bottom - top))

    def _dragged(self) -> None:
        self._choose(self._snapped(*self.roi.pos(), *self.roi.size()))

    def _snapped(self, x: float, y: float, width: float, height: float) -> Region:
        def along(start: float, length: float, most: int) -> tuple[int, int]:
            whole = min(max(round(length), _LEAST_SIDE_PX), most)
            return min(max(round(start), 0), most - whole), whole

        (left, across), (top, down) = along(x, width, self._shape[1]), along(y, height, self._shape[0])
        return Region(left, top, across, down)
