"""Line plots in the house style."""

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtGui import QColor

from app.qt.theme import BACKGROUND, BORDER, MUTED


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

    def band(
        self, colour: str, x: NDArray[np.float64], y: NDArray[np.float64], reach: NDArray[np.float64]
    ) -> pg.BarGraphItem:
        """Shade y ± reach behind the curves, at evenly spaced x. Bars leave gaps where y is NaN."""
        known = np.isfinite(y + reach)
        tint, behind = (np.array(QColor(one).getRgb()) for one in (colour, BACKGROUND))
        shade = (0.35 * tint + 0.65 * behind).round().astype(int).tolist()
        y, reach = y[known], reach[known]
        bars = pg.BarGraphItem(
            x=x[known], width=x[1] - x[0], y0=y - reach, y1=y + reach, pen=shade, brush=shade
        )
        bars.setZValue(-1)
        self.addItem(bars)
        return bars
