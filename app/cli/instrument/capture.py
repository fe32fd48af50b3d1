"""Record a hologram with a rig profile, and save it with the profile's calibration.

The stage moves and the lasers light only where an option asks for it.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli import arguments
from drivers.errors import DeviceError
from drivers.setup import SIMULATED_SAMPLES
from recon.errors import InputError

if TYPE_CHECKING:
    from app.instrument import Instrument
    from app.profiles import Profile
    from recon.capture import Capture, Frame


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("capture", help="record a hologram", description=__doc__)
    add = parser.add_argument
    add("--profile", metavar="NAME", help="default: the last one used")
    add("--out", type=Path, metavar="CAPTURE.h5", help="default: the next number in today's folder")
    arguments.add_overwrite(parser)
    add("--notes", default="", metavar="TEXT")
    add("--exposure", type=float, metavar="MS", help="default: the profile's")
    add("--home", action="store_true", help="home the stage first")
    add("--position", type=float, nargs="+", metavar="MM", help="move the stage; each position gives a frame")
    add("--sample", choices=SIMULATED_SAMPLES, help="what lies on the simulated rig")
    light = parser.add_mutually_exclusive_group().add_argument
    light("--lasers-on", action="store_true", help="switch the lasers on for the capture, and off after it")
    light("--any-light", action="store_true", help="capture even if a laser is off or not connected")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from app.calibration.conditions import conditions_of
    from app.instrument import Instrument
    from app.profiles import make_capture
    from recon.files.capture_file import CAPTURE_SUFFIXES
    from recon.files.disk import check_writable, suffix_among

    profile = arguments.profile_from(args)
    if args.out:
        suffix_among(args.out, CAPTURE_SUFFIXES, "a capture")
        check_writable(args.out, overwrite=args.overwrite)
    if args.sample and not profile.simulated:
        raise InputError(f"--sample is for the simulated rig, and the profile {profile.name} is a real one.")
    with Instrument(profile.devices, live=False) as instrument:
        if instrument.bench and args.sample:
            instrument.bench.change(sample=args.sample)
        if args.exposure is not None:
            instrument.camera.set_exposure(args.exposure / 1e3).result()
        conditions_of(instrument)  # fails without a camera, before anything moves or lights
        check_stage(instrument, profile, args)
        check_lasers(instrument, args)
        if instrument.stage and args.home:
            instrument.stage.home().result()
        frames: list[Frame] = []
        path = None
        for position_mm in args.position or [None]:
            if instrument.stage and position_mm is not None:
                instrument.stage.move_to(position_mm / 1e3).result()
            if args.lasers_on and not frames:
                for switching in [laser.switch(True) for laser in instrument.lasers]:
                    switching.result()
            frames.append(instrument.camera.fresh_frame().result())
            metadata = {"devices": instrument.record()}
            capture = make_capture(
                profile, frames, conditions_of(instrument), notes=args.notes, metadata=metadata
            )
            path = _save(capture, path, args)  # after each frame, so that a failure keeps those before it
    for note in capture.metadata["calibration"]["stale"]:
        arguments.tell(note)
    if capture.simulated:
        arguments.tell("This capture is simulated.")
    print(path)


def check_stage(instrument: "Instrument", profile: "Profile", args: argparse.Namespace) -> None:
    """Refuse a capture whose distance would be a guess, and any target that the stage would refuse."""
    from recon.capture import MOST_FRAMES

    stage, positions_mm = instrument.stage, args.position or []
    scanned = profile.calibration.focus_position_m is not None
    if stage is None:
        if args.home or positions_mm:
            raise InputError(f"The profile {profile.name} has no stage to move.")
        return
    if not (args.home or positions_mm or scanned):
        return
    info, status = stage.info, stage.status
    if info is None or status is None:
        raise DeviceError(f"Stage: {stage.health.message}")
    if args.home and not positions_mm:
        raise InputError("Homing leaves the stage at its end, so --home needs --position.")
    if not (status.homed or args.home):
        raise DeviceError("The stage is not homed, so the distance is unknown. Add --home and --position.")
    if len(positions_mm) > MOST_FRAMES:
        raise InputError(f"A capture holds at most {MOST_FRAMES} positions.")
    if len(positions_mm) > 1 and not scanned:
        raise InputError("Frames at several positions need their distances: calibrate the stage first.")
    for position_mm in positions_mm:
        info.check_target(position_mm / 1e3)


def check_lasers(instrument: "Instrument", args: argparse.Namespace) -> None:
    if args.lasers_on and not instrument.lasers:
        raise InputError("This profile has no lasers that it can switch. Switch them on by hand.")
    for laser in () if args.any_light else instrument.lasers:
        if (status := laser.status) is None:
            raise DeviceError(f"{laser.health.name}: {laser.health.message}")
        if status.problems:
            raise DeviceError(f"The {laser.health.name} cannot emit. {' '.join(status.problems)}")
        if not (args.lasers_on or status.lit):
            raise DeviceError(f"The {laser.health.name} gives no light. Add --lasers-on, or --any-light.")


def _save(capture: "Capture", earlier: Path | None, args: argparse.Namespace) -> Path:
    from app.folders import captures_folder
    from app.work.day import day_folder, save_numbered
    from recon.files.capture_file import write_capture

    path: Path | None = earlier or args.out
    if path is None:
        return save_numbered(day_folder(captures_folder()), capture)[0]
    write_capture(path, replace(capture, name=path.stem), overwrite=args.overwrite or earlier is not None)
    return path
