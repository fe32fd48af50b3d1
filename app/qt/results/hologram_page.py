"""A saved hologram: raw, and refocused at a distance that the operator or Autofocus chooses."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from app.pictures import Picture, Refocuser, raw_picture
from app.qt.bridge import watch
from app.qt.errors import explain
from app.qt.maps.region_box import RegionBox
from app.qt.state.selection import Selection
from app.qt.widgets.controls import Choice, OneLine, row
from app.qt.widgets.focus_bar import FocusBar
from app.qt.widgets.map_view import MapView, link_views, zoom_buttons
from app.qt.widgets.verdict import NOT_QUANTITATIVE, Verdict
from app.work.day import Opened
from app.work.jobs import JobQueue
from app.work.solving import find_distance_m
from recon.capture import Capture
from recon.colour_scales import auto_levels
from recon.files.other_optics import with_optics
from recon.rig import Rig
from recon.settings import Region


class HologramPage(QWidget):
    def __init__(self, selection: Selection, jobs: JobQueue) -> None:
        super().__init__()
        self._selection, self._jobs = selection, jobs
        self._worker = ThreadPoolExecutor(1, "refocus")
        self._pending: Future[Picture] | None = None
        self._refocuser: tuple[object, Refocuser] | None = None
        self._drawn: Capture | None = None
        self._levels: tuple[Path, tuple[float, float]] | None = None
        self.refocused_at_m: float | None = None

        self.raw, self.refocused = MapView(), MapView()
        link_views(self.raw, self.refocused)
        self.region_box = RegionBox(self.raw, "Region", "Reconstruct and focus only a part of the frame")
        self.kind = Choice({"intensity": "Intensity", "phase": "Phase"}, "What the preview shows")
        self.focus = FocusBar(self._search_focus)
        self.about = OneLine(role="muted")
        self.verdict = Verdict()
        tools = self.kind, self.region_box.button, *zoom_buttons(self.raw)
        self.about.setContentsMargins(6, 0, 0, 0)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(row(self.about, None, *tools, margin=4))
        layout.addWidget(row(self.raw, self.refocused, spacing=2), 1)
        layout.addWidget(self.focus)
        layout.addWidget(self.verdict)

        self.kind.currentIndexChanged.connect(self._refresh)
        self.region_box.changed.connect(selection.set_region)
        self.focus.moved.connect(selection.set_distance)
        selection.asked.connect(self._leave_entry)
        selection.changed.connect(self._refresh)
        selection.choices_changed.connect(self._refresh)

    def draw_region(self) -> None:
        self._selection.set_region(None)
        if not self.region_box.button.isChecked():
            self.region_box.button.click()

    def shut_down(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def showEvent(self, event: QEvent) -> None:
        self._refresh()

    def _leave_entry(self, entry: Path) -> None:
        if self._selection.opened and entry != self._selection.opened.entry:
            self.focus.abandon_search()
            self.refocused.clear()

    def _refresh(self) -> None:
        opened, optics, region = self._selection.opened, self._selection.optics, self._selection.region
        if not (opened and optics and self.isVisible()):
            return
        capture = opened.capture
        if capture is not self._drawn:
            self._drawn, picture = capture, raw_picture(capture)
            if self._levels is None or self._levels[0] != opened.entry:
                self._levels = opened.entry, auto_levels(picture.values)
            self.raw.show_picture(replace(picture, levels=self._levels[1]), capture.name)
            self.about.show_text(_about(capture), "muted")
        self.region_box.set_region(region)
        self.region_box.set_shape(capture.shape)
        self.focus.show_distance(optics.distance_m, capture.distances_m[0])
        if self._pending:
            self._pending.cancel()
        self._pending = self._worker.submit(self._refocus, capture, optics, region, self.kind.value())
        watch(
            self,
            self._pending,
            lambda picture: self._show(picture, opened, optics),
            lambda error: self.verdict.say(explain(self, error), "danger"),
        )

    def _refocus(self, capture: Capture, optics: Rig, region: Region | None, name: str) -> Picture:
        made_for = capture, replace(optics, distance_m=0.0), region
        if self._refocuser is None or self._refocuser[0] != made_for:
            self._refocuser = made_for, Refocuser(with_optics(capture, optics), region)
        return self._refocuser[1].pictures(capture.frames[0].pixels, optics.distance_m, name)[0]

    def _show(self, picture: Picture, opened: Opened, optics: Rig) -> None:
        if opened.entry != self._selection.entry:
            return
        self.refocused_at_m = optics.distance_m
        self.refocused.show_picture(picture, opened.capture.name)
        self.verdict.say(f"{NOT_QUANTITATIVE} Reconstruct uses this distance and this region.")

    def _search_focus(self) -> Future[tuple[float, bool]] | None:
        opened, optics, region = self._selection.opened, self._selection.optics, self._selection.region
        if opened is None:
            return None
        return self._jobs.call(lambda: find_distance_m(with_optics(opened.capture, optics), region))


def _about(capture: Capture) -> str:
    first, (rows, columns) = capture.frames[0], capture.shape
    parts = ["Simulated"] * capture.simulated + [f"{columns} × {rows} px"]
    parts += [f"{first.time.astimezone():%Y-%m-%d %H:%M:%S}"] if first.time else []
    parts += [f"{first.exposure_s * 1e3:.3g} ms"] if first.exposure_s else []
    parts += [f"first of {len(capture.frames)} distances"] * (len(capture.frames) > 1)
    return "  ·  ".join(parts)
