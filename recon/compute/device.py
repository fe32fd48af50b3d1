"""Where the computation runs."""

import torch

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
