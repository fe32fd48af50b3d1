"""Profiles and measurements as CSV files and Excel workbooks."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from recon.errors import InputError
from recon.files.disk import AnyPath, encodable, suffix_among, write_bytes, writing
from recon.files.export.figures import FIGURE_SUFFIXES, write_profile_figure
from recon.files.export.timing import in_its_time_lapse
from recon.measure.shapes import Line
from recon.measure.study import Study

TABLE_SUFFIXES = (".csv", ".xlsx")
Cell = str | float | None


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def _csv_cell(cell: Cell) -> str:
    if isinstance(cell, str):
        # The apostrophe stops a spreadsheet from running the text as a formula.
        return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + encodable(cell)
    return "" if cell is None else f"{cell:.9g}"


def _csv(table: Table) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([table.header, *([*map(_csv_cell, row)] for row in table.rows)])
    # Excel needs the byte-order mark to read accents; a file without any is better off without it.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")


def _xlsx(tables: Sequence[Table]) -> bytes:
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for table in tables:
            sheet = book.add_worksheet(re.sub(r"[^\w ]", "_", table.title)[:31])
            sheet.write_row(0, 0, table.header, bold)
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(table.header) - 1, 22)
            for row, cells in enumerate(table.rows, 1):
                for column, cell in enumerate(cells):
                    if isinstance(cell, str):  # the writer would take "<r>…</r>" for its own markup
                        sheet.write_string(row, column, encodable(cell) + " " * cell.endswith("</r>"))
                    elif cell is not None and math.isfinite(cell):
                        sheet.write_number(row, column, cell)
    return content.getvalue()


def write_table(path: AnyPath, table: Table, *more_sheets: Table, overwrite: bool = False) -> None:
    """A CSV file holds the first table only."""
    is_csv = suffix_among(path, TABLE_SUFFIXES, "a table") == ".csv"
    write_bytes(path, _csv(table) if is_csv else _xlsx([table, *more_sheets]), overwrite=overwrite)


def about_table(about: Mapping[str, str]) -> Table:
    return Table("About", ("item", "value"), list(about.items()))


def profile_table(study: Study, line: Line, title: str = "Profile") -> Table:
    profile = study.profile(line)
    columns = {
        "distance_um": profile.distance_m * 1e6,
        "optical_thickness_nm": profile.optical_thickness_m * 1e9,
    }
    if (step := study.plan.material.index_step) is not None:
        columns["height_nm"] = columns["optical_thickness_nm"] / step
    if profile.uncertainty_m is not None:
        columns["optical_thickness_uncertainty_nm"] = profile.uncertainty_m * 1e9
        if step is not None:
            columns["height_uncertainty_nm"] = profile.uncertainty_m * 1e9 / abs(step)
    return Table(
        title, list(columns), list(zip(*(values.tolist() for values in columns.values()), strict=True))
    )


def export_profile(study: Study, line: Line, path: AnyPath, *, overwrite: bool = False) -> None:
    """Write a profile as a table or a figure.

    A CSV file holds nothing but its header and numbers, so that every reader takes it as it is.
    The capture and the method are named in a JSON file beside it.
    """
    path = Path(path)
    suffix = suffix_among(path, TABLE_SUFFIXES + FIGURE_SUFFIXES, "a profile")
    table = profile_table(study, line)
    ends = " to ".join(f"{x:g},{y:g}" for x, y in line.points)
    across = "averaged all round its start" if line.around else f"{line.width_px} wide"
    about = study.provenance | {"line": f"pixel {ends}, {across}"}
    if suffix in FIGURE_SUFFIXES:
        with writing(path, overwrite=overwrite) as scratch:
            write_profile_figure(scratch, study, line)
    elif suffix == ".xlsx":
        write_table(path, table, about_table(about), overwrite=overwrite)
    else:
        with writing(path, overwrite=overwrite) as scratch:
            scratch.write_bytes(_csv(table))
            text = json.dumps(about, indent=2, ensure_ascii=False)
            write_bytes(path.with_name(f"{path.name}.json"), text.encode(), overwrite=overwrite)


MEASUREMENT_COLUMNS = (
    *("capture", "method", "time_s", "measurement", "quantity", "value", "spread", "unit"),
    *("pixels_used", "pixels_left_out", "note", "uncertainty", "verdict"),
)


def measurement_rows(studies: Iterable[Study]) -> Iterator[tuple[Cell, ...]]:
    """One row per quantity, under `MEASUREMENT_COLUMNS`.

    Time counts from the first study that has one, or for a lone frame from the start of its time-lapse.
    """
    start = None
    for study in studies:
        start = start or study.time
        time_s = in_its_time_lapse(study).seconds_since(start)
        about = study.provenance
        for name, reading in study.readings():
            source = about.get("capture", ""), about["method"], time_s, name
            counts = reading.used, reading.left_out, reading.note
            for one in reading.quantities:
                verdict = study.inspection.verdict_of(name, one.key)
                yield *source, one.name, *one.shown, one.unit, *counts, one.shown_uncertainty, verdict
            if not reading.quantities:
                yield *source, "", None, None, "", *counts, None, study.inspection.verdict_of(name)


def write_measurement_rows(
    path: AnyPath, rows: Iterable[Sequence[Cell]], *more_sheets: Table, overwrite: bool = False
) -> None:
    table = Table("Measurements", MEASUREMENT_COLUMNS, list(rows))
    if not table.rows:
        raise InputError("Nothing has been measured yet, so there is no table to export.")
    write_table(path, table, *more_sheets, overwrite=overwrite)


def export_measurements(study: Study, path: AnyPath, *, overwrite: bool = False) -> None:
    """Write the table of measurements. A workbook also holds each line's profile, on a sheet of its own."""
    profiles = [
        profile_table(study, one.shape, f"{number} {one.name}")
        for number, one in enumerate(study.plan.measurements, 1)
        if isinstance(one.shape, Line)
    ]
    sheets = *profiles, about_table(study.provenance)
    write_measurement_rows(path, measurement_rows([study]), *sheets, overwrite=overwrite)
