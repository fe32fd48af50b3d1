"""Every line's profile in its band of uncertainty, with two cursors on the selected one."""

from dataclasses import replace

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt

from app.qt.measure.desk import Desk
from app.qt.measure.handles import colour_of
from app.qt.theme import TEXT
from app.qt.widgets.plots import Plot
from app.work.steps import step_fit
from recon.errors import InputError
from recon.measure.kinds.profile import Profile, Values
from recon.measure.shapes import Line


class ProfilePlot(Plot):
    def __init__(self, desk: Desk) -> None:
        super().__init__("Distance (µm)", "nm")
        self._desk = desk
        self.heading = ""
        self._selected = -1
        self._length_um = 1.0
        self.curves: list[pg.PlotDataItem] = []
        self.bands: list[pg.BarGraphItem] = []
        self.zones: list[pg.LinearRegionItem] = []
        """Where the steps were fitted."""
        pen = pg.mkPen(TEXT, style=Qt.PenStyle.DashLine)
        self.cursors = [pg.InfiniteLine(movable=True, pen=pen) for _ in range(2)]
        for cursor in self.cursors:
            self.addItem(cursor, ignoreBounds=True)
            cursor.sigDragged.connect(lambda: self._follow_cursors(finished=False))
            cursor.sigPositionChangeFinished.connect(lambda: self._follow_cursors(finished=True))
        self.setMinimumHeight(110)

    def show_profiles(self, selected: int) -> None:
        study = self._desk.study
        self._selected = selected
        for item in (*self.curves, *self.bands, *self.zones):
            self.removeItem(item)
        self.curves, self.bands, self.zones = [], [], []
        for cursor in self.cursors:
            cursor.setVisible(cursor.moving)
        if study is not None:
            step = study.plan.material.index_step
            self.heading = "Optical thickness profiles" if step is None else "Height profiles"
            for index, measurement in enumerate(study.plan.measurements):
                if not isinstance(line := measurement.shape, Line):
                    continue
                try:
                    profile = study.profile(line)
                except InputError:  # its reading says why
                    continue
                self._draw(profile, colour_of(study.plan, index), 1e9 / (step or 1))
                for stretch in step_fit(study, measurement).zones:
                    self._shade(
                        np.multiply(stretch, profile.distance_m[-1] * 1e6), colour_of(study.plan, index)
                    )
                if index == selected and measurement.kind == "profile":
                    self._place_cursors(line, profile.distance_m[-1] * 1e6)

    def _draw(self, profile: Profile, colour: str, nm_per_m: float) -> None:
        x_um, y_nm = profile.distance_m * 1e6, profile.optical_thickness_m * nm_per_m
        self.curves.append(self.curve(colour))
        self.curves[-1].setData(x_um, y_nm)
        if profile.uncertainty_m is not None and profile.used.any():
            self.bands.append(self.band(colour, x_um, y_nm, profile.uncertainty_m * abs(nm_per_m)))

    def _shade(self, ends_um: Values, colour: str) -> None:
        self.zones.append(
            pg.LinearRegionItem(ends_um, brush=f"{colour}30", pen=pg.mkPen(None), movable=False)
        )
        self.zones[-1].setZValue(-2)
        self.addItem(self.zones[-1], ignoreBounds=True)

    def _place_cursors(self, line: Line, length_um: float) -> None:
        self._length_um = length_um
        for cursor, fraction in zip(self.cursors, line.cursors, strict=True):
            cursor.show()
            if not cursor.moving:
                with QSignalBlocker(cursor):
                    cursor.setBounds((0, length_um))
                    cursor.setValue(fraction * length_um)

    def _follow_cursors(self, finished: bool) -> None:
        plan = self._desk.plan
        if 0 <= self._selected < len(plan.shapes) and isinstance(line := plan.shapes[self._selected], Line):
            first, second = (float(cursor.value() / self._length_um) for cursor in self.cursors)
            plan = plan.with_shape(self._selected, replace(line, cursors=(first, second)))
            (self._desk.commit if finished else self._desk.propose)(plan)
