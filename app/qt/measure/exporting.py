"""The Export menu, whose entries are named for where the data goes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from app.pictures import FIELD_MAPS
from app.qt.measure.panel import MeasurePanel
from app.qt.widgets.choosing import CSV, EXCEL, ask_and_save
from recon.files.export.maps import export_map
from recon.files.export.report import export_report
from recon.files.export.tables import (
    export_measurements,
    export_profile,
    measurement_rows,
    write_measurement_rows,
)
from recon.files.studies import open_series
from recon.measure.study import Study

# What an entry saves: its file dialog's filters, and their endings.
_FIGURE = {"PNG image": "png", "SVG drawing": "svg", "PDF": "pdf"}
_MAP_FORMATS = {
    "Fiji": {"OME-TIFF": "ome.tif"},
    "Gwyddion": {"Gwyddion Simple Field": "gsf"},
    "Figure": _FIGURE,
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


def _export_series(folder: Path, study: Study, path: Path, overwrite: bool) -> None:
    """The readings of every frame, so that their times count from the first."""
    rows = measurement_rows(open_series(folder, study.result.settings, study.plan))
    write_measurement_rows(path, rows, overwrite=overwrite)


class ExportMenu(QMenu):
    """`notes_saved` is called off the GUI thread before a report, and returns once they are in their file."""

    saved = Signal(Path)

    def __init__(self, owner: QWidget, panel: MeasurePanel, notes_saved: Callable[[], object]) -> None:
        super().__init__("E&xport", owner)
        self._owner, self._panel, self._desk, self._notes_saved = owner, panel, panel.desk, notes_saved
        self._folder: Path | None = None
        self.maps = {name: self.addMenu(f"Map for {name}") for name in ("Fiji", "Gwyddion", "NumPy")}
        self.maps["Figure"] = self.addMenu("Map as a figure")
        self.metrology = self.addAction(
            "Height for metrology (X3P)…",
            partial(self._export_map, {"X3P": "x3p"}, ("height", None, False), "Height"),
        )
        self.keep_untrusted = self.addAction("Keep untrusted pixels in maps")
        self.keep_untrusted.setCheckable(True)
        self.addSeparator()
        self.profiles, self.tables = self.addMenu("Profile"), self.addMenu("Readings")
        for name, formats in {"CSV": CSV, "Excel": EXCEL, "Figure": _FIGURE}.items():
            self.profiles.addAction(f"{name}…", partial(self._export_profile, formats))
            if formats is not _FIGURE:
                self.tables.addAction(f"{name}…", partial(self._export_table, formats))
        self.addSeparator()
        self.report = self.addAction("Report…", self._export_report)
        self.report.setShortcut("Ctrl+P")
        for target, menu in self.maps.items():
            menu.aboutToShow.connect(partial(self._list_maps, target))
        self._desk.worked_out.connect(self._enable)
        self._enable()

    def _enable(self) -> None:
        study = self._desk.study
        for action in self.actions():
            action.setEnabled(study is not None)
        if study is not None:
            self.metrology.setEnabled(study.plan.material.index_step is not None)
            self.profiles.menuAction().setEnabled(self._panel.line is not None)
            self.tables.menuAction().setEnabled(bool(study.plan.measurements or study.plan.find))
            self.tables.setTitle("Readings of every frame" if self._desk.series else "Readings")

    def _list_maps(self, target: str) -> None:
        menu, study = self.maps[target], self._desk.study
        menu.clear()
        for choice, label in _map_choices(study).items() if study else ():
            assert study is not None
            several = choice[0] in FIELD_MAPS and not choice[1] and len(study.result.phase_rad) > 1
            if not (several and target == "Gwyddion"):  # its file holds one plane
                menu.addAction(f"{label}…", partial(self._export_map, _MAP_FORMATS[target], choice, label))

    def _save(self, what: str, formats: dict[str, str], export: Callable[..., None], **options: Any) -> None:
        """The study is fixed at the click, whatever the window shows by the time a name is chosen."""
        study, path = self._desk.study, self._desk.path

        def done(saved: Path) -> None:
            self._folder = saved.parent
            self.saved.emit(saved)

        def write(chosen: Path, overwrite: bool) -> None:
            export(study, path=chosen, overwrite=overwrite, **options)

        ask_and_save(self._owner, (self._folder or path.parent) / f"{path.stem} {what}", formats, write, done)

    def _export_map(
        self, formats: dict[str, str], choice: tuple[str, float | None, bool], label: str
    ) -> None:
        name, wavelength_m, spread = choice
        options = {"wavelength_m": wavelength_m, "keep_untrusted": self.keep_untrusted.isChecked()}
        self._save(label.lower(), formats, export_map, name=name, spread=spread, **options)

    def _export_profile(self, formats: dict[str, str]) -> None:
        self._save("profile", formats, export_profile, line=self._panel.line)

    def _export_table(self, formats: dict[str, str]) -> None:
        series = self._desk.series
        self._save(
            "measurements", formats, partial(_export_series, series) if series else export_measurements
        )

    def _export_report(self) -> None:
        def export(study: Study, path: Path, overwrite: bool) -> None:
            self._notes_saved()
            export_report(study, path, overwrite=overwrite)

        self._save("report", {"PDF": "pdf"}, export)
