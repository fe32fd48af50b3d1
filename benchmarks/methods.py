"""The five methods on the same frames: errors, times, and the pictures of docs/methods.md.

    python benchmarks/methods.py [PART ...] [--pictures docs/images]

Times are processor seconds on one thread. The real frames are read from ../shared/holograms, if it is there.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import skimage.data
import tifffile
import torch
from matplotlib.figure import Figure
from PIL import Image
from scipy import ndimage
from skimage.measure import blur_effect
from skimage.metrics import peak_signal_noise_ratio

from drivers.simulated import simulate_capture
from drivers.simulated.bench import true_thickness_m
from recon.capture import Capture, Frame
from recon.methods import estimate_seconds, reconstruct, solve
from recon.rig import Rig
from recon.settings import METHODS, Settings
from recon.solvers.didh_net.published import STEPS as DECODER_STEPS

HOLOGRAMS = Path(__file__).resolve().parents[2] / "shared" / "holograms"
USAF_GROUND = np.s_[370:450, 120:380]
USAF_SHOWN = np.s_[140:300, 235:395]


def timed(capture, method, **options):
    began = time.process_time()
    return reconstruct(capture, Settings(method, device="cpu", **options)), time.process_time() - began


def save_strip(folder, name, panels, limits, unit, colours="viridis"):
    """Draw titled maps side by side, on one colour scale."""
    if folder is None:
        return
    figure = Figure((1.9 * len(panels) + 0.7, 2.15), dpi=90, layout="constrained")
    for axes, (title, values) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        picture = axes.imshow(values, colours, vmin=limits[0], vmax=limits[1])
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    figure.colorbar(picture, ax=figure.axes, label=unit, shrink=0.9, pad=0.01)
    folder.mkdir(exist_ok=True)
    path = folder / f"methods-{name}.png"
    figure.savefig(path)
    Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)


def thickness_error_nm(result, truth_nm):
    """RMSE less the offset, away from sheer edges, which the objective blurs."""
    sheer = ndimage.binary_dilation(np.abs(ndimage.laplace(truth_nm)) > 100, iterations=3)
    error = 1e9 * result.optical_thickness_m - truth_nm
    return float(np.sqrt(np.mean((error - np.median(error))[~sheer] ** 2)))


def thickness(folder):
    for name, arm, top_nm in (("step", (), 220), ("cells", (1.0, 1.0), 1300)):
        bench = {"shape": (256, 256), "reference_ratio": arm}
        capture, truth_nm = simulate_capture(name, **bench), 1e9 * true_thickness_m(name, **bench)
        panels = {"truth": truth_nm}
        for method in METHODS:
            result, seconds = timed(capture, method, sample="phase")
            panels[method] = 1e9 * result.optical_thickness_m
            yield f"{name}, {method}: RMSE", "256²", thickness_error_nm(result, truth_nm), "nm"
            yield f"{name}, {method}: time", "256²", seconds, "s"
        save_strip(folder, name, panels, (-0.1 * top_nm, top_nm), "nm")


def absorbing_photograph(snr_db):
    """Return the hologram of a photograph taken as an amplitude, with noise on that, and the photograph."""
    wavelength_m, pitch_m, distance_m, grid, side = 532e-9, 1.12e-6, 200e-6, 512, 120
    scene = np.ones((grid, grid))
    photograph = skimage.data.camera()[30:342, 110:422].reshape(104, 3, 104, 3).mean((1, 3))
    scene[204:308, 204:308] = 0.1 + 0.9 * photograph / 255
    f = np.fft.fftfreq(grid, pitch_m)
    transfer = np.exp(2j * np.pi * distance_m * np.sqrt(wavelength_m**-2 - f[:, None] ** 2 - f**2))
    seen = (slice((grid - side) // 2, (grid + side) // 2),) * 2
    amplitude = np.abs(np.fft.ifft2(np.fft.fft2(scene) * transfer))[seen]
    noise = np.sqrt(np.mean(amplitude**2)) * 10 ** (-snr_db / 20)
    hologram = (amplitude + np.random.default_rng(1).normal(0, noise, amplitude.shape)) ** 2
    rig = Rig((wavelength_m,), pitch_m, distance_m)
    return Capture(rig, (Frame(hologram),), flat=np.ones_like(hologram)), scene[seen]


def noise(folder):
    for snr_db in (50, 40, 30, 20, 10):
        capture, truth = absorbing_photograph(snr_db)
        panels = {"truth": truth}
        for method in METHODS:
            result, seconds = timed(capture, method, sample="absorbing")
            panels[method] = np.sqrt(result.intensity[0])
            score = peak_signal_noise_ratio(truth, panels[method].astype(float), data_range=1)
            yield f"photograph at {snr_db} dB SNR, {method}: PSNR", "120²", score, "dB"
            if snr_db == 20:
                yield f"photograph, {method}: time", "120²", seconds, "s"
        if snr_db == 20:
            save_strip(folder, "photograph", panels, (0, 1.1), "amplitude", "gray")


def real_frame(file, pitch_m, distance_m):
    return Capture(Rig((532e-9,), pitch_m, distance_m), (Frame(tifffile.imread(HOLOGRAMS / file)),))


def without_reference(name, size, values, seconds):
    yield f"{name}: total variation", size, float(np.hypot(*np.gradient(values)).mean()), "per pixel"
    yield f"{name}: blur", size, blur_effect(values), "of 1"
    yield f"{name}: time", size, seconds, "s"


def beads(folder):
    if not HOLOGRAMS.is_dir():
        return

    def detail(phase):
        centred = np.angle(np.exp(1j * phase) * np.exp(1j * phase).mean().conj())
        return (centred - ndimage.median_filter(centred, 31))[16:-16, 16:-16]

    capture = real_frame("beads/z10mm.tif", 6.5e-6, 10e-3)
    panels = {"reference": detail(tifffile.imread(HOLOGRAMS / "beads/reference_phase.tif"))}
    for method in METHODS:
        result, seconds = timed(capture, method)
        panels[method] = detail(result.phase_rad[0])
        error = float(np.sqrt(np.mean((panels[method] - panels["reference"]) ** 2)))
        yield f"beads, {method}: RMSE", "256²", error, "rad"
        yield from without_reference(f"beads, {method}", "256²", panels[method], seconds)
    save_strip(folder, "beads", panels, (-0.4, 2.4), "rad")


def usaf(folder):
    if not HOLOGRAMS.is_dir():
        return
    capture, panels = real_frame("usaf/hologram.tif", 1.12e-6, 1.054e-3), {}
    for method in METHODS:
        result, seconds = timed(capture, method)
        amplitude = np.sqrt(result.intensity[0])
        panels[method] = amplitude[USAF_SHOWN]
        yield f"usaf, {method}: ripple of the ground", "512²", float(amplitude[USAF_GROUND].std()), "of 1"
        yield from without_reference(f"usaf, {method}", "512²", amplitude, seconds)
    save_strip(folder, "usaf", panels, (0, 1.3), "amplitude", "gray")


def convergence(folder):
    """DIDH-Net's paper preset on one small frame, stopped at 1500 of its 7000 steps."""
    bench = {"shape": (128, 128)}
    capture, truth_nm = simulate_capture("step", **bench), 1e9 * true_thickness_m("step", **bench)
    panels, marks = {"truth": truth_nm}, [50, 150, 500, 1500]
    for progress in solve(capture, Settings("didh-net", "paper", device="cpu")):
        if progress.fraction * DECODER_STEPS >= marks[0]:
            what, result = f"{marks.pop(0)} steps", progress.result
            panels[what] = 1e9 * result.optical_thickness_m
            yield f"didh-net paper preset, {what}: misfit", "128²", result.misfit, "× noise"
            yield f"didh-net paper preset, {what}: RMSE", "128²", thickness_error_nm(result, truth_nm), "nm"
            if not marks:
                break
    save_strip(folder, "didh-net-paper", panels, (-22, 220), "nm")


