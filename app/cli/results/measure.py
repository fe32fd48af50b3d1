"""Measure cells, lenses, plateaus, steps and regions on a result, or on every frame of a time-lapse.
Positions are pixels of the result's map. Measurements saved with the result are made too.
"""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.cli import arguments
from app.cli.arguments import numbers
from app.cli.results import objects, studies
from recon.errors import InputError

if TYPE_CHECKING:
    from recon.files.export.tables import Table
    from recon.measure.plan import Plan
    from recon.measure.study import Study


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser(
        "measure", help="measure cells, lenses, steps and regions", description=__doc__
    )
    studies.add_study_arguments(parser, "a capture file, or a time-lapse's folder")
    studies.add_finding_arguments(parser)
    add = parser.add_argument_group("measurements", "Each may be repeated.").add_argument
    line: dict[str, Any] = {"type": _line, "metavar": "X1,Y1,X2,Y2"}
    zone = numbers("X,Y,W,H", int)
    add("--step", action="append", default=[], **line, help="a line across a step")
    add("--profile", action="append", default=[], **line, help="a line, or with more points a polyline")
    add(
        "--radial", action="append", default=[], **numbers("X,Y,R"), help="a profile averaged around a centre"
    )
    add("--lens", action="append", default=[], **zone, help="a zone around a lens and a little substrate")
    add("--region", action="append", default=[], **zone, help="a zone for mean, volume, roughness and mass")
    add = parser.add_argument
    add("--width", type=int, default=1, metavar="N", help="pixels to average across each line")
    add("--ellipse", action="store_true", help="use the ellipse inside each lens's or region's rectangle")
    studies.add_interval(parser)
    add("--out", type=Path, metavar="FILE", help="also write the table, to .csv or .xlsx")
    add("--json", action="store_true", help="print the table as JSON")
    keeping = parser.add_mutually_exclusive_group()
    keeping.add_argument("--save", action="store_true", help="keep these measurements in the capture file")
    keeping.add_argument("--undo", action="store_true", help="take back the last saved change")
    add("--save-recipe", metavar="NAME|FILE", help="keep the method and these measurements as a recipe")
    objects.add_arguments(parser)
    arguments.add_overwrite(parser)
    parser.set_defaults(run=run)


def _line(text: str) -> tuple[tuple[float, float], ...]:
    if len(corners := studies.points(text)) < 2:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form X1,Y1,X2,Y2")
    return corners


def _plan(args: argparse.Namespace, saved: "Plan") -> "Plan":
    from recon.measure.shapes import Line, Zone

    plan = studies.plan_from(args, saved)
    for kind in ("step", "profile"):
        for start, *via, end in getattr(args, kind):
            plan = plan.adding(kind, Line(start, end, args.width, (0, 1), tuple(via)))
    for x, y, radius in args.radial:
        plan = plan.adding("profile", Line.radius((x, y), radius))
    for kind in ("lens", "region"):
        for x, y, width, height in getattr(args, kind):
            plan = plan.adding(kind, Zone(x, y, width, height, args.ellipse))
    return plan


def _print_readings(study: "Study", *, briefly: bool) -> None:
    """`briefly` leaves out the statistics of what was found."""
    inspection = study.inspection
    for name, reading in study.readings():
        print(f"{study.name}, {name}: {reading.remark}")
        if briefly and study.census and reading is study.census.summary:
            continue
        for quantity in reading.quantities:
            verdict = inspection.verdict_of(name, quantity.key)
            print(f"  {quantity.name}: {quantity}" + f" ({verdict})" * bool(verdict))
    if inspection.checks:
        print(f"{study.name}: {inspection.sentence}")
    for check in inspection.checks:
        if isinstance(check.subject, int) and check.verdict != "pass":
            found = check.quantity or "not measured"
            print(f"  number {check.subject}, {check.verdict}: {found}, for {check.tolerance}")


