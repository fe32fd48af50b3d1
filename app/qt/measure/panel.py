"""The side panel that measures on the thickness map, and exports."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRectF, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeySequence, QShortcut
from PySide6.QtWidgets import QCheckBox, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from app.qt.bridge import in_background
from app.qt.errors import show_error
from app.qt.measure import views
from app.qt.measure.desk import Desk
from app.qt.measure.exporting import ExportSection
from app.qt.measure.handles import Handles, colour_of
from app.qt.measure.profile_plot import ProfilePlot
from app.qt.measure.sections import LevellingSection, MaterialSection, Readout
from app.qt.widgets.controls import Label, Section, button, column, row, scrolled
from app.qt.widgets.fields import QuantityField
from app.qt.widgets.map_view import MapView
from recon.errors import DuoHoloError
from recon.files.disk import AnyPath
from recon.measure.kinds.lens import fit_lens
from recon.measure.plan import KINDS, Measurement
from recon.measure.shapes import WIDEST_LINE_PX, Line, Zone
from recon.result import Map, Result

_TIPS = {
    "profile": "A line, plotted as you drag it, with two cursors",
    "step": "Drag the line across a step, with substrate on both sides",
    "lens": "Drag the zone around one lens and a little substrate",
    "region": "Mean, area, optical volume, dry mass and roughness",
}


class MeasurePanel(QWidget):
    """Draws on a view whose map starts at (0, 0).

    `plot` is a widget of its own, to place under the maps; it shows itself when there is a profile.
    """

    levelled = Signal(object)
    """The `Study` whose thickness and uncertainty are to be drawn, whenever levelling changes them."""

    def __init__(self, view: MapView) -> None:
        super().__init__()
        self._view = view
        self._drawn_m: Map | None = None
        self.desk = desk = Desk(self)
        self.handles = Handles(view, desk)
        self.plot = ProfilePlot(desk)
        self.levelling, self.material = LevellingSection(desk), MaterialSection(desk)
        self.exports = ExportSection(desk)
        self._body = column(
            self._measure_section(), self.levelling, self.material, self.exports, None, spacing=0
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(scrolled(self._body))

        for key, action in (
            (QKeySequence.StandardKey.Undo, desk.undo),
            (QKeySequence.StandardKey.Redo, desk.redo),
        ):
            QShortcut(key, self, action)
        QShortcut(
            QKeySequence.StandardKey.Delete,
            self.list,
            self._remove,
            context=Qt.ShortcutContext.WidgetShortcut,
        )
        desk.plan_changed.connect(self._show_plan)
        desk.worked_out.connect(self._show_study)
        self.handles.touched.connect(self.list.setCurrentRow)
        self.list.currentRowChanged.connect(self._select)
        self.list.itemChanged.connect(self._rename)
        self.line_width.edited.connect(self._reshape)
        self.elliptical.clicked.connect(self._reshape)
        self.clear()

    def _measure_section(self) -> Section:
        self.add = {
            kind: button(kind.capitalize(), partial(self._add, kind), tip=_TIPS[kind]) for kind in KINDS
        }
        self.undo = button("", self.desk.undo, icon_name="undo", tip="Undo (Ctrl+Z)")
        self.redo = button("", self.desk.redo, icon_name="redo", tip="Redo")
        self.remove = button("", self._remove, icon_name="delete-outline", tip="Remove the selected one")
        self.surface = button(
            "3-D", self._show_surface, icon_name="rotate-3d-variant", tip="The surface in 3-D"
        )
        self.list = QListWidget()
        self.list.setFixedHeight(84)
        self.list.setIconSize(QSize(10, 10))
        self.list.setToolTip("Double-click a name to change it")
        self.line_width = QuantityField(
            "px", 1, WIDEST_LINE_PX, decimals=0, tip="Pixels averaged across the line"
        )
        self._width_row = row(Label("Width"), self.line_width)
        self.elliptical = QCheckBox("Ellipse")
        self.residual = button("Residual", self._show_residual, tip="What is left after the fitted cap")
        self.against_time = button("Against time", self._show_series, tip="Measure this on every frame")
        self.readout = Readout()
        section = Section("Measure")
        for widget in (
            row(*self.add.values(), spacing=4),
            row(self.undo, self.redo, self.remove, None, self.surface, spacing=4),
            self.list,
            row(self._width_row, self.elliptical, None, self.residual, self.against_time, spacing=4),
            self.readout,
        ):
            section.form.addRow(widget)
        return section

    def set_series(self, folder: AnyPath | None) -> None:
        """Name the time-lapse of the results that follow; its frames share one set of measurements."""
        self.desk.series = Path(folder) if folder else None

    def set_result(self, path: AnyPath, index: int, result: Result) -> None:
        """Measure on a saved result, which the view already shows unlevelled."""
        self._drawn_m = result.optical_thickness_m
        try:
            self.desk.open(Path(path), index, result)
        except DuoHoloError as error:
            show_error(self, error)

    def clear(self) -> None:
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

    def _add(self, kind: str) -> None:
        """A new shape appears in the middle of what can be seen."""
        assert self.desk.study is not None
        result, plan = self.desk.study.result, self.desk.plan
        whole = QRectF(0, 0, *result.trusted.shape[::-1])
        seen: QRectF = self._view.view_box.viewRect() & whole
        seen = seen if min(seen.width(), seen.height()) >= 16 else whole
        # Each is set off a little from the one before, so that none hides another.
        shift = seen.height() * 0.03 * (sum(KINDS[one.kind] is KINDS[kind] for one in plan.measurements) % 6)
        x, y, half = int(seen.center().x()), int(seen.center().y() + shift), int(seen.width() * 0.4)
        if KINDS[kind] is Line:
            shape: Line | Zone = Line((x - half, y), (x + half, y), 5 if kind == "step" else 1)
        else:
            side = int(min(seen.width(), seen.height()) * (0.6 if kind == "lens" else 0.25))
            shape = Zone(x - side // 2, y - side // 2, side, side)
        self.desk.commit(plan.adding(kind, shape))
        self.list.setCurrentRow(len(plan.measurements))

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
        self._width_row.setVisible(isinstance(shape, Line))
        self.elliptical.setVisible(isinstance(shape, Zone))
        if isinstance(shape, Line):
            self.line_width.set_si(shape.width_px)
        elif shape:
            self.elliptical.setChecked(shape.elliptical)
        self.residual.setVisible(selected is not None and selected.kind == "lens")
        self.against_time.setVisible(selected is not None and self.desk.series is not None)

    def _show_study(self) -> None:
        study, index = self.desk.study, self.list.currentRow()
        if study is not None and study.levelled_m is not self._drawn_m:
            self._drawn_m = study.levelled_m
            self.levelled.emit(study)
        measurements = study.plan.measurements if study else ()
        reading = study.reading(measurements[index]) if study and 0 <= index < len(measurements) else None
        self.readout.show_reading(reading, bool(study and study.result.quantitative))
        self.residual.setEnabled(bool(reading and reading.quantities))
        self.plot.show_profiles(index)
        lines = [
            one.shape for one in (*measurements[index:][:1], *measurements) if isinstance(one.shape, Line)
        ]
        self.exports.show_study(lines[0] if lines else None)

    def _show_residual(self) -> None:
        study, selected = self.desk.study, self._selected
        if study and selected and isinstance(zone := selected.shape, Zone):
            fit = partial(fit_lens, study.surface, zone)
            in_background(self, fit, lambda fitted: views.ResidualView(self, study, zone, fitted).show())

    def _show_series(self) -> None:
        if self.desk.study and self.desk.series and self._selected:
            views.SeriesView(self, self.desk.series, self.desk.study, self._selected).show()

    def _show_surface(self) -> None:
        if not views.has_opengl():
            show_error(self, DuoHoloError("The 3-D view needs OpenGL, which this display does not offer."))
        elif self.desk.study:
            views.SurfaceView(self, self.desk.study).show()
