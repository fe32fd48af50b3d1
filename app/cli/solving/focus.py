"""Find a hologram's distance, within a factor of two of the rig's."""

import argparse
import json

from app.cli import arguments


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("focus", help="find the distance of a hologram", description=__doc__)
    arguments.add_capture_arguments(parser)
    arguments.add_device(parser.add_argument)
    parser.add_argument("--json", action="store_true", help='print {"distance_mm": ..., "sharp": ...}')
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    capture = arguments.capture_from(args)
    from recon.focus import find_focus

    focus = find_focus(capture, arguments.region_from(args), args.device)
    distance_mm = focus.distance_m * 1e3
    if not focus.sharp:
        arguments.tell(
            "The sample has no sharp edges, so this distance is less certain than a calibrated one."
        )
    print(
        json.dumps({"distance_mm": distance_mm, "sharp": focus.sharp})
        if args.json
        else f"{distance_mm:.4g} mm"
    )
