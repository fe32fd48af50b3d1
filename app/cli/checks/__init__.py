"""Check a reading: against other distances, by repetition, or on a step standard.
The exit status is 0 if the check passes, and 3 if it fails or cannot decide.
"""

from app.cli import arguments
from app.cli.checks import repeat, standard, verify


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("check", help="verify, repeat, or read a step standard", description=__doc__)
    checks = parser.add_subparsers(title="checks", metavar="CHECK", required=True)
    for check in (verify, repeat, standard):
        check.register(checks)
