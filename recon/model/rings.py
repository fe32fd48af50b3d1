"""The distance from the rings in a hologram's power spectrum, where the sample has sharp detail.

A wave and its twin beat with a phase of 4π·z·(sqrt(n²/λ² − f²) − n/λ), whatever the sample is made of. The
rings' period therefore gives z without the bias that the twin image brings to measures of sharpness.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from recon.model.forward import squared_modulus
from recon.model.observation import Observation
from recon.model.propagate import axial_per_m

_BINS_PER_RING = 16
_MOST_RINGS = 120
_RIVAL, _HALF_WIDTH = 0.4, 0.07  # A clear period has no rival of this share, and is known this closely.


@dataclass(frozen=True, eq=False)
class Focus:
    distance_m: float
    distances_m: NDArray[np.float64]
    scores: NDArray[np.float64]
    """Highest in focus."""
    sharp: bool
    """Whether the sample has detail sharp enough to fix the distance."""


def ring_focus(observation: Observation) -> Focus:
    """Search within a little over a factor of two of the first frame's distance."""
    planes, guess_m = observation.planes[0], observation.distances_m[0]
    edges = [
        (torch.hann_window(n, periodic=False, device=planes.device) * 3).clamp_max(1)
        for n in planes.shape[1:]
    ]
    power = squared_modulus(
        torch.fft.rfft2((planes - planes.mean((1, 2), keepdim=True)) * edges[0][:, None] * edges[1])
    )
    axial = axial_per_m(observation.canvas.seen, observation.pitch_m, observation.rig, planes.device)
    orders = (axial[..., : power.shape[-1]] * (-2 * abs(guess_m))).cpu().numpy()
    ratios = np.geomspace(0.47, 2.13, 900)
    scores = np.zeros_like(ratios)
    for order, plane in zip(orders, power.cpu().numpy(), strict=True):
        passed = order < _MOST_RINGS
        ripple = _ripple((order[passed] * _BINS_PER_RING).astype(np.intp), plane[passed])
        spectrum = np.abs(np.fft.rfft(ripple, 2**15)) ** 2
        scores += np.interp(ratios, np.fft.rfftfreq(2**15, 1 / _BINS_PER_RING), spectrum)
    best = int(scores.argmax())
    scores /= scores[best] + 1e-30
    apart = np.abs(np.log(ratios / ratios[best]))
    sharp = (
        scores[apart > 0.1].max() < _RIVAL and apart[scores > 0.5].max(initial=1 - scores[best]) < _HALF_WIDTH
    )
    return Focus(
        guess_m * float(ratios[best]), guess_m * ratios, scores, bool(sharp and 0 < best < len(ratios) - 1)
    )


def _ripple(bins: NDArray[np.intp], power: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return the logarithm of the mean power in each bin, less its trend, favouring the inner rings a little."""
    counts = np.bincount(bins).astype(float)
    level = np.log(np.bincount(bins, power) / np.maximum(counts, 1) + 1e-20)
    trend = ndimage.gaussian_filter1d(level * counts, _BINS_PER_RING) / (
        ndimage.gaussian_filter1d(counts, _BINS_PER_RING) + 1e-9
    )
    order = np.arange(len(counts)) / _BINS_PER_RING
    filled = np.sqrt(np.minimum(counts / counts.mean(), 1))
    ripple: NDArray[np.float64] = (
        (level - trend) * filled * np.minimum(order / 1.5, 1) ** 2 / np.sqrt(1 + order)
    )
    return ripple
