"""The Export menu, whose entries are named for where the data goes."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from app.pictures import FIELD_MAPS
from app.qt.bridge import queued
from app.qt.measure.objects.exporting import list_objects, list_time_lapse
from app.qt.measure.panel import MeasurePanel
from app.qt.widgets.choosing import CSV, EXCEL, FIGURE, OME_TIFF, ask_and_save
from recon.errors import InputError
from recon.files.disk import check_writable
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
_MAP_FORMATS = {
    "Fiji": OME_TIFF,
    "Gwyddion": {"Gwyddion Simple Field": "gsf"},
    "Figure": FIGURE,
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


def _export_readings(frames: Iterable[Study], path: Path, overwrite: bool) -> None:
    """The readings of every frame, so that their times count from the first."""
    write_measurement_rows(path, measurement_rows(frames), overwrite=overwrite)


class ExportMenu(QMenu):
    """`notes_saved` is called off the GUI thread before a report, and returns once they are in their file."""

    saved = Signal(Path)
    noted = Signal(str, str)
    """A sentence about a long export, and its role."""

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
        for name, formats in {"CSV": CSV, "Excel": EXCEL, "Figure": FIGURE}.items():
            self.profiles.addAction(f"{name}…", partial(self._export_profile, formats))
            if formats is not FIGURE:
                self.tables.addAction(f"{name}…", partial(self._export_table, formats))
        self.objects, self.time_lapse = self.addMenu("What is found"), self.addMenu("Time-lapse")
        self.objects.aboutToShow.connect(self._list_objects)
        self.time_lapse.aboutToShow.connect(self._list_time_lapse)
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
            self.objects.setTitle(study.plan.find.capitalize() or "What is found")
            self.objects.menuAction().setEnabled(bool(study.plan.find))
            self.time_lapse.menuAction().setEnabled(self._desk.series is not None)

    def _list_objects(self) -> None:
        self.objects.clear()
        if self._desk.study:
            list_objects(self.objects, self._desk.study, self._save)

    def _list_time_lapse(self) -> None:
        for submenu in self.time_lapse.findChildren(QMenu):
            submenu.deleteLater()
        self.time_lapse.clear()
        if study := self._desk.study:
            maps = {
                name: label
                for (name, wavelength_m, spread), label in _map_choices(study).items()
                if not (wavelength_m or spread or name == "residual")
            }
            list_time_lapse(self.time_lapse, study, maps, self.keep_untrusted.isChecked(), self._save_frames)

    def _list_maps(self, target: str) -> None:
        menu, study = self.maps[target], self._desk.study
        menu.clear()
        for choice, label in _map_choices(study).items() if study else ():
            assert study is not None
            several = choice[0] in FIELD_MAPS and not choice[1] and len(study.result.phase_rad) > 1
            if not (several and target == "Gwyddion"):  # its file holds one plane
                menu.addAction(f"{label}…", partial(self._export_map, _MAP_FORMATS[target], choice, label))

    def _save(
        self, what: str, formats: dict[str, str], export: Callable[..., object], **options: Any
    ) -> None:
        """The study is fixed at the click, whatever the window shows by the time a name is chosen."""
        study, path = self._desk.study, self._desk.path
        if study and self._desk.busy:  # the last change has not been worked out yet
            study = study.with_plan(self._desk.plan)

        def done(saved: Path) -> None:
            self._folder = saved.parent
            self.saved.emit(saved)

        def write(chosen: Path, overwrite: bool) -> None:
            export(study, path=chosen, overwrite=overwrite, **options)

        ask_and_save(self._owner, (self._folder or path.parent) / f"{path.stem} {what}", formats, write, done)

    def _save_frames(self, what: str, formats: dict[str, str], export: Callable[..., object]) -> None:
        """`export` takes every frame that is solved like the one on the screen. The others are told of."""
        study, folder, plan = self._desk.study, self._desk.series, self._desk.plan
        if not (study and folder):
            return
        note, passed_over = queued(self, self.noted.emit), list[str]()

        def frames(name: str) -> Iterator[Study]:
            passed_over.clear()
            one = None
            for one in open_series(folder, study.result.settings, plan, passed_over.append):
                note(f"Saving {name}: frame {one.place}…", "muted")
                yield one
            if one is None:
                raise InputError(" ".join(["No frame can be exported.", *passed_over[:1]]))

        def write(chosen: Path, overwrite: bool) -> None:
            check_writable(chosen, overwrite=overwrite)  # before the frames are read
            export(frames(chosen.name), path=chosen, overwrite=overwrite)

        def done(saved: Path) -> None:
            self._folder = saved.parent
            self.saved.emit(saved)
            if passed_over:
                left_out = f"Frames left out: {len(passed_over)}. {passed_over[0]}"
                self.noted.emit(f"Saved {saved.name}. {left_out}", "warning")

        suggested = (self._folder or folder) / f"{folder.name} {what}"
        ask_and_save(self._owner, suggested, formats, write, done)

    def _export_map(
        self, formats: dict[str, str], choice: tuple[str, float | None, bool], label: str
    ) -> None:
        name, wavelength_m, spread = choice
        options = {"wavelength_m": wavelength_m, "keep_untrusted": self.keep_untrusted.isChecked()}
        self._save(label.lower(), formats, export_map, name=name, spread=spread, **options)

    def _export_profile(self, formats: dict[str, str]) -> None:
        self._save("profile", formats, export_profile, line=self._panel.line)

    def _export_table(self, formats: dict[str, str]) -> None:
        if self._desk.series:
            self._save_frames("measurements", formats, _export_readings)
        else:
            self._save("measurements", formats, export_measurements)

    def _export_report(self) -> None:
        def export(study: Study, path: Path, overwrite: bool) -> None:
            self._notes_saved()
            export_report(study, path, overwrite=overwrite)

        self._save("report", {"PDF": "pdf"}, export)
