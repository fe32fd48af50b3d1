"""Measure steps, lenses and regions on a result, or on every frame of a time-lapse against time.
Positions are pixels of the result's map. Measurements saved with the result are made too.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli import arguments
from app.cli.arguments import numbers
from app.cli.results import studies
from recon.errors import InputError

if TYPE_CHECKING:
    from recon.measure.plan import Plan
    from recon.measure.study import Study


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("measure", help="measure steps, lenses and regions", description=__doc__)
    studies.add_study_arguments(parser, "a capture file, or a time-lapse's folder")
    add = parser.add_argument_group("measurements", "Each may be repeated.").add_argument
    line, zone = numbers("X1,Y1,X2,Y2"), numbers("X,Y,W,H", int)
    add("--step", action="append", default=[], **line, help="a line across a step")
    add("--profile", action="append", default=[], **line, help="a line, with a cursor at each end")
    add("--lens", action="append", default=[], **zone, help="a zone around a lens and a little substrate")
    add("--region", action="append", default=[], **zone, help="a zone for mean, volume, roughness and mass")
    add = parser.add_argument
    add("--width", type=int, default=1, metavar="N", help="pixels to average across each line")
    add("--ellipse", action="store_true", help="use the ellipse inside each lens's or region's rectangle")
    add("--increment", type=float, metavar="ML_PER_G", help="refractive increment for dry mass; usually 0.18")
    add("--out", type=Path, metavar="FILE", help="also write the table, to .csv or .xlsx")
    add("--json", action="store_true", help="print the table as JSON")
    keeping = parser.add_mutually_exclusive_group()
    keeping.add_argument("--save", action="store_true", help="keep these measurements in the capture file")
    keeping.add_argument("--undo", action="store_true", help="take back the last saved change")
    arguments.add_overwrite(parser)
    parser.set_defaults(run=run)


def _plan(args: argparse.Namespace, saved: "Plan") -> "Plan":
    from recon.measure.shapes import Line, Zone

    plan = studies.plan_from(args, saved)
    if args.increment is not None:
        plan = replace(plan, material=replace(plan.material, increment_m3_per_kg=args.increment / 1e3))
    for kind in ("step", "profile"):
        for ends in getattr(args, kind):
            plan = plan.adding(kind, Line(ends[:2], ends[2:], args.width, (0, 1)))
    for kind in ("lens", "region"):
        for x, y, width, height in getattr(args, kind):
            plan = plan.adding(kind, Zone(x, y, width, height, args.ellipse))
    return plan


def _print_readings(study: "Study") -> None:
    for name, reading in study.readings():
        print(f"{study.name}, {name}: {reading.remark}")
        for quantity in reading.quantities:
            print(f"  {quantity.name}: {quantity}")


def run(args: argparse.Namespace) -> None:
    from recon.files import capture_file
    from recon.files.disk import check_writable, suffix_among
    from recon.files.export import tables
    from recon.files.studies import merge_history, open_series, open_study, read_history

    # A time-lapse takes its method and region from its first solved frame.
    series = args.capture.is_dir()
    path = capture_file.first_solved(args.capture) if series else args.capture
    index = studies.result_index(args)
    if index < 0 and not series:  # the newest as of now, whatever is added before the saving
        index = max(0, len(capture_file.read_contents(path).results) - 1)
    before = read_history(args.capture, index)
    history = before.undo() if args.undo else before
    study = open_study(path, index, _plan(args, history.plan))
    if args.undo and study.plan != history.plan:
        raise InputError("--undo takes no new measurements; undo first, then measure.")
    if not (study.readings() or args.save or args.undo):
        raise InputError("Nothing is to be measured; give a --step, --profile, --lens or --region.")
    for measurement in study.plan.measurements[len(history.plan.measurements) :]:
        study.measure(measurement)  # a new one that cannot be made stops the command
    if args.out:
        suffix_among(args.out, tables.TABLE_SUFFIXES, "a table")
        check_writable(args.out, overwrite=args.overwrite)

    if not study.result.quantitative:
        arguments.tell(study.result.verdict)

    def printed(one: "Study") -> "Study":
        if not args.json:
            _print_readings(one)
        return one

    every = (
        open_series(args.capture, study.result.settings, study.plan, arguments.tell) if series else [study]
    )
    rows = list(tables.measurement_rows(map(printed, every)))
    if args.out and series:
        tables.write_measurement_rows(args.out, rows, overwrite=args.overwrite)
    elif args.out:
        tables.export_measurements(study, args.out, overwrite=args.overwrite)
    if args.save or args.undo:
        saved = merge_history(args.capture, index, before.plan, history.then(study.plan))
        if saved.plan != study.plan:
            arguments.tell("Others were saved meanwhile. All are kept, so these may be numbered differently.")
    if args.json:
        print(json.dumps([dict(zip(tables.MEASUREMENT_COLUMNS, row, strict=True)) for row in rows], indent=2))
