"""The part of `measure` that is about cells, lenses and plateaus: corrections, tables and plots."""

import argparse
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.results.studies import points
from recon.errors import InputError

if TYPE_CHECKING:
    from recon.files.export.tables import Table
    from recon.measure.study import Study

_EDITS = {
    "merge": ("X1,Y1,X2,Y2", "join the cells at these points"),
    "split": ("X1,Y1,X2,Y2", "part one cell, with a point in each part"),
    "add": ("X,Y", "add the cell at one point, or within three or more"),
    "delete": ("X,Y", "drop the cell at this point"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "correcting cells", "Made in the order given; kept by --save."
    ).add_argument

    def edit(action: str, text: str) -> tuple[str, tuple[tuple[float, float], ...]]:
        return action, points(text)

    for action, (form, what) in _EDITS.items():
        add(f"--{action}", dest="edits", action="append", type=partial(edit, action), metavar=form, help=what)
    add("--frame", type=int, metavar="N", help="the frame of a time-lapse to correct, counted from 1")
    add = parser.add_argument_group("more about what was found").add_argument
    add("--growth", type=Path, metavar="FILE", help="a table of each track's growth rate and doubling time")
    add("--population", type=Path, metavar="FILE", help="a table of all cells' dry mass in each frame")
    add("--plot", type=Path, metavar="FILE", help="histograms, or for tracked cells mass against time")


def check_outputs(args: argparse.Namespace, find: str) -> None:
    from recon.files.disk import check_writable, suffix_among
    from recon.files.export.figures import FIGURE_SUFFIXES
    from recon.files.export.tables import TABLE_SUFFIXES

    if (args.growth or args.population) and not (find == "cells" and args.capture.is_dir()):
        raise InputError("--growth and --population need --cells and a time-lapse's folder.")
    if args.plot and not (find == "cells" or (find and not args.capture.is_dir())):
        raise InputError("--plot needs --cells, or on a single result --lenses or --plateaus.")
    files = [file for file in (args.out, args.growth, args.population, args.plot) if file]
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("Two outputs have the same name; give each a file of its own.")
    for file in files:
        suffix_among(
            file, *((FIGURE_SUFFIXES, "a plot") if file is args.plot else (TABLE_SUFFIXES, "a table"))
        )
        check_writable(file, overwrite=args.overwrite)


def corrected(args: argparse.Namespace, study: "Study") -> "Study":
    """Return the study under a plan with the corrections, which in a time-lapse are made on `--frame`."""
    from recon.files.studies import open_series

    if bool(args.edits and args.capture.is_dir()) != (args.frame is not None):
        raise InputError("--frame names the frame of a time-lapse to correct; each needs the other.")
    frame: Study | None = study
    if args.frame is not None:
        frames = open_series(args.capture, study.result.settings, study.plan)
        frame = next((one for one in frames if one.place == args.frame), None)
    if frame is None:
        raise InputError(f"{args.capture} has no solved frame {args.frame}.")
    for action, places in args.edits or ():
        frame = frame.with_plan(frame.editing(action, places))
    return frame if args.frame is None else study.with_plan(frame.plan)


class Findings:
    """Gathers what is found on each study in turn; cells are tracked."""

    def __init__(self, first: "Study") -> None:
        from recon.measure.tracking.tracks import Tracks

        self._first = first
        self._tables: list[Table] = []
        self.tracks: Tracks | None = Tracks() if first.plan.find == "cells" else None

    def add(self, study: "Study") -> None:
        from recon.files.export.objects.tables import object_table

        if self.tracks:
            self.tracks = self.tracks.adding(study)
        elif study.census:
            self._tables.append(object_table(study))

    def tables(self, *, series: bool) -> list["Table"]:
        """The table of objects comes first."""
        from recon.files.export.objects import tables

        if not self.tracks:
            return [tables.joined(self._tables)]
        over_time = (tables.growth_table, tables.population_table) if series else ()
        return [make(self.tracks) for make in (tables.tracks_table, *over_time)]

    def sentences(self) -> Iterable[str]:
        from recon.measure.tracking.growth import population_growth

        if self.tracks:
            growth = population_growth(self.tracks)
            yield f"{self.tracks.sentence} {growth.note if self.tracks.parents else ''}".strip()
            yield from (f"  the population's {one.name}: {one}" for one in growth.quantities)

    def write_extras(self, args: argparse.Namespace) -> None:
        from recon.files.export.objects import plots, tables
        from recon.files.export.tables import write_table

        if self.tracks and args.capture.is_dir():
            for file, make in (
                (args.growth, tables.growth_table),
                (args.population, tables.population_table),
            ):
                if file:
                    write_table(file, make(self.tracks), overwrite=args.overwrite)
            if args.plot:
                plots.export_growth_plot(self.tracks, self._first, args.plot, overwrite=args.overwrite)
        elif args.plot:
            plots.export_histograms(self._first, args.plot, overwrite=args.overwrite)
