"""A study's maps: one large, with its histogram and colours, and the next two beside it."""

from dataclasses import replace
from functools import partial

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from app.pictures import MAPS, Picture, maps_of, result_picture
from app.qt.maps.histogram import Histogram
from app.qt.maps.map_items import COLOURS
from app.qt.widgets.controls import Choice, button, toggle
from app.qt.widgets.fields import QuantityField
from app.qt.widgets.map_view import MapView, link_views
from drivers.setup import laser_name
from recon.colour_scales import Levels
from recon.measure.study import Study

_ROOM_FOR_THREE_PX = 600, 360
_Ends = tuple[float | None, float | None]


class MapBoard(QWidget):
    """Its page lays out `kind`, `wavelength`, `colours`, `hatch` and `fill`. Each map keeps its own scale."""

    def __init__(self) -> None:
        super().__init__()
        self.study: Study | None = None
        self._note, self._final = "", True
        self._names: list[str] = []
        self._chosen: str | None = None
        self._colours: dict[str, str] = {}
        self._typed: dict[str, _Ends] = {}
        self._dragged: dict[str, Levels] = {}
        self._shared: dict[str, Levels] = {}
        self._picture: Picture | None = None

        self.histogram = Histogram()
        self.main, self.beside = MapView(self.histogram), (MapView(), MapView())
        link_views(self.main, *self.beside)
        self.kind: Choice[str] = Choice({}, "The large map")
        self.wavelength: Choice[int] = Choice({}, "The wavelength of the phase and intensity maps")
        self.colours = Choice(COLOURS, "The colours of the large map")
        self.hatch = toggle("", "texture", "Hatch untrusted pixels (H)", down=True)
        self.fill = toggle("", "arrow-expand-all", "Fill the page with the large map (F)")
        self.lowest, self.highest = (
            QuantityField("", -1e6, 1e6, decimals=3, blank="auto", tip=f"The colour scale's {end}")
            for end in ("bottom", "top")
        )
        self.enlarge = [
            button("", partial(self._enlarge, place), icon_name="arrow-top-left", tip="Enlarge", role="flat")
            for place in range(2)
        ]
        self._lay_out()

        self.kind.activated.connect(lambda: self.choose(self.kind.value()))
        self.colours.activated.connect(lambda: self.choose_colours(self.colours.value()))
        self.wavelength.activated.connect(self._draw)
        self.hatch.toggled.connect(self._draw)
        self.fill.toggled.connect(self._draw)
        self.histogram.dragged.connect(self._take_dragged)
        for field in (self.lowest, self.highest):
            field.edited.connect(self._take_typed)

    def _lay_out(self) -> None:
        for choice, width in ((self.kind, 140), (self.wavelength, 74), (self.colours, 96)):
            choice.setMinimumWidth(width)
        for field in (self.lowest, self.highest):
            field.setFixedWidth(64)
        self.main.footer.setContentsMargins(8, 0, 8, 0)
        self.main.footer.insertWidget(0, self.lowest)
        self.main.footer.addWidget(self.highest)
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)
        self._grid.addWidget(self.main, 0, 0, 2, 1)
        self._grid.setColumnStretch(0, 5)
        for place, (view, enlarge) in enumerate(zip(self.beside, self.enlarge, strict=True)):
            enlarge.setStyleSheet("padding: 0; min-height: 0")
            view.header.addWidget(enlarge)
            self._grid.addWidget(view, place, 1)

    def show_study(self, study: Study, note: str, final: bool = True) -> None:
        """The operator's choice of map lasts until a sample of another kind comes."""
        names = maps_of(study)
        if final and self._names[:1] != names[:1]:
            self._chosen = None
        self.study, self._note, self._final, self._names = study, note, final, names
        wavelengths = dict(enumerate(map(laser_name, study.result.rig.wavelengths_m)))
        if not self.wavelength.view().isVisible():
            self.wavelength.set_choices(wavelengths)
        self.wavelength.setVisible(len(wavelengths) > 1)
        self._draw()

    @property
    def _alone(self) -> bool:
        """Whether the large map has the board to itself, as it does when the dock leaves little room."""
        width, height = _ROOM_FOR_THREE_PX
        return self.fill.isChecked() or self.width() < width or self.height() < height

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._alone != self.beside[0].isHidden():
            self._draw()

    def begin_capture(self) -> None:
        """A typed scale stays for the next capture, and a dragged one does not."""
        self._dragged, self._shared = {}, {}

    def share_scale(self, name: str, levels: Levels) -> None:
        """Give a map this scale on every frame of a time-lapse."""
        if self._shared.get(name) != levels:
            self._shared[name] = levels
            self._draw()

    @property
    def names(self) -> list[str]:
        """The maps of the study, from the large one on."""
        chosen = [self._chosen] if self._chosen and self._chosen in self._names else []
        return list(dict.fromkeys([*chosen, *self._names]))

    def choose(self, name: str) -> None:
        self._chosen = name
        self._draw()

    def choose_colours(self, colours: str) -> None:
        self._colours[self.kind.value()] = colours
        self._draw()

    def _enlarge(self, place: int) -> None:
        self.choose(self.names[1 + place])

    def _take_dragged(self, levels: Levels | None) -> None:
        name = self.kind.value()
        self._typed.pop(name, None)
        self._dragged.pop(name, None)
        if levels:
            self._dragged[name] = levels
        self._draw_main()

    def _take_typed(self) -> None:
        self._dragged.pop(self.kind.value(), None)
        self._typed[self.kind.value()] = self.lowest.optional_si(), self.highest.optional_si()
        self._draw_main()

    def _ends(self, name: str) -> _Ends:
        return self._dragged.get(name) or self._typed.get(name, (None, None))

    def _styled(self, picture: Picture, name: str) -> Picture:
        assert self.study is not None and picture.levels is not None
        usual = self._shared.get(name, picture.levels)
        if name == "height" and "thickness" in self._shared and (step := self.study.plan.material.index_step):
            first, second = (level / step for level in self._shared["thickness"])
            usual = min(first, second), max(first, second)
        low, high = (auto if end is None else end for end, auto in zip(self._ends(name), usual, strict=True))
        hidden = not self.hatch.isChecked() and picture.trusted is not None and not picture.trusted.all()
        return replace(
            picture,
            title=picture.title + " (hatching off)" * hidden,
            levels=(low, high) if low < high else usual,
            colours=self._colours.get(name, picture.colours),
        )

    def _draw(self) -> None:
        if self.study is None:
            return
        picture_of = partial(
            result_picture, self.study, wavelength=self.wavelength.value(), final=self._final
        )
        first, *others = self.names
        if not self.kind.view().isVisible():
            self.kind.set_choices({name: MAPS[name] for name in self._names})
            self.kind.set_value(first)
        self._picture = picture_of(first)
        self._draw_main()
        self._grid.setColumnStretch(1, 0 if self._alone else 2)
        for view, name in zip(self.beside, others, strict=False):
            view.setVisible(not self._alone)
            if not self._alone:
                view.show_picture(self._styled(picture_of(name), name))
        for view in (self.main, *self.beside):
            view.hatching.setVisible(self.hatch.isChecked())

    def _draw_main(self) -> None:
        if self._picture is None:
            return
        name = self.names[0]
        picture = self._styled(self._picture, name)
        self.main.show_picture(picture, self._note)
        if not self.colours.view().isVisible():
            self.colours.set_value(picture.colours)
        for field, end in zip((self.lowest, self.highest), self._ends(name), strict=True):
            if not (field.hasFocus() and field.lineEdit().isModified()):
                field.set_si(None if end is None else float(f"{end:.4g}") if name in self._dragged else end)
