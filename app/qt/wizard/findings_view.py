"""The measured terms of the optics in a list, with the picture of the chosen one."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QHBoxLayout, QHeaderView, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from app.calibration.evidence import Evidence
from app.calibration.exhibits import Exhibit, exhibits
from app.pictures import Picture
from app.qt.theme import GOOD, MUTED, WARNING, icon
from app.qt.widgets.controls import Label
from app.qt.wizard.evidence_view import EvidenceView
from recon.calibration.findings import Finding
from recon.rig import Rig


class FindingsView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._exhibits: list[Exhibit] = []
        self.list = QTreeWidget()
        self.list.setAccessibleName("Findings")
        self.list.setHeaderLabels(["Finding", "Value"])
        self.list.setRootIsDecorated(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        self.list.setFixedWidth(370)
        self.evidence, self.advice = EvidenceView(), Label(wrap=True)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.list)
        layout.addLayout(beside := QVBoxLayout(), 1)
        beside.addWidget(self.evidence, 1)
        beside.addWidget(self.advice)
        self.list.currentItemChanged.connect(lambda: self._show_chosen())

    def show_rig(self, rig: Rig, pictures: Sequence[Picture] = ()) -> None:
        """`pictures` come first in the list. It opens on the first term that is worth realigning."""
        self._exhibits = [Exhibit(Finding(one.title, ""), Evidence(pictures=[one])) for one in pictures]
        self._exhibits += exhibits(rig)
        with QSignalBlocker(self.list):
            self.list.clear()
        for finding in (exhibit.finding for exhibit in self._exhibits):
            item = QTreeWidgetItem(self.list, [finding.name, finding.value])
            mark = ("alert", WARNING) if finding.advice else ("check", GOOD)
            item.setIcon(0, icon(*mark if finding.value else ("image-outline", MUTED)))
        advised = [index for index, exhibit in enumerate(self._exhibits) if exhibit.finding.advice]
        if first := self.list.topLevelItem(min(advised, default=0)):
            self.list.setCurrentItem(first)

    def _show_chosen(self) -> None:
        exhibit = self._exhibits[self.list.currentIndex().row()]
        self.evidence.show_evidence(exhibit.evidence)
        if exhibit.finding.advice:
            self.advice.show_text(f"Worth realigning. {exhibit.finding.advice}", "warning")
        else:
            fine = "This needs no realigning; every reconstruction corrects for it."
            self.advice.show_text(fine if exhibit.finding.value else "", "muted")
