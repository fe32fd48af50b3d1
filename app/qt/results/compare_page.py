"""Two results of one capture side by side, on one colour scale."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from app.pictures import MAPS, has_map, in_place, result_picture
from app.qt.bridge import in_background
from app.qt.state.runs import result_names
from app.qt.state.selection import Selection
from app.qt.widgets.controls import Choice, OneLine, row
from app.qt.widgets.map_view import MapView, auto_levels, link_views, zoom_buttons
from app.qt.widgets.verdict import Verdict
from recon.files.capture_file import read_result
from recon.result import Result


class Side(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.result: Result | None = None
        self.chooser: Choice[int] = Choice({})
        self.view = MapView()
        self.verdict = Verdict()
        self.verdict.setFixedHeight(100)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(row(self.chooser, margin=4))
        layout.addWidget(self.view, 1)
        layout.addWidget(self.verdict)


class ComparePage(QWidget):
    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection
        self._listed: tuple[Path, int] | None = None
        self.sides = Side(), Side()
        link_views(*(side.view for side in self.sides))
        self.kind = Choice(MAPS, "The map to compare")
        self.kind.setMinimumWidth(150)
        self._hint = OneLine()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(row(self.kind, self._hint, None, *zoom_buttons(self.sides[0].view), margin=4))
        layout.addWidget(row(*self.sides, spacing=2), 1)
        for side in self.sides:
            side.chooser.activated.connect(lambda _, side=side: self._load(side))
        self.kind.currentIndexChanged.connect(self._draw)
        selection.changed.connect(self._refresh)

    def showEvent(self, event: QEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        opened = self._selection.opened
        if not (opened and self.isVisible()) or (opened.path, len(opened.results)) == self._listed:
            return
        count = len(opened.results)
        self._listed = opened.path, count
        advice = "To compare, choose another method under Method and press Reconstruct."
        self._hint.show_text(advice if count < 2 else opened.capture.name, "muted")
        for side, index in zip(self.sides, (max(count - 2, 0), max(count - 1, 1)), strict=True):
            side.chooser.set_choices(result_names(opened.results) if index < count else {})
            side.chooser.set_value(index)
            side.result = None
            side.view.clear()
            side.view.set_title("")
            side.verdict.say("No result.")
            if index < count:
                self._load(side)

    def _load(self, side: Side) -> None:
        listed, opened = self._listed, self._selection.opened
        if listed is None or opened is None:
            return
        index = side.chooser.value()

        def take(result: Result) -> None:
            if listed == self._listed and index == side.chooser.value():
                side.result = result
                side.verdict.judge(result, opened.caution)
                self._draw()

        in_background(self, lambda: read_result(listed[0], index), take)

    def _draw(self) -> None:
        name, shown = self.kind.value(), []
        for side in self.sides:
            if side.result and has_map(side.result, name):
                shown.append((side, side.result))
            elif side.result:
                side.view.clear()
                side.view.set_title(f"This result has no {name} map")
        pictures = [result_picture(result, name) for _, result in shown]
        spans = [picture.levels or auto_levels(picture.values, picture.trusted) for picture in pictures]
        for (side, result), picture in zip(shown, pictures, strict=True):
            levels = min(low for low, _ in spans), max(high for _, high in spans)
            side.view.show_picture(in_place(replace(picture, levels=levels), result))
