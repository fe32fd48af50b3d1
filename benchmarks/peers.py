"""Refocusing and autofocus beside PyHoloscope and nrefocus, on one colour.

nrefocus gets its `legacy` minimiser; its default scans in steps of two wavelengths, which takes minutes.

pip install numba lmfit numexpr && pip install --no-deps pyholoscope nrefocus
"""

import importlib.util
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

from benchmarks.clock import CPU, SHAPES, label
from recon.capture import Capture, Frame
from recon.focus import find_focus
from recon.preview import Preview
from recon.rig import Rig
from recon.solvers.timing import seconds_for

HOLOGRAMS = Path(__file__).resolve().parents[2] / "shared" / "holograms"
REAL = (
    ("beads/z14mm.tif", 6.5e-6, 13.95e-3),
    ("usaf/hologram.tif", 1.12e-6, 1.054e-3),
    ("blood/hologram.tif", 1.12e-6, 0.315e-3),
)


def _refocusing():
    import nrefocus
    import pyholoscope

    for shape in SHAPES:
        frame = np.random.default_rng(0).uniform(0.5, 1.5, shape).astype(np.float32)
        ours = Preview(Capture(Rig((532e-9,), 5.5e-6, 10e-3), (Frame(frame),)), device="cpu")
        propagator = pyholoscope.propagator(frame, 532e-9, 5.5e-6, 10e-3)
        works = {
            "DuoHolo": partial(ours.field, frame, 10e-3),
            "PyHoloscope": partial(pyholoscope.refocus, frame, propagator),
            "nrefocus": partial(nrefocus.refocus, frame, 10e-3 / 5.5e-6, 1, 532e-9 / 5.5e-6, padding=False),
        }
        for name, work in works.items():
            yield f"Refocus a new frame, {name}", label(shape), 1e3 * seconds_for(work, CPU, 6), "ms"


def _focusing(frame, pitch_m, guess_m):
    import nrefocus
    import pyholoscope

    span = guess_m / 2, guess_m * 2
    capture = Capture(Rig((532e-9,), pitch_m, guess_m), (Frame(frame),))
    level = frame.astype(np.float32) / frame.mean()
    return {
        "DuoHolo": lambda: find_focus(replace(capture), device="cpu").distance_m,
        "PyHoloscope": lambda: pyholoscope.find_focus(level - 1, 532e-9, pitch_m, span, "sobel"),
        "nrefocus": lambda: (
            -nrefocus.RefocusNumpy(np.sqrt(level), 532e-9, pitch_m, 1).autofocus(
                (-span[1], -span[0]), minimizer="legacy"
            )
        ),
    }


def rows():
    if not all(importlib.util.find_spec(name) for name in ("pyholoscope", "nrefocus")):
        raise SystemExit(__doc__)
    yield from _refocusing()
    for file, pitch_m, true_m in REAL if HOLOGRAMS.is_dir() else ():
        frame = tifffile.imread(HOLOGRAMS / file)
        for name, work in _focusing(frame, pitch_m, 1.3 * true_m).items():
            what, size = f"Autofocus on {file.split('/')[0]}, {name}", label(frame.shape)
            yield what, size, 100 * (work() / true_m - 1), "% off"
            yield what, size, 1e3 * seconds_for(work, CPU, 1), "ms"
