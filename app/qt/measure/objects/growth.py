"""Dry mass against time, of each tracked cell and of the population, with their growth."""

import threading
from pathlib import Path

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from app.qt.bridge import in_background, newest
from app.qt.errors import explain
from app.qt.measure.objects.found import Findings
from app.qt.theme import ACCENT, DISABLED
from app.qt.widgets.controls import Label, column
from app.qt.widgets.dock import Tiles
from app.qt.widgets.plots import Plot
from app.qt.widgets.table import NumberedTable, Row
from app.work.tracking import Growth, Tracker
from recon.measure.tracking.growth import DOUBLING, RATE

_HEADER = "Track", "Growth rate", "Doubling time", "Parent", "First frame", "Last frame", "Weighed"


class GrowthView(QWidget):
    """It tracks only while it is in sight, and then takes in each frame as that is solved."""

    def __init__(self, findings: Findings) -> None:
        super().__init__()
        self._findings = findings
        self._tracker: Tracker | None = None
        self._stop = threading.Event()
        self._behind, self._track = False, 0
        self.busy = False
        self.growth: Growth | None = None
        self.population, self.status = Label(wrap=True), Label(role="muted", wrap=True)
        self.each_plot, self.total_plot = Plot("", "Each cell (pg)"), Plot("", "All counted (pg)")
        self.each = self.each_plot.plot(pen=pg.mkPen(ACCENT), connect="finite", antialias=False)
        self.chosen = self.each_plot.curve("#ffffff", points=True)
        self.total, self.bars = self.total_plot.curve(ACCENT, points=True), pg.ErrorBarItem(pen=DISABLED)
        self.total_plot.addItem(self.bars)
        self.table = NumberedTable()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(column(self.population, self.status, margin=4, spacing=1))
        layout.addWidget(Tiles(self.each_plot, self.total_plot, self.table), 1)
        self.table.picked.connect(self._pick)
        findings.changed.connect(self._follow)
        findings.selected.connect(self._take_selection)

    def showEvent(self, event: QEvent) -> None:
        self._follow()

    def hideEvent(self, event: QEvent) -> None:
        self._stop.set()

    def take_solved(self, path: Path) -> None:
        """A frame has a new result."""
        if self._tracker and path.parent == self._tracker.folder:
            self._tracker.solved(path)
            self._behind = True
            self._go_on()

    def _follow(self) -> None:
        desk, study = self._findings.desk, self._findings.study
        wanted = None
        if study and desk.series and study.plan.find == "cells":
            # The desk's plan, so that a frame that cannot be levelled is passed over and not left unlevelled.
            wanted = Tracker.of(desk.series, study.result.settings, desk.plan)
        elif study is None and self._tracker and desk.study and desk.series == self._tracker.folder:
            wanted = self._tracker  # another of its frames is on the way
        if wanted != self._tracker:
            self._stop.set()
            self._tracker, self._behind, self._track = wanted, True, 0
            self._show(None)
        self._go_on()
        self._show_track()

    def _go_on(self) -> None:
        if self.busy or not (self._behind and self.isVisible() and (tracker := self._tracker)):
            return
        self.busy, self._behind = True, False
        self._stop = stop = threading.Event()
        show = newest(self, lambda growth: self._show(growth) if tracker is self._tracker else None)

        def finish(error: BaseException | None) -> None:
            self.busy = False
            if tracker is self._tracker:
                self._behind |= stop.is_set()
                if error:
                    self.status.show_text(explain(self, error), "warning")
            self._go_on()

        in_background(self, lambda: tracker.catch_up(show, stop), finish, finish)

    def _show(self, growth: Growth | None) -> None:
        self.growth = growth
        self.bars.setVisible(bool(growth and len(growth.total)))
        if growth is None:
            self.population.setText("")
            self.status.show_text("Tracking the cells…", "muted")
            for curve in (self.each, self.total, self.chosen):
                curve.setData([], [])
            self.table.clear_rows()
            return
        whole = growth.population
        stated = ", ".join(f"{one.name} {one}" for one in whole.quantities)
        self.population.setText(f"Population: {stated}. " * bool(stated) + whole.note)
        self.status.show_text(growth.sentence, "warning" if growth.passed_over else "muted")
        for plot in (self.each_plot, self.total_plot):
            plot.setLabel("bottom", growth.axis)
        self.each.setData(*growth.every_mass.T)
        times, masses, errors = growth.total.T
        self.total.setData(times, masses)
        self.bars.setData(x=times, y=masses, height=2 * errors)
        rows: list[Row] = []
        for one in growth.each:
            known = {quantity.name: quantity for quantity in one.growth.quantities}
            values = known.get(RATE), known.get(DOUBLING), one.parent, *one.span, len(one.masses)
            rows.append((one.number, values, one.growth.note))
        self.table.show_rows(_HEADER, rows, {})
        if self._findings.number:
            self._take_selection()
        self._show_track()

    def _tracks_here(self) -> dict[int, int]:
        """The track of each cell of the frame on the screen."""
        return (
            self.growth.tracks_in(self._findings.desk.path) if self.growth and self._findings.census else {}
        )

    def _take_selection(self) -> None:
        self._track = self._tracks_here().get(self._findings.number, 0)
        self._show_track()

    def _pick(self, track: int) -> None:
        self._findings.select(0)
        self._track = track
        self._show_track()

    def _show_track(self) -> None:
        """The selected track's cell is selected in every frame that has it."""
        track, growth = self._track, self.growth
        if track and (cells := [cell for cell, its in self._tracks_here().items() if its == track]):
            self._findings.select(cells[0])
        self.table.select(track)
        self.each.setPen(DISABLED if track else ACCENT)
        self.chosen.setData(*(growth.each[track - 1].masses if growth and track else np.zeros((0, 2))).T)
