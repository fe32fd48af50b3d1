"""One map with its colour bar, scale bar, hatching and cursor read-out."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QAction, QColor, QContextMenuEvent, QPalette
from PySide6.QtWidgets import QGraphicsItem, QHBoxLayout, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from app.pictures import Picture
from app.qt.maps.map_items import CLIPPED_COLOUR, ColourBar, MapImage, Marks, ScaleBar, colour_table
from app.qt.maps.sketch import Sketch
from app.qt.theme import BACKGROUND
from app.qt.widgets.controls import Label, OneLine, button, popup_menu
from recon.colour_scales import auto_levels


class MapView(QWidget):
    """View coordinates are sensor pixels, with y downward. A double click fits the map to the view."""

    def __init__(self, colour_bar: ColourBar | None = None) -> None:
        super().__init__()
        self.menu_actions: list[QAction] = []
        """What a right click offers, after the zoom."""
        self._why: Callable[[int, int], str] | None = None
        self.values: NDArray[Any] | None = None
        self._trusted: NDArray[np.bool_] | None = None
        self._pitch_m: float | None = None
        self.extent = QRectF()
        self._pointer: QPointF | None = None
        self._with_place = self._fitted = True
        self._linked: list[MapView] = []

        self.view_box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0.0)
        self.view_box.disableAutoRange()
        self.canvas = pg.GraphicsView()
        self.canvas.setCentralItem(self.view_box)
        self.image = MapImage()
        self._overlay = pg.ItemGroup()
        self.hatching, self.clipping = Marks(), Marks(CLIPPED_COLOUR)
        self.view_box.addItem(self.image)
        self.view_box.addItem(self._overlay, ignoreBounds=True)
        for marks in (self.hatching, self.clipping):
            self.view_box.addItem(marks, ignoreBounds=True)
        self._overlay.setZValue(5)
        self.scale_bar = ScaleBar(self.view_box, self.image)
        self.colour_bar = colour_bar or ColourBar()
        self.sketch = Sketch(self)
        self.hint = Label(role="hint", wrap=True)
        self.title = OneLine()
        self.readout = OneLine(role="muted")
        self.readout.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._lay_out()

        self.canvas.scene().sigMouseMoved.connect(self._moved)
        self.canvas.scene().sigMouseClicked.connect(self._clicked)
        self.view_box.sigRangeChangedManually.connect(self._zoomed)
        self.view_box.sigResized.connect(self._resized)
        self.clear()

    def _lay_out(self) -> None:
        self.setAutoFillBackground(True)
        palette = self.palette()
        palette.setColor(QPalette.ColorRole.Window, QColor(BACKGROUND))
        self.setPalette(palette)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(140, 140)
        self.canvas.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.hint.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hint.setParent(self)
        self.footer = QHBoxLayout()
        self.footer.addWidget(self.colour_bar, 1)
        self.header = header = QHBoxLayout()
        header.setContentsMargins(8, 5, 8, 4)
        header.setSpacing(12)
        header.addWidget(self.title)
        header.addWidget(self.readout, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(header)
        layout.addWidget(self.canvas, 1)
        layout.addLayout(self.footer)

    def show_picture(self, picture: Picture, note: str = "") -> None:
        self.set_title("  ·  ".join(filter(None, (picture.title, note))))
        values, trusted, binning = picture.values, picture.trusted, picture.binning
        self.values, self._trusted, self._pitch_m = values, trusted, picture.pitch_m
        table, levels = colour_table(picture.colours), picture.levels or auto_levels(values, trusted)
        self.colour_bar.set_scale(table, levels, picture.unit)
        self.colour_bar.show_values(values, trusted)
        self._why = picture.why
        extent = QRectF(*picture.origin, values.shape[1] * binning, values.shape[0] * binning)
        self.hatching.set_mask(None if trusted is None else ~trusted, extent)
        self.clipping.set_mask(picture.clipped, extent)
        self.image.set_image(values, levels, table, extent, picture.mosaic)
        self._overlay.setPos(*picture.origin)
        if extent != self.extent:
            self.extent = extent
            self.fit()
        self.scale_bar.set_pitch(picture.pitch_m)
        self.read_out()

    def clear(self) -> None:
        self.values = self._trusted = None
        self.image.clear()
        for marks in (self.hatching, self.clipping):
            marks.set_mask(None, QRectF())
        self.scale_bar.set_pitch(None)
        self.colour_bar.set_scale(None, (0.0, 1.0), "")
        self.read_out()

    def set_title(self, text: str) -> None:
        self.title.show_text(text)

    def add_item(self, item: QGraphicsItem) -> None:
        """Draw an item, such as a region, whose coordinates are the pixels of the map itself."""
        item.setParentItem(self._overlay)
        item.setZValue(10)

    def remove_item(self, item: QGraphicsItem) -> None:
        if item.scene() is not None:
            self.canvas.scene().removeItem(item)

    def fit(self) -> None:
        for view in (self, *self._linked):
            view._fitted = True
            view._resized()

    def zoom_one_to_one(self) -> None:
        """Give each sensor pixel one pixel of the screen."""
        seen = QRectF(QPointF(), self.view_box.size() * self.devicePixelRatioF())
        seen.moveCenter(self.view_box.viewRect().center())
        self.view_box.setRange(seen, padding=0)
        self._zoomed()

    def point_at(self, point: QPointF, with_place: bool = True) -> None:
        self._pointer, self._with_place = point, with_place
        self.read_out()

    def leaveEvent(self, event: QEvent) -> None:
        for view in (self, *self._linked):
            view._pointer = None
            view.read_out()

    def hideEvent(self, event: QEvent) -> None:
        self.sketch.cancel()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = popup_menu(self)
        menu.addAction("Fit", self.fit)
        menu.addAction("Actual pixels", self.zoom_one_to_one)
        menu.addSeparator()
        menu.addActions(self.menu_actions)
        menu.popup(event.globalPos())

    def _zoomed(self) -> None:
        self._fitted = False
        for view in self._linked:
            view._fitted = False
            view.view_box.setRange(self.view_box.targetRect(), padding=0)

    def _resized(self) -> None:
        if self._fitted and not self.extent.isEmpty():
            self.view_box.setRange(self.extent, padding=0.005)

    def _clicked(self, event: Any) -> None:
        if event.double():
            self.fit()

    def _moved(self, scene_point: QPointF) -> None:
        point = self.view_box.mapSceneToView(scene_point)
        for view in (self, *self._linked):
            view.point_at(point, with_place=view is self)

    def read_out(self) -> None:
        point, extent = self._pointer, self.extent
        if self.values is None or point is None or not extent.contains(point):
            self.readout.setText("")
            self._show_hint("")
            return
        rows, columns = self.values.shape
        y = min(int((point.y() - extent.y()) / extent.height() * rows), rows - 1)
        x = min(int((point.x() - extent.x()) / extent.width() * columns), columns - 1)
        text = f"{self.values[y, x]:.4g} {self.colour_bar.unit}".strip()
        untrusted = self._trusted is not None and not self._trusted[y, x]
        text += " (untrusted)" * untrusted
        self._show_hint(self._why(y, x) if untrusted and self._why and self._with_place else "")
        scale, unit = (self._pitch_m * 1e6, "µm") if self._pitch_m else (1.0, "px")
        place = f"  at {point.x() * scale:.1f}, {point.y() * scale:.1f} {unit}"
        self.readout.setText(text + place * self._with_place)

    def _show_hint(self, text: str) -> None:
        """It lies along the edge of the picture that is further from the pointer."""
        self.hint.setText(self.sketch.hint or text)
        self.hint.setVisible(bool(self.hint.text()))
        if self.hint.text():
            area = self.canvas.geometry().adjusted(6, 4, -6, -4)
            width = min(area.width(), self.hint.fontMetrics().horizontalAdvance(self.hint.text()) + 24)
            height = self.hint.heightForWidth(width)
            high = self._pointer is not None and self.view_box.mapViewToScene(self._pointer).y() < height + 30
            top = area.bottom() - height if high else area.top()
            self.hint.setGeometry(area.center().x() - width // 2, top, width, height)
            self.hint.raise_()


def link_views(*views: MapView) -> None:
    """Make zoom, pan and the cursor in any of these views act in all of them."""
    for view in views:
        view._linked = [other for other in views if other is not view]


def zoom_buttons(view: MapView) -> tuple[QPushButton, QPushButton]:
    return (
        button("1:1", view.zoom_one_to_one, tip="One screen pixel for each sensor pixel", role="flat"),
        button("", view.fit, icon_name="fit-to-screen-outline", tip="Fit (or double-click)", role="flat"),
    )
