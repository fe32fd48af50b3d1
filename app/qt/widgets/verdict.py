"""The line under a map that says how far to trust it."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QLabel, QWidget

from app.qt.theme import DANGER, GOOD, MUTED, WARNING, icon
from app.qt.widgets.controls import Label
from recon.result import Result

_MARKS = {
    "good": ("check-circle-outline", GOOD),
    "warning": ("alert-outline", WARNING),
    "danger": ("alert-octagon-outline", DANGER),
    "muted": ("information-outline", MUTED),
}
NOT_QUANTITATIVE = "A preview, not quantitative."


class Verdict(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._mark = QLabel()
        self.label = Label(wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 5, 10, 5)
        layout.addWidget(self._mark)
        layout.addWidget(self.label, 1)

    def say(self, text: str, level: str = "muted") -> None:
        self._mark.setPixmap(icon(*_MARKS[level]).pixmap(18, 18))
        self.label.show_text(text, None if level == "good" else level)

    def judge(self, result: Result, caution: str = "") -> None:
        """Show a result's verdict. `caution` is what the capture itself gives reason to doubt."""
        text = result.verdict
        if not result.quantitative and "not quantitative" not in text.lower():
            text = f"{NOT_QUANTITATIVE} {text}"
        masks = [result.trust_of(name) for name in ("thickness", "intensity")]
        sound = result.quantitative and all(mask.all() for mask in masks) and not caution
        level = "good" if sound else "warning" if any(mask.any() for mask in masks) else "danger"
        self.say(text if caution in text else f"{text} {caution}", level)
