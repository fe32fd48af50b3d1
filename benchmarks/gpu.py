"""Everything that needs a graphics card, in one run: its times, and its agreement with the CPU."""

from functools import partial

import numpy as np
import torch

from benchmarks.clock import round_trip_s
from benchmarks.matrix.sizes import label
from drivers.simulated import simulate_capture
from recon.methods import reconstruct, solve
from recon.preview import Preview
from recon.settings import Settings
from recon.solvers.timing import seconds_for


def rows():
    if not torch.cuda.is_available():
        return
    gpu, on_gpu = torch.device("cuda"), Settings(device="cuda")
    yield (
        f"Round trip of two 640² planes on {torch.cuda.get_device_name()}",
        "",
        1e3 * round_trip_s(gpu),
        "ms",
    )
    for sample, bench in (("lens", {}), ("terraces", {"reference_ratio": (1.0, 1.0)})):
        capture = simulate_capture(sample, **bench)
        there, here = (reconstruct(capture, Settings(device=name)) for name in ("cuda", "cpu"))
        apart_nm = 1e9 * np.abs(there.optical_thickness_m - here.optical_thickness_m)
        yield (
            f"joint, {sample}: GPU less CPU, 95th percentile",
            "512²",
            float(np.percentile(apart_nm, 95)),
            "nm",
        )
    for shape in ((512, 512), (2048, 2048)):
        capture = simulate_capture("terraces", shape=shape)
        yield "joint", label(shape), seconds_for(partial(reconstruct, capture, on_gpu), gpu), "s"
        refocus = partial(Preview(capture, device="cuda").field, capture.frames[0].pixels, 10e-3)
        yield "Preview, with upload and download", label(shape), 1 / seconds_for(refocus, gpu, 10), "frames/s"
    yield "Peak GPU memory", "2048²", torch.cuda.max_memory_allocated() / 2**30, "GB"
    start = reconstruct(simulate_capture("lens"), on_gpu)
    *_, followed = solve(simulate_capture("lens", offset_px=(1, 2)), on_gpu, start=start)
    yield "joint, following a lens that moved 2 px", "512²", 1 / followed.result.seconds, "frames/s"
    for method, shape in (("didh-net", (512, 512)), ("paddh", (256, 256))):
        work = partial(reconstruct, simulate_capture("lens", shape=shape), Settings(method, device="cuda"))
        yield method, label(shape), seconds_for(work, gpu), "s"
