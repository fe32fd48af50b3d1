"""Calibrate a rig profile on its instrument, as the wizard does, or a rig file on a recorded scan."""

import argparse
import json
import math
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.cli import arguments
from recon.compute.default_device import set_default_device
from recon.errors import DuoHoloError, InputError

if TYPE_CHECKING:
    from app.calibration.recorded import RecordedScan
    from recon.rig import Rig

STEP_NAMES = (
    *("exposure", "dark", "linearity", "colour"),
    *("scan", "distance", "optics", "background", "fringes"),
)
SIGNS = {"up": 1, "down": -1}
_NO_DIRECTION = "This sample does not show which way the stage counts; give --direction."
_LIVE = ("step", "range", "distance", "length")
_RECORDED = ("rig", "dark", "background", "fringes", "out")


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("calibrate", help="calibrate a rig profile", description=__doc__)
    add = parser.add_argument
    add(
        "--profile",
        metavar="NAME",
        help="the profile to calibrate; on the instrument, by default the last one",
    )
    add("--direction", choices=SIGNS, help="how the stage counts as the distance grows; default: measured")
    arguments.add_device(add)
    add("--json", action="store_true", help="print the findings as JSON")
    add = parser.add_argument_group("on the instrument").add_argument
    add("--step", choices=STEP_NAMES, action="append", help="do only this step; may be repeated")
    add("--range", **arguments.numbers("FROM_MM,TO_MM"), help="where to scan; default: the whole travel")
    add("--distance", type=float, metavar="MM", help="the working distance; default: the profile's")
    add("--length", **arguments.numbers("PIXELS,UM"), help="set the magnification from a known length")
    add = parser.add_argument_group("on a recorded scan").add_argument
    add("--scan", type=Path, metavar="FOLDER", help="captures, or images named like z-020um.tif or z07mm.tif")
    add("--rig", type=Path, metavar="RIG.toml", help="the optics; default: the profile's")
    add("--dark", type=Path, metavar="FILE", help="a frame with the lasers off")
    add("--background", type=Path, metavar="FILE", help="a frame without the sample")
    add("--fringes", type=Path, metavar="STACK", help="backgrounds with both arms open and a drifting phase")
    add("--out", type=Path, metavar="RIG.toml", help="also fit the optics, and write them to this rig file")
    arguments.add_overwrite(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    for name in _LIVE if args.scan else _RECORDED:
        if getattr(args, name) is not None:
            raise InputError(f"--{name} {'cannot be used with' if args.scan else 'needs'} --scan.")
    if args.fringes and not args.out:
        raise InputError("--fringes needs --out.")
    set_default_device(args.device)
    lines, answer = _on_recorded_scan(args) if args.scan else _on_instrument(args)
    print(json.dumps(answer) if args.json else "\n".join(lines))


def _ask(request: str) -> None:
    arguments.tell(f"{request} Press Enter to go on.")
    try:
        input()
    except EOFError:
        raise DuoHoloError("Nobody answered, so the old calibration stands.") from None


def _on_instrument(args: argparse.Namespace) -> tuple[list[str], dict[str, Any]]:
    from tqdm import tqdm

    from app.calibration.session import Session
    from app.calibration.steps import STEPS
    from app.calibration.steps.magnification import set_magnification
    from app.instrument import Instrument
    from recon.calibration.findings import findings
    from recon.files.rig_file import rig_to_table
    from recon.result import Progress

    profile = arguments.profile_from(args)
    if args.distance is not None:
        profile = replace(profile, rig=replace(profile.rig, distance_m=args.distance / 1e3))
    names = [name for name in STEP_NAMES if name in (args.step or (() if args.length else STEP_NAMES))]
    scan_choices = {
        "range_m": args.range and [mm / 1e3 for mm in args.range],
        "sign": SIGNS.get(args.direction),
    }
    ask = tqdm.external_write_mode(sys.stderr)(arguments.tell if profile.simulated else _ask)
    done = []
    with Instrument(profile.devices, live=False) as instrument, arguments.progress_bar() as show:
        session = Session(
            instrument,
            profile,
            ask,
            lambda share, doing, _: show(Progress(share, doing, math.nan, None, None)),
        )
        try:
            if args.length:
                set_magnification(session, args.length[0], args.length[1] / 1e6)
                done.append("magnification")
            for step in map(STEPS.__getitem__, names):
                if reason := step.why_not(session):
                    if args.step:
                        raise InputError(reason)
                    continue
                ask(f"{step.title}: {step.about}")
                step.run(session, **(scan_choices if step.name == "scan" else {}))
                done.append(step.name)
            profile = session.save()
        except BaseException:
            session.stop()
            for command in session.abandon(switch_on=False):
                command.exception()
            raise
    calibration = profile.calibration
    found = {name: calibration.steps[name] for name in done}
    lines = [f"{STEPS[name].title}: {one.summary} {one.warning}".strip() for name, one in found.items()]
    if {"optics", "fringes"} & set(done):
        lines += [f"  {one.name}: {one.value}" for one in findings(profile.rig)]
    lines.append(f"Saved in the profile {profile.name}{' (simulated)' if profile.simulated else ''}.")
    return lines, {
        "profile": profile.name,
        "simulated": profile.simulated,
        "rig": rig_to_table(profile.rig),
        "focus_position_mm": _mm(calibration.focus_position_m),
        "stage_sign": calibration.stage_sign,
        "noise_floor_nm": found["optics"].values["noise_floor_m"] * 1e9 if "optics" in found else None,
        "warnings": [one.warning for one in found.values() if one.warning],
    }


def _mm(length_m: float | None) -> float | None:
    return None if length_m is None else round(length_m * 1e3, 6)


def _on_recorded_scan(args: argparse.Namespace) -> tuple[list[str], dict[str, Any]]:
    from app.calibration.recorded import calibrate_recorded
    from app.calibration.steps.stage import scan_finding
    from app.profiles import load_profile, save_profile
    from recon.files.disk import check_writable
    from recon.files.rig_file import read_rig

    profile = load_profile(args.profile) if args.profile else None
    rig = read_rig(args.rig) if args.rig else profile.rig if profile else None
    if args.out:
        check_writable(args.out, overwrite=args.overwrite)
    others = {"dark": args.dark, "background": args.background, "besides": [args.fringes]}
    scan = calibrate_recorded(args.scan, rig, tell=arguments.tell, **others)
    focus_m = scan.focus_position_m
    sign = SIGNS.get(args.direction, scan.stage_sign)
    lines = _describe(scan, sign)
    fitted: dict[str, Any] = {}
    if args.out:
        if sign is None and focus_m is not None:
            raise InputError(_NO_DIRECTION)
        focus_m, fitted = _write_optics(args, scan, rig, sign or 1, lines)
    if profile:
        if focus_m is None:
            raise DuoHoloError(scan.refusal)
        if sign is None:
            raise InputError(_NO_DIRECTION)
        finding = scan_finding(scan.points, focus_m, sign)
        save_profile(replace(profile, calibration=profile.calibration.with_zero(focus_m, sign, finding)))
        lines.append(f"Saved in the profile {profile.name}.")
    return lines, {
        "focus_position_mm": _mm(focus_m),
        "stage_sign": sign,
        "step_mm": _mm(scan.step_m),
        "distance_per_step_mm": scan.scale and _mm(scan.scale * scan.step_m),
        "positions_mm": [_mm(point.position_m) for point in scan.points],
        "contrast": [point.contrast for point in scan.points],
        "warnings": [scan.refusal] if scan.refusal else [],
        **fitted,
    }


def _write_optics(
    args: argparse.Namespace, scan: "RecordedScan", rig: "Rig | None", sign: int, lines: list[str]
) -> tuple[float, dict[str, Any]]:
    """Add the findings to `lines`. Return the stage's position at the focus, and the findings for JSON."""
    from tqdm import tqdm

    from app.calibration.recorded_optics import fitted_optics, with_fringes
    from recon.calibration.findings import findings
    from recon.files.rig_file import rig_to_table, write_rig

    rig = rig or scan.load(next(iter(scan.sources.values()))[0]).rig
    if args.fringes:
        rig = with_fringes(rig, args.fringes, args.dark, args.background)
    with tqdm(total=1, bar_format="{percentage:3.0f}%|{bar:30}|", disable=None, leave=False) as bar:
        fit, focus_m = fitted_optics(
            scan,
            rig,
            sign,
            rig.distance_m if args.rig else None,
            lambda fraction: bar.update(fraction - bar.n),
        )
    write_rig(args.out, fit.rig, overwrite=args.overwrite)
    lines += [f"{one.name}: {one.value}. {one.advice}".strip() for one in findings(fit.rig)]
    lines += [
        f"The fit puts the focus at {focus_m * 1e3:.4f} ± {fit.focus_uncertainty_m * 1e3:.4f} mm, "
        f"and the holograms {fit.rig.distance_m * 1e3:.4g} mm from it.",
        f"The noise floor is {fit.noise_floor_m * 1e9:.2g} nm.",
        f"Saved in {args.out}.",
    ]
    return focus_m, {"rig": rig_to_table(fit.rig), "noise_floor_nm": fit.noise_floor_m * 1e9}


def _describe(scan: "RecordedScan", sign: int | None) -> list[str]:
    lines = ["Position (mm)  Contrast (%)"]
    lines += [
        f"{point.position_m * 1e3:13.4f}" + "".join(f"{100 * value:9.2f}" for value in point.contrast)
        for point in scan.points
    ]
    if scan.focus_position_m is None:
        lines.append(scan.refusal)
    else:
        lines.append(f"The least contrast, and so the focus, is at {scan.focus_position_m * 1e3:.4f} mm.")
        lines.append(
            f"The distance grows as the stage counts {'up' if sign > 0 else 'down'}."
            if sign
            else "This sample does not show which way the stage counts."
        )
    lines.append(
        f"The distance changes by {scan.scale * scan.step_m * 1e3:.4g} mm "
        f"for each step of {scan.step_m * 1e3:.4g} mm."
        if scan.scale
        else "The distance per step cannot be measured: the sample drifts, or bends the light too strongly."
    )
    return lines
