"""Refocusing and autofocus beside PyHoloscope and nrefocus, on one colour.

Each peer is scored by whichever of its metrics comes nearest the true distance on that hologram.
nrefocus gets its `legacy` minimiser; its default scans in steps of two wavelengths, which takes minutes.

pip install numba lmfit numexpr && pip install --no-deps pyholoscope nrefocus
"""

import importlib.util
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

from benchmarks.clock import CPU
from benchmarks.matrix.sizes import SHAPES, label
from recon.capture import Capture, Frame
from recon.focus import find_focus
from recon.preview import Preview
from recon.rig import Rig
from recon.solvers.timing import seconds_for

HOLOGRAMS = Path(__file__).resolve().parents[2] / "shared" / "holograms"
PYHOLOSCOPE_METRICS = "sobel", "sobel_variance", "brenner", "peak", "sum", "norm_var", "dark_focus"
NREFOCUS_METRICS = "average gradient", "rms contrast", "spectrum", "std gradient", "med gradient"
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
            yield f"Refocus a new frame, {name}", label(shape), 1e3 * seconds_for(work, CPU, 30), "ms"


def _focusing(frame, pitch_m, guess_m):
    """Yield each library's name, with one search for each of its metrics."""
    import nrefocus
    import pyholoscope

    span = guess_m / 2, guess_m * 2
    capture = Capture(Rig((532e-9,), pitch_m, guess_m), (Frame(frame),))
    level = frame.astype(np.float32) / frame.mean()

    def by_nrefocus(metric):
        refocus = nrefocus.RefocusNumpy(np.sqrt(level), 532e-9, pitch_m, 1)
        return -refocus.autofocus((-span[1], -span[0]), metric, "legacy")

    yield "DuoHolo", {"default": lambda: find_focus(capture, device="cpu").distance_m}
    yield (
        "PyHoloscope",
        {
            metric + note: partial(pyholoscope.find_focus, image, 532e-9, pitch_m, span, metric)
            for metric in PYHOLOSCOPE_METRICS
            for note, image in (("", level), (", mean removed", level - 1))
        },
    )
    yield "nrefocus", {metric: partial(by_nrefocus, metric) for metric in NREFOCUS_METRICS}


def rows():
    if not all(importlib.util.find_spec(name) for name in ("pyholoscope", "nrefocus")):
        raise SystemExit(__doc__)
    yield from _refocusing()
    for file, pitch_m, true_m in REAL if HOLOGRAMS.is_dir() else ():
        frame = tifffile.imread(HOLOGRAMS / file)
        for name, searches in _focusing(frame, pitch_m, 1.3 * true_m):
            errors = {metric: search() / true_m - 1 for metric, search in searches.items()}
            best = min(errors, key=lambda metric: abs(errors[metric]))
            what, size = f"Autofocus on {file.split('/')[0]}, {name}, {best}", label(frame.shape)
            yield what, size, 100 * errors[best], "% off"
            yield what, size, 1e3 * seconds_for(searches[best], CPU, 2), "ms"
