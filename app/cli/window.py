"""`duoholo window`, which is also what `duoholo` alone does."""

import argparse
import os
import sys
from pathlib import Path

from app.cli import arguments
from recon.errors import DuoHoloError


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("window", help="open the window (the default)")
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="holograms or captures to open")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, displays)):
        raise DuoHoloError(
            "There is no display to open the window on; duoholo --help lists the other commands."
        )
    from app.qt import launch

    return launch.run(args.files)
