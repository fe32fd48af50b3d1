"""The reference's wavefront and visibility, by phase shifting with steps that nobody has set."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import optimize
from scipy.linalg import block_diag
from skimage.restoration import unwrap_phase

from recon.calibration import NoDrift
from recon.capture import Capture
from recon.errors import DuoHoloError, InputError
from recon.model.alignment.wavefront import WIDTHS_RAD, wavefront_basis
from recon.model.camera.sensor import Sensor
from recon.model.grid.filters import resize
from recon.optics import WAVEFRONT_TERMS, Measured, Optics
from recon.rig import Rig
from recon.settings import Region

Array = NDArray[np.float64]
FEWEST_FRAMES, _MOST_FRAMES = 4, 16
_CELLS, _MOST_STEPS = (24, 24), 25
_ERROR = 0.12  # of a cell's brightness, allowing for the dust that neighbouring cells share
_TILT_RAD, _POWER = 0.1, 0.03  # how far each frame may drift from the others
_VISIBILITY, _VISIBILITY_WIDTH = 0.9, 0.3
_LEAST_DRIFT_RAD = 0.5  # the RMS of the steps
_MOST_MISFIT = 0.1
_BENDS, _MOST_BEND_DOUBT = (-0.02, 0.04, 0.1), 0.025
_SHARED = 6  # Dust spreads its error over the square of this many cells.
_CPU = torch.device("cpu")


class _Fit(NamedTuple):
    cost: float
    wavefront_rad: Array
    visibility: float
    doubt: float
    """Of the visibility, which a wave without any slope leaves open."""
    steps_rad: Array
    misfit: float
    """The RMS residual, as a share of the mean brightness."""


def fit_fringes(capture: Capture) -> Rig:
    """Return the capture's rig with its arm measured. The frames are backgrounds with both arms open."""
    rig = capture.rig
    if not all(rig.reference_ratio or (0,)):
        raise InputError("Fringes need a reference arm for each laser; set reference_ratio in the rig.")
    if capture.flat is None:
        raise InputError("Fringes need a flat, recorded with the reference arm blocked.")
    if len(capture.frames) < FEWEST_FRAMES:
        raise InputError(f"Fringes need {FEWEST_FRAMES} backgrounds or more, not {len(capture.frames)}.")
    capture.require_signal()
    capture = replace(capture, frames=capture.frames[:: math.ceil(len(capture.frames) / _MOST_FRAMES)])
    optics = (rig.optics or Optics()).on_frame(capture.shape)
    if not optics.nonlinearity and rig.bit_depth:
        optics = replace(optics, nonlinearity=_nonlinearity(capture))
    fits = _fits(capture, optics)
    if (misfit := max(fit.misfit for fit in fits)) > _MOST_MISFIT:
        raise DuoHoloError(
            f"No smooth reference wave explains these backgrounds ({misfit:.0%} is left over); "
            "take the sample out, and align the arm to under three fringes."
        )
    if min(_spread_rad(fit.steps_rad) for fit in fits) < _LEAST_DRIFT_RAD:
        raise NoDrift(
            "The reference's phase hardly moved between the backgrounds; "
            "nudge the arm's mirror while they are recorded."
        )
    optics = replace(
        optics,
        visibility=Measured(
            tuple(round(min(fit.visibility, 1), 4) for fit in fits),
            round(max(fit.doubt for fit in fits) + misfit, 4),
        ),
        wavefront_rad=Measured(
            tuple(np.concatenate([fit.wavefront_rad for fit in fits]).round(4).tolist()),
            round(misfit / 2 + 0.002, 4),
        ),
        frame_px=capture.shape,
    )
    return replace(rig, optics=optics)


def _fits(capture: Capture, optics: Optics) -> list[_Fit]:
    rig = replace(capture.rig, optics=optics)
    sensor = Sensor(replace(capture, rig=rig), Region(0, 0, *capture.shape[::-1]), _CPU)
    cells = [resize(sensor.planes(sensor.values(frame.pixels)), _CELLS, "area") for frame in capture.frames]
    brightness = torch.stack(cells, 1).flatten(2).double().numpy()
    longest_first = np.argsort(rig.wavelengths_m)[::-1]
    return [_best_fit(brightness[colour], rig.reference_ratio[colour]) for colour in longest_first]


