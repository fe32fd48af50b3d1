"""The line under a map that says how far to trust it."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from app.qt.theme import DANGER, GOOD, MUTED, WARNING, icon
from app.qt.widgets.controls import Label, OneLine, button
from recon.measure.study import Study
from recon.status import status_of, verdict_lines

_MARKS = {
    "good": ("check-circle-outline", GOOD),
    "warning": ("alert-outline", WARNING),
    "danger": ("alert-octagon-outline", DANGER),
    "muted": ("information-outline", MUTED),
}
NOT_QUANTITATIVE = "A preview, not quantitative."


class Verdict(QWidget):
    """One line: the status, its main cause, a page's own `remedy` if it shows that, and a way to the rest."""

    def __init__(self) -> None:
        super().__init__()
        self._mark = QLabel()
        self.label, self.cause = OneLine(), OneLine(role="muted")
        self.cause.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.remedy = button("", role="primary")
        self.more = button("Details", tip="The whole verdict", role="flat")
        self.more.setCheckable(True)
        self.details = Label(wrap=True)
        self.details.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.details.setContentsMargins(26, 2, 0, 4)
        line = QHBoxLayout()
        line.setSpacing(8)
        line.addStrut(self.more.sizeHint().height())
        for widget in (self._mark, self.label, self.cause, self.remedy, self.more):
            line.addWidget(widget, int(widget is self.cause))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 3, 4, 3)
        layout.setSpacing(0)
        layout.addLayout(line)
        layout.addWidget(self.details)
        self.more.toggled.connect(self._show_details)
        self.remedy.hide()
        self._tell("", "muted", "", ())

    def say(self, text: str, level: str = "muted") -> None:
        """An error may not fit the line, so it is given whole as the details."""
        self._tell(text, level, "", [text] * (level == "danger"))

    def judge(self, study: Study, caution: str = "", more: Sequence[str] = ()) -> None:
        """`caution` is what the capture itself gives reason to doubt, and `more` ends the details."""
        status = status_of(study.result, caution, (study.levelled_m, study.uncertainty_m))
        self._tell(str(status), status.level, status.cause, [*verdict_lines(study.result, caution), *more])

    def _tell(self, text: str, level: str, cause: str, details: Sequence[str]) -> None:
        self._mark.setPixmap(icon(*_MARKS[level]).pixmap(18, 18))
        self.label.show_text(text, None if level == "good" else level)
        self.cause.show_text(cause, "muted")
        self.details.setText("\n".join(details))
        self.more.setVisible(bool(details))
        self._show_details()

    def _show_details(self) -> None:
        self.details.setVisible(self.more.isChecked() and bool(self.details.text()))