def _save_recipe(args: argparse.Namespace, study: "Study") -> None:
    from app.batch.recipes import load_recipe, save_recipe
    from recon.files.recipes.recipe import Recipe
    from recon.files.recipes.recipe_file import write_recipe

    is_file, exports = (
        args.save_recipe.lower().endswith(".toml"),
        load_recipe(args.recipe).exports if args.recipe else (),
    )
    name = Path(args.save_recipe).stem if is_file else args.save_recipe
    recipe = Recipe(name, study.result.settings, study.plan, exports)
    if is_file:
        write_recipe(args.save_recipe, recipe, overwrite=args.overwrite)
    else:
        arguments.tell(f"The recipe is in {save_recipe(recipe, overwrite=args.overwrite)}.")


def _measure(args: argparse.Namespace, first: "Study") -> "Table":
    """Print and write it all. Return the objects if they were asked for, or else the readings."""
    from recon.files.export import tables
    from recon.files.studies import open_series

    series, findings = args.capture.is_dir(), objects.Findings(first)

    def seen(study: "Study") -> "Study":
        findings.add(study)
        if not args.json:
            _print_readings(study, briefly=series)
        elif study.census and not study.census.objects:
            arguments.tell(f"{study.name}: {study.census.sentence}")
        return study

    settings = first.result.settings
    every = (
        open_series(args.capture, settings, first.plan, arguments.tell, args.interval) if series else [first]
    )
    rows = list(tables.measurement_rows(map(seen, every)))
    table = tables.Table("Measurements", tables.MEASUREMENT_COLUMNS, rows)
    if series and not args.json:
        for sentence in findings.sentences():
            print(sentence)
    if first.plan.find and (args.find or args.recipe or args.edits):
        sheets = [*findings.tables(series=series), table, tables.about_table(first.provenance)]
        table = sheets.pop(0)
        if args.out:
            tables.write_table(args.out, table, *sheets, overwrite=args.overwrite)
    elif args.out and series:
        tables.write_measurement_rows(args.out, rows, overwrite=args.overwrite)
    elif args.out:
        tables.export_measurements(first, args.out, overwrite=args.overwrite)
    findings.write_extras(args)
    return table


def run(args: argparse.Namespace) -> None:
    from recon.files import capture_file
    from recon.files.export.timing import in_its_time_lapse
    from recon.files.studies import merge_history, open_study, read_history

    # A time-lapse takes its method and region from its first solved frame.
    series = args.capture.is_dir()
    path = capture_file.first_solved(args.capture) if series else args.capture
    index = studies.result_index(args)
    if index < 0 and not series:  # the newest as of now, whatever is added before the saving
        index = max(0, len(capture_file.read_contents(path).results) - 1)
    before = read_history(args.capture, index)
    history = before.undo() if args.undo else before
    study = open_study(path, index, _plan(args, history.plan))
    study = objects.corrected(args, study if series else in_its_time_lapse(study))
    if args.undo and study.plan != history.plan:
        raise InputError("--undo takes no new measurements; undo first, then measure.")
    if not (study.readings() or args.save or args.undo or args.save_recipe):
        raise InputError(
            "Nothing is to be measured; give --cells, --lenses, --plateaus, "
            "or a --step, --profile, --radial, --lens or --region."
        )
    for measurement in study.plan.measurements:
        if measurement not in history.plan.measurements:
            study.measure(measurement)  # a new one that cannot be made stops the command
    studies.check_tolerances(args, study)
    objects.check_outputs(args, study.plan.find)
    if args.save_recipe:
        _save_recipe(args, study)
    if not study.result.quantitative or (study.plan.find and not study.result.trusted.any()):
        arguments.tell(study.result.verdict)

    table = _measure(args, study)
    if args.save or args.undo:
        saved = merge_history(args.capture, index, before.plan, history.then(study.plan))
        if saved.plan != study.plan:
            arguments.tell("Others were saved meanwhile. All are kept, so these may be numbered differently.")
    if args.json:
        print(json.dumps([dict(zip(table.header, row, strict=True)) for row in table.rows], indent=2))
