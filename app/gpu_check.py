"""Hold a graphics card to the CPU's answer on a small known sample, once, and remember how it did."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass

import numpy as np
import torch

from app.folders import settings_folder
from drivers.simulated import simulate_capture
from recon import methods
from recon.compute import replay
from recon.compute.device import pick_device, set_problem
from recon.errors import DuoHoloError
from recon.files.disk import locked, write_bytes
from recon.settings import Settings

MOST_APART_NM = 5.0
"""At the 95th percentile, on a simulated lens."""
_ready: set[int] = set()


@dataclass(frozen=True)
class Check:
    apart_nm: float
    graphs: bool
    """False if CUDA graphs gave another answer; the figures are then those without them."""
    gpu_s: float
    cpu_s: float

    @property
    def agrees(self) -> bool:
        return self.apart_nm <= MOST_APART_NM


def _key(index: int) -> str:
    without = ", without graphs" * bool(os.environ.get(replay.NO_GRAPHS))
    return f"{torch.cuda.get_device_name(index)}, torch {torch.__version__}{without}"


def _remembered() -> dict[str, Check]:
    """A record that is missing or damaged only means checking again."""
    try:
        return {
            key: Check(**one)
            for key, one in json.loads((settings_folder() / "gpu.json").read_bytes()).items()
        }
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _remember(index: int, check: Check) -> None:
    with suppress(OSError, DuoHoloError):
        settings_folder().mkdir(parents=True, exist_ok=True)
        with locked(path := settings_folder() / "gpu.json"):
            record = {key: asdict(one) for key, one in (_remembered() | {_key(index): check}).items()}
            write_bytes(path, json.dumps(record, indent=2).encode(), overwrite=True)


def check_card(index: int) -> Check:
    """Solve on the CPU and on the card, and again without CUDA graphs if the two differ."""
    capture = simulate_capture("lens", shape=(96, 96), distance_m=2e-3)
    here = methods.reconstruct(capture, Settings(device="cpu"))
    for graphs in (True, False):
        (replay.without_graphs.discard if graphs else replay.without_graphs.add)(index)
        there = methods.reconstruct(capture, Settings(device=f"cuda:{index}"))
        apart_nm = 1e9 * np.percentile(np.abs(there.optical_thickness_m - here.optical_thickness_m), 95)
        check = Check(float(apart_nm), graphs, there.seconds, here.seconds)
        if check.agrees and there.details["device"] != "cpu":
            break
    if there.details["device"] == "cpu":  # Another program may have filled the card, so this is not kept.
        raise DuoHoloError("The GPU could not finish a small solve; close other programs that use it.")
    _remember(index, check)
    return check


def prepare_device(name: str | None) -> None:
    """Call this before solving. It checks a card at its first use, and applies what the check found."""
    device = pick_device(name)
    if device.type != "cuda" or (index := device.index or 0) in _ready:
        return
    _ready.add(index)
    try:
        check = _remembered().get(_key(index)) or check_card(index)
    except DuoHoloError:
        set_problem(index, "it could not finish a small solve; see duoholo doctor --gpu")
        return
    if not check.graphs:
        replay.without_graphs.add(index)
    if not check.agrees:
        set_problem(index, "its maps differ from the CPU's; update its driver, and run duoholo doctor --gpu")
