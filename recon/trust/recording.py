"""Faults of a recording that show without any fit."""

import math

from recon.model.grid.filters import blur
from recon.model.observation import Observation

_MOST_MISMATCH = 8  # Another exposure or laser power changes the level by less.
_LEAST_FRINGE_PX = 2.5
_CLIPPED = 0.02


def fatal_fault(seen: Observation) -> str | None:
    """Return why nothing can be read from the frame, whatever fits it."""
    if _only_noise(seen):
        return "the frame holds only noise; check the lasers, the exposure and the sample"
    brightest = (1 + max(seen.rig.reference_ratio, default=0)) ** 2
    values = seen.values[..., :: 1 + seen.values.shape[-2] // 256, :: 1 + seen.values.shape[-1] // 256]
    dark, bright = float(values.quantile(0.999)), float(values.median()) / brightest
    if dark < 1 / _MOST_MISMATCH or bright > _MOST_MISMATCH:
        return (
            f"the hologram is far {'brighter' if bright > 1 else 'darker'} than its flat; "
            "record both at one exposure, and save both on one scale"
        )
    return None


def likely_fault(seen: Observation) -> str | None:
    """Return what may be behind a poor fit that no slip explains."""
    if (fringe_px := seen.fresnel_px * seen.binning) < _LEAST_FRINGE_PX:
        return f"The pixels are too coarse for a fringe {fringe_px:.1f} pixels wide; use a longer distance."
    if (lost := float((seen.weights == 0).float().mean())) > _CLIPPED:
        return f"{lost:.0%} of the pixels are clipped or missing; shorten the exposure."
    return None


def _only_noise(seen: Observation) -> bool:
    """Whether a noisy frame varies no more from place to place than its noise accounts for."""
    if not seen.is_noisy:
        return False
    variance, smooth = (
        1 / seen.per_wavelength(seen.weights).mean((2, 3), keepdim=True),
        blur(seen.planes, 1.5),
    )
    activity = blur((smooth - blur(smooth, 12)).square() / variance, 5)[..., 4:-4, 4:-4]
    activity *= 4 * math.pi * 1.5**2  # Noise alone now gives 1.
    return float(activity.mean((0, 1)).max()) < 4
