"""A4 pages that are filled from the top down, for the report."""

import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from recon.files.disk import encodable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GREY = "#5a6470"
_A4, _MARGIN = (8.27, 11.69), 0.75
WIDTH = _A4[0] - 2 * _MARGIN
_POINTS, _LINE, _CHARACTER = 8.5, 0.165, 0.069
Cell = tuple[str, float] | tuple[str, float, dict[str, Any]]
"""Text, the width of its column, and Matplotlib's options for it."""


class Pages:
    """Lengths are in inches. What does not fit a page goes to the next; nothing is left out."""

    def __init__(self) -> None:
        self.figures: list[Figure] = []
        self.on_new_page: Callable[[], object] | None = None
        """Repeats the head of a table."""
        self._top = _A4[1]

    def need(self, height: float) -> None:
        from matplotlib.figure import Figure

        if self._top + height > _A4[1] - _MARGIN:
            self.figures.append(Figure(_A4))
            self._top = _MARGIN
            if self.on_new_page:
                self.on_new_page()

    def skip(self, height: float) -> None:
        self._top += height

    def title(self, text: str, points: float, **style: Any) -> None:
        for line in _wrapped(text, WIDTH * _POINTS / points / 1.15):
            self.need(height := _LINE * points / _POINTS)
            self._write(self.figures[-1], 0, self._top, line, size=points, **style)
            self._top += height

    def heading(self, text: str, keep: float = 0.6) -> None:
        """It stays with this much of what follows."""
        self.skip(0.16)
        self.need(keep + 0.3)
        self.title(text, 10, weight="bold")
        self.rule()

    def rule(self, colour: str = GREY) -> None:
        from matplotlib.lines import Line2D

        ends, at = (_MARGIN / _A4[0], 1 - _MARGIN / _A4[0]), 1 - (self._top + 0.01) / _A4[1]
        self.figures[-1].add_artist(Line2D(ends, (at, at), color=colour, linewidth=0.5))
        self.skip(0.07)

    def row(self, *cells: Cell) -> None:
        columns = [_wrapped(cell[0], cell[1] - 0.1) for cell in cells]
        for line in range(max(map(len, columns))):
            self.need(_LINE)
            left = 0.0
            for (_, width, *style), lines in zip(cells, columns, strict=True):
                options = style[0] if style else {}
                if line < len(lines):
                    at = left + (width - 0.15) * (options.get("ha") == "right")
                    self._write(self.figures[-1], at, self._top, lines[line], **options)
                left += width
            self._top += _LINE

    def axes(self, height: float, places: Sequence[tuple[float, float]], below: float) -> list["Axes"]:
        """Return one for each (left, width), with room below for their labels."""
        self.need(height + below)
        bottom = 1 - (self._top + height) / _A4[1]
        self._top += height + below
        return [
            self.figures[-1].add_axes(((_MARGIN + left) / _A4[0], bottom, width / _A4[0], height / _A4[1]))
            for left, width in places
        ]

    def number(self, footer: str) -> None:
        for place, figure in enumerate(self.figures, 1):
            top, style = _A4[1] - _MARGIN + 0.2, {"size": 7, "color": GREY}
            self._write(figure, 0, top, _wrapped(footer, WIDTH)[0], **style)
            self._write(figure, WIDTH, top, f"Page {place} of {len(self.figures)}", ha="right", **style)

    @staticmethod
    def _write(figure: "Figure", left: float, top: float, text: str, **style: Any) -> None:
        style = {"size": _POINTS} | style
        figure.text((_MARGIN + left) / _A4[0], 1 - (top + style["size"] / 72) / _A4[1], text, **style)


def _wrapped(text: str, width: float) -> list[str]:
    lines = ("".join(c if c.isprintable() else " " for c in line) for line in encodable(text).splitlines())
    return [part for line in lines for part in textwrap.wrap(line, int(width / _CHARACTER)) or [""]] or [""]
