"""Where captures go, capture at several distances, and time-lapse."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from PySide6.QtCore import QEvent, Signal
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QProgressBar, QVBoxLayout, QWidget

from app.folders import captures_folder
from app.qt.bridge import newest
from app.qt.errors import confirm
from app.qt.state.preferences import Preferences
from app.qt.state.rig_in_use import RigInUse
from app.qt.theme import icon
from app.qt.widgets.choosing import choose_path
from app.qt.widgets.controls import Label, OneLine, Section, button, row
from app.qt.widgets.fields import QuantityField, accept_typing
from app.qt.widgets.units import format_duration, format_length, format_size
from app.work.day import day_folder
from app.work.series import LEAST_INTERVAL_TO_SWITCH_S, LONGEST_INTERVAL_S, MOST_FRAMES, Plan, Series
from app.work.timelapse import Tally, bytes_free, bytes_needed
from recon.capture import Labels

_LEAST_INTERVAL_TO_SOLVE_S = 1.0
"""A quicker recording has the computer to itself, so that it misses no frame."""


class CapturePanel(QWidget):
    captured = Signal(Path)
    """A capture file or a whole time-lapse is on the disk."""
    recording = Signal(Path)
    frame_saved = Signal(Path)
    """In this time-lapse, whose interval leaves time to solve meanwhile."""
    root_changed = Signal(Path)
    """The folder of captures is another, or holds what a capture that broke off has left."""

    def __init__(self, rig: RigInUse, preferences: Preferences) -> None:
        super().__init__()
        self._rig, self._preferences = rig, preferences
        self._recording: Path | None = None
        self._unfinished: Series | None = None
        self._leisurely = False
        self.root = Path(preferences.text("captures") or captures_folder())
        self.reconstruct_each = QCheckBox("Reconstruct it at once")
        self.show_each = QCheckBox("Turn to its maps")
        self.reconstruct_each.setChecked(True)
        self.show_each.setChecked(True)
        self.labels = {name: QLineEdit(maxLength=200) for name in Labels._fields}
        self.folder = OneLine(str(self.root), "muted")
        self.distances = QuantityField(
            "", 2, 8, value=2, decimals=0, tip="Frames, counting the one from here"
        )
        self.step = QuantityField(
            "mm", 1e-5, 25e-3, value=2e-3, step=0.5e-3, tip="How much further from focus each frame is"
        )
        self.capture_distances = button(
            "Capture at several distances",
            self._capture_distances,
            icon_name="layers-triple-outline",
            tip="Move the stage, take a frame at each distance, and come back",
        )
        self.interval = QuantityField("s", 0, LONGEST_INTERVAL_S, value=1, tip="0 is as fast as possible")
        self.count = QuantityField("", 2, MOST_FRAMES, value=60, decimals=0)
        self.per_frame = QCheckBox("Lasers on for each frame only")
        self.per_frame.setToolTip(f"Needs an interval of {LEAST_INTERVAL_TO_SWITCH_S:g} s or more")
        self.needs = Label(role="muted", wrap=True)
        self.record = button("", self._toggle_recording)
        self.resume = button(
            "", self._resume, icon_name="play", tip="Take the frames that the open time-lapse still lacks"
        )
        self.progress = QProgressBar(textVisible=False)
        self.tally = Label(wrap=True)
        self._lay_out()

        for key, widget in (
            ("reconstruct_each", self.reconstruct_each),
            ("show_each", self.show_each),
            ("distances", self.distances),
            ("distance_step_m", self.step),
            ("interval_s", self.interval),
            ("frames", self.count),
            ("lasers_per_frame", self.per_frame),
            ("operator", self.labels["operator"]),  # yesterday's sample and lot would mislabel today's
        ):
            preferences.keep(key, widget)
        for signal in (rig.replaced, *(field.textChanged for field in self.labels.values())):
            signal.connect(self._take_labels)
        self._take_labels()
        self.interval.edited.connect(self._show_needs)
        self.interval.edited.connect(self._enable)
        self.count.edited.connect(self._show_needs)
        rig.changed.connect(self._enable)
        self._show_recording(False)
        self._enable()

    def _lay_out(self) -> None:
        each, several, lapse = Section("Each capture"), Section("Several distances"), Section("Time-lapse")
        for name, field in self.labels.items():
            each.form.addRow(name.capitalize(), field)
        each.form.addRow(self.reconstruct_each)
        each.form.addRow(self.show_each)
        change = button("", self._choose_root, icon_name="folder-open-outline", tip="Choose another folder")
        self._change_root = change
        each.form.addRow("Saved in", row(self.folder, None, change))
        several.form.addRow("Frames", self.distances)
        several.form.addRow("Step", self.step)
        several.form.addRow(self.capture_distances)
        lapse.form.addRow("Interval", self.interval)
        lapse.form.addRow("Frames", self.count)
        for widget in (self.per_frame, self.needs, self.record, self.resume, self.progress, self.tally):
            lapse.form.addRow(widget)
        self._lapse_form = lapse.form
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for section in (each, several, lapse):
            layout.addWidget(section)
        layout.addStretch(1)

    @property
    def today(self) -> Path:
        return day_folder(self.root)

    @property
    def can_capture(self) -> bool:
        return self._rig.instrument.camera.ready and self._rig.busy <= {"time-lapse"}

    def capture(self) -> None:
        self._rig.command(self._rig.station.capture(self.today), self.captured.emit)

    def offer_second_distance(self) -> None:
        """The stage moves only after a yes."""
        count, step = round(self.distances.si()), format_length(self.step.si())
        question = (
            f"Take a new capture of {count} frames, each {step} further from focus? "
            "The stage will move, and come back. The same sample must still be in view."
        )
        confirm(self, question, "Capture", self.capture_distances.click)

    def is_recording(self, entry: Path) -> bool:
        """Whether more frames may be saved in it."""
        return "distances" in self._rig.busy or ("time-lapse" in self._rig.busy and entry.is_dir())

    def offer_resuming(self, series: Series | None) -> None:
        """Take the time-lapse that is open, if one is."""
        self._unfinished = series if series and series.not_taken else None
        self._enable()

    def showEvent(self, event: QEvent) -> None:
        self._show_needs()

    def _take_labels(self) -> None:
        self._rig.station.labels = Labels(*(field.text().strip() for field in self.labels.values()))

    def _plan(self) -> Plan:
        return Plan(
            self.interval.si(), round(self.count.si()), self._can_switch and self.per_frame.isChecked()
        )

    @property
    def _can_switch(self) -> bool:
        return bool(self._rig.instrument.lasers) and self.interval.si() >= LEAST_INTERVAL_TO_SWITCH_S

    def _enable(self) -> None:
        stage, recording = self._rig.instrument.stage, "time-lapse" in self._rig.busy
        self.capture_distances.setEnabled(self.can_capture and not recording and bool(stage and stage.ready))
        self.record.setEnabled(self.can_capture or recording)
        self.per_frame.setEnabled(self._can_switch and not recording)
        self.resume.setEnabled(self.can_capture)
        self._lapse_form.setRowVisible(self.resume, bool(self._unfinished) and not recording)
        if self._unfinished:
            self.resume.setText(f"Resume, with {self._unfinished.not_taken} to go")

    def _show_needs(self) -> None:
        plan, like = self._plan(), self._rig.station.newest(timeout_s=0)
        text = f"Lasts {format_duration(plan.interval_s * (plan.count - 1))}. " * bool(plan.interval_s)
        role = "muted"
        if like:
            needed, free = bytes_needed(plan, like), bytes_free(self.root)
            text += f"Needs {format_size(needed)} of the {format_size(free)} free."
            role = "danger" if needed > free else role
        self.needs.show_text(text, role)

    def _choose_root(self) -> None:
        def take(root: Path) -> None:
            self.root = root
            self._preferences.set_text("captures", str(root))
            self.folder.show_text(str(root), "muted")
            self.root_changed.emit(root)

        choose_path(self, "Save captures in", take, start=self.root, mode=QFileDialog.FileMode.Directory)

    def _capture_distances(self) -> None:
        if not accept_typing(self.distances, self.step):
            return
        future = self._rig.station.capture_distances(self.today, round(self.distances.si()), self.step.si())
        self._rig.command(
            future, self.captured.emit, lambda: self.root_changed.emit(self.root), task="distances"
        )

    def _toggle_recording(self) -> None:
        if "time-lapse" in self._rig.busy:
            self._rig.station.end_recording()
            return
        if not accept_typing(self.interval, self.count):
            return
        plan = self._plan()
        self._follow(plan, lambda on_tally: self._rig.station.record(self.today, plan, on_tally))

    def _resume(self) -> None:
        if series := self._unfinished:
            self._follow(series.plan, lambda on_tally: self._rig.station.resume(series.folder, on_tally))

    def _follow(self, plan: Plan, start: Callable[[Callable[[Tally], object]], Future[Series]]) -> None:
        self._leisurely = plan.interval_s >= _LEAST_INTERVAL_TO_SOLVE_S
        self.progress.setRange(0, plan.count)
        self.progress.setValue(0)
        self.tally.show_text("")
        self._show_recording(True)
        future = start(newest(self, self._show_tally))
        self._rig.command(future, self._finish, self._break_off, task="time-lapse")

    def _show_recording(self, recording: bool) -> None:
        self._recording = None
        self.record.setText("Stop recording" if recording else "Start time-lapse")
        self.record.setIcon(icon("stop" if recording else "timer-outline"))
        self.progress.setVisible(recording)
        for widget in (self.interval, self.count, self._change_root):
            widget.setEnabled(not recording)

    def _show_tally(self, tally: Tally) -> None:
        self.progress.setValue(tally.saved + tally.missed)
        text = f"{tally.saved} of {self.progress.maximum()} saved" + f", {tally.missed} missed" * bool(
            tally.missed
        )
        self.tally.show_text(text, "warning" if tally.missed else None)
        self._rig.noted.emit(f"Time-lapse: {text}.")
        if self._recording is None:
            self._recording = tally.folder
            self.recording.emit(tally.folder)
        if self._leisurely:
            self.frame_saved.emit(tally.folder)

    def _finish(self, series: Series) -> None:
        self._show_recording(False)
        self.tally.show_text(series.account(), "warning" if series.missed else "good")
        self.captured.emit(series.folder)

    def _break_off(self) -> None:
        if self._recording:
            self.recording.emit(self._recording)
            self.tally.show_text(f"Broken off with {self.tally.text()}.", "danger")
        self._show_recording(False)
