"""The maps of the chosen result, or of the picture so far, with its verdict and the dock."""

import math
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from app.qt.results.map_board import MapBoard
from app.qt.results.series_scale import SeriesScale
from app.qt.results.unsaved import Unsaved
from app.qt.state.runs import Runs, describe_settings, result_names
from app.qt.state.selection import Selection
from app.qt.widgets.controls import Choice, Label, button, column, row
from app.qt.widgets.dock import Dock
from app.qt.widgets.map_view import zoom_buttons
from app.qt.widgets.units import format_duration, format_length
from app.qt.widgets.verdict import Verdict
from app.work.day import Opened
from recon.colour_scales import levels_for
from recon.measure.plan import Plan
from recon.measure.study import Study
from recon.result import Result

_IN_PROGRESS, _NOT_SAVED = -1, -2


class MapsPage(QWidget):
    measurable = Signal(object)
    """The `Opened` whose saved result is now drawn, or None for anything else."""

    def __init__(self, selection: Selection, runs: Runs) -> None:
        super().__init__()
        self._selection, self._runs = selection, runs
        self.result: Result | None = None
        """The one on the screen."""
        self.unsaved = Unsaved(self, selection)
        self._opened: Opened | None = None
        self._entry: Path | None = None
        self._wants_saved, self._final = False, True
        self._listed: dict[int, str] = {}
        self._scale = SeriesScale(self)

        self.board = MapBoard()
        self.view = self.board.main
        """The large map, on which shapes are drawn."""
        self.chooser: Choice[int] = Choice({}, "Each reconstruction adds a result beside the earlier ones")
        self.save = button("Save as…", self.unsaved.save_as, icon_name="content-save-outline", role="danger")
        self.verdict = Verdict()
        self.dock = Dock(self.board)
        self._placeholder = Label(role="muted")
        self._lay_out()

        self.chooser.activated.connect(self._choose)
        self._scale.changed.connect(self._share_scale)
        selection.changed.connect(self.refresh)
        runs.not_saved.connect(self.unsaved.keep)
        runs.not_saved.connect(self.refresh)
        runs.changed.connect(self.refresh)
        runs.saved.connect(self._scale.take_new_result)
        self._take(None, None)

    def _lay_out(self) -> None:
        board = self.board
        self.chooser.setMinimumWidth(170)
        self._placeholder.setAlignment(Qt.AlignmentFlag.AlignCenter)
        choices = self.chooser, board.kind, board.wavelength, board.colours, self.save
        tools = row(*choices, None, board.hatch, board.fill, *zoom_buttons(self.view), margin=4, spacing=4)
        self._whole = column(tools, self.dock, self.verdict, spacing=0)
        self.dock.setSizePolicy(self.view.sizePolicy())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._placeholder)
        layout.addWidget(self._whole)

    def show_study(self, study: Study) -> None:
        """Draw the result on the screen as it is levelled, and with its indices."""
        if (opened := self._opened) is None or study.result is not self.result:
            return
        self.board.show_study(study, opened.capture.name, self._final)
        if self._final:
            self.verdict.judge(study, opened.caution, [_details(study.result, opened.capture.simulated)])
        else:
            self.verdict.say("The picture so far. Its numbers are not final.")

    def follow_progress(self) -> None:
        """Show the next picture so far, even if the operator had turned to a saved result."""
        self._wants_saved = False

    def shut_down(self) -> None:
        self._scale.close()

    def showEvent(self, event: QEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        """A saved result is taken even out of sight, so that Export never offers another capture's."""
        opened = self._selection.opened
        if opened is None:
            self._entry = None
            self._take(None, None)
        if opened is None or self._selection.loading:
            return
        self._scale.follow(opened.series)
        run = self._runs.of(opened.entry)
        progress = run.job.status.progress if run and not opened.series and self.isVisible() else None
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
        self._whole.setVisible(result is not None)
        self.save.setVisible(key == _NOT_SAVED)
        if result is self.result:
            return
        self.result, self._opened, self._final = result, opened, key != _IN_PROGRESS
        if result and opened:
            fresh, self._entry = opened.entry != self._entry, opened.entry
            if fresh:
                self.board.begin_capture()
            # The frames of a time-lapse share their indices, so a height map need not give way meanwhile.
            before = self.board.study if opened.series and not fresh else None
            self.show_study(Study(result, Plan(material=before.plan.material) if before else Plan()))
            if fresh and opened.series:
                self.board.share_scale("intensity", levels_for("intensity", result.intensity[0]))
                self._share_scale()
        self.measurable.emit(opened if result and key >= 0 else None)

    def _share_scale(self) -> None:
        if self._scale.levels_nm:
            self.board.share_scale("thickness", self._scale.levels_nm)

    def _choose(self) -> None:
        self._wants_saved = self.chooser.value() >= 0
        if self._wants_saved:
            self._selection.reload(self.chooser.value())
        self.refresh()


def _details(result: Result, simulated: bool) -> str:
    parts = ["Simulated data"] * simulated + [describe_settings(result.settings)]
    parts.append(f"distance {format_length(result.rig.distance_m)}")
    parts += [f"misfit {result.misfit:.2f} × noise"] * math.isfinite(result.misfit)
    return "  ·  ".join([*parts, f"solved in {format_duration(result.seconds)}"])
