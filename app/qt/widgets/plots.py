"""Line plots in the house style."""

import pyqtgraph as pg

from app.qt.theme import BORDER, MUTED


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """Axes show values as given, so each label carries its unit."""

    def __init__(self, x_label: str, y_label: str) -> None:
        super().__init__(enableMenu=False)
        self.getPlotItem().layout.setContentsMargins(2, 8, 10, 2)
        for side, label in (("bottom", x_label), ("left", y_label)):
            axis = self.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setPen(BORDER)
            axis.setTextPen(MUTED)
            axis.setStyle(maxTickLevel=1)
            if label:
                axis.setLabel(label)

    def curve(self, colour: str, name: str | None = None, points: bool = False) -> pg.PlotDataItem:
        if name:
            self.addLegend(offset=(-8, -24))
        marks = {"symbol": "o", "symbolSize": 5, "symbolBrush": colour, "symbolPen": None} if points else {}
        return self.plot(pen=pg.mkPen(colour), name=name, connect="finite", **marks)
