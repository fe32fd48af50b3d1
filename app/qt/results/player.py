"""The frame slider and playback of a time-lapse."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QHBoxLayout, QSlider, QWidget

from app.qt.bridge import in_background
from app.qt.state.selection import Selection
from app.qt.theme import icon
from app.qt.widgets.controls import Label, OneLine, button
from app.work.series import Series, read_series

_FRAME_MS = 100


class Player(QWidget):
    """Playback shows every frame, so it slows down when the disk or the measuring does."""

    def __init__(self, selection: Selection, measuring: Callable[[], bool]) -> None:
        super().__init__()
        self._selection, self._measuring, self._waited = selection, measuring, False
        self.play = button("", icon_name="play", tip="Play or pause the time-lapse", role="flat")
        self.play.setCheckable(True)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMinimumWidth(160)
        self.place = Label()
        self.account = OneLine()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(4, 4, 10, 4)
        layout.setSpacing(12)
        for widget in (self.play, self.slider, self.place, self.account):
            layout.addWidget(widget, int(widget is self.slider))
        self._clock = QTimer(self, interval=_FRAME_MS)
        self._clock.timeout.connect(self._advance)
        self.play.toggled.connect(self._set_playing)
        self.slider.valueChanged.connect(self._go_to)
        selection.changed.connect(self._refresh)

    def hideEvent(self, event: QEvent) -> None:
        self.play.setChecked(False)

    def take_frame(self, folder: Path) -> None:
        """A recording has grown. If it is the one on the screen, the slider grows too."""

        def grow(series: Series) -> None:
            if (opened := self._selection.opened) and opened.entry == folder:
                self._show_series(series)

        if folder == self._selection.entry:
            in_background(self, partial(read_series, folder), grow, lambda error: None)

    def _show_series(self, series: Series) -> None:
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(len(series.frames) - 1)
        self.account.show_text(series.account(), "warning" if series.missed else "muted")

    def _set_playing(self, playing: bool) -> None:
        self.play.setIcon(icon("pause" if playing else "play"))
        if playing:
            self._clock.start()
        else:
            self._clock.stop()

    def _advance(self) -> None:
        waited, self._waited = self._waited, self._measuring()  # what was found is then seen for a while
        if not (self._selection.loading or waited or self._waited):
            self.slider.setValue((self.slider.value() + 1) % (self.slider.maximum() + 1))

    def _go_to(self, frame: int) -> None:
        if (opened := self._selection.opened) and opened.entry == self._selection.entry:
            self._selection.show(opened.entry, frame)

    def _refresh(self) -> None:
        opened = self._selection.opened
        if not (opened and (series := opened.series) and opened.path in series.frames):
            return
        self._show_series(series)
        with QSignalBlocker(self.slider):
            self.slider.setValue(series.frames.index(opened.path))
        time = opened.capture.frames[0].time
        clock = time.astimezone().time().isoformat("milliseconds") if time else ""
        self.place.setText(f"Frame {int(opened.path.stem)}   {clock}")
