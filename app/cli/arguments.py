"""Arguments that several commands share, and the values that they stand for."""

import argparse
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recon.errors import InputError
from recon.settings import METHODS, PRESETS, SAMPLES, Region, Settings

if TYPE_CHECKING:
    from app.profiles import Profile
    from recon.capture import Capture
    from recon.result import Progress

    Commands = argparse._SubParsersAction[argparse.ArgumentParser]


def tell(note: str) -> None:
    """Notes go to standard error, so that standard output holds only the answer."""
    print(note, file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Callable[["Progress"], None]]:
    """It is drawn on a terminal only, so that a script's log holds nothing but sentences."""
    from tqdm import tqdm

    with tqdm(total=1, bar_format="{percentage:3.0f}%|{bar:30}| {desc}", disable=None, leave=False) as bar:

        def show(progress: "Progress") -> None:
            left_s, bar.n = progress.seconds_left, progress.fraction
            left = f", {tqdm.format_interval(left_s)} left" if left_s else ""
            bar.set_description_str(progress.stage + left)

        yield show


def numbers(form: str, kind: Callable[[str], Any] = float) -> dict[str, Any]:
    """The `type` and `metavar` of an argument of comma-separated numbers, such as "X,Y"."""

    def parse(text: str) -> tuple[Any, ...]:
        try:
            values = tuple(kind(part) for part in text.split(","))
        except ValueError:
            values = ()
        if len(values) != len(form.split(",")) or not all(map(math.isfinite, values)):
            raise argparse.ArgumentTypeError(f"{text!r} is not of the form {form}")
        return values

    return {"type": parse, "metavar": form}


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace an output file that is in the way")


def add_device(add: Callable[..., object]) -> None:
    add("--device", type=str.lower, metavar="cpu|cuda", help="default: the GPU, where there is one")


def profile_from(args: argparse.Namespace) -> "Profile":
    from app.profiles import last_profile, load_profile

    return load_profile(args.profile) if args.profile else last_profile()


def add_calibration_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("optics and calibration").add_argument
    add("--rig", type=Path, metavar="RIG.toml", help="the optics; a capture file holds its own")
    add("--dark", type=Path, metavar="FILE", help="a frame with the lasers off")
    add("--flat", type=Path, metavar="FILE", help="no sample, reference arm blocked")
    add("--background", type=Path, metavar="FILE", help="no sample, both arms open")
    add("--region", **numbers("X,Y,W,H", int), help="use only this rectangle, in pixels from the top left")
    add("--variable", metavar="NAME", help="the picture's name in each .mat file that holds several")
    add("--linear", action="store_true", help="take a PNG's values as counts, whatever gamma it declares")


def add_capture_arguments(parser: argparse.ArgumentParser) -> None:
    """HOLOGRAM and all that describes it; read them with `capture_from` and `region_from`."""
    parser.add_argument("hologram", type=Path, metavar="HOLOGRAM", help="an image, or a capture file (.h5)")
    parser.add_argument("--page", type=int, metavar="N", help="which page of a stack, counted from 1")
    add_calibration_arguments(parser)


def region_from(args: argparse.Namespace) -> Region | None:
    return Region(*args.region) if args.region else None


def _distance_m(text: str) -> float:
    try:
        return float(text) / 1e3
    except ValueError:
        raise InputError(f"--also takes a frame and its distance in mm, and {text!r} is no number.") from None


def capture_from(args: argparse.Namespace) -> "Capture":
    from recon.files.opening import open_capture

    return open_capture(
        args.hologram,
        args.rig,
        dark=args.dark,
        flat=args.flat,
        background=args.background,
        also=[(file, _distance_m(distance)) for file, distance in getattr(args, "also", None) or ()],
        page=args.page,
        variable=args.variable,
        linear=args.linear,
        tell=tell,
    )


def add_settings_arguments(parser: argparse.ArgumentParser) -> None:
    usual = Settings()
    add = parser.add_argument_group("method").add_argument
    choose = partial(add, type=str.lower)
    choose("--method", choices=METHODS, help=f"default: {usual.method}")
    choose("--preset", choices=PRESETS, help="paper: didh-net or paddh as published")
    choose("--sample", choices=SAMPLES, help=f"its effect on light; default: {usual.sample}")
    add("--seed", type=int, metavar="N", help=f"default: {usual.seed}")
    add_device(add)
    add("--prior", metavar="PATH", help="paddh's prior: a diffusers folder or a .pt file")
    add("--repeats", type=int, metavar="N", help="seeds that paddh averages")


def settings_from(args: argparse.Namespace, usual: Settings | None = None) -> Settings:
    """What the command line leaves open is taken from `usual`, such as a recipe's settings."""
    names = ("method", "preset", "sample", "seed", "device", "prior", "repeats")
    given: dict[str, Any] = {"region": region_from(args), **{name: getattr(args, name) for name in names}}
    settings = replace(usual or Settings(), **{name: one for name, one in given.items() if one is not None})
    if settings.method != "paddh" and (settings.prior or settings.repeats != 1):
        tell(f"--prior and --repeats are for paddh, and do nothing for {settings.method}.")
    return settings
