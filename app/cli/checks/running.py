"""What the checks' commands share: recording on the instrument, the progress bar and the answer."""

import argparse
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli import arguments
from app.cli.instrument import capture
from app.cli.results import studies
from recon.errors import InputError

if TYPE_CHECKING:
    from app.checks.outcome import Checking, Outcome
    from app.work.station import Station
    from recon.measure.study import Study

NOT_PASSED = 3


def add_recording(parser: argparse.ArgumentParser, what: str) -> None:
    add = parser.add_argument_group("on the instrument").add_argument
    add("--record", type=int, metavar="N", help=what)
    add("--profile", metavar="NAME", help="default: the last one used")
    add("--lasers-on", action="store_true", help="switch the lasers on for the recording, and off after it")
    parser.add_argument("--json", action="store_true", help="print the outcome as JSON")
    parser.set_defaults(any_light=False, home=False, position=None)


def add_step(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("--step", **arguments.numbers("X1,Y1,X2,Y2"), help=what)
    parser.add_argument(
        "--width", type=int, default=1, metavar="N", help="pixels to average across that line"
    )


def study_with_step(args: argparse.Namespace) -> "Study":
    from recon.measure.shapes import Line

    study = studies.study_from(args)
    if args.step:
        study = study.with_plan(study.plan.adding("step", Line(args.step[:2], args.step[2:], args.width)))
        study.measure(study.plan.measurements[-1])  # one that cannot be made stops the command
    return study


def refuse_idle_options(args: argparse.Namespace) -> None:
    if args.record is None and (args.profile or args.lasers_on):
        raise InputError("--profile and --lasers-on need --record.")


@contextmanager
def recording(args: argparse.Namespace) -> Iterator[tuple["Station", Path]]:
    """Give the instrument, lit and ready, and today's folder. It is closed before any solving begins."""
    from app.calibration.conditions import conditions_of
    from app.folders import captures_folder
    from app.work.day import day_folder
    from app.work.station import Station

    with closing(Station(arguments.profile_from(args))) as station:
        instrument = station.instrument
        instrument.camera.live = False
        instrument.connect().result()
        conditions_of(instrument)  # fails without a camera, before anything moves or lights
        capture.check_stage(instrument, station.profile, args)
        capture.check_lasers(instrument, args)
        if args.lasers_on:
            for switching in [laser.switch(True) for laser in instrument.lasers]:
                switching.result()
        for note in station.profile.calibration.stale(conditions_of(instrument)):
            arguments.tell(note)
        if station.profile.simulated:
            arguments.tell("These captures are simulated.")
        yield station, day_folder(captures_folder())


def to_the_end(checking: "Checking") -> "Outcome":
    with arguments.progress_bar() as show:
        while True:
            try:
                show(next(checking))
            except StopIteration as done:
                outcome: Outcome = done.value
                return outcome


def answer(outcome: "Outcome", args: argparse.Namespace, *files: Path) -> int:
    if args.json:
        about = {"passed": outcome.passed, "summary": outcome.summary, "files": list(map(str, files))}
        print(json.dumps(about | outcome.values, indent=2))
    else:
        widths = [max(map(len, column)) for column in zip(*outcome.table, strict=True)]
        for cells in outcome.table:
            print("  ".join(map(str.ljust, cells, widths)).rstrip())
        print(outcome.summary)
    return 0 if outcome.passed else NOT_PASSED
