"""Compare the map from one frame with the joint solution of frames from several distances."""

import argparse
from pathlib import Path

from app.cli import arguments
from app.cli.checks import running
from recon.errors import InputError


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("verify", help="one frame against several distances", description=__doc__)
    add = parser.add_argument
    add("capture", type=Path, nargs="?", metavar="CAPTURE.h5", help="a capture with three distances or more")
    add("--region", **arguments.numbers("X,Y,W,H", int), help="use only this rectangle, in pixels")
    arguments.add_settings_arguments(parser)
    running.add_recording(parser, "move the stage to 3 to 5 distances, from here towards the focus, and back")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from app.checks import verify

    if (args.capture is None) == (args.record is None):
        raise InputError("Give either a capture file or --record N.")
    running.refuse_idle_options(args)
    settings, path = arguments.settings_from(args), args.capture
    if path is None:
        verify.require_count(args.record)
        with running.recording(args) as (station, day):
            path = verify.record(station, day, args.record).result()
        arguments.tell(f"Saved as {path}.")
    return running.answer(running.to_the_end(verify.verify(path, settings)), args, path)
