"""`joint` in seconds, and against the bare FFTs."""

import statistics
import time
from itertools import pairwise

import torch

from benchmarks.clock import CPU, round_trip_s
from drivers.simulated import simulate_capture
from recon.methods import reconstruct, solve
from recon.model.grid.propagate import propagate
from recon.settings import Settings
from recon.solvers.timing import seconds_for

ARM = {"reference_ratio": (1.0, 1.0)}
ON_CPU = Settings(device="cpu")


def _steps_s(capture):
    """Return the time between each report and the next."""
    moments = [time.perf_counter() for _ in solve(capture, ON_CPU, pictures=False)]
    return [later - earlier for earlier, later in pairwise(moments)]


def rows():
    trip_s = round_trip_s()
    yield "Round trip of two 640² planes in plain torch", "", 1e3 * trip_s, "ms"
    planes = torch.randn(2, 640, 640, dtype=torch.complex64)
    own_s = seconds_for(lambda: propagate(propagate(planes, planes), planes), CPU, 50)
    yield "The same with the solver's own transforms", "", 1e3 * own_s, "ms"
    for sample in ("lens", "terraces", "cells"):
        for geometry, bench in (("no arm", {}), ("arm", ARM)):
            capture = simulate_capture(sample, seed=11, **bench)
            seconds = min(reconstruct(capture, ON_CPU).seconds for _ in range(2))
            yield f"joint, {sample}, {geometry}", "512²", seconds, "s"
            yield f"joint, {sample}, {geometry}", "512²", seconds / trip_s, "round trips"
    lens = simulate_capture("lens")
    iteration_s = statistics.median(_steps_s(lens)[-20:-2])
    yield "joint, one iteration on all pixels", "512²", iteration_s / trip_s, "round trips"
    yield "joint, one iteration on all pixels", "512²", iteration_s / own_s, "times its own FFTs"
    moved = simulate_capture("lens", offset_px=(1, 2))
    *_, followed = solve(moved, ON_CPU, start=reconstruct(lens, ON_CPU), pictures=False)
    yield "joint, following a lens that moved 2 px", "512²", followed.result.seconds, "s"
    steps_s = _steps_s(simulate_capture("terraces", shape=(2048, 2048), seed=11, **ARM))
    yield "joint, terraces, arm", "2048²", sum(steps_s), "s"
    yield "joint, terraces, arm", "2048²", sum(steps_s) / trip_s, "round trips"
    yield "Its longest step, which Cancel waits for", "2048²", max(steps_s), "s"
