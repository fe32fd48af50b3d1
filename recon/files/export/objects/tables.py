"""A row for each object, for each sighting of a tracked cell, for each track and for each frame."""

from collections.abc import Iterable, Sequence

from recon.errors import InputError
from recon.files.disk import AnyPath
from recon.files.export.tables import (
    MEASUREMENT_COLUMNS,
    Cell,
    Table,
    about_table,
    measurement_rows,
    write_table,
)
from recon.measure.objects import cells
from recon.measure.objects.census import OBJECT_KINDS, Census, Column, Found
from recon.measure.reading import Quantity, Reading, key_of
from recon.measure.study import Study
from recon.measure.tracking.growth import DOUBLING, RATE, masses_of, population_growth, track_growth
from recon.measure.tracking.tracks import Tracks

_REMARKS = ("flags", "verdict", "note")
_GROWTH = (Column(RATE, "per_h"), Column(DOUBLING, "h"))


def census_of(study: Study) -> Census:
    if study.census is None:
        raise InputError("Nothing has been found yet; find the cells, the lenses or the plateaus first.")
    return study.census


def _header(columns: Iterable[Column]) -> list[str]:
    return [
        key_of(one.name, one.unit, part)
        for one in columns
        for part in ("", "uncertainty")[: 1 + one.uncertain]
    ]


def _values(columns: Iterable[Column], quantities: Iterable[Quantity]) -> list[Cell]:
    known = {one.name: (one.shown[0], one.shown_uncertainty) for one in quantities}
    return [value for one in columns for value in known.get(one.name, (None, None))[: 1 + one.uncertain]]


def _measures(columns: Iterable[Column], found: Found) -> list[Cell]:
    return [round(found.x_px, 3), round(found.y_px, 3), *_values(columns, found.quantities)]


def object_table(study: Study) -> Table:
    """One row per object. A value that cannot be trusted is left empty, and `flags` says why."""
    census, about = census_of(study), study.provenance
    header = (
        OBJECT_KINDS[census.kind],
        "x_px",
        "y_px",
        *_header(census.columns),
        *_REMARKS,
        "capture",
        "method",
    )
    rows = [
        (
            *(one.number, *_measures(census.columns, one)),
            *("; ".join(one.flags), study.inspection.verdict_of(one.number), one.note),
            *(about.get("capture", ""), about["method"]),
        )
        for one in census.objects
    ]
    return Table(census.kind.capitalize(), header, rows)


def joined(tables: Sequence[Table]) -> Table:
    """Return one table from several that have the same header."""
    return Table(tables[0].title, tables[0].header, [row for table in tables for row in table.rows])


def tracks_table(tracks: Tracks) -> Table:
    """One row per cell and frame. `cell` is its number within the frame."""
    header = "frame", "track", "x_px", "y_px", *_header(cells.COLUMNS), "time_s", "parent", "cell", *_REMARKS
    rows = [
        (
            *(frame.number, track or None, *_measures(cells.COLUMNS, cell)),
            *(frame.time_s, tracks.parents[track - 1] if track else None, cell.number),
            *("; ".join(cell.flags), verdict, cell.note, frame.name),
        )
        for frame in tracks.frames
        for cell, track, verdict in zip(frame.cells, frame.tracks, frame.verdicts, strict=True)
    ]
    return Table("Cells", (*header, "capture"), rows)


def _growth_cells(growth: Reading) -> list[Cell]:
    return [*_values(_GROWTH, growth.quantities), growth.note]


def growth_table(tracks: Tracks) -> Table:
    """One row per track, after one for the population."""
    header = "track", "parent", "first_frame", "last_frame", "frames_weighed", *_header(_GROWTH), "note"
    rows: list[Sequence[Cell]] = []
    if tracks.parents:
        weighed = sum(frame.total is not None for frame in tracks.frames)
        span = tracks.frames[0].number, tracks.frames[-1].number
        rows.append(("population", None, *span, weighed, *_growth_cells(population_growth(tracks))))
    for track in tracks.tracks:
        span = track.sightings[0].frame.number, track.sightings[-1].frame.number
        rows.append(
            (track.number, track.parent, *span, len(masses_of(track)), *_growth_cells(track_growth(track)))
        )
    return Table("Growth", header, rows)


def population_table(tracks: Tracks) -> Table:
    """One row per frame, with the dry mass of all its cells that have no flag."""
    total = [Column(f"total {cells.MASS}", "pg")]
    rows = [
        (
            *(frame.number, frame.time_s, len(frame.cells), sum(not cell.flags for cell in frame.cells)),
            *(*_values(total, filter(None, [frame.total])), frame.name),
        )
        for frame in tracks.frames
    ]
    return Table("Population", ("frame", "time_s", "found", "counted", *_header(total), "capture"), rows)


def export_objects(study: Study, path: AnyPath, *, overwrite: bool = False) -> None:
    """Write the table of objects. A workbook also holds their statistics and the other measurements."""
    table, readings = object_table(study), list(measurement_rows([study]))
    sheets = Table("Measurements", MEASUREMENT_COLUMNS, readings), about_table(study.provenance)
    write_table(path, table, *sheets, overwrite=overwrite)


def export_tracks(tracks: Tracks, path: AnyPath, *, overwrite: bool = False) -> None:
    """Write the table of tracked cells. A workbook also holds those of growth and of the population."""
    write_table(
        path, tracks_table(tracks), growth_table(tracks), population_table(tracks), overwrite=overwrite
    )
