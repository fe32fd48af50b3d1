"""Windows of their own for a lens's residual, the surface in 3-D, and a measurement against time."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QOpenGLContext
from PySide6.QtWidgets import QDialog, QVBoxLayout, QWidget

from app.pictures import Picture
from app.qt.bridge import in_background, queued
from app.qt.measure.exporting import CSV, EXCEL
from app.qt.theme import ACCENT, BACKGROUND
from app.qt.widgets.choosing import ask_and_save
from app.qt.widgets.controls import Choice, Label, OneLine, button, row
from app.qt.widgets.map_view import MapView, auto_levels
from app.qt.widgets.plots import Plot
from recon.files.export.tables import MEASUREMENT_COLUMNS, Cell, measurement_rows, write_measurement_rows
from recon.files.studies import open_series
from recon.measure.kinds.lens import LensFit
from recon.measure.plan import Measurement
from recon.measure.reading import UNITS
from recon.measure.shapes import Zone
from recon.measure.study import Study

_MESH_POINTS = 256
"""Along the longer side; a finer mesh would hold up the window while it is built."""
_RELIEF = 0.25
"""The surface's drawn depth, as a share of its width."""


class _View(QDialog):
    def __init__(self, parent: QWidget, title: str, *widgets: QWidget) -> None:
        super().__init__(parent.window())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        layout = QVBoxLayout(self)
        for index, widget in enumerate(widgets):
            layout.addWidget(widget, stretch=int(index == 0))
        self.resize(680, 540)


class ResidualView(_View):
    def __init__(self, parent: QWidget, study: Study, zone: Zone, fit: LensFit) -> None:
        self.map = MapView()
        super().__init__(parent, f"Lens residual: {study.name}", self.map)
        residual_nm = fit.residual_m[zone.y : zone.y + zone.height, zone.x : zone.x + zone.width] * 1e9
        fitted, pitch_m = np.isfinite(residual_nm), study.surface.pitch_m
        title = "Optical thickness less the cap (hatched: not fitted)"
        self.map.show_picture(
            Picture(title, np.nan_to_num(residual_nm), "nm", pitch_m, "viridis", trusted=fitted)
        )


@cache
def has_opengl() -> bool:
    return QOpenGLContext().create()


class SurfaceView(_View):
    """Untrusted pixels leave holes."""

    def __init__(self, parent: QWidget, study: Study) -> None:
        from pyqtgraph import opengl

        surface, step = study.surface, study.plan.material.index_step
        rows, columns = surface.optical_thickness_m.shape
        stride = -(-max(rows, columns) // _MESH_POINTS)
        z_nm = surface.optical_thickness_m[::stride, ::stride] * 1e9 / (step or 1)
        low_nm, high_nm = auto_levels(z_nm)
        share = np.nan_to_num((z_nm - low_nm) / (high_nm - low_nm))
        y, x = (np.indices(z_nm.shape) - np.reshape(z_nm.shape, (2, 1, 1)) / 2) / max(z_nm.shape)
        points = np.stack([x, -y, _RELIEF * (share - 0.5)], axis=-1)  # rows run down, so it is not mirrored
        at = np.arange(z_nm.size).reshape(z_nm.shape)
        a, b, c, d = at[:-1, :-1], at[1:, :-1], at[1:, 1:], at[:-1, 1:]
        faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
        faces = faces[np.isfinite(z_nm).ravel()[faces].all(axis=1)]
        colours = pg.colormap.get("viridis").map(share.clip(0, 1), "float")
        # Lit by hand, since pyqtgraph finds its normals in a slow loop.
        down, across = np.gradient(points[..., 2] * max(z_nm.shape))
        colours[..., :3] *= (0.8 + 0.2 * np.tanh(across + down))[..., None]

        self.scene = opengl.GLViewWidget()
        self.scene.setBackgroundColor(BACKGROUND)
        self.scene.setCameraPosition(distance=1.6, elevation=35, azimuth=-75)
        if len(faces):
            mesh = {"vertexes": points.reshape(-1, 3), "faces": faces, "vertexColors": colours.reshape(-1, 4)}
            self.scene.addItem(opengl.GLMeshItem(**mesh, smooth=True, computeNormals=False))
        pitch_um = surface.pitch_m * 1e6
        stretch = _RELIEF * max(rows, columns) * pitch_um * 1e3 / (high_nm - low_nm)
        caption = (
            f"{'Optical thickness' if step is None else 'Height'} from {low_nm:.0f} to {high_nm:.0f} nm, "
            f"over {columns * pitch_um:.4g} × {rows * pitch_um:.4g} µm, stretched {stretch:.2g} times. "
            "Drag to turn."
        )
        super().__init__(parent, f"Surface: {study.name}", self.scene, Label(caption, "muted", wrap=True))


class SeriesView(_View):
    """One measurement on every frame of a time-lapse, plotted as the frames are read."""

    def __init__(self, parent: QWidget, folder: Path, study: Study, measurement: Measurement) -> None:
        self.plot = Plot("Time (s)", "")
        self.curve = self.plot.curve(ACCENT, points=True)
        self.bars = pg.ErrorBarItem(pen=ACCENT)
        self.plot.addItem(self.bars)
        self.quantity = Choice[str]({})
        self.status = OneLine("Reading the frames…", "muted")
        self.export = button("Export…", self._export, icon_name="table-arrow-right")
        self.export.setEnabled(False)
        title = f"{measurement.name} against time: {folder.name}"
        super().__init__(parent, title, self.plot, row(self.quantity, self.export), self.status)
        self._folder, self._name = folder, measurement.name
        self._rows: list[tuple[Cell, ...]] = []
        self._points: dict[str, list[tuple[float, float, float | None]]] = {}
        self._units: dict[str, str] = {}
        self._frames = 0
        self.quantity.currentIndexChanged.connect(self._draw)

        closed, passed_over = threading.Event(), list[str]()
        self.finished.connect(lambda: closed.set())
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
            self.quantity.set_choices({name: name[0].upper() + name[1:] for name in self._points})
        self._draw()

    def _draw(self) -> None:
        if self.quantity.count():
            name = self.quantity.value()
            times_s, values, uncertainties = np.array(self._points[name], float).T
            self.curve.setData(times_s, values)
            self.bars.setData(x=times_s, y=values, height=2 * np.nan_to_num(uncertainties))
            self.plot.setLabel("left", f"{self.quantity.currentText()} ({self._units[name]})")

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
