"""One line through several views, with the profile of each picture in one plot. Nothing of it is saved."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import pyqtgraph as pg
from PySide6.QtCore import QRectF, QSignalBlocker

from app.pictures import Picture
from app.qt.maps.line_handle import LineHandle, pixel_centres
from app.qt.widgets.controls import button
from app.qt.widgets.map_view import MapView
from app.qt.widgets.plots import Plot
from app.work.comparing import common_part, profile_through
from recon.errors import InputError
from recon.measure.shapes import Line, Point


class Probe(Plot):
    """It has a curve of each colour. `draw` starts a new line on the first view."""

    def __init__(self, views: Sequence[MapView], colours: Sequence[str]) -> None:
        super().__init__("Distance (µm)", "")
        self.line: Line | None = None
        self.curves = [self.curve(colour) for colour in colours]
        self.draw = button("Profile", icon_name="vector-line", tip="Drag out another line", role="flat")
        self._pictures: Sequence[Picture | None] = ()
        self._within = QRectF()
        self._handles = [LineHandle() for _ in views]
        views[0].sketch.offer(self.draw, "line", self._drawn)
        for view, handle in zip(views, self._handles, strict=True):
            handle.setPen(pg.mkPen("#ff6b6b", width=1.5))
            handle.setZValue(20)
            handle.hide()
            view.view_box.addItem(handle, ignoreBounds=True)
            handle.sigRegionChanged.connect(partial(self._follow, dragging=True))
            handle.sigRegionChangeFinished.connect(partial(self._follow, dragging=False))

    def show_pictures(self, pictures: Sequence[Picture | None]) -> None:
        """Take a picture for each curve. The line stays while the part that they all cover does."""
        self._pictures, within = pictures, QRectF()
        if shown := [picture for picture in pictures if picture]:
            self.setLabel("left", shown[0].unit)
            with suppress(InputError):
                within = QRectF(*common_part(*shown))
        if within.isValid() and within != self._within:
            self._within, middle = within, within.center().y()
            ends = [(within.left() + share * within.width(), middle) for share in (0.05, 0.95)]
            self._drawn(ends)
        for handle in self._handles:
            handle.setVisible(within.isValid())
        self.draw.setEnabled(within.isValid())
        self._plot()

    def _drawn(self, ends: list[Point]) -> None:
        with suppress(InputError):  # too short
            start, end = pixel_centres(ends, self._within)
            self._take(Line(start, end))

    def _follow(self, handle: LineHandle, dragging: bool) -> None:
        with suppress(InputError):
            if self.line:
                self._take(handle.moved(self.line, self._within), handle if dragging else None)

    def _take(self, line: Line, held: LineHandle | None = None) -> None:
        self.line = line
        for handle in self._handles:
            if handle is not held:
                with QSignalBlocker(handle):
                    handle.place(line)
        self._plot()

    def _plot(self) -> None:
        for curve, picture in zip(self.curves, [*self._pictures, None, None], strict=False):
            curve.setData([], [])
            if picture and self.line:
                with suppress(InputError):  # the line is off this picture
                    curve.setData(*profile_through(picture, self.line))
