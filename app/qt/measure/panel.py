"""The side panel that measures on the large map."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from app.qt.errors import show_error
from app.qt.maps.sketch import Form
from app.qt.measure.desk import Desk
from app.qt.measure.docked import Docked
from app.qt.measure.handles import Handles, colour_of, shape_from
from app.qt.measure.objects.section import FindSection
from app.qt.measure.sections import FilterFields, LevellingSection, MaterialSection, Readout
from app.qt.measure.tolerances import TolerancesSection
from app.qt.widgets.controls import Label, Section, button, column, row, scrolled
from app.qt.widgets.dock import Dock
from app.qt.widgets.fields import QuantityField
from app.qt.widgets.map_view import MapView
from app.work.steps import step_fit
from recon.errors import DuoHoloError, InputError
from recon.files.disk import AnyPath
from recon.measure.plan import KINDS, Measurement
from recon.measure.shapes import WIDEST_LINE_PX, Line, Point, Zone
from recon.result import Result

_TOOLS: dict[str, tuple[str, Form, str]] = {
    "profile": ("profile", "line", "Drag a line; it is plotted, with two cursors"),
    "step": ("step", "line", "Drag a line across a step, with substrate on both sides"),
    "lens": ("lens", "box", "Drag a box around one lens and a little substrate"),
    "region": ("region", "box", "Drag a box: mean, area, optical volume, dry mass and roughness"),
    "polygon": ("region", "polygon", "A region of any outline: click its corners"),
    "polyline": ("profile", "polyline", "A profile around corners: click each one"),
    "radial": ("profile", "line", "Drag from a centre outward; the profile is the mean all round"),
}
"""What each button measures, what is drawn for that, and its tip."""
_LINES: dict[str, dict[str, Any]] = {"step": {"width_px": 5}, "radial": {"around": True, "cursors": (0, 1)}}
_TOO_SHORT = "The line is too short. Make it longer: it needs a step's width of substrate on each side."


class MeasurePanel(QWidget):
    """Draws on a view whose map starts at (0, 0), and puts its plots in the dock."""

    restudied = Signal(object)
    """The `Study` to draw, whenever levelling or the indices change its maps."""

    def __init__(self, view: MapView, dock: Dock) -> None:
        super().__init__()
        self._view = view
        self._drawn: tuple[object, float | None] = None, None
        self.desk = desk = Desk(self)
        self.handles = Handles(view, desk)
        self.docked = Docked(desk, dock)
        self.levelling, self.material = LevellingSection(desk), MaterialSection(desk)
        self.finding, self.tolerances = FindSection(view, dock, desk), TolerancesSection(desk)
        sections = self._measure_section(), self.finding, self.tolerances, self.levelling, self.material
        self._body = column(*sections, None, spacing=0)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(area := scrolled(self._body))
        reveal = QTimer(self, singleShot=True, interval=20)  # once the editor has been given its room
        reveal.timeout.connect(lambda: area.ensureWidgetVisible(self.tolerances.set))
        self.tolerances.new.toggled.connect(lambda down: reveal.start() if down else None)

        for name, (_, form, tip) in _TOOLS.items():
            view.sketch.offer(self.add[name], form, partial(self._add, name), tip * (name == "radial"))
        view.sketch.offer(self.levelling.add, "box", partial(self._add, None))
        desk.plan_changed.connect(self._show_plan)
        desk.worked_out.connect(self._show_study)
        self.handles.touched.connect(self.list.setCurrentRow)
        self.list.currentRowChanged.connect(self._select)
        self.list.itemChanged.connect(self._rename)
        self.line_width.edited.connect(self._reshape)
        self.elliptical.clicked.connect(self._reshape)
        self.clear()

    def _measure_section(self) -> Section:
        self.add = {name: button(name.capitalize(), tip=tip) for name, (*_, tip) in _TOOLS.items()}
        for tool in self.add.values():
            tool.setStyleSheet("padding: 4px 3px")
        self.undo = button("", self.desk.undo, icon_name="undo", tip="Undo (Ctrl+Z)")
        self.redo = button("", self.desk.redo, icon_name="redo", tip="Redo")
        self.remove = button("", self._remove, icon_name="delete-outline", tip="Remove the selected one")
        self.surface = button("3-D", self.docked.show_surface, tip="The surface in 3-D")
        self.list = QListWidget()
        self.list.setFixedHeight(84)
        self.list.setIconSize(QSize(10, 10))
        self.list.setToolTip("Double-click a name to change it")
        self.line_width = QuantityField(
            "px", 1, WIDEST_LINE_PX, decimals=0, tip="Pixels averaged across the line"
        )
        self._width_row = row(Label("Width"), self.line_width)
        self.elliptical = QCheckBox("Ellipse")
        self.residual = button(
            "Residual", lambda: self.docked.show_residual(self._selected), tip="What the fitted cap leaves"
        )
        self.against_time = button(
            "Against time", lambda: self.docked.show_series(self._selected), tip="Measure this on every frame"
        )
        self.filters, self.readout = FilterFields(self.desk), Readout()
        self.problem = Label(role="warning", wrap=True)
        tools = list(self.add.values())
        section = Section("Measure")
        for widget in (
            row(*tools[:5], spacing=4),
            row(*tools[5:], self.surface, None, self.undo, self.redo, self.remove, spacing=4),
            self.problem,
            self.list,
            row(self._width_row, self.elliptical, None, self.residual, self.against_time, spacing=4),
            self.filters,
            self.readout,
        ):
            section.form.addRow(widget)
        return section

    def set_series(self, folder: AnyPath | None) -> None:
        """Name the time-lapse of the results that follow; its frames share one set of measurements."""
        self.desk.series = Path(folder) if folder else None

    def set_result(self, path: AnyPath, index: int, result: Result) -> None:
        """Measure on a saved result, which the view already shows unlevelled."""
        self._drawn = result.optical_thickness_m, None
        try:
            self.desk.open(Path(path), index, result)
        except DuoHoloError as error:
            show_error(self, error)

    def clear(self) -> None:
        self._view.sketch.cancel()
        self.desk.close()

    def flush(self) -> None:
        """Return once the measurements are saved."""
        try:
            self.desk.flush()
        except DuoHoloError as error:
            show_error(self, error)

    @property
    def _selected(self) -> Measurement | None:
        measurements, index = self.desk.plan.measurements, self.list.currentRow()
        return measurements[index] if 0 <= index < len(measurements) else None

    @property
    def line(self) -> Line | None:
        """The selected line, or else the first."""
        shapes = [one.shape for one in (self._selected, *self.desk.plan.measurements) if one]
        return next((shape for shape in shapes if isinstance(shape, Line)), None)

    def _add(self, tool: str | None, points: list[Point]) -> None:
        """Without a tool it is a zone to level on."""
        plan, kind = self.desk.plan, _TOOLS[tool][0] if tool else ""
        try:
            shape = shape_from(KINDS.get(kind, Zone), points, self._view.extent)
            if isinstance(shape, Line):
                shape = replace(shape, **_LINES.get(tool or "", {}))
        except InputError as error:
            self.problem.setText(str(error))
            self.problem.show()
            return
        if kind:
            self.desk.commit(plan.adding(kind, shape))
            self.list.setCurrentRow(len(plan.measurements))
        elif isinstance(shape, Zone):
            self.levelling.add_zone(shape)

    def begin_renaming(self) -> None:
        if self._selected:
            self.list.editItem(self.list.currentItem())

    def _remove(self) -> None:
        if self.list.currentRow() >= 0:
            self.desk.commit(self.desk.plan.with_shape(self.list.currentRow(), None))

    def _rename(self, item: QListWidgetItem) -> None:
        name = item.text().strip()
        self.desk.commit(self.desk.plan.renaming(self.list.row(item), name) if name else self.desk.plan)

    def _reshape(self) -> None:
        index, plan = self.list.currentRow(), self.desk.plan
        shape = plan.shapes[index]
        if isinstance(shape, Line):
            shape = replace(shape, width_px=round(self.line_width.si()))
        else:
            shape = replace(shape, elliptical=self.elliptical.isChecked())
        self.desk.commit(plan.with_shape(index, shape))

    def _show_plan(self) -> None:
        plan, selected = self.desk.plan, self.list.currentRow()
        names = [one.name for one in plan.measurements]
        names += [f"Levelling zone {n + 1}" for n in range(len(plan.levelling.zones))]
        with QSignalBlocker(self.list):
            while self.list.count() > len(names):
                self.list.takeItem(self.list.count() - 1)
            self.list.addItems(names[self.list.count() :])
            for index, name in enumerate(names):
                item, editable = self.list.item(index), Qt.ItemFlag.ItemIsEditable
                item.setText(name)
                item.setData(Qt.ItemDataRole.DecorationRole, QColor(colour_of(plan, index)))
                item.setFlags(
                    item.flags() | editable if index < len(plan.measurements) else item.flags() & ~editable
                )
            self.list.setCurrentRow(min(max(selected, 0), len(names) - 1))
        self._body.setEnabled(self.desk.study is not None)
        self.problem.hide()
        self.list.setVisible(bool(names))
        self.remove.setEnabled(bool(names))
        self.undo.setEnabled(bool(self.desk.history.earlier))
        self.redo.setEnabled(bool(self.desk.history.undone))
        self._show_selection()

    def _select(self) -> None:
        self._show_selection()
        if not self.desk.busy:
            self._show_study()

    def _show_selection(self) -> None:
        index, selected = self.list.currentRow(), self._selected
        shape = self.desk.plan.shapes[index] if index >= 0 else None
        self.handles.show(index)
        self._width_row.setVisible(isinstance(shape, Line) and not shape.around)
        self.filters.setVisible(selected is not None and selected.kind == "region")
        self.elliptical.setVisible(isinstance(shape, Zone) and not shape.corners)
        if isinstance(shape, Line):
            self.line_width.set_si(shape.width_px)
        elif shape:
            self.elliptical.setChecked(shape.elliptical)
        for one, fits in (
            (self.residual, selected is not None and selected.kind == "lens"),
            (self.against_time, selected is not None and self.desk.series is not None),
        ):
            one.setVisible(fits)
            one.setEnabled(fits)

    def _show_study(self) -> None:
        study, index = self.desk.study, self.list.currentRow()
        if study is not None:
            drawn = study.levelled_m, study.plan.material.index_step
            if drawn[0] is not self._drawn[0] or drawn[1] != self._drawn[1]:
                self._drawn = drawn
                self.restudied.emit(study)
        self.handles.judge(study, index)
        reading, advice = None, ""
        for at, measurement in enumerate(study.plan.measurements if study else ()):
            assert study is not None
            fit = step_fit(study, measurement)
            self.handles.mark(at, fit.zones)
            if at == index:
                reading, advice = study.reading(measurement), _TOO_SHORT * fit.too_short
        if study and reading:
            verdict_of = partial(study.inspection.verdict_of, study.plan.measurements[index].name)
            self.readout.show_reading(reading, study.result.quantitative, advice, verdict_of)
        else:
            self.readout.show_reading(None, False)
        if not (reading and reading.quantities):
            self.residual.setEnabled(False)
        elif not self.residual.isHidden():
            self.residual.setEnabled(True)
        self.docked.show_profiles(index)
