"""What the test rigs' cameras look at, and how their C parts are built."""

import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from drivers.connect import open_camera
from drivers.setup import BenchSetup
from drivers.simulated import Bench

SHAPE = (64, 96)


def small_bench(**fields):
    return Bench(BenchSetup(**{"shape": SHAPE, "stage_speedup": 1e4, "frame_rate_hz": 200} | fields))


def look_at(bench):
    """Return a scene: a function from exposure and gain to the whole sensor's 12-bit counts."""

    def scene(exposure_s, gain_db):
        bench.exposure_s, bench.gain_db = exposure_s, gain_db
        return bench.expose()

    return scene


def at_depth(counts, bit_depth):
    return counts << (bit_depth - 12) if bit_depth >= 12 else counts >> (12 - bit_depth)


def show_noise(rig):
    counts = np.random.default_rng(0).integers(0, 4096, rig.bench.setup.shape, np.uint16)
    rig.scene = lambda exposure_s, gain_db: counts
    return counts


def grabbed(rig, **changes):
    with closing(open_camera(replace(rig.setup, **changes))) as camera:
        return camera.grab().pixels, camera.info


def need_linux():
    if sys.platform != "linux":
        pytest.skip("the rigs for the real drivers need Linux")


def compile_library(source, target, *link):
    need_linux()
    command = [
        "cc",
        "-shared",
        "-fPIC",
        "-Wall",
        "-Werror",
        "-o",
        target,
        Path(__file__).with_name(source),
        *link,
    ]
    subprocess.run(command, check=True)
    return target
