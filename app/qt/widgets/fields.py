"""Input fields that show a unit and speak SI."""

from PySide6.QtCore import QLocale, QSignalBlocker, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QValidator, QWheelEvent
from PySide6.QtWidgets import QDoubleSpinBox, QSizePolicy, QToolTip, QWidget

from app.qt.widgets.units import SI_PER_UNIT
from recon.errors import InputError


class QuantityField(QDoubleSpinBox):
    """Limits, value and step are SI. With `blank`, the field may be left empty and then shows that text."""

    edited = Signal(float)

    def __init__(
        self,
        unit: str,
        low: float,
        high: float,
        *,
        value: float | None = None,
        decimals: int = 3,
        step: float | None = None,
        blank: str | None = None,
        tip: str = "",
    ) -> None:
        super().__init__()
        self._scale = SI_PER_UNIT[unit]
        self._blank = f"{blank} ({unit})" if blank and unit else blank
        self._exact: float | None = None
        self._refused = False
        locale = QLocale.c()
        locale.setNumberOptions(
            QLocale.NumberOption.OmitGroupSeparator | QLocale.NumberOption.RejectGroupSeparator
        )
        self.setLocale(locale)
        self.setDecimals(decimals)
        self.setSuffix(f" {unit}" if unit else "")
        self.setSpecialValueText(self._blank or "")
        self.setSingleStep(step / self._scale if step else 1.0)
        self.setKeyboardTracking(False)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setToolTip(tip)
        self.set_limits(low, high)
        if value is not None or blank:
            self.set_si(value)
        self.valueChanged.connect(self._changed)

    def set_limits(self, low: float, high: float) -> None:
        below = 10.0 ** -self.decimals() if self._blank else 0.0
        with QSignalBlocker(self):
            self.setRange(low / self._scale - below, high / self._scale)

    def si(self) -> float:
        """Return the value; one that was set and not edited comes back without the display's rounding."""
        exact = self._exact
        if exact is not None and abs(exact / self._scale - self.value()) <= 10.0 ** -self.decimals():
            return exact
        return float(f"{self.value() * self._scale:.15g}")

    def optional_si(self) -> float | None:
        return None if self._blank and self.value() == self.minimum() else self.si()

    def set_si(self, value: float | None) -> None:
        """Show a value without emitting `edited`."""
        self._exact = value
        with QSignalBlocker(self):
            self.setValue(self.minimum() if value is None else value / self._scale)

    def follow(self, value: float | None, limits: tuple[float, float] | None) -> None:
        """Show a device's reading, unless the operator is typing. Without one, the field is disabled."""
        self.setEnabled(value is not None)
        if value is not None and not (self.hasFocus() and self.lineEdit().isModified()):
            if limits:
                self.set_limits(*limits)
            self.set_si(value)

    def accept_typing(self) -> bool:
        """Take in what is being typed. Return False, once, if that or the last entry had to be refused.

        A button that acts on the value asks first, so that a slip does not act with the old one.
        """
        self.interpretText()
        refused, self._refused = self._refused, False
        return not refused

    def _changed(self) -> None:
        self._exact, self._refused = None, False
        self.lineEdit().setModified(False)
        self.edited.emit(self.si())

    def _number(self, text: str) -> float | None:
        text = text.removesuffix(self.suffix()).strip().removesuffix(self.suffix().strip())
        if self._blank and text in ("", self._blank):
            return self.minimum()
        try:
            return float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            return None

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        """Let every key through. Qt itself would read 300 as 30 in a field that ends at 50."""
        number = self._number(text)
        fits = number is not None and self.minimum() <= number <= self.maximum()
        return QValidator.State.Acceptable if fits else QValidator.State.Intermediate, text, position

    def fixup(self, text: str) -> str:
        """Say why the old value is about to return."""
        self._refused = True
        low = self.minimum() + (10.0 ** -self.decimals() if self._blank else 0.0)
        advice = f"Enter a number from {low:g} to {self.maximum():g}{self.suffix()}."
        QToolTip.showText(self.mapToGlobal(self.rect().bottomLeft()), advice, self)
        return text

    def valueFromText(self, text: str) -> float:
        number = self._number(text)
        return self.value() if number is None else number

    def textFromValue(self, value: float) -> str:
        text = f"{value:.{self.decimals()}f}"
        return text.rstrip("0").rstrip(".") if "." in text else text

    def sizeHint(self) -> QSize:
        return QSize(84, super().sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(56, super().minimumSizeHint().height())

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        QTimer.singleShot(0, self, self.selectAll)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling a panel must not change a value, let alone move a stage."""
        event.ignore()


def accept_typing(*fields: QuantityField) -> bool:
    """Whether every one of the fields holds what was typed into it."""
    refused = [field for field in fields if not field.accept_typing()]
    return not refused


def require_typing(form: QWidget) -> None:
    """Refuse to act on a form in which an entry was refused, as that would use the value before it."""
    if not accept_typing(*form.findChildren(QuantityField)):
        raise InputError("A value could not be read, and the one before it is back. Check the fields.")
