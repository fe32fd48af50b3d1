"""Find the phase, thickness and intensity in a hologram, and save them beside its raw frames."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli import arguments
from recon.errors import InputError

if TYPE_CHECKING:
    from recon.capture import Capture
    from recon.result import Result
    from recon.settings import Settings

LONG_RUN_S = 10


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("reconstruct", help="turn a hologram into maps", description=__doc__)
    arguments.add_capture_arguments(parser)
    parser.add_argument(
        "--also",
        nargs=2,
        action="append",
        metavar=("FRAME", "DISTANCE_MM"),
        help="a frame of the same scene at another distance; may be repeated",
    )
    arguments.add_settings_arguments(parser)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="RESULT.h5",
        help="the capture file to save; one that already holds these frames gains a result",
    )
    arguments.add_overwrite(parser)
    parser.set_defaults(run=run)


def _solve(capture: "Capture", settings: "Settings") -> "Result":
    from app.gpu_check import prepare_device
    from recon.methods import estimate_seconds, solve

    prepare_device(settings.device)
    if (seconds := estimate_seconds(capture, settings)) >= LONG_RUN_S:
        about = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
        arguments.tell(f"This will take about {about} on this machine; Ctrl+C cancels.")
    with arguments.progress_bar() as show:
        for progress in solve(capture, settings, pictures=False):
            show(progress)
    assert progress.result is not None
    return progress.result


def run(args: argparse.Namespace) -> None:
    from recon.files.capture_file import is_capture_file
    from recon.files.results import check_can_keep, keep_result

    settings = arguments.settings_from(args)
    capture = arguments.capture_from(args)
    if args.out is None and not is_capture_file(args.hologram):
        raise InputError("Name the file to save with --out, ending in .h5.")
    out: Path = args.out or args.hologram
    check_can_keep(out, capture, args.hologram, overwrite=args.overwrite)

    result = _solve(capture, settings)
    index = keep_result(out, capture, result, overwrite=args.overwrite)
    print(result.verdict)
    print(f"Saved as result {index + 1} of {out} ({settings.method}, {result.seconds:.1f} s).")
