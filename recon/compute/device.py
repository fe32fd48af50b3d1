"""Where the computation runs, and getting arrays back from there."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from recon.errors import InputError


def pick_device(name: str | None) -> torch.device:
    """Return the named device, or else the GPU when there is one."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    choices = ["cpu", *(["cuda", *gpus] if gpus else [])]
    if name not in choices:
        raise InputError(f"The device {name!r} is not available; this computer has {', '.join(choices)}.")
    return torch.device(name)


def as_array(maps: Tensor) -> NDArray[Any]:
    """From a GPU, this goes through page-locked memory, which is several times as fast."""
    if maps.is_cpu:
        return maps.numpy()
    arriving = maps.to("cpu", non_blocking=True)
    torch.cuda.current_stream(maps.device).synchronize()
    return arriving.numpy()
