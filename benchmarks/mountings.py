"""Readings over repeated mountings, against their stated uncertainty.

The frames come from the flawed microscope in ../shared/acceptance, uncalibrated, and a new one each time.
"""

import importlib
import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

from recon.capture import Capture, Frame
from recon.files.rig_file import rig_from_table
from recon.measure.plan import Measurement
from recon.measure.shapes import Line, Zone
from recon.measure.study import Study
from recon.methods import reconstruct

ACCEPTANCE = Path(__file__).resolve().parents[2] / "shared" / "acceptance"
TRUE_NM, MOUNTINGS = {"step": 180, "lens": 800}, 12


def _reading(sample, arm, seed):
    microscope, optics = (importlib.import_module(name) for name in ("microscope", "optics"))
    rng = np.random.default_rng(seed)
    scope, scene = microscope.Microscope(256, arm, 10, rng), optics.PHANTOMS[sample](256, rng)
    frames = scope.capture(scene)
    capture = Capture(rig_from_table(scope.rig()), (Frame(frames.pop("hologram")),), **frames)
    y, x = (round(value) for value in ndimage.center_of_mass(optics.on_camera(scene)))
    shape = Line((x - 90, y), (x + 90, y), 40) if sample == "step" else Zone(x - 75, y - 75, 151, 151, True)
    return Study(reconstruct(capture)).reading(Measurement(sample, sample, shape)).quantities[:1]


def rows():
    if not ACCEPTANCE.is_dir():
        return
    sys.path.insert(0, str(ACCEPTANCE))
    for sample, true_nm in TRUE_NM.items():
        for arm in (False, True):
            found = [one for seed in range(MOUNTINGS) for one in _reading(sample, arm, 500 + seed)]
            error_nm = np.sqrt(np.mean([(1e9 * one.value - true_nm) ** 2 for one in found]))
            stated_nm = 1e9 * np.sqrt(np.mean([one.uncertainty**2 for one in found]))
            name = f"{sample}, {'arm' if arm else 'no arm'}, {len(found)} of {MOUNTINGS} trusted"
            yield f"{name}: RMS error", "256²", error_nm, "nm"
            yield f"{name}: stated uncertainty", "256²", stated_nm, "nm"
