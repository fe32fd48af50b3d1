"""Buttons, labels and layouts in the house style."""

import html
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from app.qt.theme import TEXT, icon

T = TypeVar("T")


def button(
    text: str,
    on_click: Callable[[], object] | None = None,
    *,
    icon_name: str | None = None,
    tip: str = "",
    role: str | None = None,
) -> QPushButton:
    """Return a button whose role is `primary`, `danger`, `flat` or None."""
    made = QPushButton(text)
    made.setProperty("role", role)
    made.setToolTip(tip)
    made.setAccessibleName(text or tip)
    made.setAutoDefault(False)
    made.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    if icon_name:
        made.setIcon(icon(icon_name, "white" if role in ("primary", "danger") else TEXT))
    if on_click:
        made.clicked.connect(lambda: on_click())
    return made


def toggle(text: str, icon_name: str | None = None, tip: str = "", down: bool = False) -> QPushButton:
    """Return a flat button that stays down."""
    made = button(text, icon_name=icon_name, tip=tip, role="flat")
    made.setCheckable(True)
    made.setChecked(down)
    return made


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def popup_menu(owner: QWidget) -> QMenu:
    """Return a menu for one right click. Show it with `popup`, which runs no event loop of its own."""
    menu = QMenu(owner)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def plain_tip(text: str) -> str:
    """Return a tooltip that wraps, and shows the user's text as it was typed."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


class Label(QLabel):
    """Always plain text. Roles: title, heading, muted, digits, badge, hint, good, warning and danger."""

    def __init__(self, text: str = "", role: str | None = None, wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        self.show_text(text, role)

    def show_text(self, text: str, role: str | None = None) -> None:
        self.setText(text)
        if self.property("role") != role:
            self.setProperty("role", role)
            self.style().unpolish(self)
            self.style().polish(self)


class OneLine(Label):
    """A label that never widens its panel: what does not fit is in the tooltip."""

    def show_text(self, text: str, role: str | None = None) -> None:
        super().show_text(text, role)
        self.setToolTip(plain_tip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), text)


class Choice(QComboBox, Generic[T]):
    """A drop-down list of values, each with its label."""

    def __init__(self, labels: Mapping[T, str], tip: str = "") -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(6)
        self._values: list[T] = []
        self.set_choices(labels)

    def set_choices(self, labels: Mapping[T, str]) -> None:
        """Replace the list without a signal, keeping the chosen value if it is still there."""
        chosen = self._values[self.currentIndex()] if self._values else None
        with QSignalBlocker(self):
            self.clear()
            self._values = list(labels)
            self.addItems(list(labels.values()))
            if chosen is not None and chosen in self._values:
                self.set_value(chosen)

    def value(self) -> T:
        return self._values[self.currentIndex()]

    def set_value(self, value: T) -> None:
        if value in self._values:
            self.setCurrentIndex(self._values.index(value))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class _Form(QFormLayout):
    """Its labels are level with their fields, and line up from one section to the next."""

    def addRow(self, *parts: Any) -> None:
        if isinstance(parts[0], str) and isinstance(parts[1], QWidget):
            label = Label(parts[0])
            label.setMinimumWidth(max(60, label.sizeHint().width()))
            label.setMinimumHeight(parts[1].sizeHint().height())
            label.setBuddy(parts[1])
            parts = label, parts[1]
        super().addRow(*parts)


class Section(QWidget):
    """A titled block of a side panel. `beside` follows the title, which is set in capitals."""

    def __init__(self, title: str, beside: QWidget | None = None) -> None:
        super().__init__()
        self.form: QFormLayout = _Form(self)
        self.form.setContentsMargins(10, 8, 10, 4)
        self.form.setVerticalSpacing(5)
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        heading = Label(title.upper(), "heading")
        self.form.addRow(row(heading, beside, None) if beside else heading)


def row(*widgets: QWidget | None, margin: int = 0, spacing: int = 6) -> QWidget:
    """Lay widgets out from left to right; None is a stretch."""
    return _box(QHBoxLayout(), widgets, margin, spacing)


def column(*widgets: QWidget | None, margin: int = 0, spacing: int = 6) -> QWidget:
    """Lay widgets out from top to bottom; None is a stretch."""
    return _box(QVBoxLayout(), widgets, margin, spacing)


def _box(layout: QBoxLayout, widgets: tuple[QWidget | None, ...], margin: int, spacing: int) -> QWidget:
    box = QWidget()
    box.setLayout(layout)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for widget in widgets:
        if widget is None:
            layout.addStretch(1)
        else:
            layout.addWidget(widget)
    return box


def scrolled(widget: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(widget)
    return area
