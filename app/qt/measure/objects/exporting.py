"""The Export menu's entries for what was found, and for a whole time-lapse."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu

from app.qt.widgets.choosing import CSV, EXCEL, FIGURE, OME_TIFF
from recon.files.export.objects import tables
from recon.files.export.objects.pictures import export_object_map
from recon.files.export.objects.plots import export_growth_plot, export_histograms
from recon.files.export.tables import Table, write_table
from recon.files.export.time_lapse import export_time_lapse
from recon.measure.study import Study
from recon.measure.tracking.tracks import Tracks, track_cells

Save = Callable[[str, dict[str, str], Callable[..., object]], None]
"""Takes the end of the file's name, its formats and its writer, and asks where to save."""
_MOVIE = {"MPEG-4 movie": "mp4", "Motion JPEG movie": "avi"}


def list_objects(menu: QMenu, study: Study, save: Save) -> None:
    """Each writer takes the study."""
    for text, what, formats, export in (
        ("Table", study.plan.find, EXCEL | CSV, tables.export_objects),
        ("Labels for Fiji", "labels", OME_TIFF, partial(export_object_map, name="labels")),
        ("Outlines", "outlines", {"PNG image": "png"}, partial(export_object_map, name="outlines")),
        ("Histograms", "histograms", FIGURE, export_histograms),
    ):
        menu.addAction(f"{text}…", partial(save, what, formats, export))


def _export_tracks(frames: Iterable[Study], path: Path, overwrite: bool) -> None:
    tables.export_tracks(track_cells(frames), path, overwrite=overwrite)


def _export_table(
    make: Callable[[Tracks], Table], frames: Iterable[Study], path: Path, overwrite: bool
) -> None:
    write_table(path, make(track_cells(frames)), overwrite=overwrite)


def _export_plot(named_for: Study, frames: Iterable[Study], path: Path, overwrite: bool) -> None:
    export_growth_plot(track_cells(frames), named_for, path, overwrite=overwrite)


def _export_objects(frames: Iterable[Study], path: Path, overwrite: bool) -> None:
    write_table(path, tables.joined([tables.object_table(one) for one in frames]), overwrite=overwrite)


def list_time_lapse(
    menu: QMenu, study: Study, maps: dict[str, str], keep_untrusted: bool, save: Save
) -> None:
    """Each writer takes the frames. `maps` are labels by name."""
    find = study.plan.find
    for title, formats, of_objects in (("Stack for Fiji", OME_TIFF, "labels"), ("Movie", _MOVIE, "outlines")):
        submenu = menu.addMenu(title)
        for name, label in (maps | ({of_objects: of_objects.capitalize()} if find else {})).items():
            export = partial(export_time_lapse, name=name, keep_untrusted=keep_untrusted)
            submenu.addAction(f"{label}…", partial(save, label.lower(), formats, export))
    entries: list[tuple[str, dict[str, str], Callable[..., None]]] = []
    if find == "cells":
        entries = [
            ("Tracked cells", EXCEL | CSV, _export_tracks),
            ("Growth of each track", EXCEL | CSV, partial(_export_table, tables.growth_table)),
            ("Population", EXCEL | CSV, partial(_export_table, tables.population_table)),
            ("Growth as a figure", FIGURE, partial(_export_plot, study)),
        ]
    elif find:
        entries = [(f"{find.capitalize()} of every frame", EXCEL | CSV, _export_objects)]
    menu.addSeparator()
    for text, formats, write in entries:
        menu.addAction(f"{text}…", partial(save, text.lower(), formats, write))
