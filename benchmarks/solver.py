"""`joint`, the preview and the focus at each size, in seconds and in round trips of the bare FFTs."""

import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch

from benchmarks.clock import CPU, SHAPES, label, round_trip_s
from drivers.simulated import simulate_capture
from recon.files.capture_file import write_capture
from recon.focus import find_focus
from recon.methods import reconstruct, solve
from recon.preview import Preview
from recon.settings import Settings
from recon.solvers.timing import seconds_for

DUOHOLO = Path(sys.executable).with_name("duoholo")
ARM = {"reference_ratio": (1.0, 1.0)}
ON_CPU = Settings(device="cpu")


def _command_s(*words):
    return seconds_for(partial(subprocess.run, [DUOHOLO, *words], check=True, capture_output=True), CPU, 1)


def _polishing_step_s(capture):
    """Return the median time of one of the last iterations, which run on all the pixels."""
    times, reports = [], solve(capture, ON_CPU)
    done = []
    while not done or done[-1].fraction < 1:
        times.append(seconds_for(lambda: done.append(next(reports)), CPU, 1))
    return float(torch.tensor(times[-25:-2]).median())


def rows():
    trip_s = round_trip_s()
    yield "Round trip of two 640² planes", "", 1e3 * trip_s, "ms"
    yield "duoholo --help", "", _command_s("--help"), "s"
    for sample in ("lens", "terraces", "cells"):
        for geometry, bench in (("no arm", {}), ("arm", ARM)):
            capture = simulate_capture(sample, seed=11, **bench)
            seconds = reconstruct(capture, ON_CPU).seconds
            yield f"joint, {sample}, {geometry}", "512²", seconds, "s"
            yield f"joint, {sample}, {geometry}", "512²", seconds / trip_s, "round trips"
    lens = simulate_capture("lens")
    yield "joint, one iteration on all pixels", "512²", _polishing_step_s(lens) / trip_s, "round trips"
    *_, followed = solve(simulate_capture("lens", offset_px=(1, 2)), ON_CPU, start=reconstruct(lens, ON_CPU))
    yield "joint, following a lens that moved 2 px", "512²", followed.result.seconds, "s"
    for shape in SHAPES:
        capture, size = simulate_capture("terraces", shape=shape, seed=12), label(shape)
        refocus = partial(Preview(capture, device="cpu").field, capture.frames[0].pixels, 10e-3)
        yield "Preview, unmixed and refocused", size, 1e3 * seconds_for(refocus, CPU, 5), "ms"
        yield "Focus", size, 1e3 * seconds_for(partial(find_focus, capture, device="cpu"), CPU), "ms"
        yield "backprop", size, reconstruct(capture, Settings("backprop", device="cpu")).seconds, "s"
        with tempfile.TemporaryDirectory() as folder:
            write_capture(file := Path(folder, "capture.h5"), capture)
            seconds = _command_s("reconstruct", file, "--device", "cpu", "--out", Path(folder, "result.h5"))
        yield "duoholo reconstruct, terraces, no arm", size, seconds, "s"
        yield "Its peak memory", size, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20, "GB"
