"""Tables and plots in tabs, under or beside the maps and never over them."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QSizePolicy, QSplitter, QTabBar, QTabWidget, QWidget

from app.qt.theme import icon
from app.qt.widgets.controls import button

_LEAST_PX = 150


class Tiles(QWidget):
    """Equal parts of a panel, in a row while the dock is wide and in a column while it is tall."""

    def __init__(self, *parts: QWidget) -> None:
        super().__init__()
        self._box = QBoxLayout(QBoxLayout.Direction.TopToBottom, self)
        self._box.setContentsMargins(0, 0, 0, 0)
        self._box.setSpacing(2)
        for part in parts:
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            self._box.addWidget(part, 1)

    def resizeEvent(self, event: QResizeEvent) -> None:
        wide = self.width() > 1.5 * self.height()
        self._box.setDirection(QBoxLayout.Direction.LeftToRight if wide else QBoxLayout.Direction.TopToBottom)


class Dock(QSplitter):
    """It takes no room while it holds no panel."""

    def __init__(self, maps: QWidget) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=3)
        self.tabs = QTabWidget()
        self.tabs.setMinimumSize(_LEAST_PX, _LEAST_PX)
        self.turn = button(
            "", self._turn, icon_name="dock-right", tip="Beside or under the maps", role="flat"
        )
        self.tabs.setCornerWidget(self.turn)
        self._share, self._turned = 0.0, False
        self.addWidget(maps)
        self.addWidget(self.tabs)
        self.setStretchFactor(0, 1)
        self.tabs.hide()

    def add(
        self, title: str, panel: QWidget, *, closable: bool = True, share: float = 0.3, beside: bool = False
    ) -> None:
        """Show a panel in front, with at least this share of the page.

        A closable one is deleted when it is closed, or when another of its class is added. The first
        panel decides whether the dock lies `beside` the maps, unless the operator has.
        """
        if not (self.tabs.count() or self._turned):
            self._orient(beside)
        if self.tabs.indexOf(panel) < 0:
            for other in self.panels():
                if closable and type(other) is type(panel):
                    self.close_panel(other)
            index = self.tabs.addTab(panel, "")
            if closable:
                close = button(
                    "", lambda: self.close_panel(panel), icon_name="close", tip="Close", role="flat"
                )
                close.setStyleSheet("padding: 0; min-height: 0")
                self.tabs.tabBar().setTabButton(index, QTabBar.ButtonPosition.RightSide, close)
        self.rename(panel, title)
        self.tabs.setCurrentWidget(panel)
        self.tabs.show()
        if share > self._share:
            self._divide(share)

    def rename(self, panel: QWidget, title: str) -> None:
        self.tabs.setTabText(self.tabs.indexOf(panel), title.replace("&", "&&"))

    def panels(self) -> list[QWidget]:
        return [panel for index in range(self.tabs.count()) if (panel := self.tabs.widget(index))]

    def remove(self, panel: QWidget) -> None:
        """Take a panel out, and keep it for later."""
        if (index := self.tabs.indexOf(panel)) >= 0:
            self.tabs.removeTab(index)
            self.tabs.setVisible(self.tabs.count() > 0)
            self._share *= self.tabs.count() > 0

    def close_panel(self, panel: QWidget) -> None:
        self.remove(panel)
        panel.deleteLater()

    def _divide(self, share: float) -> None:
        self._share = share
        whole = self.height() if self.orientation() == Qt.Orientation.Vertical else self.width()
        self.setSizes([round(whole * (1 - share)), round(whole * share)])

    def _orient(self, beside: bool) -> None:
        self.setOrientation(Qt.Orientation.Horizontal if beside else Qt.Orientation.Vertical)
        self.turn.setIcon(icon("dock-bottom" if beside else "dock-right"))

    def _turn(self) -> None:
        beside, self._turned = self.orientation() == Qt.Orientation.Vertical, True
        self._orient(beside)
        self._divide(0.45 if beside else 0.35)
