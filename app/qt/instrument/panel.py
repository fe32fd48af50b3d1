"""The controls of one instrument. Another instrument gets another panel."""

from collections.abc import Callable

from PySide6.QtWidgets import QVBoxLayout, QWidget

from app.qt.instrument.sections import (
    BackgroundSection,
    DevicesSection,
    ExposureSection,
    LasersSection,
    SampleSection,
)
from app.qt.instrument.stage_section import StageSection
from app.qt.state.preferences import Preferences
from app.qt.state.rig_in_use import RigInUse


class InstrumentPanel(QWidget):
    def __init__(
        self, rig: RigInUse, preferences: Preferences, record_background: Callable[[], object]
    ) -> None:
        super().__init__()
        instrument = rig.instrument
        self.sample = SampleSection(instrument.bench) if instrument.bench else None
        self.devices = DevicesSection(rig)
        self.camera = ExposureSection(rig)
        self.lasers = LasersSection(rig) if instrument.lasers else None
        self.stage = StageSection(rig, instrument.stage, preferences) if instrument.stage else None
        self.background = BackgroundSection(rig, record_background)
        sections = self.devices, self.sample, self.camera, self.lasers, self.stage, self.background
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        self._refreshers = [section.refresh for section in sections if section]
        for section in sections:
            if section:
                layout.addWidget(section)
        layout.addStretch(1)
        rig.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        for refresh in self._refreshers:
            refresh()
