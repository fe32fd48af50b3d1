"""The last page: the measured optics in pictures, each step's finding with its date, and what is stale."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QTabWidget, QVBoxLayout, QWidget

from app.calibration.conditions import conditions_of
from app.calibration.exhibits import verdict
from app.calibration.record import STANDARD, Finding
from app.calibration.session import Session
from app.calibration.steps import STEPS
from app.qt.widgets.controls import Label, scrolled
from app.qt.wizard.findings_view import FindingsView

TITLES = {name: step.title for name, step in STEPS.items()} | {STANDARD: "Step standard"}


def dated(finding: Finding) -> str:
    return f"{finding.time.astimezone():%Y-%m-%d %H:%M}"


class SummaryView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        steps = QWidget()
        grid = QGridLayout(steps)
        grid.setHorizontalSpacing(18)
        grid.setVerticalSpacing(12)
        self.rows = {name: (Label(role="muted"), Label(wrap=True)) for name in TITLES}
        for line, (name, labels) in enumerate(self.rows.items()):
            for place, label in enumerate((Label(TITLES[name]), *labels)):
                grid.addWidget(label, line, place, Qt.AlignmentFlag.AlignTop)
        grid.setRowStretch(len(TITLES), 1)
        grid.setColumnStretch(2, 1)
        self.verdict, self.stale = Label(wrap=True), Label(role="warning", wrap=True)
        self.findings, self.tabs = FindingsView(), QTabWidget()
        self.tabs.addTab(self.findings, "Optics")
        self.tabs.addTab(scrolled(steps), "Steps")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.verdict)
        layout.addWidget(self.stale)
        layout.addWidget(self.tabs, 1)

    def show_session(self, session: Session) -> None:
        calibration, rig = session.profile.calibration, session.profile.rig
        for name, (date, text) in self.rows.items():
            finding = calibration.steps.get(name)
            if name in STEPS and not finding:
                finding = calibration.steps.get("simulator")
            date.setText(dated(finding) if finding else "")
            if finding:
                text.show_text(f"{finding.summary} {finding.warning}", "warning" if finding.warning else None)
            else:
                text.show_text("Not done.", "muted")
        self.verdict.setText(verdict(session.profile))
        self.findings.show_rig(rig)
        self.tabs.setTabVisible(0, rig.optics is not None)
        self.tabs.setCurrentIndex(rig.optics is None)
        connected = session.instrument.camera.ready
        self.stale.setText(
            " ".join(calibration.stale(conditions_of(session.instrument))) if connected else ""
        )
        self.stale.setVisible(bool(self.stale.text()))
