"""Dragging out a new shape on a map."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainterPath, QPolygonF
from PySide6.QtWidgets import QAbstractButton, QGraphicsPathItem

from recon.measure.shapes import Point

if TYPE_CHECKING:
    from app.qt.widgets.map_view import MapView

Form = Literal["point", "line", "box", "polyline", "polygon"]
_HINTS = {
    "point": "Click a place",
    "line": "Drag a line",
    "box": "Drag from corner to corner",
    "polyline": "Click each corner, and double-click the last",
    "polygon": "Click each corner, and double-click the last",
}
_FEWEST_CORNERS = {"polyline": 2, "polygon": 3}
_SAME_PLACE_PX = 6


class Sketch(QObject):
    """While one of its buttons is down, it takes the mouse from the view. Points are kept on the picture."""

    def __init__(self, view: "MapView") -> None:
        super().__init__(view)
        self._view = view
        self._tool: tuple[QAbstractButton, Form, Callable[[list[Point]], object]] | None = None
        self._points: list[QPointF] = []
        self._hints: dict[QAbstractButton, str] = {}
        self._outline = QGraphicsPathItem()
        self._outline.setPen(pg.mkPen("white", width=1.5, style=Qt.PenStyle.DashLine))
        self._outline.setZValue(50)
        view.view_box.addItem(self._outline, ignoreBounds=True)

    @property
    def hint(self) -> str:
        if self._tool is None:
            return ""
        return f"{self._hints.get(self._tool[0]) or _HINTS[self._tool[1]]}. A right click cancels."

    def started_by(self, button: QAbstractButton) -> bool:
        return self._tool is not None and self._tool[0] is button

    def offer(
        self, button: QAbstractButton, form: Form, on_drawn: Callable[[list[Point]], object], hint: str = ""
    ) -> None:
        """Have a button start a shape, and hand over its points in the view's coordinates."""
        self._hints[button] = hint
        button.setCheckable(True)
        button.clicked.connect(lambda down: self.begin(button, form, on_drawn) if down else self.cancel())

    def begin(self, button: QAbstractButton, form: Form, on_drawn: Callable[[list[Point]], object]) -> None:
        self.cancel()
        self._tool = button, form, on_drawn
        button.setChecked(True)
        self._view.canvas.viewport().installEventFilter(self)
        self._view.canvas.viewport().setCursor(Qt.CursorShape.CrossCursor)
        self._view.read_out()

    def cancel(self) -> None:
        if self._tool:
            self._tool[0].setChecked(False)
            self._tool, self._points = None, []
            self._outline.setPath(QPainterPath())
            self._view.canvas.viewport().removeEventFilter(self)
            self._view.canvas.viewport().unsetCursor()
            self._view.read_out()

    def eventFilter(self, target: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.ContextMenu:
            self.cancel()
            return True
        if self._tool is None or not isinstance(event, QMouseEvent):
            return False
        point, form = self._place(event), self._tool[1]
        if kind == QEvent.Type.MouseMove:
            self._draw([*self._points, point], form)
            return bool(event.buttons())
        if event.button() != Qt.MouseButton.LeftButton:
            return True
        if form == "point":
            if kind == QEvent.Type.MouseButtonPress:
                self._finish([point])
        elif kind == QEvent.Type.MouseButtonRelease:
            if form not in _FEWEST_CORNERS and self._points:
                start = self._points.pop()
                self._outline.setPath(QPainterPath())
                if not self._near(start, point):
                    self._finish([start, point])
        elif form in _FEWEST_CORNERS:
            self._add_corner(point, form, last=kind == QEvent.Type.MouseButtonDblClick)
        else:
            self._points = [point]
        return True

    def _add_corner(self, point: QPointF, form: Form, last: bool) -> None:
        closes = form == "polygon" and len(self._points) >= 3 and self._near(point, self._points[0])
        if not (closes or (self._points and self._near(point, self._points[-1]))):
            self._points.append(point)
        if (closes or last) and len(self._points) >= _FEWEST_CORNERS[form]:
            self._finish(self._points)

    def _finish(self, points: list[QPointF]) -> None:
        assert self._tool is not None
        on_drawn = self._tool[2]
        self.cancel()
        on_drawn([(point.x(), point.y()) for point in points])

    def _place(self, event: QMouseEvent) -> QPointF:
        view, extent = self._view, self._view.extent
        point = view.view_box.mapSceneToView(view.canvas.mapToScene(event.position().toPoint()))
        return QPointF(
            min(max(point.x(), extent.left()), extent.right()),
            min(max(point.y(), extent.top()), extent.bottom()),
        )

    def _near(self, one: QPointF, other: QPointF) -> bool:
        on_screen = self._view.view_box.mapViewToScene
        return bool((on_screen(one) - on_screen(other)).manhattanLength() < _SAME_PLACE_PX)

    def _draw(self, points: list[QPointF], form: Form) -> None:
        path = QPainterPath()
        if form == "box" and len(points) == 2:
            path.addRect(QRectF(*points).normalized())
        else:
            path.addPolygon(QPolygonF([*points, points[0]] if form == "polygon" else points))
        self._outline.setPath(path)
