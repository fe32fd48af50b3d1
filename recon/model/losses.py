"""Measures of the distance between a predicted hologram and the recorded one."""

import math

import torch
from torch import Tensor

from recon.model.estimate import Estimate
from recon.model.grid.filters import blur
from recon.model.grid.polynomials import Surfaces
from recon.model.instrument.microscope import Loss
from recon.model.observation import Observation, Tolerance
from recon.settings import Region

_KNEE = 3.0
_COHERENT_FRINGES = 0.2  # The width of the blur that shapes the spectrum of coherent noise.
_LEAST_COHERENT_PX = 3.0
_MOST_WAVES = 256


class Whitening:
    """Damps the broad part of errors that are already in units of the pixels' own noise.

    Without an arm, a percent of light lost to dust would otherwise pass for tens of nanometres of relief.
    """

    def __init__(self, seen: Observation, weights: Tensor, tolerance: Tolerance) -> None:
        width_px = coherent_px(seen)
        (down, fy), (across, fx) = (_cosines(n, 3 / width_px, seen.device) for n in seen.canvas.seen)
        self._waves, self._colours = Surfaces(down, across), None
        if seen.shares is not None:
            flat = seen.shares.flatten(1)
            root = torch.linalg.cholesky(flat @ flat.T / flat.shape[1])
            self._colours = torch.linalg.solve(root, flat).view_as(seen.shares)
        excess = coherent_excess(seen, weights, tolerance)
        self._damping = 1 - (1 + excess * (-(fy[:, None] ** 2 + fx**2) * width_px**2).exp()).rsqrt()

    def __call__(self, errors: Tensor) -> Tensor:
        """Self-adjoint."""
        colours = self._colours
        broad = self._waves.moments(errors if colours is None else errors * colours)
        broad = self._waves.surface(broad.mul_(self._damping))
        return errors - (broad if colours is None else broad.mul_(colours).sum(1, keepdim=True))


def coherent_excess(seen: Observation, weights: Tensor, tolerance: Tolerance) -> Tensor:
    """Return (frame, wavelength, 1, 1): the broad power of coherent noise, over that of the rest."""
    level = (tolerance.coherent * seen.ripple / seen.binning) ** 2 * seen.values.mean((2, 3), keepdim=True)
    return level.clamp_min(0) * seen.per_wavelength(weights).mean((2, 3), keepdim=True)


def coherent_px(seen: Observation) -> float:
    return max(
        _COHERENT_FRINGES * seen.fresnel_px,
        _LEAST_COHERENT_PX / seen.binning,
        max(seen.canvas.seen) / _MOST_WAVES,
    )


def _cosines(length: int, highest_rad: float, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return orthonormal cosines as columns, and their frequencies in radians per pixel."""
    rad = (
        torch.arange(min(math.ceil(highest_rad * length / math.pi), length), device=device) * math.pi / length
    )
    waves = ((torch.arange(length, device=device)[:, None] + 0.5) * rad).cos()
    return waves / waves.norm(dim=0), rad


def robust_loss(values: Tensor, weights: Tensor, whitening: Whitening | None = None) -> Loss:
    """Half χ² for errors within three standard deviations, growing only linearly beyond."""
    scale, one = weights.sqrt() / _KNEE, values.new_ones(())
    slope = scale * _KNEE**2
    whitened = whitening or (lambda errors: errors)

    def loss(predicted: Tensor) -> tuple[Tensor, Tensor]:
        error = whitened((predicted - values).mul_(scale))
        root = torch.addcmul(one, error, error).sqrt_()
        return (root - 1).sum() * _KNEE**2, whitened(error.div_(root)).mul_(slope)

    return loss


def amplitude_loss(values: Tensor, weights: Tensor, offset: float, blur_px: float = 0) -> Loss:
    """Half χ² between square roots, which has fewer false minima. `weights` hold at an intensity of 1.

    `offset` keeps noisy values positive. `blur_px` blurs both holograms first, which hides the fine fringes.
    """

    def softened(maps: Tensor) -> Tensor:
        return blur(maps, blur_px) if blur_px else maps

    measured = (softened(values) + offset).clamp_min(0).sqrt()
    weights = weights * 4 * (1 + offset)

    def loss(predicted: Tensor) -> tuple[Tensor, Tensor]:
        root = softened(predicted).add_(offset).clamp_min_(offset / 2).sqrt_()
        error = root - measured
        weighted = error * weights
        return error.mul_(weighted).sum() / 2, softened(weighted.div_(root).mul_(0.5))

    return loss


def unexplained_rms(estimate: Estimate, part: Region | None = None) -> float:
    """Return the RMS of the residual over that of the fringes, which compares across frames and rigs."""
    seen, within = estimate.model.observation, (..., *(part.slices if part else ()))
    residual, fringes = (
        blur(maps * (seen.weights > 0), max(seen.fresnel_px / 8, 0.7))[within]
        for maps in (estimate.predicted() - seen.values, seen.values - blur(seen.values, 3 * seen.fresnel_px))
    )
    return float(residual.norm() / (fringes.norm() + 1e-9))
