"""Arguments of the commands that work on a saved result."""

import argparse
import math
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


def points(text: str) -> tuple[tuple[float, float], ...]:
    """Read X,Y or X1,Y1,X2,Y2 and so on."""
    count = max(len(text.split(",")) // 2, 1)
    values = numbers(",".join(["X,Y"] * count))["type"](text)
    return tuple(zip(values[::2], values[1::2], strict=True))


def _tolerance(text: str) -> tuple[str, float | None, float | None, str]:
    name, _, limits = text.rpartition("=")
    measurement, _, quantity = name.rpartition(":")
    try:
        low, high = (float(one) if one.strip() else None for one in limits.split(":"))
        if not quantity or not all(math.isfinite(one or 0) for one in (low, high)):
            raise ValueError
    except ValueError:
        advice = "is not of the form KEY=LOW:HIGH, as in optical_sag_nm=580:620 or optical_sq_nm=:5"
        raise argparse.ArgumentTypeError(f"{text!r} {advice}") from None
    return quantity.strip(), low, high, measurement.strip()


def add_finding_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("finding and judging", "By default, as saved with the result.")
    add = group.add_mutually_exclusive_group().add_argument
    add("--cells", dest="find", action="store_const", const="cells", help="find and weigh every cell")
    add("--lenses", dest="find", action="store_const", const="lenses", help="find and fit every whole lens")
    add("--plateaus", dest="find", action="store_const", const="plateaus", help="find every plateau's step")
    add = group.add_argument
    add(
        "--tolerance",
        action="append",
        type=_tolerance,
        metavar="[NAME:]KEY=LOW:HIGH",
        help="limits on a quantity, named as in the table; one may be empty; may be repeated",
    )
    add("--filters", **numbers("S_UM,L_UM"), help="for Sa and Sq, after ISO 25178; 0 leaves one out")
    add("--increment", type=float, metavar="ML_PER_G", help="refractive increment for dry mass; usually 0.18")
    add("--recipe", metavar="NAME|FILE", help="measure as this recipe says; other options add to it")


def add_interval(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--interval", type=float, metavar="S", help="between frames that have no times")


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


def _finding_plan(args: argparse.Namespace, plan: "Plan") -> "Plan":
    from recon.measure.filters import Filters
    from recon.measure.tolerances import Tolerance

    if args.recipe:
        from app.batch.recipes import load_recipe

        plan = load_recipe(args.recipe).plan_for(plan)
    for limits in args.tolerance or ():
        plan = plan.limiting(Tolerance(*limits))
    if args.filters:
        plan = replace(plan, filters=Filters(*(index_um / 1e6 or None for index_um in args.filters)))
    if args.increment is not None:
        plan = replace(plan, material=replace(plan.material, increment_m3_per_kg=args.increment / 1e3))
    return replace(plan, find=args.find or plan.find)


def plan_from(args: argparse.Namespace, saved: "Plan") -> "Plan":
    from recon.measure.levelling import Levelling
    from recon.measure.shapes import Zone

    if "find" in args:
        saved = _finding_plan(args, saved)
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
    study = study.with_plan(plan_from(args, study.plan))
    check_tolerances(args, study)
    return study


def check_tolerances(args: argparse.Namespace, study: "Study") -> None:
    """Refuse a tolerance on the command line whose quantity is mistyped."""
    from recon.measure.tolerances import Tolerance

    if not (typed := [Tolerance(*limits) for limits in getattr(args, "tolerance", None) or ()]):
        return
    if study.census and not study.census.counted:  # then there are no statistics to compare with
        return
    if wrong := [one.name for one in typed if one in study.inspection.unmatched]:
        keys = [one.key for one in study.census.columns] if study.census else []
        keys += [one.key for _, reading in study.readings() for one in reading.quantities]
        known = f"; the quantities are {', '.join(dict.fromkeys(keys))}" if keys else ""
        raise InputError(f"Nothing measured has {', '.join(wrong)}{known}.")


def tell_caveats(study: "Study", *, levelled: bool = True) -> None:
    """Say what the numbers just written rest on, where that is not plain from the command."""
    from recon.measure.study import PREVIEW_WARNING

    if not study.result.quantitative:
        tell(f"{PREVIEW_WARNING} " * study.result.is_preview + study.result.verdict)
    if levelled and (zones := study.plan.levelling.zones):
        tell(f"Thickness was levelled ({study.plan.levelling.form}, zones: {len(zones)}).")
