"""The refocus slider, with its distance and Autofocus."""

from collections.abc import Callable
from concurrent.futures import Future

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QSlider, QWidget

from app.qt.bridge import watch
from app.qt.errors import show_error
from app.qt.widgets.controls import Label, button
from app.qt.widgets.fields import QuantityField

_STEPS = 1000


class FocusBar(QWidget):
    """The slider runs from zero to twice the recorded distance."""

    moved = Signal(float)

    def __init__(self, search: Callable[[], Future[tuple[float, bool]] | None]) -> None:
        super().__init__()
        self._search, self._recorded_m = search, 1e-3
        self._searching: Future[tuple[float, bool]] | None = None
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, 2 * _STEPS)
        self.slider.setPageStep(_STEPS // 20)
        self.slider.setToolTip("Refocus numerically. The stage does not move.")
        self.field = QuantityField("mm", -1, 1, decimals=5, step=1e-5, tip="The distance to refocus over")
        self.autofocus = button(
            "Autofocus", self._autofocus, icon_name="focus-auto", tip="Find the sharpest distance numerically"
        )
        self.reset = button(
            "",
            lambda: self._choose(self._recorded_m),
            icon_name="restore",
            tip="Back to the recorded distance",
        )
        self.rough = Label("rough", "warning")
        self.rough.setToolTip("The sample has no sharp edges. A calibrated distance is the better one.")
        self.rough.hide()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 5, 10, 5)
        for widget in (
            Label("Distance", "muted"),
            self.slider,
            self.field,
            self.rough,
            self.reset,
            self.autofocus,
        ):
            layout.addWidget(widget)
        self.field.setFixedWidth(100)
        self.slider.valueChanged.connect(lambda place: self._choose(self._recorded_m * (place / _STEPS)))
        self.field.edited.connect(self._choose)

    def show_distance(self, distance_m: float, recorded_m: float) -> None:
        self._recorded_m = recorded_m
        self.reset.setEnabled(distance_m != recorded_m)
        if distance_m != self.field.si():
            self.field.set_si(distance_m)
        share = distance_m / recorded_m if recorded_m else 1.0
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(_STEPS * min(max(share, 0), 2)))

    def abandon_search(self) -> None:
        """Ignore a search under way, whose hologram is no longer the one shown."""
        self._searching = None
        self.rough.hide()
        self.autofocus.setEnabled(True)

    def _choose(self, distance_m: float) -> None:
        self.rough.hide()
        self.show_distance(distance_m, self._recorded_m)
        self.moved.emit(distance_m)

    def _autofocus(self) -> None:
        if (search := self._search()) is None:
            return

        def found(focus: tuple[float, bool]) -> None:
            distance_m, sharp = focus
            if search is self._searching:
                self.abandon_search()
                self._choose(distance_m)
                self.rough.setVisible(not sharp)

        def failed(error: BaseException) -> None:
            self.abandon_search()
            show_error(self, error)

        self._searching = search
        self.autofocus.setEnabled(False)
        watch(self, search, found, failed)
