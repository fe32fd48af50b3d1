"""The distance from the rings in a hologram's power spectrum, where the sample has sharp detail.

A wave and its twin beat with a phase of 4π·z·(sqrt(n²/λ² − f²) − n/λ), whatever the sample is made of. The
rings' period therefore gives z without the bias that the twin image brings to measures of sharpness.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from recon.compute.waves import squared_modulus
from recon.model.alignment.peaks import peaks
from recon.model.grid.propagate import axial_per_m
from recon.model.observation import Observation

_BINS_PER_RING = 16
_ROOT = 0.35
_MOST_RINGS = 120
# A clear period has no rival above the first share of its peak, whose relative width is under the second.
_CLEAR = ((0.35, 0.165), (0.5, 0.07))


@dataclass(frozen=True, eq=False)
class Focus:
    distance_m: float
    distances_m: NDArray[np.float64]
    scores: NDArray[np.float64]
    """Highest in focus."""
    sharp: bool
    """Whether the sample has detail sharp enough to fix the distance."""

    def allows(self, error: float) -> bool:
        """Whether the peak is so broad that it is still at half its height this share further on."""
        return bool(np.interp(1 + error, self.distances_m / self.distance_m, self.scores) >= 0.5)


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
    if not (found := peaks(scores)):
        return Focus(guess_m, guess_m * ratios, scores, False)
    prominence, place, width = found[0]
    height, rival = scores[place], found[1].prominence / prominence if found[1:] else 0
    width *= np.log(ratios[1] / ratios[0])
    alone = prominence > 0.6 * height and prominence > 0.3 * scores.max()
    sharp = alone and any(rival < most and width < widest for most, widest in _CLEAR)
    scores /= height
    return Focus(guess_m * float(ratios[place]), guess_m * ratios, scores, bool(sharp))


def _ripple(bins: NDArray[np.intp], power: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return the logarithm of the mean power in each bin less its trend, favouring inner rings."""
    counts = np.bincount(bins).astype(float)
    # A mean of roots keeps the streak that an edge makes, but is not ruled by the spots that a grating makes.
    level = np.log(np.bincount(bins, power**_ROOT) / np.maximum(counts, 1) + 1e-20)
    trend = ndimage.gaussian_filter1d(level * counts, _BINS_PER_RING) / (
        ndimage.gaussian_filter1d(counts, _BINS_PER_RING) + 1e-9
    )
    order = np.arange(len(counts)) / _BINS_PER_RING
    filled = np.sqrt(np.minimum(counts / counts.mean(), 1))
    ripple: NDArray[np.float64] = (
        (level - trend) * filled * np.minimum(order / 1.5, 1) ** 2 / (1 + order) ** 0.4
    )
    return ripple
