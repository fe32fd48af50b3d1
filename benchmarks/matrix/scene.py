"""The files that the cells of one size start from.

raw.tif, dark.tif, flat.tif, rig.toml   simulated terraces: raw Bayer, two colours, no arm
capture.h5                              the same as a capture file
result.h5                               that with a drawn lens and bar as its result, and measurements
settings/                               a profile whose simulated camera has this size
"""

import json
import sys

import numpy as np
import tifffile

import recon
from benchmarks.matrix.driving import choose_camera
from drivers.simulated import simulate_capture
from recon.files.rig_file import write_rig
from recon.files.studies import write_history
from recon.measure.plan import History
from recon.methods import estimate_seconds


def _result(rig, rows, columns):
    rng = np.random.default_rng(0)
    y, x = np.indices((rows, columns)) / rows
    bar = (y > 0.7) & (abs(x - 0.5) < 0.1)
    thickness_nm = 800 * (1 - ((y - 0.3) ** 2 + (x - 0.3) ** 2) / 0.04).clip(0) + 180 * bar
    thickness_m = (1e-9 * rng.normal(thickness_nm, 2)).astype(np.float32)
    planes = rng.random((2, rows, columns), np.float32)
    return recon.Result(thickness_m, planes, planes, y < 0.98, "", rig, recon.Settings())


def _plan(rows, columns):
    ground, lens = recon.Zone(0, 6 * rows // 10, columns, rows // 12), recon.Zone(0, 0, *[6 * rows // 10] * 2)
    plan = recon.Plan(recon.Levelling("plane", (ground,)), recon.Material(1.5, 1))
    plan = plan.adding("step", recon.Line((0, 0.8 * rows), (columns - 1, 0.8 * rows), 9))
    return plan.adding("lens", lens).adding("region", lens)


def write_scene(shape, methods):
    """Return the program's estimate of each method's seconds."""
    capture = simulate_capture("terraces", shape=shape, seed=12)
    for name, pixels in (("raw", capture.frames[0].pixels), ("dark", capture.dark), ("flat", capture.flat)):
        tifffile.imwrite(f"{name}.tif", pixels)
    write_rig("rig.toml", capture.rig)
    recon.write_capture("capture.h5", capture)
    recon.write_capture("result.h5", capture, [_result(capture.rig, *shape)])
    write_history("result.h5", 0, History(_plan(*shape)))
    choose_camera(shape)
    return {method: estimate_seconds(capture, recon.Settings(method)) for method in methods}


if __name__ == "__main__":
    shape, methods = json.loads(sys.argv[1])
    print(json.dumps(write_scene(tuple(shape), methods)))
