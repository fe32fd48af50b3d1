"""One colour scale for all the frames of a time-lapse."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from app.qt.bridge import watch
from app.work.series import Series, thickness_span_m


class SeriesScale(QObject):
    """It reads the results one at a time, off the GUI thread, and widens as they come."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.levels_nm: tuple[float, float] | None = None
        self._folder: Path | None = None
        self._unread: list[Path] = []
        self._spans_m: dict[Path, tuple[float, float]] = {}
        self._reading = False
        self._reader = ThreadPoolExecutor(1, "colour scale")

    def follow(self, series: Series | None) -> None:
        if (folder := series.folder if series else None) != self._folder:
            self._folder, self._spans_m, self.levels_nm = folder, {}, None
            self._unread = list(reversed(series.frames)) if series else []
            self._read_next()

    def take_new_result(self, entry: Path, path: Path) -> None:
        if entry == self._folder:
            self._unread.append(path)
            self._read_next()

    def close(self) -> None:
        self.follow(None)
        self._reader.shutdown()

    def _read_next(self) -> None:
        if self._unread and not self._reading:
            self._reading, path = True, self._unread.pop()
            take = partial(self._take, path)
            # A damaged frame is reported when it is shown.
            watch(self, self._reader.submit(thickness_span_m, path), take, lambda _: take(None))

    def _take(self, path: Path, span_m: tuple[float, float] | None) -> None:
        self._reading = False
        if span_m and path.parent == self._folder:
            self._spans_m[path] = span_m
            lows_m, highs_m = zip(*self._spans_m.values(), strict=True)
            levels_nm = min(lows_m) * 1e9, max(highs_m) * 1e9
            if levels_nm != self.levels_nm and levels_nm[0] < levels_nm[1]:
                self.levels_nm = levels_nm
                self.changed.emit()
        self._read_next()
