"""Give each reading's mean and standard deviation over several captures, beside its stated uncertainty.
The first file's result gives the method and the region, and its saved measurements are the readings.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from app.cli import arguments
from app.cli.checks import running
from app.cli.results import studies
from recon.errors import InputError


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("repeat", help="the scatter of repeated captures", description=__doc__)
    studies.add_study_arguments(parser, "a capture file with a result")
    parser.add_argument("more", type=Path, nargs="*", metavar="CAPTURE.h5", help="others of the same scene")
    running.add_step(parser, "a line across a step, read besides the saved measurements")
    arguments.add_device(parser.add_argument)
    running.add_recording(parser, "take N new captures, and use only those")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from app.checks import repeat
    from app.checks.outcome import require_error_bars

    if bool(args.more) == (args.record is not None):
        raise InputError("Give either more capture files or --record N.")
    running.refuse_idle_options(args)
    study, paths = running.study_with_step(args), [args.capture, *args.more]
    require_error_bars(study.result)
    if args.record is not None:
        repeat.require_count(args.record)
        with running.recording(args) as (station, day):
            paths = [station.capture(day).result() for _ in range(args.record)]
        arguments.tell(f"Saved as {paths[0].name} to {paths[-1].name} in {day}.")
    checking = repeat.repeat(paths, replace(study.result.settings, device=args.device), study.plan)
    return running.answer(running.to_the_end(checking), args, *paths)
