"""Thickness, phase and intensity of the chosen result, or of the picture so far."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from app.pictures import has_map, result_picture
from app.qt.results.series_scale import SeriesScale
from app.qt.results.unsaved import Unsaved
from app.qt.state.runs import Runs, describe_settings, result_names
from app.qt.state.selection import Selection
from app.qt.widgets.controls import Choice, Label, OneLine, button, row
from app.qt.widgets.fields import QuantityField
from app.qt.widgets.map_view import MapView, auto_levels, link_views, zoom_buttons
from app.qt.widgets.units import format_duration, format_length
from app.qt.widgets.verdict import Verdict
from app.work.day import Opened
from drivers.setup import laser_name
from recon.measure.study import Study
from recon.result import Result

_IN_PROGRESS, _NOT_SAVED = -1, -2
_EXTRAS = {
    "uncertainty": "Show the standard uncertainty of the thickness",
    "spread": "Show how much the seeds disagree",
}
"""Maps that can take the intensity's place, with the tips of their buttons."""


class MapsPage(QWidget):
    measurable = Signal(object)
    """The `Opened` whose saved result is now drawn, or None for anything else."""

    def __init__(self, selection: Selection, runs: Runs) -> None:
        super().__init__()
        self._selection, self._runs = selection, runs
        self.result: Result | None = None
        """The one on the screen."""
        self.unsaved = Unsaved(self, selection)
        self._levelled: Study | None = None
        self._wants_saved, self._final = False, True
        self._listed: dict[int, str] = {}
        self._intensity_levels: tuple[Path, tuple[float, float]] | None = None
        self._scale = SeriesScale(self)

        self.thickness, self.phase, self.intensity = self._views = MapView(), MapView(), MapView()
        link_views(*self._views)
        self.chooser: Choice[int] = Choice({}, "Each reconstruction adds a result beside the earlier ones")
        self.wavelength: Choice[int] = Choice({}, "The wavelength of the phase and intensity maps")
        self.uncertainty, self.spread = (
            button(name.capitalize(), partial(self._toggle, name), tip=tip, role="flat")
            for name, tip in _EXTRAS.items()
        )
        self._extras = dict(zip(_EXTRAS, (self.uncertainty, self.spread), strict=True))
        for one in self._extras.values():
            one.setCheckable(True)
        self.save = button("Save as…", self.unsaved.save_as, icon_name="content-save-outline", role="danger")
        self.lowest, self.highest = (
            QuantityField(
                "nm", -1e-3, 1e-3, decimals=1, step=10e-9, blank="auto", tip=f"The colour scale's {end}"
            )
            for end in ("bottom", "top")
        )
        self.verdict = Verdict()
        self.details = OneLine(role="muted")
        self._placeholder = Label(role="muted")
        self._lay_out()

        self.chooser.activated.connect(self._choose)
        self.wavelength.activated.connect(self._draw)
        for signal in (self.lowest.edited, self.highest.edited, self._scale.changed):
            signal.connect(self._draw_thickness)
        selection.changed.connect(self.refresh)
        runs.not_saved.connect(self.unsaved.keep)
        runs.not_saved.connect(self.refresh)
        runs.changed.connect(self.refresh)
        runs.saved.connect(self._scale.take_new_result)
        self._take(None, None)

    def _lay_out(self) -> None:
        self.chooser.setMinimumWidth(210)
        self._placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.details.setContentsMargins(34, 0, 10, 5)
        maps = QWidget()
        grid = QGridLayout(maps)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        grid.addWidget(self.thickness, 0, 0, 2, 1)
        grid.addWidget(self.phase, 0, 1)
        grid.addWidget(self.intensity, 1, 1)
        grid.setColumnStretch(0, 2)
        grid.setColumnStretch(1, 1)
        choices = self.chooser, self.wavelength, *self._extras.values(), self.save
        scale = Label("Scale", "muted"), self.lowest, self.highest
        tools = row(*choices, None, *scale, *zoom_buttons(self.thickness), margin=4)
        self._parts = tools, maps, self.verdict, self.details
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(0)
        for widget in (self._placeholder, *self._parts):
            self._layout.addWidget(widget, int(widget in (maps, self._placeholder)))

    def add_plot(self, plot: QWidget) -> None:
        plot.setFixedHeight(180)
        self._layout.addWidget(plot)

    def show_levelled(self, study: Study) -> None:
        self._levelled = study
        self._draw_thickness()
        if self.uncertainty.isChecked():
            self._draw_third()

    def follow_progress(self) -> None:
        """Show the next picture so far, even if the operator had turned to a saved result."""
        self._wants_saved = False

    def shut_down(self) -> None:
        self._scale.close()

    def showEvent(self, event: QEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        opened = self._selection.opened
        if opened is None:
            self._take(None, None)
        if opened is None or self._selection.loading or not self.isVisible():
            return
        self._scale.follow(opened.series)
        run = self._runs.of(opened.entry)
        progress = run.job.status.progress if run and not opened.series else None
        extra = {
            _IN_PROGRESS: progress.result if progress else None,
            _NOT_SAVED: self.unsaved.results.get(opened.path),
        }
        others = {key: result for key, result in extra.items() if result}
        key = opened.index if self._wants_saved and opened.result else next(iter(others), opened.index)
        names = {_IN_PROGRESS: "In progress", _NOT_SAVED: "Not saved"}
        listed = result_names(opened.results) | {key: names[key] for key in others}
        if listed != self._listed:
            self._listed = listed
            self.chooser.set_choices(listed)
        if not self.chooser.view().isVisible():
            self.chooser.set_value(key)
        waiting = "No result yet. Press Reconstruct."
        if run:
            waiting = "Reconstructing…" if run is self._runs.active[0] else "Waiting in the queue…"
        self._placeholder.setText(f"{opened.capture.name}\n\n{waiting}")
        self._take(others.get(key, opened.result), opened, key)

    def _take(self, result: Result | None, opened: Opened | None, key: int = 0) -> None:
        self._placeholder.setVisible(result is None)
        for part in self._parts:
            part.setVisible(result is not None)
        self.save.setVisible(key == _NOT_SAVED)
        if result is self.result:
            return
        self.result, self._levelled, self._final = result, None, key != _IN_PROGRESS
        if result and opened:
            self.wavelength.set_choices(dict(enumerate(map(laser_name, result.rig.wavelengths_m))))
            self.wavelength.setVisible(len(result.rig.wavelengths_m) > 1)
            for name, one in self._extras.items():
                one.setVisible(has_map(result, name))
            self._draw()
            if key == _IN_PROGRESS:
                self.verdict.say("The picture so far. Its numbers are not final.")
                self.details.show_text("", "muted")
            else:
                self.verdict.judge(result, opened.caution)
                self.details.show_text(_details(result, opened.capture.simulated), "muted")
        self.measurable.emit(opened if result and key >= 0 else None)

    def _draw(self) -> None:
        if (result := self.result) is None:
            return
        self._draw_thickness()
        self.phase.show_picture(result_picture(result, "phase", self.wavelength.value(), self._final))
        self._draw_third()

    def _toggle(self, name: str) -> None:
        for other in self._extras.keys() - {name}:
            self._extras[other].setChecked(False)
        self._draw_third()

    def _draw_third(self) -> None:
        result, opened = self.result, self._selection.opened
        if not (result and opened):
            return
        chosen = (name for name, one in self._extras.items() if one.isChecked() and has_map(result, name))
        name = next(chosen, "intensity")
        levelled_m = self._levelled.uncertainty_m if self._levelled and name == "uncertainty" else None
        picture = result_picture(result, name, self.wavelength.value(), self._final, levelled_m)
        if name == "intensity":
            if not (opened.series and self._intensity_levels and self._intensity_levels[0] == opened.entry):
                top = max(1.2, auto_levels(picture.values)[1])  # a clear sample stays evenly grey
                self._intensity_levels = opened.entry, (0.0, top)
            picture = replace(picture, levels=self._intensity_levels[1])
        self.intensity.show_picture(picture)

    def _draw_thickness(self) -> None:
        result, opened = self.result, self._selection.opened
        if not (result and opened):
            return
        levelled_m = self._levelled.levelled_m if self._levelled else None
        picture = result_picture(result, "thickness", final=self._final, levelled_m=levelled_m)
        usual = self._scale.levels_nm or auto_levels(picture.values, picture.trusted)
        low, high = (
            level if (given_m := field.optional_si()) is None else given_m * 1e9
            for field, level in zip((self.lowest, self.highest), usual, strict=True)
        )
        levels = (low, high) if low < high else usual
        self.thickness.show_picture(replace(picture, levels=levels), opened.capture.name)

    def _choose(self) -> None:
        self._wants_saved = self.chooser.value() >= 0
        if self._wants_saved:
            self._selection.reload(self.chooser.value())
        self.refresh()


def _details(result: Result, simulated: bool) -> str:
    parts = ["Simulated data"] * simulated + [describe_settings(result.settings)]
    parts.append(f"distance {format_length(result.rig.distance_m)}")
    parts += [f"misfit {result.misfit:.2f} × noise"] * math.isfinite(result.misfit)
    if untrusted := 1 - result.trusted.mean():
        of_what = " of the thickness" * (result.field_trusted is not None)
        parts.append(f"{max(untrusted, 0.001):.1%}{of_what} untrusted (hatched)")
    return "  ·  ".join([*parts, format_duration(result.seconds)])