def _nonlinearity(capture: Capture) -> Measured | None:
    """Fringes are sinusoids, so the response that makes them so is the sensor's. None if they hide it."""
    tried = [_fits(capture, Optics(nonlinearity=Measured((bend,), 1))) for bend in _BENDS]
    bow, slope, _ = np.polyfit(_BENDS, [sum(fit.cost for fit in fits) for fits in tried], 2)
    misfit = min(max(fit.misfit for fit in fits) for fits in tried)
    doubt = _SHARED * misfit / _ERROR / math.sqrt(max(2 * bow, 1e-9))
    if doubt > _MOST_BEND_DOUBT or abs(bend := float(-slope / (2 * bow))) > 2 * max(_BENDS):
        return None
    return Measured((round(bend, 4),), round(math.hypot(doubt, 0.003), 4))


def _spread_rad(steps_rad: Array) -> float:
    """Return the circular standard deviation."""
    return math.sqrt(-2 * math.log(min(max(abs(np.exp(1j * steps_rad).mean()), 1e-9), 1)))


def _best_fit(brightness: Array, ratio: float) -> _Fit:
    """`brightness` is (frame, cell). Starts come from its two principal components, and from a flat wave."""
    basis = wavefront_basis(_CELLS, _CPU).double().numpy()
    brightness = brightness / np.mean(np.quantile(brightness, (0.02, 0.98)))
    over_frames, _, over_cells = np.linalg.svd(brightness - brightness.mean(0), full_matrices=False)
    phase = unwrap_phase(np.arctan2(over_cells[1], over_cells[0]).reshape(_CELLS)).ravel()
    turned = np.linalg.lstsq(np.stack([np.ones_like(phase), np.cos(phase), -np.sin(phase)], 1), brightness.T)[
        0
    ]
    steps_rad, wavefront = np.arctan2(turned[2], turned[1]), np.linalg.lstsq(basis.T, phase)[0]
    # A wave of under half a fringe shows in each frame only as a level and a slope.
    levels = np.arccos((brightness.mean(1) - 1).clip(-0.95, 0.95))
    pattern = np.linalg.svd(brightness - brightness.mean(1, keepdims=True), full_matrices=False)
    gentle = np.linalg.lstsq(basis.T, pattern.Vh[0] * pattern.S[0] / math.sqrt(len(over_frames)))[0]
    starts = (wavefront, steps_rad), (gentle, -levels * np.sign(pattern.U[:, 0]))
    return min((_fitted(brightness, ratio, basis, *start) for start in starts), key=lambda fit: fit.cost)


def _fitted(brightness: Array, ratio: float, basis: Array, wavefront: Array, steps_rad: Array) -> _Fit:
    frames, contrast = len(brightness), 2 * ratio / (1 + ratio**2)
    drifts = np.tile([100, _TILT_RAD, _TILT_RAD, _POWER], frames)
    widths = np.r_[100, 100, 100, 3 * np.array(WIDTHS_RAD[3:]), _VISIBILITY_WIDTH, 10, drifts]

    def parts(found: Array) -> tuple[Array, float, float, Array]:
        wave, (visibility, level), each = np.split(found, [WAVEFRONT_TERMS, WAVEFRONT_TERMS + 2])
        return wave, _VISIBILITY + visibility, level, each.reshape(frames, 4)

    def errors(found: Array) -> Array:
        wave, visibility, level, each = parts(found)
        phase = wave @ basis + each[:, :3] @ basis[:3]
        predicted = np.exp(level + each[:, 3:]) * (1 + contrast * visibility * np.cos(phase))
        return np.concatenate([(predicted - brightness).ravel() / _ERROR, found / widths])

    def slopes(found: Array) -> Array:
        wave, visibility, level, each = parts(found)
        phase, power = wave @ basis + each[:, :3] @ basis[:3], np.exp(level + each[:, 3:])
        by_phase = (-power * contrast * visibility * np.sin(phase))[..., None] * basis.T
        by_visibility = (power * contrast * np.cos(phase))[..., None]
        by_level = power[..., None] + visibility * by_visibility
        own = block_diag(*np.concatenate([by_phase[..., :3], by_level], 2))
        shared = np.concatenate([by_phase, by_visibility, by_level], 2).reshape(len(own), -1)
        return np.vstack([np.hstack([shared, own]) / _ERROR, np.diag(1 / widths)])

    start = np.r_[wavefront, 0, 0, np.c_[steps_rad, np.zeros((frames, 3))].ravel()]
    solved = optimize.least_squares(errors, start, slopes, x_scale="jac", ftol=1e-4, max_nfev=_MOST_STEPS)
    doubt = math.sqrt(np.linalg.inv(solved.jac.T @ solved.jac)[WAVEFRONT_TERMS, WAVEFRONT_TERMS])
    wave, visibility, _, each = parts(solved.x)
    misfit = _ERROR * float(np.sqrt(np.mean(solved.fun[: brightness.size] ** 2)))
    return _Fit(solved.cost, np.r_[0, wave[1:]], abs(float(visibility)), doubt, each[:, 0], misfit)
