"""How much memory a solve needs on the CPU, and which region would fit where the whole does not."""

import psutil

from recon.capture import Capture
from recon.errors import DuoHoloError
from recon.model.observation import surroundings
from recon.settings import Region, Settings

_LOADED_BYTES = 400e6
"""Python, torch and the solvers."""
_BYTES_PER_VALUE = {"joint": 590, "didh-net": 620, "paddh": 590, "cs": 640, "backprop": 150}
"""Peak memory per pixel and wavelength, measured on large single frames. PadDH's is that of its start.

That of `joint` is with a reference arm and measured optics, and peaks in the polish.
"""
_OFFERED_SHARE = 0.7
"""Of the memory, which an offered region takes: further frames and other programs need the rest."""
_STEP_PX = 64


class TooLarge(DuoHoloError):
    """A solve does not fit into this computer's memory."""


def _needed_bytes(capture: Capture, method: str, region: Region | None) -> float:
    context, _ = surroundings(capture, region)
    values = context.width * context.height * len(capture.rig.wavelengths_m)
    return _LOADED_BYTES + values * _BYTES_PER_VALUE[method]


def room_bytes() -> float:
    """What is free, and what this process holds already, most of which an earlier solve has left to it."""
    return float(psutil.virtual_memory().available + psutil.Process().memory_info().rss)


def _advice(capture: Capture, settings: Settings, most_bytes: float) -> str:
    rows, columns = capture.shape
    x, y, width, height = settings.region or Region(0, 0, columns, rows)
    for side in range((max(width, height) - 1) // _STEP_PX * _STEP_PX, 0, -_STEP_PX):
        across, down = min(side, width), min(side, height)
        region = Region(x + (width - across) // 2, y + (height - down) // 2, across, down)
        if _needed_bytes(capture, settings.method, region) <= most_bytes:
            return f"solve a region, such as {','.join(map(str, region))}, or close other programs"
    return "close other programs"


def check_memory(capture: Capture, settings: Settings) -> None:
    needed, room = _needed_bytes(capture, settings.method, settings.region), room_bytes()
    if needed > room:
        raise TooLarge(
            f"{settings.method} needs about {needed / 1e9:.1f} GB of memory for this, and "
            f"{room / 1e9:.1f} GB are free; {_advice(capture, settings, _OFFERED_SHARE * room)}."
        )


def ran_out(capture: Capture, settings: Settings) -> TooLarge:
    """The error for a solve that was expected to fit, and did not."""
    half = (_LOADED_BYTES + _needed_bytes(capture, settings.method, settings.region)) / 2
    return TooLarge(f"The computer ran out of memory; {_advice(capture, settings, half)}.")
