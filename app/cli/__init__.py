"""The `duoholo` command.

Each subcommand is a module with `register(commands)`. Heavy imports wait until it runs.
"""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence

from app.cli import checks, window
from app.cli.instrument import calibrate, capture, devices, doctor
from app.cli.results import export, info, measure, profile, report
from app.cli.solving import batch, focus, reconstruct
from app.failures import sentence_for
from recon.compute.process import tune_process
from recon.version import __version__

COMMANDS = (
    *(window, reconstruct, batch, focus),
    *(info, export, profile, measure, report),
    *(calibrate, capture, checks, devices, doctor),
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="duoholo", description="With no arguments it opens the window.")
    parser.add_argument("--version", action="version", version=f"DuoHolo {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for command in COMMANDS:
        command.register(subparsers)
    return parser


def main(words: Sequence[str] | None = None) -> int:
    """Run one command, whose `run(args)` returns the exit status or None for success."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows has no room for every name or symbol
        sys.stdout.reconfigure(errors="replace")
    if words is None:
        words = sys.argv[1:]
        tune_process()
        atexit.register(gc.freeze)  # or Python spends 0.3 s on collecting torch's objects as it exits
    args = build_parser().parse_args(words or ["window"])
    try:
        return args.run(args) or 0
    except Exception as error:
        if (sentence := sentence_for(error)) is None:
            raise
        print(sentence, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Cancelled.", file=sys.stderr)
        return 130
