"""Where the computation runs, and getting arrays back from there."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from recon.compute.default_device import default_device
from recon.errors import InputError

_log = logging.getLogger(__name__)
_SPARE_BYTES = 256 * 2**20
"""Of a card's free memory, for the display and for what CUDA's libraries allocate themselves."""
_problems: dict[int, str] = {}


def _probe(index: int) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):  # torch has a page to say on a card that it cannot use
            torch.fft.fft2(torch.ones(8, 8, device=torch.device("cuda", index)).cos()).cpu()
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        return f"torch {torch.__version__} cannot compute on it ({cause}); update its driver and reinstall"
    return ""


def set_problem(index: int, problem: str) -> None:
    """Keep this process off a card, for a reason that continues "The GPU is not used: "."""
    _problems[index] = problem and f"The GPU is not used: {problem}."
    if problem:
        _log.warning("%s", _problems[index])


def gpu_problem(index: int = 0) -> str:
    """A sentence on why a card that is there cannot be used, or none. Each is tried once."""
    if index not in _problems and index < torch.cuda.device_count() and torch.cuda.is_available():
        set_problem(index, _probe(index))
    return _problems.get(index, "")


def pick_device(name: str | None) -> torch.device:
    """Return the named device, or else the process's default, or else a GPU that works."""
    name = name or default_device()
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() and not gpu_problem() else "cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    choices = ["cpu", *(["cuda", *gpus] if gpus else [])]
    if name not in choices:
        raise InputError(f"The device {name!r} is not available; this computer has {', '.join(choices)}.")
    device = torch.device(name)
    if device.type == "cuda" and (problem := gpu_problem(device.index or 0)):
        raise InputError(problem)
    return device


def free_bytes(device: torch.device) -> int:
    """What torch can still allocate on a GPU, its own cache included."""
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return max(0, torch.cuda.mem_get_info(device)[0] + cached - _SPARE_BYTES)


@contextmanager
def on_the_card_only(device: torch.device) -> Iterator[None]:
    """Make torch raise once a GPU is full. Windows' driver would crawl on in system memory."""
    index = torch.cuda.current_device() if device.index is None else device.index
    before = torch.cuda.get_per_process_memory_fraction(index)
    share = (free_bytes(device) + torch.cuda.memory_allocated(device)) / torch.cuda.mem_get_info(device)[1]
    torch.cuda.set_per_process_memory_fraction(min(before, share), index)
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(before, index)


def as_array(maps: Tensor) -> NDArray[Any]:
    """From a GPU, this goes through page-locked memory, which is several times as fast."""
    if maps.is_cpu:
        return maps.numpy()
    arriving = maps.to("cpu", non_blocking=True)
    torch.cuda.current_stream(maps.device).synchronize()
    return arriving.numpy()
