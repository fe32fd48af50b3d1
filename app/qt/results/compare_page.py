"""Any two results side by side on one colour scale, with their difference and a profile through both."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QEvent, Signal
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from app.pictures import MAPS, Picture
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
from app.work.comparing import Comparison, compare
from app.work.day import Opened, entry_name, open_entry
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
        self._asked: tuple[list[Study | None], str] = [], ""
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
        studies, name = self._asked = [side.study for side in self.sides], self.kind.value()
        self.account.show_text("")  # its number is of the last pair

        def show(found: Comparison) -> None:
            if studies is not self._asked[0]:
                return
            for side, picture in zip(self.sides, found.pictures, strict=True):
                _show(
                    side.view,
                    picture,
                    f"{side.letter}: ",
                    f"This result has no {name} map" * bool(side.study),
                )
            _show(self.difference, found.difference)
            self.profile.show_pictures(found.pictures)
            self.account.show_text(found.account, "muted" if found.sound else "warning")

        in_background(self, lambda: compare(studies, name), show)


def _show(view: MapView, picture: Picture | None, lead: str = "", otherwise: str = "") -> None:
    if picture:
        view.show_picture(replace(picture, title=lead + picture.title))
    else:
        view.clear()
        view.set_title(otherwise)
