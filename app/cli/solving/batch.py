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
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, such as tcp://127.0.0.1:8786")
    arguments.add_overwrite(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from app.batch import workers
    from app.batch.jobs import Batch
    from app.batch.run import Outcome, run_batch
    from recon.files.disk import check_writable, suffix_among
    from recon.files.export.tables import TABLE_SUFFIXES, Table, write_table
    from recon.files.rig_file import read_rig

    @cache  # each note once, however many frames it holds for
    def tell(note: str) -> None:
        with tqdm.external_write_mode():
            arguments.tell(note)

    settings = arguments.settings_from(args)
    rig = args.rig and read_rig(args.rig)
    batch = Batch(
        args.source, args.out, rig, args.dark, args.flat, args.background, args.variable, args.linear
    )
    files = batch.files(tell)
    folder = batch.folder_for(files)
    summary, replacing = args.summary or folder / SUMMARY_NAME, args.overwrite or not args.summary
    suffix_among(summary, TABLE_SUFFIXES, "the summary")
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
        try:
            for job, outcome in run_batch(batch.jobs(files, tell), settings, hired, overwrite=args.overwrite):
                outcomes.append(outcome)
                with tqdm.external_write_mode():
                    print(f"{outcome.status:<12}{outcome.hologram}: {outcome.message}", flush=True)
                bar.update(min(job.share, len(files) - bar.n))
        finally:
            rows = [astuple(one) for one in sorted(outcomes, key=lambda one: (one.saved_in, one.hologram))]
            table = Table("Batch", [field.name for field in fields(Outcome)], rows)
            write_table(summary, table, overwrite=replacing)
    counts = Counter(outcome.status for outcome in outcomes)
    print(", ".join(f"{counts[status]} {status}" for status in ("solved", "done before", "failed")) + ".")
    print(f"The summary is in {summary}.")
    return int(counts["failed"] > 0)
