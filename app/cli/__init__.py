"""The `duoholo` command. With no arguments it opens the window."""

import argparse
import importlib
import io
import pkgutil
import sys
from collections.abc import Sequence

from app.cli import commands
from recon.errors import DuoHoloError
from recon.version import __version__


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="duoholo", description=__doc__)
    parser.add_argument("--version", action="version", version=f"DuoHolo {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(subparsers)
    return parser


def main(words: Sequence[str] | None = None) -> int:
    """Run one command, whose `run(args)` returns the exit status or None for success."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows has no room for every name or symbol
        sys.stdout.reconfigure(errors="replace")
    args = build_parser().parse_args((sys.argv[1:] if words is None else words) or ["window"])
    try:
        return args.run(args) or 0
    except DuoHoloError as error:
        print(error, file=sys.stderr)
        return 1
    except MemoryError:
        print("This computer ran out of memory; choose a smaller --region.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Cancelled.", file=sys.stderr)
        return 130
