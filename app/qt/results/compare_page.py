"""Any two results side by side on one colour scale, with their difference and a profile through both."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QEvent, Signal
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from app.pictures import FIELD_MAPS, MAPS, Picture, in_place, maps_of, result_picture
from app.qt.bridge import in_background
from app.qt.errors import explain
from app.qt.maps.probe import Probe
from app.qt.measure.desk import worked_out
from app.qt.state.runs import result_names
from app.qt.state.selection import Selection
from app.qt.theme import ACCENT, WARNING
from app.qt.widgets.controls import Choice, Label, OneLine, row, toggle
from app.qt.widgets.map_view import MapView, link_views, zoom_buttons
from app.qt.widgets.verdict import Verdict
from app.work.comparing import difference
from app.work.day import Opened, entry_name, open_entry
from recon.errors import InputError
from recon.measure.plan import Plan
from recon.measure.study import Study
from recon.result import Result

_COLOURS = {"A": ACCENT, "B": WARNING}


class Side(QWidget):
    """The row that chooses one of the two results and gives its verdict. Its page lays out its `view`."""

    loaded = Signal()

    def __init__(self, letter: str, plan_of: Callable[[Opened], Plan]) -> None:
        super().__init__()
        self.letter, self._plan_of = letter, plan_of
        self.study: Study | None = None
        self.asked: tuple[Path, int, int | None] | None = None
        """The entry, its frame and its result."""
        self.capture: Choice[Path] = Choice({}, "Any capture of the list on the left")
        self.chooser: Choice[int] = Choice({}, "One of its results")
        self.view, self.verdict = MapView(), Verdict()
        name = Label(letter)
        name.setStyleSheet(f"color: {_COLOURS[letter]}; font-weight: 600")
        name.setFixedWidth(12)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 0, 0, 0)
        self.capture.setFixedWidth(120)
        self.capture.view().setMinimumWidth(260)
        self.chooser.setFixedWidth(160)
        for widget in (name, self.capture, self.chooser, self.verdict):
            layout.addWidget(widget, int(widget is self.verdict))
        self.capture.activated.connect(lambda: self.load(self.capture.value()))
        self.chooser.activated.connect(
            lambda: self.asked and self.load(*self.asked[:2], self.chooser.value())
        )

    @property
    def result(self) -> Result | None:
        return self.study.result if self.study else None

    def offer(self, entries: Mapping[Path, str]) -> None:
        own = {self.asked[0]: entry_name(self.asked[0])} if self.asked else {}
        self.capture.set_choices({**own, **entries} if own.keys() - entries.keys() else entries)
        if self.asked:
            self.capture.set_value(self.asked[0])

    def load(self, entry: Path, frame: int = 0, index: int | None = None) -> None:
        self.asked = asked = entry, frame, index

        def read() -> tuple[Opened, Study | None]:
            opened = open_entry(entry, frame, index)
            if opened.result is None:
                return opened, None
            plan = self._plan_of(opened)
            name = entry_name(entry) + (f", frame {int(opened.path.stem)}" if opened.series else "")
            return opened, worked_out(Study(opened.result, name=name), Plan(plan.levelling, plan.material))[0]

        def take(found: tuple[Opened, Study | None]) -> None:
            opened, study = found
            if asked is not self.asked:
                return
            self.chooser.set_choices(result_names(opened.results))
            self.chooser.set_value(opened.index)
            if study is None:
                self.clear("This capture has no result yet.")
                return
            self.study = study
            self.verdict.judge(study, opened.caution)
            self.loaded.emit()

        in_background(
            self, read, take, lambda error: self.clear(explain(self, error)) if asked is self.asked else None
        )

    def clear(self, why: str) -> None:
        self.study = None
        self.chooser.set_choices({})
        self.verdict.say(why)
        self.loaded.emit()


class ComparePage(QWidget):
    """It starts from the chosen capture's two newest results. While A is kept, B follows the list."""

    def __init__(
        self,
        selection: Selection,
        entries: Callable[[], Mapping[Path, str]],
        plan_of: Callable[[Opened], Plan],
    ) -> None:
        super().__init__()
        self._selection, self._entries = selection, entries
        self._followed: tuple[Path, int] | None = None
        self.sides = Side("A", plan_of), Side("B", plan_of)
        self.difference = MapView()
        self.views = *(side.view for side in self.sides), self.difference
        link_views(*self.views)
        self.kind = Choice(MAPS, "The map to compare")
        self.kind.setMinimumWidth(150)
        self.keep = toggle("Keep A", "pin-outline", "A stays while you choose B in the list of captures")
        self.account = OneLine()
        self.profile = Probe(self.views, list(_COLOURS.values()))
        self.profile.setMinimumHeight(130)
        tools = self.kind, self.keep, self.account, None, self.profile.draw, *zoom_buttons(self.views[0])
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for widget in (row(*tools, margin=4), *self.sides):
            layout.addWidget(widget)
        layout.addWidget(row(*self.views, spacing=2), 2)
        layout.addSpacing(2)
        layout.addWidget(self.profile, 1)
        self.profile.setSizePolicy(self.difference.canvas.sizePolicy())
        for side in self.sides:
            side.loaded.connect(self._draw)
        self.sides[0].capture.activated.connect(lambda: self.keep.setChecked(True))
        self.kind.currentIndexChanged.connect(self._draw)
        selection.changed.connect(self._follow)

    def keep_chosen(self) -> None:
        """Make the result that is open A, for whichever is chosen next to be B."""
        entry, opened = self._selection.entry, self._selection.opened
        if entry:
            index = opened.index if opened and opened.entry == entry and opened.result else None
            self.keep.setChecked(True)
            self.sides[0].load(entry, self._selection.frame, index)
            self.sides[0].offer(self._entries())

    def showEvent(self, event: QEvent) -> None:
        before = [side.asked for side in self.sides]
        self._follow()
        for side, asked in zip(self.sides, before, strict=True):
            if asked and side.asked is asked:
                side.load(*asked)  # its levelling may have changed
            side.offer(self._entries())

    def _follow(self) -> None:
        opened, frame, (first, second) = self._selection.opened, self._selection.frame, self.sides
        if not (opened and self.isVisible()) or (opened.path, len(opened.results)) == self._followed:
            return
        self._followed, count = (opened.path, len(opened.results)), len(opened.results)
        if not self.keep.isChecked():
            first.load(opened.entry, frame, max(count - 2, 0) if count else None)
        if count > 1 or self.keep.isChecked():
            second.load(opened.entry, frame)
        else:
            second.asked = None
            second.clear("Choose another capture, or reconstruct this one again.")
        for side in self.sides:
            side.offer(self._entries())
        if second.asked is None:
            second.capture.setCurrentIndex(-1)

    def _draw(self) -> None:
        name = self.kind.value()
        pictures = [self._picture(side, name) for side in self.sides]
        spans = [picture.levels for picture in pictures if picture and picture.levels]
        for side, picture in zip(self.sides, pictures, strict=True):
            if picture:
                levels = min(low for low, _ in spans), max(high for _, high in spans)
                side.view.show_picture(
                    replace(picture, title=f"{side.letter}: {picture.title}", levels=levels)
                )
            else:
                side.view.clear()
                side.view.set_title(f"This result has no {name} map" if side.study else "")
        self.profile.show_pictures(pictures)
        self.difference.clear()
        self.difference.set_title("")
        self.account.show_text("")
        if pictures[0] and pictures[1]:
            try:
                self._draw_difference(pictures[0], pictures[1], name)
            except InputError as error:
                self.account.show_text(f"No difference map. {error}", "warning")

    @staticmethod
    def _picture(side: Side, name: str) -> Picture | None:
        if side.study is None or name not in maps_of(side.study):
            return None
        wavelengths_m = side.study.result.rig.wavelengths_m
        longest = wavelengths_m.index(max(wavelengths_m))
        return in_place(result_picture(side.study, name, longest), side.study.result)

    def _draw_difference(self, first: Picture, second: Picture, name: str) -> None:
        results = [side.result for side in self.sides if side.result]
        if name == "phase" and len({round(max(one.rig.wavelengths_m), 9) for one in results}) > 1:
            raise InputError("The phases are of different wavelengths.")
        picture, rms = difference(first, second, cyclic=name == "phase")
        self.difference.show_picture(picture)
        if any(one.is_preview or not (one.quantitative or name in FIELD_MAPS) for one in results):
            self.account.show_text("The difference is not quantitative.", "warning")
        elif rms is None:
            self.account.show_text("No pixel is trusted in both.", "warning")
        else:
            self.account.show_text(f"B − A is {rms:.3g} {picture.unit} RMS where both are trusted.", "muted")
