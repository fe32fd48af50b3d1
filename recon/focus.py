"""Numerical focus, for clear and absorbing samples alike."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from recon.capture import Capture
from recon.model.device import pick_device
from recon.model.forward import phasor, squared_modulus
from recon.model.observation import observe
from recon.model.propagate import axial_per_m
from recon.settings import Region


@dataclass(frozen=True, eq=False)
class Focus:
    distance_m: float
    distances_m: NDArray[np.float64]
    scores: NDArray[np.float64]
    """Highest in focus."""


def find_focus(capture: Capture, region: Region | None = None, device: str | None = None) -> Focus:
    """Search within a factor of two of the rig's distance."""
    seen = observe(capture, region or Region(0, 0, *capture.shape[::-1]), pick_device(device))
    planes = seen.planes[0]
    spectrum = torch.fft.fft2(planes - planes.mean((1, 2), keepdim=True))
    axial = axial_per_m(seen.canvas.seen, seen.pitch_m, seen.rig, seen.device)
    spectrum, axial = spectrum * axial.isfinite(), axial.nan_to_num()

    def score(distance_m: float) -> float:
        power = squared_modulus(torch.fft.ifft2(spectrum * phasor((-2 * np.pi * distance_m * axial).float())))
        return float(power.square().mean())

    distances_m = seen.distances_m[0] * np.geomspace(0.48, 2.1, 120)
    scores = np.array([score(z) for z in distances_m])
    return Focus(float(distances_m[scores.argmax()]), distances_m, scores)
