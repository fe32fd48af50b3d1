"""List what a capture file holds: its rig, its frames, and each result with its verdict."""

import argparse
from pathlib import Path

from app.cli import arguments


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("info", help="list what a capture file holds", description=__doc__)
    parser.add_argument("capture", type=Path, metavar="CAPTURE.h5")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from recon.files import capture_file
    from recon.files.rig_file import rig_to_table
    from recon.files.shared_calibration import lost_note
    from recon.files.studies import read_history
    from recon.measure.study import solver_choices

    capture = capture_file.read_capture(args.capture)
    print(capture.name + (" (simulated)" if capture.simulated else ""))
    for key, value in rig_to_table(capture.rig).items():
        print(f"  {key}: {list(value) if isinstance(value, tuple) else value}")
    rows, columns = capture.shape
    distances = ", ".join(f"{distance_m * 1e3:g}" for distance_m in capture.distances_m)
    print(f"Frames: {columns} × {rows} pixels, at {distances} mm")
    held = [name for name in ("dark", "flat", "background") if getattr(capture, name) is not None]
    print(f"Calibration frames: {', '.join(held) or 'none'}")
    if note := lost_note(capture):
        arguments.tell(note)
    if capture.notes:
        print(f"Notes: {capture.notes}")
    for index, settings in enumerate(capture_file.read_contents(args.capture).results):
        result = capture_file.read_result(args.capture, index)
        made = f"{result.created.astimezone():%Y-%m-%d %H:%M}, DuoHolo {result.version}"
        print(f"Result {index + 1}: {settings.method}, seed {settings.seed}, {made}\n  {result.verdict}")
        for key, text in solver_choices(result).items():
            print(f"  {key.capitalize()}: {text}")
        if measurements := read_history(args.capture, index).plan.measurements:
            print(f"  Measurements: {', '.join(one.name for one in measurements)}")
