"""Write a PDF with a result's maps, its saved measurements and how it was obtained."""

import argparse
from pathlib import Path

from app.cli import arguments
from app.cli.results import studies


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("report", help="write a PDF report", description=__doc__)
    studies.add_study_arguments(parser)
    studies.add_finding_arguments(parser)
    parser.add_argument("--out", "--to", type=Path, required=True, metavar="FILE.pdf")
    arguments.add_overwrite(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from recon.files.export.report import export_report

    export_report(studies.study_from(args), args.out, overwrite=args.overwrite)
