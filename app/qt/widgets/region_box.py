"""A rectangle that the operator drags over a map."""

import pyqtgraph as pg
from PySide6.QtCore import QObject, QRectF, QSignalBlocker, Signal

from app.pictures import inside
from app.qt.theme import WARNING
from app.qt.widgets.controls import button
from app.qt.widgets.map_view import MapView
from recon.settings import Region

_LEAST_SIDE_PX, _USUAL_SIDE_PX = 32, 512


class RegionBox(QObject):
    """`button` turns it on and off. `changed` gives a Region or None, when a drag has ended."""

    changed = Signal(object)

    def __init__(self, view: MapView, text: str, tip: str) -> None:
        super().__init__(view)
        self.region: Region | None = None
        self._shape = 0, 0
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
        self.button.setChecked(region is not None)
        self.roi.setVisible(region is not None)
        if region:
            with QSignalBlocker(self.roi):
                self.roi.setPos(region[:2])
                self.roi.setSize(region[2:])

    def _choose(self, region: Region | None) -> None:
        self.set_region(region)
        self.changed.emit(region)

    def _toggle(self) -> None:
        rows, columns = self._shape
        width, height = min(columns / 2, _USUAL_SIDE_PX), min(rows / 2, _USUAL_SIDE_PX)
        middle = self._snapped((columns - width) / 2, (rows - height) / 2, width, height)
        self._choose(middle if self.button.isChecked() else None)

    def _dragged(self) -> None:
        self._choose(self._snapped(*self.roi.pos(), *self.roi.size()))

    def _snapped(self, x: float, y: float, width: float, height: float) -> Region:
        def along(start: float, length: float, most: int) -> tuple[int, int]:
            whole = min(max(round(length), _LEAST_SIDE_PX), most)
            return min(max(round(start), 0), most - whole), whole

        (left, across), (top, down) = along(x, width, self._shape[1]), along(y, height, self._shape[0])
        return Region(left, top, across, down)
