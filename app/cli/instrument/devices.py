"""List the cameras, stages and lasers that are attached. Nothing is moved or switched."""

import argparse
import json
import sys
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from app.cli import arguments
from drivers.kinesis.models import STAGES, stages_for
from drivers.obis import guard
from recon.errors import InputError

if TYPE_CHECKING:
    from drivers.discover import Discovery, Found
    from drivers.setup import StageSetup


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("devices", help="list the attached devices", description=__doc__)
    add = parser.add_argument
    add("--producer", default="", metavar="FILE.cti", help="default: those in GENICAM_GENTL64_PATH")
    add("--json", action="store_true", help="print the list as JSON")
    add("--save", metavar="PROFILE", help="keep them in this profile; a new one takes the last one's optics")
    add("--camera", default="", metavar="SERIAL", help="which camera to keep, where there are several")
    add("--stage", default="", metavar="SERIAL", help="which stage to keep, where there are several")
    add("--stage-model", default="", choices=STAGES, metavar="MODEL", help=f"one of {', '.join(STAGES)}")
    parser.set_defaults(run=run)

    internal = commands.add_parser(guard.COMMAND)  # without help, it is not listed
    internal.add_argument("setup")
    internal.add_argument("mode")
    internal.set_defaults(run=lambda args: guard.keep_watch(args.setup, args.mode))


def run(args: argparse.Namespace) -> None:
    from drivers.discover import discover

    if args.save is None and (args.camera or args.stage or args.stage_model):
        raise InputError("--camera, --stage and --stage-model choose what --save keeps, so they need it.")
    found = discover(args.producer)
    if args.json:
        print(json.dumps(asdict(found)))
    else:
        for title, kind in (("Cameras", found.cameras), ("Stages", found.stages), ("Lasers", found.lasers)):
            print(title, *(f"  {label}" for label in [one.label for one in kind] or ["none"]), sep="\n")
        for note in found.notes:
            arguments.tell(note)
    if args.save is not None:
        _save(found, args.save, args.camera, args.stage, args.stage_model)


def _ask_model(controller: "Found[StageSetup]") -> str:
    question = (
        f"Which stage does the {controller.label} drive: {', '.join(stages_for(controller.setup.serial))}?"
    )
    if sys.stdin and sys.stdin.isatty():
        arguments.tell(question)
        if answer := sys.stdin.readline().strip().upper():
            return answer
    raise InputError(f"{question} Name it with --stage-model.")


def _save(found: "Discovery", name: str, camera: str, stage: str, stage_model: str) -> None:
    from app import profiles

    if name == profiles.SIMULATED:
        raise InputError(f"The profile {name} stays simulated. Give the real rig a name of its own.")
    known = name in profiles.profile_names()
    profile = profiles.load_profile(name) if known else replace(profiles.last_profile(), name=name)
    devices = found.as_devices(
        profile.devices, profile.rig.wavelengths_m, camera, stage, stage_model, _ask_model
    )
    profiles.save_profile(profile.with_devices(devices))
    profiles.remember_profile(name)
    kept = ["the camera", *["the stage"] * bool(devices.stage)]
    kept += [f"the {laser.wavelength_m * 1e9:.0f} nm laser" for laser in devices.lasers]
    arguments.tell(f"The profile {name} now has {', '.join(kept)}.")
