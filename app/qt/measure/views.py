"""Panels for the dock: a lens's residual, and a measurement against time."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QVBoxLayout, QWidget

from app.pictures import Picture
from app.qt.bridge import in_background, queued
from app.qt.theme import ACCENT
from app.qt.widgets.choosing import CSV, EXCEL, ask_and_save
from app.qt.widgets.controls import Choice, OneLine, button, capitalised, row
from app.qt.widgets.map_view import MapView
from app.qt.widgets.plots import Plot
from recon.colour_scales import levels_for
from recon.files.export.tables import MEASUREMENT_COLUMNS, Cell, measurement_rows, write_measurement_rows
from recon.files.studies import open_series
from recon.measure.kinds.lens import LensFit
from recon.measure.plan import Measurement
from recon.measure.reading import UNITS
from recon.measure.shapes import Zone
from recon.measure.study import Study


class ResidualView(MapView):
    def __init__(self, study: Study, zone: Zone, fit: LensFit) -> None:
        super().__init__()
        residual_nm = fit.residual_m[zone.y : zone.y + zone.height, zone.x : zone.x + zone.width] * 1e9
        fitted, levels = np.isfinite(residual_nm), levels_for("residual", residual_nm)
        picture = Picture(
            "Optical thickness less the cap",
            np.nan_to_num(residual_nm),
            "nm",
            study.surface.pitch_m,
            "diverging",
            levels,
            fitted,
            why=lambda y, x: "This place was not fitted.",
        )
        self.show_picture(picture, study.name)


class SeriesView(QWidget):
    """One measurement on every frame of a time-lapse, plotted as the frames are read."""

    def __init__(self, folder: Path, study: Study, measurement: Measurement) -> None:
        super().__init__()
        self.plot = Plot("Time (s)", "")
        self.curve = self.plot.curve(ACCENT, points=True)
        self.bars = pg.ErrorBarItem(pen=ACCENT)
        self.plot.addItem(self.bars)
        self.quantity = Choice[str]({})
        self.status = OneLine("Reading the frames…", "muted")
        self.export = button("Export…", self._export, icon_name="table-arrow-right")
        self.export.setEnabled(False)
        self.quantity.setMinimumWidth(180)
        self.plot.setMinimumHeight(100)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(row(self.quantity, self.status, None, self.export, margin=4))
        layout.addWidget(self.plot, 1)
        self._folder, self._name = folder, measurement.name
        self._rows: list[tuple[Cell, ...]] = []
        self._points: dict[str, list[tuple[float, float, float | None]]] = {}
        self._units: dict[str, str] = {}
        self._frames = 0
        self.quantity.currentIndexChanged.connect(self._draw)

        closed, passed_over = threading.Event(), list[str]()
        self.destroyed.connect(lambda: closed.set())
        plan = replace(study.plan, measurements=(measurement,))
        add, count = queued(self, self._add), queued(self, self._count_frame)

        def studies() -> Iterator[Study]:
            for one in open_series(folder, study.result.settings, plan, passed_over.append):
                if closed.is_set():
                    return
                yield one
                count()

        def read() -> list[str]:
            for one in measurement_rows(studies()):
                add(one)
            return passed_over

        in_background(self, read, self._finish)

    def _add(self, cells: tuple[Cell, ...]) -> None:
        self._rows.append(cells)
        named: dict[str, Any] = dict(zip(MEASUREMENT_COLUMNS, cells, strict=True))
        if named["measurement"] == self._name and named["quantity"] and named["time_s"] is not None:
            point = named["time_s"], named["value"], named["uncertainty"]
            self._points.setdefault(named["quantity"], []).append(point)
            self._units[named["quantity"]] = UNITS[named["unit"]][1]

    def _count_frame(self) -> None:
        self._frames += 1
        if self.quantity.count() != len(self._points):
            self.quantity.set_choices({name: capitalised(name) for name in self._points})
        self._draw()

    def _draw(self) -> None:
        if self.quantity.count():
            name = self.quantity.value()
            times_s, values, uncertainties = np.array(self._points[name], float).T
            self.curve.setData(times_s, values)
            self.bars.setData(x=times_s, y=values, height=2 * np.nan_to_num(uncertainties))
            self.plot.setLabel("left", self._units[name])

    def _finish(self, passed_over: list[str]) -> None:
        plotted = max(map(len, self._points.values()), default=0)
        text = f"{plotted} of {self._frames + len(passed_over)} frames plotted."
        if plotted < self._frames:
            text += f" {self._frames - plotted} have no time, or could not be measured."
        self.status.show_text(" ".join([text, *passed_over[:3]]), "warning" if passed_over else "muted")
        self.export.setEnabled(bool(self._rows))

    def _export(self) -> None:
        def write(path: Path, overwrite: bool) -> None:
            write_measurement_rows(path, self._rows, overwrite=overwrite)

        suggested = self._folder.with_name(f"{self._folder.name} against time")
        ask_and_save(
            self, suggested, EXCEL | CSV, write, lambda path: self.status.show_text(f"Saved {path.name}")
        )
