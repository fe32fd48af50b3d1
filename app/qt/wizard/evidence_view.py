"""Shows any step's evidence: a chart, pictures and a table."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QVBoxLayout, QWidget

from app.calibration.evidence import Chart, Evidence
from app.qt.theme import ACCENT, GOOD, TEXT, wavelength_colour
from app.qt.widgets.controls import Label
from app.qt.widgets.map_view import MapView, link_views
from app.qt.widgets.plots import Plot

MOST_PICTURES = 2


class EvidenceView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.plot = Plot("", "")
        self.views = [MapView() for _ in range(MOST_PICTURES)]
        link_views(*self.views)
        self.table = QGridLayout()
        self.table.setHorizontalSpacing(24)
        self.table.setAlignment(Qt.AlignmentFlag.AlignLeft)
        figures = QHBoxLayout()
        figures.addWidget(self.plot, 1)
        for view in self.views:
            figures.addWidget(view, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(figures, 1)
        layout.addLayout(self.table)
        layout.addStretch(0)
        self._layout = layout

    def show_evidence(self, evidence: Evidence) -> None:
        has_figures = bool(evidence.chart or evidence.pictures)
        self._layout.setStretch(0, has_figures)
        self._layout.setStretch(2, not has_figures)  # a table alone stands at the top
        self.plot.setVisible(evidence.chart is not None)
        if evidence.chart:
            self._draw(evidence.chart)
        for index, view in enumerate(self.views):
            view.setVisible(index < len(evidence.pictures))
        for view, picture in zip(self.views, evidence.pictures, strict=False):
            view.show_picture(picture)
        while item := self.table.takeAt(0):
            if label := item.widget():
                label.hide()
                label.deleteLater()
        for line, cells in enumerate(evidence.table):
            for place, text in enumerate(cells):
                side = Qt.AlignmentFlag.AlignRight if place else Qt.AlignmentFlag.AlignLeft
                self.table.addWidget(Label(text, None if line else "muted"), line, place, side)

    def _draw(self, chart: Chart) -> None:
        self.plot.clear()
        self.plot.setLabels(bottom=chart.x_label, left=chart.y_label)
        for curve in chart.curves:
            colour = ACCENT if curve.wavelength_m is None else wavelength_colour(curve.wavelength_m)
            self.plot.curve(colour, curve.name or None, chart.points).setData(
                np.asarray(curve.x), np.asarray(curve.y)
            )
        for (name, x), colour, height in zip(chart.marks.items(), (GOOD, TEXT), (0.92, 0.08), strict=False):
            pen = pg.mkPen(colour, style=Qt.PenStyle.DashLine)
            options = {"color": colour, "position": height, "anchors": [(0, 0.5), (0, 0.5)]}
            self.plot.addItem(pg.InfiniteLine(x, pen=pen, label=name, labelOpts=options))
        self.plot.enableAutoRange()
