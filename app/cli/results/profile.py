"""Write the optical thickness along a line or around a centre, as a table (.csv, .xlsx) or a figure.
Points are pixels of the result's map: X across from 0 at the left, Y down from 0 at the top.
"""

import argparse
from pathlib import Path

from app.cli import arguments
from app.cli.results import studies
from recon.errors import InputError


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("profile", help="write the thickness along a line", description=__doc__)
    studies.add_study_arguments(parser)
    parser.add_argument("--from", dest="start", required=True, **arguments.numbers("X,Y"))
    reach = parser.add_mutually_exclusive_group(required=True)
    reach.add_argument("--to", dest="end", **arguments.numbers("X,Y"))
    reach.add_argument("--radius", type=float, metavar="N", help="average all round --from, out to N pixels")
    parser.add_argument(
        "--via", action="append", **arguments.numbers("X,Y"), help="a corner; may be repeated"
    )
    parser.add_argument("--width", type=int, default=1, metavar="N", help="pixels to average across the line")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.csv")
    arguments.add_overwrite(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from recon.files.export.tables import export_profile
    from recon.measure.shapes import Line

    if args.radius is None:
        line = Line(args.start, args.end, args.width, via=tuple(args.via or ()))
    elif args.via or args.width != 1:
        raise InputError("--radius averages all round a centre, so it takes no --via or --width.")
    else:
        line = Line.radius(args.start, args.radius)
    study = studies.study_from(args)
    export_profile(study, line, args.out, overwrite=args.overwrite)
    studies.tell_caveats(study)
    profile = study.profile(line)
    if left_out := profile.left_out.sum():
        arguments.tell(
            f"{left_out} untrusted pixels were left out, so {(profile.used == 0).sum()} points are empty."
        )
