"""The parts of the model, with how far each may be off on a bench that nobody has measured."""

import math

import torch
from torch import Tensor

from recon.model.grid.polynomials import orders, single_terms
from recon.model.grid.propagate import pupil_per_m
from recon.model.instrument.parameters import PUPIL_DEGREE, SURFACE_DEGREE, Parameters, Part
from recon.model.observation import Observation

WAVELENGTH_WIDTH = 0.003
"""Relative: a diode laser is a nanometre or two off its label. No frame shows it, so it is never fitted."""
_PIXEL_PX2 = 0.9**2 / 12  # The variance of a pixel's light-collecting square, 0.9 of the pitch wide.
# Seidel terms as {(power of fy, power of fx): weight}, each 1 wave RMS at its own best focus and position.
_ABERRATIONS = (
    {(4, 0): 13.4, (2, 2): 26.8, (0, 4): 13.4},  # spherical
    {(0, 2): 2.45, (2, 0): -2.45},  # astigmatism
    {(1, 1): 4.9},
    {(0, 3): 8.5, (2, 1): 8.5},  # coma
    {(3, 0): 8.5, (1, 2): 8.5},
)


def stated(seen: Observation) -> Parameters:
    """Return the microscope as its rig file states it."""
    parts = {**_specimen(seen), **_optics(seen), **_illumination(seen), **_sensor(seen)}
    if seen.rig.has_arm:
        parts |= _reference(seen)
    return Parameters.of(parts, *seen.planes.shape[:2])


def _specimen(seen: Observation) -> dict[str, Part]:
    k = seen.wavenumbers.flatten()
    return {
        # Glass, resist and protein are about a percent thicker at the shorter wavelength.
        "dispersion": Part("delay", (k * (k > 1))[None], 0.012, k),
        "extinction": Part("extinction", torch.eye(len(k), device=seen.device), 0.08, sign=1),
    }


def _optics(seen: Observation) -> dict[str, Part]:
    frames, colours = seen.planes.shape[:2]
    distance_m = abs(seen.distances_m[0])
    tilts = -2 * math.pi * single_terms([(1, 0), (0, 1)], PUPIL_DEGREE, seen.device)
    # A sample is mounted a fraction of a micrometre off the calibrated focus.
    parts = {"defocus": Part("defocus_m", seen.planes.new_ones(1, 1, 1), 0.02 * distance_m)}
    if frames > 1:
        later = torch.eye(frames, device=seen.device)[1:, :, None]
        parts["stage"] = Part("defocus_m", later, 0.02 * distance_m)
        parts["walk"] = Part("pupil_rad", _each(later, tilts), 10.0)
    if colours == 2:
        shorter = (seen.wavenumbers > 1).float().view(1, 1, colours)
        parts["colour focus"] = Part("defocus_m", shorter, 0.04 * distance_m)
        parts["colour shift"] = Part("pupil_rad", _each(shorter, tilts), 0.3)
    if seen.rig.numerical_aperture is not None:
        parts["aberrations"] = Part("pupil_rad", _aberrations(seen), 0.03)
    return parts


def _aberrations(seen: Observation) -> Tensor:
    """Return the phase of one wave, at 550 nm, of each."""
    patterns = torch.zeros(len(_ABERRATIONS), 1, len(seen.wavenumbers), PUPIL_DEGREE + 1, PUPIL_DEGREE + 1)
    for colour, wavelength_m in enumerate(seen.rig.wavelengths_m):
        edge = pupil_per_m(seen.rig, wavelength_m) * seen.rig.sensor_pitch_m
        for pattern, weights in zip(patterns, _ABERRATIONS, strict=True):
            for (j, i), weight in weights.items():
                pattern[0, colour, j, i] = 2 * math.pi * weight * 550e-9 / wavelength_m / edge ** (j + i)
    return patterns.to(seen.device)


def _illumination(seen: Observation) -> dict[str, Part]:
    parts = {
        "power": Part("light", each_plane(seen, 0, 0), 0.04 if seen.has_flat and seen.rig.has_arm else 0.1)
    }
    if not seen.has_flat:
        parts["beam"] = Part("light", each_plane(seen, 1, 3), 0.02)
    return parts


def _reference(seen: Observation) -> dict[str, Part]:
    ratio = seen.planes.new_tensor(seen.rig.reference_ratio)
    return {
        "visibility": Part("coherent", ratio.diag(), 0.1, ratio, sign=-1),
        "reference power": Part("reference_power", ratio.square().diag(), 0.02, ratio**2),
        "reference phase": Part("reference_rad", each_plane(seen, 0, 0), 100.0),
        "reference tilt": Part("reference_rad", each_plane(seen, 1, 1), 0.1),
    }


def _sensor(seen: Observation) -> dict[str, Part]:
    one = seen.planes.new_ones(1, 1)
    return {
        "blur": Part("blur_px2", one, 0.1, _PIXEL_PX2, sign=1),
        "nonlinearity": Part("nonlinearity", one, 0.015),
    }


def each_plane(seen: Observation, lowest: int, highest: int) -> Tensor:
    """Return a pattern for each frame, colour and polynomial of these degrees."""
    frames, colours = seen.planes.shape[:2]
    planes = torch.eye(frames * colours, device=seen.device).unflatten(1, (frames, colours))
    return _each(planes, single_terms(orders(lowest, highest), SURFACE_DEGREE, seen.device))


def _each(planes: Tensor, surfaces: Tensor) -> Tensor:
    """Combine (m, frame, wavelength) with (n, j, i) into (m · n, frame, wavelength, j, i)."""
    return (planes[:, None, :, :, None, None] * surfaces[None, :, None, None]).flatten(0, 1)
