"""Histogram, clipped share and fringe contrast, large enough to read from the optical table."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QWidget

from app.qt.theme import ACCENT, DANGER, GOOD, TEXT, icon, wavelength_colour
from app.qt.widgets.controls import Label, column, row
from app.qt.widgets.plots import Plot
from app.work.live import Meters
from drivers.setup import laser_name

_COLOURS = {"R": DANGER, "G": GOOD, "B": ACCENT, "Mono": TEXT}
_TOO_MUCH_CLIPPED = 0.005


class MeterStrip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(96)
        self._shown: Meters | None = None
        self.histogram = Plot("", "")
        self.histogram.setToolTip("Raw counts of each colour, from black to full scale")
        self.histogram.hideAxis("left")
        self.histogram.hideButtons()
        self.histogram.setMouseEnabled(False, False)
        self.histogram.setRange(xRange=(-3, 105), yRange=(0, 1), padding=0.03)
        self.histogram.getAxis("bottom").setTicks([[(share, f"{share}%") for share in range(0, 101, 25)]])
        self._curves = {name: self.histogram.curve(colour) for name, colour in _COLOURS.items()}
        self.clipped = [Label() for _ in "RGB"]
        self.contrast = [Label(role="digits") for _ in range(2)]
        self._captions = [Label(role="heading") for _ in range(2)]
        self._dots = [Label() for _ in range(2)]

        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 6, 10, 6)
        layout.setSpacing(14)
        layout.addWidget(self.histogram, 1)
        clipped = column(Label("CLIPPED", "heading"), *self.clipped, None, spacing=4)
        clipped.setFixedWidth(84)
        clipped.setToolTip("Pixels at full scale. They are magenta on Raw and Colours.")
        layout.addWidget(clipped)
        self._dials = [
            column(row(dot, caption, None), digits, None)
            for dot, caption, digits in zip(self._dots, self._captions, self.contrast, strict=True)
        ]
        for dial, digits in zip(self._dials, self.contrast, strict=True):
            dial.setFixedWidth(146)
            dial.setToolTip("RMS fringe contrast, in the middle of the frame or of the region")
            digits.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
            layout.addWidget(dial)

    def show_meters(self, meters: Meters | None) -> None:
        if meters is None or meters is self._shown:
            return
        self._shown = meters
        by_name = {level.name: level for level in meters.levels}
        for name, curve in self._curves.items():
            curve.setVisible(name in by_name)
            if level := by_name.get(name):
                heights = np.sqrt(level.histogram / level.histogram.max())  # keeps the tails in sight
                curve.setData(np.linspace(0, 100, len(heights)), heights)
        for index, label in enumerate(self.clipped):
            label.setVisible(index < len(meters.levels))
        for label, level in zip(self.clipped, meters.levels, strict=False):
            role = "danger" if level.clipped_share > _TOO_MUCH_CLIPPED else None
            label.show_text(f"{level.name}  {level.clipped_share:.2%}", role)
        for index, dial in enumerate(self._dials):
            dial.setVisible(index < len(meters.contrast))
        for index, (wavelength_m, contrast) in enumerate(meters.contrast.items()):
            self._captions[index].setText(f"CONTRAST  {laser_name(wavelength_m)}")
            self._dots[index].setPixmap(icon("circle", wavelength_colour(wavelength_m)).pixmap(9, 9))
            self.contrast[index].setText(f"{contrast:.1%}" if contrast < 0.9995 else "–")
