"""The panel's block that finds cells, lenses or plateaus, and corrects cells."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from app.qt.errors import explain
from app.qt.maps.line_handle import pixel_centres
from app.qt.maps.sketch import Form
from app.qt.measure.desk import Desk
from app.qt.measure.objects.found import Findings
from app.qt.measure.objects.growth import GrowthView
from app.qt.measure.objects.overlay import Overlay
from app.qt.measure.objects.plots import ObjectPlots
from app.qt.measure.objects.table import ObjectTable
from app.qt.measure.sections import Readout
from app.qt.widgets.controls import Label, Section, button, row
from app.qt.widgets.dock import Dock
from app.qt.widgets.map_view import MapView
from recon.measure.objects.census import OBJECT_KINDS
from recon.measure.shapes import Point

_CORRECTIONS: dict[str, tuple[str, Form, str]] = {
    "merge": ("merge", "line", "Drag from one cell to the other"),
    "split": ("split", "line", "Drag from the middle of one part to the middle of the other"),
    "add": ("add", "point", "Click a cell that was missed"),
    "outline": ("add", "polygon", "Click around a cell that was missed, and double-click the last corner"),
    "delete": ("delete", "point", "Click what is not a cell"),
}
"""Each button's edit, what is drawn for that, and how."""
_BEARING = "edits", "levelling", "material"
"""The parts of a plan that change what is measured on the objects."""


class FindSection(Section):
    def __init__(self, view: MapView, dock: Dock, desk: Desk) -> None:
        super().__init__("Find")
        self._view, self._dock, self._desk = view, dock, desk
        self.findings = findings = Findings(desk)
        self.table, self.plots, self.growth = (
            ObjectTable(findings),
            ObjectPlots(findings),
            GrowthView(findings),
        )
        for panel in (self.table, self.plots, self.growth):
            panel.setParent(dock.tabs)
            panel.hide()
        view.add_item(overlay := Overlay(findings))
        overlay.setZValue(0)
        self.kinds = {
            kind: button(kind.capitalize(), partial(self._find, kind), tip=f"Find and measure every {one}")
            for kind, one in OBJECT_KINDS.items()
        }
        for one in self.kinds.values():
            one.setCheckable(True)
        self.correct = {name: button(name.capitalize(), tip=how) for name, (*_, how) in _CORRECTIONS.items()}
        for name, (_, form, how) in _CORRECTIONS.items():
            self.correct[name].setStyleSheet("padding: 4px 3px")
            view.sketch.offer(self.correct[name], form, partial(self._edit, name), how)
        self._corrections = row(*self.correct.values(), spacing=4)
        self.status, self.summary = Label(wrap=True), Readout()
        for widget in (row(*self.kinds.values(), spacing=4), self._corrections, self.status, self.summary):
            self.form.addRow(widget)
        view.canvas.scene().sigMouseClicked.connect(self._select_at)
        desk.plan_changed.connect(self._show_plan)
        findings.changed.connect(self._show_findings)
        findings.refused.connect(lambda error: self._say(explain(self, error), "warning"))

    def _find(self, kind: str) -> None:
        """A second click puts them away."""
        plan = self._desk.plan
        self._desk.commit(replace(plan, find="" if plan.find == kind else kind))

    def _edit(self, name: str, points: list[Point]) -> None:
        """The tool stays in hand for the next cell."""
        action, form, _ = _CORRECTIONS[name]
        self.findings.edit(action, pixel_centres(points, self._view.extent))
        self._view.sketch.begin(self.correct[name], form, partial(self._edit, name))

    def _select_at(self, click: Any) -> None:
        census = self.findings.census
        if census and click.button() == Qt.MouseButton.LeftButton and not click.isAccepted():
            place = self._view.view_box.mapSceneToView(click.scenePos())
            found = census.at(place.x() - 0.5, place.y() - 0.5)
            self.findings.select(found.number if found else 0)

    def _say(self, text: str, role: str) -> None:
        self.status.show_text(text, role)
        self.status.setVisible(bool(text))

    def _show_plan(self) -> None:
        kind = self._desk.plan.find
        for name, one in self.kinds.items():
            one.setChecked(name == kind)
        self._corrections.setVisible(kind == "cells")
        self._corrections.setEnabled(kind == "cells")
        if kind != "cells" and any(map(self._view.sketch.started_by, self.correct.values())):
            self._view.sketch.cancel()
        self._show_panels({self.table: kind.capitalize(), self.plots: "Plots"} if kind else {})
        plan, shown = self._desk.plan, self.findings.study
        behind = shown and any(getattr(plan, part) != getattr(shown.plan, part) for part in _BEARING)
        waiting = "Measuring them again…" if behind else "" if shown else f"Finding the {kind}…"
        self._say(waiting if kind else "", "muted")

    def _show_panels(self, titles: dict[QWidget, str]) -> None:
        if self._desk.plan.find == "cells" and self._desk.series:
            titles[self.growth] = "Growth"
        fresh = self.table not in self._dock.panels()
        front = self.table if fresh else self._dock.tabs.currentWidget()
        for panel in (self.table, self.plots, self.growth):
            if panel not in titles:
                self._dock.remove(panel)
            elif panel in self._dock.panels():
                self._dock.rename(panel, titles[panel])
            else:
                self._dock.add(titles[panel], panel, closable=False, share=0.46, beside=True)
                self._dock.tabs.setCurrentWidget(front)

    def _show_findings(self) -> None:
        study, census = self.findings.study, self.findings.census
        if study:
            self._say(self._desk.finding_problem, "warning")
        if study and census:
            verdict_of = partial(study.inspection.verdict_of, census.kind.capitalize())
            sound = study.result.quantitative and len(census.counted) == len(census.objects)
            self.summary.show_reading(census.summary, sound, verdict_of=verdict_of)
        else:
            self.summary.show_reading(None, False)
