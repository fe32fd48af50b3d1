"""The live view in two speeds: a preview of every frame, and a solver that follows as fast as it can."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

import pyqtgraph as pg
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QButtonGroup, QVBoxLayout, QWidget

from app.pictures import in_place, result_picture
from app.qt.bridge import newest, queued
from app.qt.errors import describe, explain
from app.qt.live.meters import MeterStrip
from app.qt.maps.probe import Probe
from app.qt.maps.region_box import RegionBox
from app.qt.state.rig_in_use import RigInUse
from app.qt.theme import ACCENT, WARNING
from app.qt.widgets.controls import OneLine, button, row, toggle
from app.qt.widgets.focus_bar import FocusBar
from app.qt.widgets.map_view import MapView, link_views, zoom_buttons
from app.qt.widgets.verdict import Verdict
from app.work.continuous import ContinuousSolver, LiveResult
from app.work.jobs import JobQueue
from app.work.live import LiveFeed, Request, Update
from app.work.solving import find_distance_m
from recon.capture import Capture
from recon.measure.study import Study
from recon.settings import Region, Settings

_VIEWS = {
    "raw": ("Raw", "The camera's own counts"),
    "colours": ("Colours", "Each laser's light, side by side"),
    "spectrum": ("Spectrum", "Each laser's spatial frequencies"),
    "refocused": ("Refocused", "A quick preview of every frame; not quantitative"),
    "thickness": ("Thickness", "The chosen method, run again and again on the newest frame"),
}
_PAUSED = "Paused: this is not what the camera sees now."


class LivePage(QWidget):
    def __init__(self, rig: RigInUse, jobs: JobQueue, settings: Callable[[], Settings]) -> None:
        super().__init__()
        self._rig, self._jobs, self._settings = rig, jobs, settings
        self._view, self._offset_m = "raw", 0.0
        self._solver: ContinuousSolver | None = None
        self._solving: object = None
        self._in_wizard = False
        self.capture: Capture | None = None
        """The frame on the screen."""

        self.views = MapView(), MapView()
        link_views(*self.views)
        self.region_box = RegionBox(
            self.views[0], "Region", "Preview and reconstruct only a part; captures keep the whole frame"
        )
        self.focus = FocusBar(self._search_focus)
        self.meters = MeterStrip()
        self.verdict = Verdict()
        self.notice = OneLine()
        self.notice.setContentsMargins(10, 4, 10, 4)
        self.view_buttons = {name: button(text, tip=tip, role="flat") for name, (text, tip) in _VIEWS.items()}
        self.crosshair = toggle("", "crosshairs", "Mark the middle of the frame")
        self.pause = toggle("Pause", "pause", "Hold the picture. Capture still takes a fresh frame. (P)")
        self.profile = Probe(self.views[1:], [ACCENT])
        self.profile.setFixedHeight(130)
        self._hairs = [pg.InfiniteLine(angle=angle, pen=WARNING) for _ in self.views for angle in (0, 90)]
        self._lay_out()

        self._feed = LiveFeed(newest(self, self._show), newest(self, self._show_problem))
        self.region_box.changed.connect(self.refresh)
        self.region_box.button.clicked.connect(self._reveal_region)
        self.pause.toggled.connect(self._set_paused)
        self.focus.moved.connect(self._refocus)
        rig.replaced.connect(self._forget)
        rig.recalibrated.connect(self.refresh)
        rig.changed.connect(self._follow_rig)
        self.view_buttons["raw"].setChecked(True)

    def _lay_out(self) -> None:
        group = QButtonGroup(self)
        for name, choice in self.view_buttons.items():
            choice.setCheckable(True)
            group.addButton(choice)
            choice.toggled.connect(lambda on, name=name: self._choose_view(name) if on else None)
        for index, hair in enumerate(self._hairs):
            hair.hide()
            self.views[index // 2].view_box.addItem(hair, ignoreBounds=True)
            self.crosshair.toggled.connect(lambda on, hair=hair: hair.setVisible(on))
        tools = (
            self.pause,
            self.profile.draw,
            self.region_box.button,
            self.crosshair,
            *zoom_buttons(self.views[0]),
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(row(*self.view_buttons.values(), None, *tools, margin=4, spacing=2))
        layout.addWidget(row(*self.views, spacing=2), 1)
        for widget in (self.profile, self.notice, self.verdict, self.focus, self.meters):
            layout.addWidget(widget)

    @property
    def region(self) -> Region | None:
        return self.region_box.region

    def refresh(self) -> None:
        """Ask for what the page now shows, or for nothing while it is out of sight."""
        self._in_wizard = "wizard" in self._rig.busy
        watched = self.isVisible() and not (self._in_wizard or self.pause.isChecked())
        offset_m = self._offset_m if self._view == "refocused" else 0.0
        self._feed.ask(Request(self._rig.station, self._view, self.region, offset_m) if watched else None)
        # Simulating frames that nobody sees would only slow the solver.
        self._rig.instrument.camera.live = (
            self.isVisible() or self._in_wizard or not self._rig.profile.simulated
        )
        settings = replace(self._settings(), region=self.region)
        solving = (self._rig.station, self._rig.profile, settings)
        self._set_solving(solving if watched and self._view == "thickness" else None, settings)

    def shut_down(self) -> None:
        self._set_solving(None, Settings())
        self._feed.close()

    def showEvent(self, event: QEvent) -> None:
        self.refresh()

    def hideEvent(self, event: QEvent) -> None:
        self.refresh()

    def _set_solving(self, solving: object, settings: Settings) -> None:
        if solving == self._solving:
            return
        if self._solver:
            self._solver.stop()
        self._solver, self._solving = None, solving
        if solving is None:
            return
        self.views[1].clear()
        self.profile.show_pictures([])
        self.views[1].set_title("Optical thickness  ·  solving the first frame…")
        self.verdict.say("Live thickness is not saved. Press Capture to keep a frame.")
        self._solver = ContinuousSolver(
            self._jobs,
            self._rig.station.newest,
            settings,
            newest(self, lambda live: self._show_result(live) if solving is self._solving else None),
            queued(self, lambda error: self._show_failure(error) if solving is self._solving else None),
        )

    def _choose_view(self, view: str) -> None:
        self._view = view
        self.focus.setVisible(view == "refocused")
        self.verdict.setVisible(view == "thickness")
        for part in (self.profile, self.profile.draw):
            part.setVisible(view == "thickness")
        self.profile.show_pictures([])
        self.pause.setChecked(False)
        self.refresh()

    def _set_paused(self, paused: bool) -> None:
        self._notify(_PAUSED * paused)
        self.meters.setEnabled(not paused)
        self.refresh()

    def _reveal_region(self) -> None:
        if self.region_box.button.isChecked() and self._view not in ("raw", "colours"):
            self.view_buttons["raw"].setChecked(True)

    def _forget(self) -> None:
        self.capture, self._offset_m = None, 0.0
        self.pause.setChecked(False)
        self.region_box.set_region(None)
        for view in self.views:
            view.clear()
            view.set_title("")
        self.refresh()

    def _follow_rig(self) -> None:
        if self._in_wizard != ("wizard" in self._rig.busy):
            self.refresh()
        camera = self._rig.instrument.camera
        if not camera.ready:
            self._notify(f"Camera: {camera.health.message}")

    def _notify(self, text: str) -> None:
        self.notice.setVisible(bool(text))
        if text != self.notice.text():
            self.notice.show_text(text, "warning")

    def _show_problem(self, error: Exception | None) -> None:
        """One that comes with every frame is told once."""
        if error is None:
            self._notify("")
        elif describe(error) != self.notice.text():
            self._notify(explain(self, error))

    def _show(self, update: Update) -> None:
        if (update.request.view, update.request.station) != (self._view, self._rig.station):
            return
        if self.pause.isChecked():  # it was on its way
            return
        self.capture = capture = update.capture
        self.region_box.set_shape(capture.shape)
        self.region_box.roi.setVisible(bool(self.region) and self._view in ("raw", "colours"))
        self.views[1].setVisible(len(update.pictures) > 1 or self._view == "thickness")
        for view, picture in zip(self.views, update.pictures, strict=False):
            view.show_picture(picture, f"frame {capture.frames[0].number}")
        for hair in self._hairs:
            hair.setPos(self.views[0].image.boundingRect().center())
        self.meters.show_meters(update.meters)
        self.focus.show_distance(capture.distances_m[0] + self._offset_m, capture.distances_m[0])
        self._show_problem(update.problem)
        self._follow_rig()

    def _show_result(self, live: LiveResult) -> None:
        study = Study(live.result)
        picture = in_place(result_picture(study, "thickness", final=live.settled), live.result)
        self.profile.show_pictures([picture])
        self.views[1].show_picture(picture, f"frame {live.frame_number}")
        if live.settled:
            self.verdict.judge(study)

    def _show_failure(self, error: Exception) -> None:
        self.views[1].set_title("Optical thickness  ·  stopped")
        self.verdict.say(explain(self, error), "danger")

    def _refocus(self, distance_m: float) -> None:
        if self.capture:
            self._offset_m = distance_m - self.capture.distances_m[0]
            self.pause.setChecked(False)
            self.refresh()

    def _search_focus(self) -> Future[tuple[float, bool]] | None:
        capture, region = self.capture, self.region
        return self._jobs.call(lambda: find_distance_m(capture, region)) if capture else None
