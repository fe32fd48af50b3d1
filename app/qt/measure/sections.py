"""The panel's blocks for a reading, the roughness filters, levelling and the refractive indices."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from app.qt.measure.desk import Desk
from app.qt.widgets.controls import Choice, Label, Section, button, capitalised, row
from app.qt.widgets.fields import QuantityField
from recon.errors import InputError
from recon.measure.filters import Filters
from recon.measure.levelling import ORDERS, Levelling
from recon.measure.reading import Reading
from recon.measure.shapes import Zone
from recon.measure.surface import Material
from recon.measure.tolerances import FAIL, PASS, UNDECIDED

VERDICT_ROLES = {PASS: "good", UNDECIDED: "warning", FAIL: "danger"}


class Readout(QWidget):
    """A reading's quantities, one to a row, and its remark."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[Label, Label]] = []
        self.remark = Label(wrap=True)
        self.advice = Label(role="warning", wrap=True)
        self._grid = QGridLayout()
        self._grid.setColumnStretch(0, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(self._grid)
        layout.addWidget(self.advice)
        layout.addWidget(self.remark)

    def show_reading(
        self,
        reading: Reading | None,
        quantitative: bool,
        advice: str = "",
        verdict_of: Callable[[str], str] = lambda key: "",
    ) -> None:
        """`verdict_of` takes a quantity's key."""
        self.setVisible(reading is not None)
        reading = reading or Reading(())
        for index in range(len(self.rows), len(reading.quantities)):
            name, value = Label(role="muted", wrap=True), Label()
            value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self._grid.addWidget(name, index, 0)
            self._grid.addWidget(value, index, 1, Qt.AlignmentFlag.AlignRight)
            self.rows.append((name, value))
        for index, labels in enumerate(self.rows):
            for label in labels:
                label.setVisible(index < len(reading.quantities))
        for (name, value), quantity in zip(self.rows, reading.quantities, strict=False):
            name.setText(capitalised(quantity.name))
            verdict = verdict_of(quantity.key)
            value.show_text(str(quantity) + f", {verdict}" * bool(verdict), VERDICT_ROLES.get(verdict))
            value.setToolTip("" if quantity.uncertainty is None else "± one standard uncertainty")
        sound = quantitative and reading.quantities and not reading.left_out
        self.remark.show_text(reading.remark, "muted" if sound else "warning")
        self.advice.setText(advice)
        self.advice.setVisible(bool(advice))


class FilterFields(QWidget):
    """The nesting indices for the roughness of every region."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.fine, self.coarse = (
            QuantityField(
                "µm", 1e-9, 1, blank="none", tip=f"Sa and Sq leave out what is {than} than this (ISO 25178)"
            )
            for than in ("finer", "coarser")
        )
        self.problem = Label(role="warning", wrap=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(Label("S filter"), self.fine, Label("L filter"), self.coarse))
        layout.addWidget(self.problem)
        for field in (self.fine, self.coarse):
            field.edited.connect(self._commit)
        desk.plan_changed.connect(self._show_plan)

    def _commit(self) -> None:
        try:
            filters = Filters(self.fine.optional_si(), self.coarse.optional_si())
        except InputError as error:
            self._show_plan()
            self.problem.setText(str(error))
            self.problem.show()
        else:
            self._desk.commit(replace(self._desk.plan, filters=filters))

    def _show_plan(self) -> None:
        self.fine.set_si(self._desk.plan.filters.s_m)
        self.coarse.set_si(self._desk.plan.filters.l_m)
        self.problem.hide()


class LevellingSection(Section):
    def __init__(self, desk: Desk) -> None:
        super().__init__("Level")
        self._desk = desk
        self.shape = Choice({form: form.capitalize() for form in ORDERS}, "The form to remove")
        self.add = button("Add zone", icon_name="selection", tip="Then drag over bare substrate")
        self.remove = button("Clear", lambda: self._commit(()), tip="Remove all zones")
        self.status = Label(wrap=True)
        self.form.addRow(row(self.shape, self.add, self.remove))
        self.form.addRow(self.status)
        self.shape.currentIndexChanged.connect(lambda: self._commit(desk.plan.levelling.zones))
        desk.plan_changed.connect(self._show_plan)
        desk.worked_out.connect(self._show_flatness)

    def _commit(self, zones: tuple[Zone, ...]) -> None:
        self._desk.commit(replace(self._desk.plan, levelling=Levelling(self.shape.value(), zones)))

    def add_zone(self, zone: Zone) -> None:
        self._commit((*self._desk.plan.levelling.zones, zone))

    def _show_plan(self) -> None:
        with QSignalBlocker(self.shape):
            self.shape.set_value(self._desk.plan.levelling.form)
        self.remove.setEnabled(bool(self._desk.plan.levelling.zones))

    def _show_flatness(self) -> None:
        flatness = self._desk.study and self._desk.study.flatness
        if flatness:
            self.status.show_text(f"Flat to {flatness.quantities[0]} RMS. {flatness.remark}", "muted")
        else:
            self.status.show_text(self._desk.levelling_problem, "warning")
        self.status.setVisible(bool(self.status.text()))


class MaterialSection(Section):
    def __init__(self, desk: Desk) -> None:
        super().__init__("Refractive indices")
        self._desk = desk
        tip = "With both indices, height = optical thickness / (sample − medium)"
        self.sample, self.medium = (
            QuantityField("", 1, 5, decimals=4, step=0.01, blank="not given", tip=tip) for _ in range(2)
        )
        self.increment = QuantityField("", 0.01, 1, step=0.01, tip="The refractive increment, for dry mass")
        self.increment.setSuffix(" mL/g")
        self.problem = Label(role="warning", wrap=True)
        self.form.addRow("Sample", row(self.sample, Label("Medium"), self.medium))
        self.form.addRow("dn/dc", self.increment)
        self.form.addRow(self.problem)
        for field in (self.sample, self.medium, self.increment):
            field.edited.connect(self._commit)
        desk.plan_changed.connect(self._show_plan)

    def _commit(self) -> None:
        try:
            material = Material(
                self.sample.optional_si(), self.medium.optional_si(), self.increment.si() / 1e3
            )
        except InputError as error:
            self._show_plan()
            self.problem.setText(str(error))
            self.problem.show()
        else:
            self._desk.commit(replace(self._desk.plan, material=material))

    def _show_plan(self) -> None:
        material = self._desk.plan.material
        self.sample.set_si(material.sample_index)
        self.medium.set_si(material.medium_index)
        self.increment.set_si(material.increment_m3_per_kg * 1e3)
        self.problem.hide()
