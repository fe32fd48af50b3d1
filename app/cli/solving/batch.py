"""Reconstruct every hologram in a folder, a time-lapse or a stack. Run it again to resume.
It uses every local GPU, or those listed as in --device cuda:0,cuda:2, or a Dask cluster.
"""

import argparse
from collections import Counter
from dataclasses import astuple, fields
from functools import cache
from pathlib import Path

from app.cli import arguments
from recon.errors import InputError

SUMMARY_NAME = "batch-summary.csv"
TABLE_NAME = "batch-table.csv"


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("batch", help="reconstruct a folder of holograms", description=__doc__)
    parser.add_argument(
        "source", type=Path, metavar="FOLDER", help="of images or capture files; or one stack"
    )
    arguments.add_calibration_arguments(parser)
    arguments.add_settings_arguments(parser)
    add = parser.add_argument
    add(
        "--out", type=Path, metavar="FOLDER", help="default: capture files in place, images in FOLDER/results"
    )
    add(
        "--summary",
        type=Path,
        metavar="FILE",
        help=f".csv or .xlsx; default: {SUMMARY_NAME} with the results",
    )
    add("--recipe", metavar="NAME|FILE", help="solve, measure, judge and export each as this recipe says")
    add(
        "--table",
        type=Path,
        metavar="FILE",
        help=f"the recipe's table of the whole lot; default: {TABLE_NAME}",
    )
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, such as tcp://127.0.0.1:8786")
    arguments.add_overwrite(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from app.batch import workers
    from app.batch.jobs import Batch
    from app.batch.lot import Lot
    from app.batch.recipes import load_recipe
    from app.batch.run import Outcome, inspected, run_batch
    from recon.files.disk import check_writable, suffix_among
    from recon.files.export.tables import TABLE_SUFFIXES, Table, write_table
    from recon.files.rig_file import read_rig

    @cache  # each note once, however many frames it holds for
    def tell(note: str) -> None:
        with tqdm.external_write_mode():
            arguments.tell(note)

    if args.table and not args.recipe:
        raise InputError("--table holds what a recipe measures; give one with --recipe.")
    lot = Lot(load_recipe(args.recipe), tell, args.overwrite) if args.recipe else None
    settings = arguments.settings_from(args, lot.recipe.settings if lot else None)
    rig = args.rig and read_rig(args.rig)
    batch = Batch(
        args.source, args.out, rig, args.dark, args.flat, args.background, args.variable, args.linear
    )
    files = batch.files(tell)
    folder = batch.folder_for(files)
    summary, replacing = args.summary or folder / SUMMARY_NAME, args.overwrite or not args.summary
    suffix_among(summary, TABLE_SUFFIXES, "the summary")
    lot_table, renewing = args.table or folder / TABLE_NAME, args.overwrite or not args.table
    suffix_among(lot_table, TABLE_SUFFIXES, "a table")
    lot_files = lot.files(lot_table) if lot else []
    if summary.resolve() in map(Path.resolve, lot_files):
        raise InputError("The summary and the table have the same name; give each a file of its own.")
    if args.scheduler:
        hiring = workers.cluster_workers(args.scheduler)
    else:
        hiring = workers.local_workers(workers.local_devices(settings.device))

    outcomes: list[Outcome] = []
    shape = "{percentage:3.0f}%|{bar:30}| {elapsed} so far, {remaining} left"
    with hiring as hired, tqdm(total=len(files), bar_format=shape, disable=None, leave=False) as bar:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"The folder {folder} cannot be made: {error.strerror}.") from error
        check_writable(summary, overwrite=replacing)
        for file in lot_files:
            check_writable(file, overwrite=renewing)
        try:
            for job, ended in run_batch(batch.jobs(files, tell), settings, hired, overwrite=args.overwrite):
                outcomes.append(outcome := inspected(job, ended, lot) if lot else ended)
                with tqdm.external_write_mode():
                    print(f"{outcome.status:<12}{outcome.hologram}: {outcome.message}", flush=True)
                bar.update(min(job.share, len(files) - bar.n))
        finally:
            rows = [astuple(one) for one in sorted(outcomes, key=lambda one: (one.saved_in, one.hologram))]
            table = Table("Batch", [field.name for field in fields(Outcome)], rows)
            write_table(summary, table, overwrite=replacing)
            lot_files = lot.write(lot_table, overwrite=renewing) if lot else []
    counts = Counter(outcome.status for outcome in outcomes)
    print(", ".join(f"{counts[status]} {status}" for status in ("solved", "done before", "failed")) + ".")
    print(f"The summary is in {summary}.")
    if verdicts := Counter(outcome.inspection for outcome in outcomes if outcome.inspection):
        print(f"Inspection: {', '.join(f'{verdicts[one]} {one}' for one in ('pass', 'undecided', 'fail'))}.")
    if lot_files:
        print(f"The lot's measurements are in {' and '.join(map(str, lot_files))}.")
    return int(counts["failed"] > 0)
