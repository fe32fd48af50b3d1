"""The parts of the model, with how far each may be off on a bench that nobody has measured."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from recon.model.grid.polynomials import single_terms
from recon.model.grid.propagate import pupil_per_m
from recon.model.instrument.parameters import PUPIL_DEGREE, SURFACE_DEGREE, Parameters, Part
from recon.model.observation import Observation
from recon.optics import SEIDEL_TERMS, Measured, orders
from recon.rig import Rig

WAVELENGTH_WIDTH = 0.003
"""Relative: a diode laser is a nanometre or two off its label. No frame shows it, so it is never fitted."""
_USUAL_DISPERSION = 0.007
_PIXEL_PX2 = 0.9**2 / 12  # The variance of a pixel's light-collecting square, 0.9 of the pitch wide.


def stated(seen: Observation) -> Parameters:
    """Return the microscope as its rig file states it, with whatever a calibration has measured."""
    parts = {**_specimen(seen), **_optics(seen), **_illumination(seen), **_sensor(seen)}
    if seen.rig.has_arm:
        parts |= _reference(seen)
    return Parameters.of(parts, *seen.planes.shape[:2])


def _specimen(seen: Observation) -> dict[str, Part]:
    k = seen.wavenumbers.flatten()
    # Glass, resist and protein are about a percent thicker at the shorter wavelength.
    dispersion = Part("delay", (k * (k > 1))[None], 0.012, k)
    if scales := seen.optics.distance_scale:  # Only the material's is left once the lasers are measured.
        apart = scales.values[0] - scales.values[-1]
        dispersion = replace(dispersion.moved(k.new_tensor([_USUAL_DISPERSION + apart])), width=0.005)
    return {
        "dispersion": dispersion,
        "extinction": Part("extinction", torch.eye(len(k), device=seen.device), 0.08, sign=1),
    }


def tilts(device: torch.device) -> Tensor:
    """Return the pupil's phase that moves the picture one pixel down, and one across."""
    return -2 * math.pi * single_terms([(1, 0), (0, 1)], PUPIL_DEGREE, device)


def _as_measured(part: Part, measured: Measured | None, drift: float) -> Part:
    """`drift` is how far the term may have moved since, or differ at another distance."""
    if measured is None:
        return part
    moved = part.moved(part.patterns.new_tensor(measured.values))
    return replace(moved, width=math.hypot(measured.uncertainty, drift), sign=0)


def _optics(seen: Observation) -> dict[str, Part]:
    (frames, colours), optics = seen.planes.shape[:2], seen.optics
    distance_m, distances_m = abs(seen.distances_m[0]), seen.planes.new_tensor(seen.distances_m)
    each_colour = torch.eye(colours, device=seen.device)[seen.by_wavelength, None]
    parts = {
        # A sample is mounted a fraction of a micrometre off the calibrated focus.
        "defocus": Part("defocus_m", seen.planes.new_ones(1, 1, 1), 0.02 * distance_m),
        "distance scale": _as_measured(
            Part("defocus_m", each_colour * distances_m[:, None], 0.01), optics.distance_scale, 0
        ),
    }
    if frames > 1:
        later = torch.eye(frames, device=seen.device)[1:, :, None]
        parts["stage"] = Part("defocus_m", later, 0.02 * distance_m)
        parts["walk"] = Part("pupil_rad", _each(later, tilts(seen.device)), 10.0)
        if walk := optics.walk_px_per_m:
            travel_m = (distances_m[1:] - distances_m[0]) / seen.rig.beam_magnification(seen.rig.distance_m)
            parts["walk"] = parts["walk"].moved(travel_m.outer(travel_m.new_tensor(walk.values)).flatten())
        if seen.widenings:
            parts["divergence"] = Part("scale", later, 1e-3).moved(later.new_tensor(seen.widenings[1:]) - 1)
    if colours == 2:
        shorter = each_colour[1:]
        focus = Part("defocus_m", shorter, 0.04 * distance_m)
        parts["colour focus"] = _as_measured(focus, optics.colour_focus_m, 0.002 * distance_m)
        shift = Part("pupil_rad", _each(shorter, tilts(seen.device)), 0.3)
        parts["colour shift"] = _as_measured(shift, optics.colour_shift_px, 0.03)
        if optics.colour_scale:
            parts["colour scale"] = _as_measured(Part("scale", shorter, 2e-3), optics.colour_scale, 0)
    if seen.rig.numerical_aperture is not None:
        aberrations = Part("pupil_rad", aberration_patterns(seen.rig).to(seen.device), 0.03)
        parts["aberrations"] = _as_measured(aberrations, optics.aberrations_waves, 0.003)
    return parts


def aberration_patterns(rig: Rig) -> Tensor:
    """Return the phase of one wave, at 550 nm, of each."""
    patterns = torch.zeros(len(SEIDEL_TERMS), 1, len(rig.wavelengths_m), PUPIL_DEGREE + 1, PUPIL_DEGREE + 1)
    for colour, wavelength_m in enumerate(rig.wavelengths_m):
        edge = pupil_per_m(rig, wavelength_m) * rig.sensor_pitch_m
        for pattern, weights in zip(patterns, SEIDEL_TERMS, strict=True):
            for (j, i), weight in weights.items():
                pattern[0, colour, j, i] = 2 * math.pi * weight * 550e-9 / wavelength_m / edge ** (j + i)
    return patterns


def _illumination(seen: Observation) -> dict[str, Part]:
    parts = {
        "power": Part("light", each_plane(seen, 0, 0), 0.04 if seen.has_flat and seen.rig.has_arm else 0.1)
    }
    if not seen.has_flat:
        parts["beam"] = Part("light", each_plane(seen, 1, 3), 0.02)
    return parts


def _reference(seen: Observation) -> dict[str, Part]:
    ratio = seen.planes.new_tensor(seen.rig.reference_ratio)
    if visibility := seen.optics.visibility:
        lost = tuple(visibility.values[place] - 1 for place in seen.by_wavelength)
        visibility = visibility._replace(values=lost)
    return {
        "visibility": _as_measured(Part("coherent", ratio.diag(), 0.1, ratio, sign=-1), visibility, 0.04),
        "reference power": Part("reference_power", ratio.square().diag(), 0.02, ratio**2),
        "reference phase": Part("reference_rad", each_plane(seen, 0, 0), 100.0),
        "reference tilt": Part("reference_rad", each_plane(seen, 1, 1), 0.1),
    }


def _sensor(seen: Observation) -> dict[str, Part]:
    one = seen.planes.new_ones(1, 1)
    return {
        "blur": _as_measured(Part("blur_px2", one, 0.1, _PIXEL_PX2, sign=1), seen.optics.blur_px2, 0.02),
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
