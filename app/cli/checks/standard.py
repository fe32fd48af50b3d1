"""Compare a step standard's reading with its certificate.
The dated outcome stays in the profile that the capture was recorded with, and appears in later reports.
"""

import argparse

from app.cli import arguments
from app.cli.checks import running
from app.cli.results import studies
from recon.errors import InputError


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("standard", help="a certified step against its reading", description=__doc__)
    studies.add_study_arguments(parser, "a capture file with a result")
    running.add_step(parser, "a line across the step; default: the newest step saved with the result")
    certified = parser.add_mutually_exclusive_group(required=True).add_argument
    certified("--height", type=float, metavar="NM", help="the certified height; it needs --indices")
    certified("--optical", type=float, metavar="NM", help="or the certified optical thickness")
    add = parser.add_argument
    add("--uncertainty", type=float, required=True, metavar="NM", help="the certificate's, expanded (k = 2)")
    add("--name", default="", metavar="TEXT", help="the standard's name or serial number")
    add("--no-save", action="store_true", help="only compare, and leave the profile as it is")
    add("--json", action="store_true", help="print the outcome as JSON")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from app.checks import standard
    from app.profiles import load_profile, save_profile

    is_height = args.height is not None
    value_nm = args.height if is_height else args.optical
    certificate = standard.Certificate(value_nm / 1e9, args.uncertainty / 1e9, is_height, args.name)
    study = running.study_with_step(args)
    if not (steps := standard.steps_of(study)):
        raise InputError("Give a line across the step with --step X1,Y1,X2,Y2.")
    outcome = standard.against_standard(study, steps[-1], certificate)
    if not args.no_save:
        try:
            profile = load_profile(standard.recorded_with(args.capture))
            save_profile(standard.with_outcome(profile, args.capture, study, outcome))
        except InputError as error:
            raise InputError(f"{error} With --no-save it is only compared.") from error
        arguments.tell(f"Saved in the profile {profile.name}.")
    return running.answer(outcome, args, args.capture)
