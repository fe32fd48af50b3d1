"""Histograms of two columns of the objects, and one against the other."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QSignalBlocker
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from app.qt.measure.objects.found import Findings
from app.qt.theme import ACCENT, BACKGROUND
from app.qt.widgets.controls import Choice, Label, OneLine, capitalised, row
from app.qt.widgets.dock import Tiles
from app.qt.widgets.plots import Plot
from recon.files.export.objects.plots import PLOTTED
from recon.measure.reading import UNITS


class ObjectPlots(QWidget):
    """Flagged objects are left out, as they are of the statistics. It is drawn only while in sight."""

    def __init__(self, findings: Findings) -> None:
        super().__init__()
        self._findings = findings
        self._labels: dict[str, str] = {}
        self.choices: list[Choice[str]] = [Choice({}) for _ in range(2)]
        self.scatter, *self.histograms = (Plot("", "") for _ in range(3))
        self.points = pg.ScatterPlotItem(size=7, pen=None)
        self.ring = pg.ScatterPlotItem(size=14, pen=pg.mkPen("white", width=2), brush=None)
        for item in (self.ring, self.points):
            self.scatter.addItem(item)
        self.bars = [pg.BarGraphItem(x0=[], x1=[], height=[], brush=ACCENT, pen=BACKGROUND) for _ in range(2)]
        for plot, bars in zip(self.histograms, self.bars, strict=True):
            plot.addItem(bars)
        self.status = OneLine(role="muted")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(row(self.choices[0], Label("against"), self.choices[1], margin=4))
        layout.addWidget(Tiles(self.scatter, *self.histograms), 1)
        layout.addWidget(row(self.status, margin=4))
        for choice in self.choices:
            choice.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            choice.view().setMinimumWidth(260)
            choice.currentIndexChanged.connect(self._draw)
        self.points.sigClicked.connect(self._pick)
        findings.changed.connect(self._draw)
        findings.selected.connect(self._mark)

    def showEvent(self, event: QEvent) -> None:
        self._draw()

    def _draw(self) -> None:
        if not self.isVisible():
            return
        self.points.clear()
        self.status.show_text("")
        for bars in self.bars:
            bars.hide()
        if census := self._findings.census:
            labels = {
                one.key: capitalised(one.name) + f" ({UNITS[one.unit][1]})" * bool(one.unit)
                for one in census.columns
            }
            units = {one.key: UNITS[one.unit][1] for one in census.columns}  # a name would not fit upright
            if labels != self._labels:
                self._offer(labels, PLOTTED[census.kind])
            y, x = (census.shown(choice.value()) for choice in self.choices)
            for at, (side, values) in enumerate((("left", y), ("bottom", x))):
                label = labels[self.choices[at].value()]
                self.scatter.setLabel(side, units[self.choices[at].value()] if side == "left" else label)
                self.histograms[at].setLabel("bottom", label)
                self.histograms[at].setLabel("left", capitalised(census.kind))
                if (known := values[np.isfinite(values)]).size:
                    counts, edges = np.histogram(known, "sqrt")
                    self.bars[at].setOpts(x0=edges[:-1], x1=edges[1:], height=counts)
                    self.bars[at].show()
            numbers = np.array([one.number for one in census.objects], int)[both := np.isfinite(x + y)]
            brushes = {colour: pg.mkBrush(colour) for colour in set(self._findings.colours.values())}
            colours = [brushes[self._findings.colours[number]] for number in numbers]
            self.points.setData(x[both], y[both], data=numbers.tolist(), brush=colours)
            self.status.show_text(f"{len(numbers)} of {len(census.objects)} have both values.", "muted")
        self._mark()

    def _offer(self, labels: dict[str, str], usual: tuple[str, str]) -> None:
        for choice, key in zip(self.choices, usual, strict=True):
            kept = self._labels.keys() <= labels.keys() and choice.count() > 0
            choice.set_choices(labels)
            with QSignalBlocker(choice):
                choice.set_value(choice.value() if kept else key)
        self._labels = labels

    def _mark(self) -> None:
        spots = self.points.data[self.points.data["data"] == self._findings.number]
        self.ring.setData(spots["x"], spots["y"])

    def _pick(self, item: object, spots: Any) -> None:
        self._findings.select(spots[0].data())
