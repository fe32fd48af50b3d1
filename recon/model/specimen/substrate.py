"""The bare substrate as a map itself shows it: without curvature, and at the lowest common level."""

import math

import torch
from torch import Tensor

from recon.model.estimate import Estimate
from recon.model.grid.filters import blur
from recon.model.observation import Observation
from recon.model.specimen.edges import Edges, curvature, jumps

_LOOSE_SHARE, _LOOSE_CONTRAST = 0.2, 0.04
_LEAST_SUBSTRATE = 0.22  # of the frame. Smaller patches at zero may be the thinnest places of a layer.
_MOST_RELIEF = 1.8
_WARP = 0.05  # of a step's height
_LEAST_FLAT = 0.02  # of the frame


def substrate_rad(seen: Observation) -> float:
    """Return the relief that a slide's roughness and the hologram's ripple leave on the bare substrate."""
    return max(0.06, 4 * seen.ripple)


def has_edges(phase: Tensor, seen: Observation) -> bool:
    """Whether step edges run for more than a few fringes within the frame."""
    return int(seen.canvas.crop(Edges.of(phase).cuts).sum()) > 8 * seen.fresnel_px


def shows_substrate(estimate: Estimate) -> bool:
    """Whether the map stays at zero where the hologram looks empty, or else in enough of the frame."""
    seen = estimate.model.observation
    relief = seen.canvas.crop(estimate.phase).abs() / substrate_rad(seen)
    if estimate.bare is not None and estimate.shows_bare:
        bare = seen.canvas.crop(estimate.bare)
        return float((relief * bare).sum()) < _MOST_RELIEF * float(bare.sum())
    if not (seen.rig.has_arm or seen.has_flat or has_edges(estimate.phase, seen)):
        return False  # The illumination, read off the hologram, has taken up the broad relief.
    if has_edges(estimate.phase, seen):  # The floor of a groove is plain even where it is a little warped.
        step_rad = float(jumps(estimate.phase)[Edges.of(estimate.phase).cuts].abs().median())
        relief /= max(1, _WARP * step_rad / substrate_rad(seen))
    return float((relief < 1).float().mean()) > _LEAST_SUBSTRATE


def uncurved(phase: Tensor, linked: Tensor, seen: Observation, loosely: bool = False) -> Tensor:
    """Return (y, x), near 1 where the map bends too little to make fringes above the ripple and the noise.

    Without an arm a hologram fixes the curvature long before the level, so this holds in a map whose broad
    relief is still wrong. `loosely` also allows for the even curvature that a wrong power leaves.
    """
    width_px = max(0.15 * seen.fresnel_px, 1)
    contrast = blur(curvature(phase, linked), width_px) * (seen.fresnel_px**2 / math.tau)
    variance = 1 / seen.per_wavelength(seen.weights).sum((0, 1)).mean()
    usual = float(seen.canvas.crop(contrast)[::2, ::2].abs().median()) if loosely else 0
    allowed = max(2 * seen.ripple, min(_LOOSE_SHARE * usual, _LOOSE_CONTRAST)) ** 2
    return 1 / (
        1 + (blur(contrast.square_(), width_px) / (allowed + variance / (4 * math.pi * width_px**2))) ** 2
    )


def substrate_level(phase: Tensor, flat: Tensor) -> float:
    """Return the lowest level at which much of a map lies flat, or else that of its thinnest places."""
    values, weights = _few(phase), _few(flat)
    if float(weights.mean()) < _LEAST_FLAT:
        return float(values.quantile(0.005))
    levels = values.quantile(torch.linspace(0, 1, 60, device=values.device))
    near = (-0.5 * ((values[::7] - levels[:, None]) / 0.3) ** 2).clamp_min_(-30).exp_() @ weights[::7]
    return nearest_level(phase, flat, float(levels[near >= 0.2 * near.max()][0]))


def nearest_level(phase: Tensor, weight: Tensor, start: float) -> float:
    """Return the commonest phase near `start`, by mean shift."""
    values, weights, level = _few(phase), _few(weight), phase.new_tensor(start)
    for width in (0.3, 0.3, 0.2, 0.1, 0.05, 0.05):
        near = (-0.5 * ((values - level) / width) ** 2).clamp_min_(-30).exp_() * weights + 1e-20
        level = near @ values / near.sum()
    return float(level)


def _few(plane: Tensor) -> Tensor:
    stride = 1 + max(plane.shape) // 256
    return plane[::stride, ::stride].flatten()
