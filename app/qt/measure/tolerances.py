"""The panel's block for limits on any quantity, and their verdict."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from app.qt.measure.desk import Desk
from app.qt.measure.sections import VERDICT_ROLES
from app.qt.widgets.controls import Choice, Label, Section, button, capitalised, column, row, toggle
from app.qt.widgets.fields import QuantityField, require_typing
from recon.errors import InputError
from recon.measure.objects.census import OBJECT_KINDS
from recon.measure.reading import UNITS
from recon.measure.study import Study
from recon.measure.tolerances import Tolerance

Subject = tuple[str, str]
"""A reading's name, or nothing for every object; and a quantity's key."""


def _subjects(study: Study) -> dict[Subject, tuple[str, str]]:
    """What a tolerance can be put on, each with its label and its unit."""
    found = {}
    if census := study.census:
        each = f"Each {OBJECT_KINDS[census.kind]}"
        found = {("", one.key): (f"{each}: {one.name}", one.unit) for one in census.columns}
    for name, reading in study.readings():
        found |= {(name, one.key): (f"{name}: {one.name}", one.unit) for one in reading.quantities}
    return found


class TolerancesSection(Section):
    def __init__(self, desk: Desk) -> None:
        self.new = toggle("", "plus", "Put limits on a quantity")
        self.new.setStyleSheet("padding: 0 4px; min-height: 0")
        super().__init__("Tolerances", self.new)
        self._desk = desk
        self._subjects: dict[Subject, tuple[str, str]] = {}
        self._listed: tuple[Tolerance, ...] = ()
        self.removers: list[QPushButton] = []
        self.quantity: Choice[Subject] = Choice({})
        self.quantity.view().setMinimumWidth(340)
        self.low, self.high = (
            QuantityField("", -1e7, 1e7, decimals=6, blank=f"no {end} limit") for end in ("lower", "upper")
        )
        self.set = button("Set", self._commit)
        self.problem, self.verdict = Label(role="warning", wrap=True), Label(wrap=True)
        self._editor = column(self.quantity, row(self.low, self.high, self.set, spacing=4), self.problem)
        self._list = QWidget()
        self._rows = QVBoxLayout(self._list)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setSpacing(0)
        for widget in (self._editor, self._list, self.verdict):
            self.form.addRow(widget)
        self._editor.hide()
        self.new.toggled.connect(self._editor.setVisible)
        self.new.toggled.connect(self._show_limits)
        self.quantity.currentIndexChanged.connect(self._show_limits)
        desk.plan_changed.connect(self._show_plan)
        desk.worked_out.connect(self._show_study)

    def _commit(self) -> None:
        measurement, key = self.quantity.value()
        try:
            require_typing(self)
            tolerance = Tolerance(key, self.low.optional_si(), self.high.optional_si(), measurement)
        except InputError as error:
            self.problem.setText(str(error))
            self.problem.show()
        else:
            self.new.setChecked(False)
            self._desk.commit(self._desk.plan.limiting(tolerance))

    def _remove(self, tolerance: Tolerance) -> None:
        plan = self._desk.plan
        self._desk.commit(replace(plan, tolerances=tuple(one for one in plan.tolerances if one != tolerance)))

    def _show_limits(self) -> None:
        self.problem.hide()
        if self._subjects:
            subject, tolerances = self.quantity.value(), self._desk.plan.tolerances
            known = next((one for one in tolerances if (one.measurement, one.quantity) == subject), None)
            limits = (known.low, known.high) if known else (None, None)
            for field, limit in zip((self.low, self.high), limits, strict=True):
                field.setSuffix(f" {UNITS[self._subjects[subject][1]][1]}".rstrip())
                field.set_si(limit)

    def _show_plan(self) -> None:
        self.verdict.setEnabled(False)  # until it is this plan's
        self._list.setVisible(bool(self._desk.plan.tolerances))
        if self._desk.plan.tolerances == self._listed:
            return
        self._listed, self.removers = self._desk.plan.tolerances, []
        while (item := self._rows.takeAt(0)) and (old := item.widget()):
            old.hide()
            old.deleteLater()
        for tolerance in self._listed:
            remove = button(
                "", partial(self._remove, tolerance), icon_name="close", tip="Remove", role="flat"
            )
            remove.setStyleSheet("padding: 0; min-height: 0")
            remove.setFixedWidth(20)
            self.removers.append(remove)
            self._rows.addWidget(row(Label(str(tolerance), wrap=True), remove))

    def _show_study(self) -> None:
        study = self._desk.study
        if (subjects := _subjects(study) if study else {}) != self._subjects:
            before = self.quantity.value() if self._subjects else None
            self._subjects = subjects
            self.quantity.set_choices({key: capitalised(label) for key, (label, _) in subjects.items()})
            if before not in subjects:  # what was typed was meant for another quantity
                self._show_limits()
        self.new.setEnabled(bool(subjects))
        self.new.setChecked(self.new.isChecked() and bool(subjects))
        if study:
            self.verdict.show_text(study.inspection.sentence, VERDICT_ROLES.get(study.inspection.verdict))
        self.verdict.setVisible(bool(study and study.inspection.checks))
        self.verdict.setEnabled(True)
