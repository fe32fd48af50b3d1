"""Arguments of the commands that work on a saved result."""

import argparse
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.arguments import numbers, tell
from recon.errors import InputError

if TYPE_CHECKING:
    from recon.measure.plan import Plan
    from recon.measure.study import Study


def _indices(text: str) -> tuple[float, float]:
    if re.fullmatch(r"1,[2-9]\d*", text):
        raise argparse.ArgumentTypeError(
            f"{text!r} reads as one index with a decimal comma; give both, as in {text.replace(',', '.')},1"
        )
    sample, medium = numbers("SAMPLE,MEDIUM")["type"](text)
    return sample, medium


def add_study_arguments(parser: argparse.ArgumentParser, what: str = "a capture file") -> None:
    parser.add_argument("capture", type=Path, metavar="RESULT.h5", help=what)
    parser.add_argument("--result", type=int, metavar="N", help="counted from 1; default: the newest")
    add = parser.add_argument_group(
        "levelling and indices", "By default, those saved with the result."
    ).add_argument
    add("--level", type=str.lower, metavar="FORM", help="offset, plane, quadratic, cubic, quartic or none")
    add("--zone", action="append", **numbers("X,Y,W,H", int), help="substrate to level on; may be repeated")
    add(
        "--indices",
        type=_indices,
        metavar="SAMPLE,MEDIUM",
        help="both refractive indices, which give heights",
    )


def result_index(args: argparse.Namespace) -> int:
    if args.result is not None and args.result < 1:
        raise InputError("Results are counted from 1.")
    return -1 if args.result is None else int(args.result) - 1


def plan_from(args: argparse.Namespace, saved: "Plan") -> "Plan":
    from recon.measure.levelling import Levelling
    from recon.measure.shapes import Zone

    levelling, material = saved.levelling, saved.material
    if args.level == "none":
        if args.zone:
            raise InputError("--zone marks substrate to level on, so it cannot go with --level none.")
        levelling = Levelling()
    elif args.level or args.zone:
        zones = tuple(Zone(*zone) for zone in args.zone or ()) or levelling.zones
        levelling = Levelling(args.level or levelling.form, zones)
        if not zones:
            raise InputError("Levelling needs bare substrate; mark some with --zone X,Y,W,H.")
    if args.indices:
        material = replace(material, sample_index=args.indices[0], medium_index=args.indices[1])
    return replace(saved, levelling=levelling, material=material)


def study_from(args: argparse.Namespace) -> "Study":
    from recon.files.studies import open_study

    study = open_study(args.capture, result_index(args))
    return study.with_plan(plan_from(args, study.plan))


def tell_caveats(study: "Study", *, levelled: bool = True) -> None:
    """Say what the numbers just written rest on, where that is not plain from the command."""
    from recon.measure.study import PREVIEW_WARNING

    if not study.result.quantitative:
        tell(f"{PREVIEW_WARNING} " * study.result.is_preview + study.result.verdict)
    if levelled and (zones := study.plan.levelling.zones):
        tell(f"Thickness was levelled ({study.plan.levelling.form}, zones: {len(zones)}).")
