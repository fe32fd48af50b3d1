"""Captures of known samples, made by the simulated rig's optics, which share no code with the solvers."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from drivers.setup import BenchSetup
from drivers.simulated import Bench, simulate_capture, true_thickness_m
from recon.capture import Capture, Frame
from recon.rig import Rig

SMALL = {"shape": (160, 160), "distance_m": 5e-3}
GEOMETRIES = {"gabor": {}, "arm": {"reference_ratio": (1.0, 0.9), "reference_phase_rad": (1.1, -1.9)}}


def scene(name, **bench):
    """Return a capture of a named sample, and its thickness in nm."""
    bench = SMALL | bench
    return simulate_capture(name, **bench), 1e9 * true_thickness_m(name, shape=bench["shape"])


def scene_of(thickness_nm, amplitude=None, **bench):
    """Return a capture of a map, interpolated between its pixels except across sheer edges."""

    def sample(y, x, shape):
        places = np.broadcast_arrays(y + (shape[0] - 1) / 2, x + (shape[1] - 1) / 2)
        nearest, smooth = (
            ndimage.map_coordinates(thickness_nm, places, order=n, mode="nearest") for n in (0, 1)
        )
        kept = (
            1.0 if amplitude is None else ndimage.map_coordinates(amplitude, places, order=1, mode="nearest")
        )
        return np.float32(1e-9 * np.where(abs(nearest - smooth) > 25, nearest, smooth)), np.float32(kept)

    rig = Bench(BenchSetup(**(SMALL | {"shape": thickness_nm.shape} | bench)), sample)
    return rig.capture_of([Frame(rig.expose(rig.setup.distance_m), rig.setup.distance_m)])


def dome(shape, centre, radius_px, height_nm):
    y, x = np.indices(shape)
    return height_nm * (1 - ((y - centre[0]) ** 2 + (x - centre[1]) ** 2) / radius_px**2).clip(0)


def plateau(shape, rows, columns, height_nm):
    thickness_nm = np.zeros(shape)
    thickness_nm[slice(*rows), slice(*columns)] = height_nm
    return thickness_nm


def errors_nm(result, truth_nm):
    """Return the errors, with NaN within three pixels of a sheer edge."""
    sheer = ndimage.binary_dilation(abs(ndimage.laplace(truth_nm)) > 60, iterations=3)
    return np.where(sheer, np.nan, result.optical_thickness_m * 1e9 - truth_nm)


def rms_nm(result, truth_nm, where=None):
    errors = errors_nm(result, truth_nm)
    return np.sqrt(np.nanmean((errors if where is None else errors[where]) ** 2))


def step_nm(result, truth_nm):
    top = truth_nm != 0
    band = ndimage.binary_dilation(top, iterations=24) & ~ndimage.binary_dilation(top, iterations=6)
    found_nm = result.optical_thickness_m * 1e9
    return found_nm[ndimage.binary_erosion(top, iterations=6)].mean() - found_nm[band].mean()


def stating(capture, distance_m):
    """Return the capture with another distance written in it."""
    frames = (replace(capture.frames[0], distance_m=None),)
    return replace(capture, rig=replace(capture.rig, distance_m=distance_m), frames=frames)


def plain_hologram(field, distance_m=10e-3, noise=0.01, margin=64):
    """Return a one-colour Gabor capture of the middle of a complex field, by NumPy's own propagation."""
    f = np.fft.fftfreq(len(field), 6.5e-6)
    axial = np.sqrt(532e-9**-2 - f[:, None] ** 2 - f**2) - 1 / 532e-9
    intensity = abs(np.fft.ifft2(np.fft.fft2(field) * np.exp(2j * np.pi * distance_m * axial))) ** 2
    seen = intensity[margin:-margin, margin:-margin]
    seen = seen + np.random.default_rng(0).normal(0, noise, seen.shape)
    return Capture(Rig((532e-9,), 6.5e-6, distance_m), (Frame(seen.astype(np.float32)),))


def phase_error_rad(found, reference):
    """Return the RMS difference of two phase maps, each less its slowly varying background."""

    def detail(phase):
        centred = np.angle(np.exp(1j * phase) * np.exp(1j * phase).mean().conj())
        return (centred - ndimage.median_filter(centred, 31))[16:-16, 16:-16]

    return np.sqrt(np.mean((detail(found) - detail(reference)) ** 2))
