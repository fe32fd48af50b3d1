"""How fast this machine is, for telling the operator how long a run will take."""

import math
import time
from collections.abc import Callable
from functools import cache

import torch

from recon.model.grid.propagate import propagate

Problem = tuple[int, int, int, int]
"""Frames, wavelengths, rows and columns."""


def seconds_for(work: Callable[[], object], device: torch.device, tries: int = 2) -> float:
    """Return the shortest of a few runs; the first also warms up."""
    times = []
    for _ in range(tries):
        began = time.perf_counter()
        work()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        times.append(time.perf_counter() - began)
    return min(times)


@cache
def _seconds_per_pixel(device: torch.device) -> float:
    planes = torch.ones(2, 320, 320, dtype=torch.complex64, device=device)
    return seconds_for(lambda: propagate(propagate(planes, planes), planes), device, 4) / planes.numel()


def round_trip_seconds(problem: Problem, device: torch.device) -> float:
    """Return the time to carry a problem's padded fields to the sensor and back."""
    frames, wavelengths, *sides = problem
    return _seconds_per_pixel(device) * frames * wavelengths * math.prod(side + 128 for side in sides)
