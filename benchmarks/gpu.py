"""Everything that needs a graphics card, in one run: its agreement with the CPU, and its times."""

import os
from functools import partial
from unittest import mock

import numpy as np
import torch

from benchmarks.clock import round_trip_s
from benchmarks.matrix.sizes import label
from drivers.simulated import simulate_capture
from recon.compute import replay
from recon.methods import reconstruct, solve
from recon.preview import Preview
from recon.settings import Settings
from recon.solvers.timing import seconds_for

GPU, ON_GPU = torch.device("cuda"), Settings(device="cuda")
MOST_APART_NM = 2.0


def _agreement(shape):
    for sample, bench in (("lens", {}), ("terraces", {"reference_ratio": (1.0, 1.0)})):
        capture = simulate_capture(sample, shape=shape, **bench)
        there, here = (reconstruct(capture, Settings(device=name)) for name in ("cuda", "cpu"))
        apart_nm = 1e9 * np.percentile(np.abs(there.optical_thickness_m - here.optical_thickness_m), 95)
        yield f"joint, {sample}: GPU less CPU, 95th percentile", label(shape), float(apart_nm), "nm"


def _times(shape):
    capture, size = simulate_capture("terraces", shape=shape), label(shape)
    work = partial(reconstruct, capture, ON_GPU)
    yield "joint", size, seconds_for(work, GPU), "s"
    with mock.patch.dict(os.environ, {replay.NO_GRAPHS: "1"}):
        yield "joint, without CUDA graphs", size, seconds_for(work, GPU), "s"
    refocus = partial(Preview(capture, device="cuda").field, capture.frames[0].pixels, 10e-3)
    yield "Preview, with upload and download", size, 1 / seconds_for(refocus, GPU, 10), "frames/s"
    yield "Peak GPU memory", size, torch.cuda.max_memory_allocated() / 2**30, "GB"


def rows(small=(512, 512), large=(2048, 2048)):
    if not torch.cuda.is_available():
        raise SystemExit("torch finds no GPU.")
    yield (
        f"Round trip of two 640² planes on {torch.cuda.get_device_name()}",
        "",
        1e3 * round_trip_s(GPU),
        "ms",
    )
    yield from (apart := list(_agreement(small)))
    yield from _times(small)
    yield from _times(large)
    start = reconstruct(simulate_capture("lens", shape=small), ON_GPU)
    moved = simulate_capture("lens", shape=small, offset_px=(1, 2))
    seconds = seconds_for(lambda: list(solve(moved, ON_GPU, start=start, pictures=False)), GPU)
    yield "joint, following a lens that moved 2 px", label(small), 1 / seconds, "frames/s"
    for method in ("didh-net", "paddh"):
        work = partial(reconstruct, moved, Settings(method, device="cuda"))
        yield method, label(small), seconds_for(work, GPU), "s"
    if max(row[2] for row in apart) > MOST_APART_NM:
        raise SystemExit("The GPU's maps differ from the CPU's.")
    if not replay.has_recorded():
        raise SystemExit("CUDA graphs did not work.")
