"""Handing the (y, x) planes of a tensor to OpenCV, whose routines beat torch's on a few cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Plane = NDArray[Any]
_HAS_IPP = cv2.ipp.useIPP()  # Without Intel's primitives, as on ARM, OpenCV is the slower.
_MOST_THREADS = 6  # With more, torch gains by sharing out each plane.
_SHARED_PX = 200_000  # A smaller plane is done before another thread has woken.
_threads = ThreadPoolExecutor(thread_name_prefix="planes")


def suits_opencv(maps: Tensor) -> bool:
    return (
        _HAS_IPP
        and maps.is_cpu
        and maps.dtype in (torch.float32, torch.complex64)
        and not maps.requires_grad
        and torch.get_num_threads() <= _MOST_THREADS
    )


def each_plane(work: Callable[..., object], *maps: Tensor) -> None:
    """Call `work` on the matching planes of all the maps, which it may write to. Complex is two channels."""
    arrays = [one.numpy() for one in maps]
    arrays = [one[..., None].view(np.float32) if one.dtype.kind == "c" else one for one in arrays]
    jobs = [[one[index] for one in arrays] for index in product(*map(range, maps[0].shape[:-2]))]
    shared = maps[0].shape[-2] * maps[0].shape[-1] >= _SHARED_PX
    threads = min(torch.get_num_threads(), len(jobs)) if shared else 1

    def share(first: int) -> None:
        for planes in jobs[first::threads]:
            work(*planes)

    others = []
    for first in range(1, threads):
        try:
            others.append(_threads.submit(share, first))
        except RuntimeError:  # The pool closes when the main thread ends, though others may go on solving.
            share(first)
    share(0)
    for other in others:
        other.result()


def made_by(
    work: Callable[[Plane, Plane], object], maps: Tensor, shape: tuple[int, int] | None = None
) -> Tensor:
    """Return new maps, each plane of which `work` fills from the same plane of `maps`."""
    made = maps.new_empty((*maps.shape[:-2], *(shape or maps.shape[-2:])))
    if maps.ndim == 2 and not maps.is_complex():
        work(maps.numpy(), made.numpy())
    else:
        each_plane(work, maps.resolve_conj(), made)
    return made
