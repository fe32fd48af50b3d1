"""Process-wide settings for many short passes over large arrays. Variables that are already set stand."""

import ctypes
import os
import platform

_VARIABLES = {
    # Idle OpenMP threads spin for milliseconds. Beside any other busy thread, that slows a solve manyfold.
    "GOMP_SPINCOUNT": "3000",
    "KMP_BLOCKTIME": "1",
    "THP_MEM_ALLOC_ENABLE": "1",  # torch asks Linux for huge pages
}
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_MALLOC = {_M_TRIM_THRESHOLD: 2**30, _M_MMAP_MAX: 0, _M_ARENA_MAX: 1}


def tune_process() -> None:
    """For the owner of a process to call, before torch loads, which is when OpenMP reads its variables."""
    for name, value in _VARIABLES.items():
        os.environ.setdefault(name, value)
    # glibc hands each freed array back to the system, and then pays a page fault per 4 kB for the next.
    if platform.system() == "Linux" and hasattr(libc := ctypes.CDLL(None), "gnu_get_libc_version"):
        for parameter, amount in _MALLOC.items():
            libc.mallopt(parameter, amount)
