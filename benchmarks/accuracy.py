"""`joint` on the real beads. `python -m benchmarks.accuracy FOLDER` draws the accuracy page's pictures."""

import sys
from pathlib import Path

import numpy as np
import tifffile
from matplotlib.figure import Figure
from scipy import ndimage
from skimage.registration import phase_cross_correlation

from drivers.simulated import simulate_capture, true_thickness_m
from recon.capture import Capture, Frame
from recon.methods import reconstruct
from recon.rig import Rig
from recon.settings import Settings
from tests.recon.scenes import phase_error_rad

HOLOGRAMS = Path(__file__).resolve().parents[2] / "shared" / "holograms"


def _real(file, pitch_m, distance_m, background=None, **rig):
    frames = (Frame(tifffile.imread(HOLOGRAMS / file)),)
    empty = tifffile.imread(HOLOGRAMS / background) if background else None
    return Capture(Rig((532e-9,), pitch_m, distance_m, **rig), frames, background=empty)


def rows():
    if not HOLOGRAMS.is_dir():
        return
    reference = tifffile.imread(HOLOGRAMS / "beads/reference_phase.tif")
    detail = reference - ndimage.median_filter(reference, 15)
    for mm in range(7, 18):
        phase = reconstruct(_real(f"beads/z{mm:02}mm.tif", 6.5e-6, mm * 1e-3)).phase_rad[0]
        shift = phase_cross_correlation(detail, phase, upsample_factor=20, normalization=None)[0]
        yield f"Beads at {mm} mm", "256²", phase_error_rad(phase, reference), "rad"
        aligned = phase_error_rad(ndimage.shift(phase, shift), reference)
        yield f"Beads at {mm} mm, moved {np.hypot(*shift):.2f} px on to the reference", "256²", aligned, "rad"


def _show(axes, picture, title, **style):
    image = axes.imshow(picture, **style)
    axes.set(title=title, xticks=[], yticks=[])
    return image


def _simulated_picture():
    figure = Figure((10, 7.4), layout="constrained")
    for column, sample in zip(figure.subplots(3, 4).T, ("step", "lens", "terraces", "cells"), strict=True):
        capture = simulate_capture(sample, seed=21)
        result = reconstruct(capture)
        error_nm = np.where(
            result.trusted, 1e9 * (result.optical_thickness_m - true_thickness_m(sample)), np.nan
        )
        _show(column[0], capture.frames[0].pixels[::2, ::2], f"{sample}: red pixels", cmap="gray")
        figure.colorbar(_show(column[1], 1e9 * result.optical_thickness_m, "thickness (nm)"))
        column[2].set_facecolor("0.4")
        figure.colorbar(_show(column[2], error_nm, "error (nm)", cmap="RdBu_r", vmin=-30, vmax=30))
    return figure


def _real_picture():
    figure = Figure((10, 5.2), layout="constrained")
    scenes = {
        "beads": _real("beads/z10mm.tif", 6.5e-6, 10e-3),
        "usaf": _real("usaf/hologram.tif", 1.12e-6, 1.054e-3),
        "blood": _real("blood/hologram.tif", 1.12e-6, 0.315e-3, "blood/background.tif"),
        "immersed": _real("immersed/hologram.tif", 0.0388e-6, 7.14e-6, medium_index=1.52),
    }
    for column, (name, capture) in zip(figure.subplots(2, 4).T, scenes.items(), strict=True):
        for axes, method in zip(column, ("backprop", "joint"), strict=True):
            result = reconstruct(capture, Settings(method))
            picture = (result.intensity if name == "usaf" else result.phase_rad)[0]
            half = min(picture.shape) // (2 if name in ("beads", "immersed") else 4)
            middle = picture[tuple(slice(n // 2 - half, n // 2 + half) for n in picture.shape)]
            low, high = np.percentile(middle, (0.2, 99.9))
            _show(axes, middle, f"{name}, {method}", cmap="gray", vmin=low, vmax=high)
    return figure


if __name__ == "__main__":
    for name, draw in (("simulated", _simulated_picture), ("real", _real_picture)):
        draw().savefig(Path(sys.argv[1], f"accuracy-{name}.jpg"), dpi=100)