def extrapolated_seconds(capture, settings, fraction):
    """Time a `fraction` of the run, after as much again to warm up."""
    marks = []
    for progress in solve(capture, settings):
        if progress.stage in ("Sampling", "Fitting the decoder"):
            marks.append((progress.fraction, time.process_time()))
            if marks[-1][0] - marks[0][0] >= 2 * fraction:
                break
    (begun, began_s), (done, done_s) = marks[len(marks) // 2], marks[-1]
    return (done_s - began_s) / (done - begun) * (1 - marks[0][0])


def presets(folder):
    for method, side, share in (("didh-net", 512, 2 / 7000), ("paddh", 256, 0.95 / 250)):
        capture, size = simulate_capture("cells", shape=(side, side)), f"{side}²"
        default, paper = (Settings(method, preset, device="cpu") for preset in ("default", "paper"))
        yield f"{method}: time", size, timed(capture, method)[1], "s"
        yield f"{method}: time foretold", size, estimate_seconds(capture, default), "s"
        yield (
            f"{method} paper preset: time, extrapolated",
            size,
            extrapolated_seconds(capture, paper, share),
            "s",
        )
        yield f"{method} paper preset: time foretold", size, estimate_seconds(capture, paper), "s"


PARTS = {part.__name__: part for part in (thickness, noise, beads, usaf, convergence, presets)}


def rows(parts=PARTS, folder=None):
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        for part in parts:
            yield from PARTS[part](folder)
    finally:
        torch.set_num_threads(threads)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--pictures", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    for what, size, value, unit in rows(arguments.parts or PARTS, arguments.pictures):
        print(f"{what:60} {size:5} {value:9.4g} {unit}", flush=True)
