"""The last page: each step's finding with its date, and whatever is stale."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from app.calibration.conditions import conditions_of
from app.calibration.record import Finding
from app.calibration.session import Session
from app.calibration.steps import STEPS
from app.qt.widgets.controls import Label


def dated(finding: Finding) -> str:
    return f"{finding.time.astimezone():%Y-%m-%d %H:%M}"


class SummaryView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(18)
        grid.setVerticalSpacing(12)
        self.rows = {name: (Label(role="muted"), Label(wrap=True)) for name in STEPS}
        for line, (name, labels) in enumerate(self.rows.items()):
            for place, label in enumerate((Label(STEPS[name].title), *labels)):
                grid.addWidget(label, line, place, Qt.AlignmentFlag.AlignTop)
        self.stale = Label(role="warning", wrap=True)
        grid.addWidget(self.stale, len(STEPS), 0, 1, 3)
        grid.setRowStretch(len(STEPS) + 1, 1)
        grid.setColumnStretch(2, 1)

    def show_session(self, session: Session) -> None:
        calibration = session.profile.calibration
        for name, (date, text) in self.rows.items():
            finding = calibration.steps.get(name) or calibration.steps.get("simulator")
            date.setText(dated(finding) if finding else "")
            if finding:
                text.show_text(f"{finding.summary} {finding.warning}", "warning" if finding.warning else None)
            else:
                text.show_text("Not done.", "muted")
        connected = session.instrument.camera.ready
        self.stale.setText(
            " ".join(calibration.stale(conditions_of(session.instrument))) if connected else ""
        )
