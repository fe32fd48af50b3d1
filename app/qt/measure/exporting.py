"""Export buttons, named for where the data goes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QCheckBox, QPushButton

from app.qt.measure.desk import Desk
from app.qt.widgets.choosing import ask_and_save
from app.qt.widgets.controls import Choice, OneLine, Section, button, row
from recon.files.export.maps import export_map
from recon.files.export.report import export_report
from recon.files.export.tables import export_measurements, export_profile
from recon.measure.shapes import Line
from recon.measure.study import Study

# What a button saves: its file dialog's filters, and their endings.
_FIGURE = {"PNG image": "png", "SVG drawing": "svg", "PDF": "pdf"}
CSV, EXCEL = {"CSV": "csv"}, {"Excel workbook": "xlsx"}
_MAP_FORMATS = {
    "Fiji": {"OME-TIFF": "ome.tif"},
    "Gwyddion": {"Gwyddion Simple Field": "gsf"},
    "Figure": _FIGURE,
    "Metrology": {"X3P": "x3p"},
    "NumPy": {"NumPy archive": "npz"},
}


def _map_choices(study: Study) -> dict[tuple[str, float | None, bool], str]:
    """Labels by (map, wavelength, spread)."""
    result = study.result
    choices: dict[tuple[str, float | None, bool], str] = {("thickness", None, False): "Optical thickness"}
    if study.plan.material.index_step is not None:
        choices["height", None, False] = "Height"
    if result.errors is not None:
        choices["uncertainty", None, False] = "Uncertainty"
    for name in ("phase", "intensity"):
        choices[name, None, False] = name.capitalize()
        if len(result.rig.wavelengths_m) > 1:
            for one_m in result.rig.wavelengths_m:
                choices[name, one_m, False] = f"{name.capitalize()} at {one_m * 1e9:g} nm"
    if any(one.kind == "lens" for one in study.plan.measurements):
        choices["residual", None, False] = "Lens residual"
    for name, field in (
        ("thickness", "optical_thickness_m"),
        ("phase", "phase_rad"),
        ("intensity", "intensity"),
    ):
        if field in result.spread:
            choices[name, None, True] = f"Spread of {name}"
    return choices


class ExportSection(Section):
    def __init__(self, desk: Desk) -> None:
        self.status = OneLine(role="good")
        super().__init__("Export", self.status)
        self._desk = desk
        self._line: Line | None = None
        self._folder: Path | None = None
        self.map = Choice[tuple[str, float | None, bool]]({})
        self.keep_untrusted = QCheckBox("Keep untrusted pixels")
        self.maps = {name: button(name, partial(self._export_map, name)) for name in _MAP_FORMATS}
        self.maps["Metrology"].setToolTip("X3P: the height map, which needs both refractive indices")
        self.profiles = self._buttons(self._export_profile, CSV=CSV, Excel=EXCEL, Figure=_FIGURE)
        self.tables = self._buttons(self._export_table, CSV=CSV, Excel=EXCEL)
        self.tables["Report"] = button("Report", self._export_report, tip="One page of PDF")
        maps = list(self.maps.values())
        self.form.addRow("Map", self.map)
        self.form.addRow("", row(*maps[:2]))
        self.form.addRow("", row(*maps[2:], spacing=4))
        self.form.addRow("", self.keep_untrusted)
        self.form.addRow("Profile", row(*self.profiles.values(), spacing=4))
        self.form.addRow("Table", row(*self.tables.values(), spacing=4))
        self.map.currentIndexChanged.connect(self._enable)

    @staticmethod
    def _buttons(
        export: Callable[[dict[str, str]], None], **formats: dict[str, str]
    ) -> dict[str, QPushButton]:
        return {name: button(name, partial(export, endings)) for name, endings in formats.items()}

    def show_study(self, line: Line | None) -> None:
        """`line` is the one whose profile the buttons export."""
        self._line = line
        if self._desk.study is not None:
            self.map.set_choices(_map_choices(self._desk.study))
            self._enable()

    def _enable(self) -> None:
        if (study := self._desk.study) is None:
            return
        name, wavelength_m, _ = self.map.value()
        several = name in ("phase", "intensity") and not wavelength_m and len(study.result.phase_rad) > 1
        self.maps["Gwyddion"].setEnabled(not several)
        self.maps["Gwyddion"].setToolTip("Choose one wavelength first" if several else "")
        self.maps["Metrology"].setEnabled(study.plan.material.index_step is not None)
        for one in self.profiles.values():
            one.setEnabled(self._line is not None)
        for name in ("CSV", "Excel"):
            self.tables[name].setEnabled(bool(study.plan.measurements))

    def _save(self, what: str, formats: dict[str, str], export: Callable[..., None], **options: Any) -> None:
        """The study is fixed at the click, whatever the window shows by the time a name is chosen."""
        study, path = self._desk.study, self._desk.path

        def done(saved: Path) -> None:
            self._folder = saved.parent
            self.status.show_text(f"Saved {saved.name}", "good")

        def write(chosen: Path, overwrite: bool) -> None:
            export(study, path=chosen, overwrite=overwrite, **options)

        ask_and_save(self, (self._folder or path.parent) / f"{path.stem} {what}", formats, write, done)

    def _export_map(self, target: str) -> None:
        name, wavelength_m, spread = ("height", None, False) if target == "Metrology" else self.map.value()
        what = "height" if target == "Metrology" else self.map.currentText().lower()
        options = {"wavelength_m": wavelength_m, "keep_untrusted": self.keep_untrusted.isChecked()}
        self._save(what, _MAP_FORMATS[target], export_map, name=name, spread=spread, **options)

    def _export_profile(self, formats: dict[str, str]) -> None:
        self._save("profile", formats, export_profile, line=self._line)

    def _export_table(self, formats: dict[str, str]) -> None:
        self._save("measurements", formats, export_measurements)

    def _export_report(self) -> None:
        self._save("report", {"PDF": "pdf"}, export_report)
