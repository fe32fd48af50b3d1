"""FISTA on the complex fields, with a total variation that the colours share."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from recon.model.filters import blur
from recon.model.forward import Bench, ForwardModel, Loss
from recon.model.losses import amplitude_loss
from recon.model.observation import Observation
from recon.solvers.estimate import Estimate, Work

_DUAL_STEP = 0.14  # With one dual step a call, more than 1/6 grows a checkerboard.
_CALMING_STEPS = 12  # Momentum keeps up a ripple, so the last steps have none.


class TotalVariation:
    """The proximal map of shared total variation. One dual step a call suffices, as it starts warm."""

    def __init__(self, like: Tensor) -> None:
        self._down, self._across, self._spread = (torch.zeros_like(like) for _ in range(3))

    def __call__(self, maps: Tensor, weight: float | Tensor) -> Tensor:
        """`maps` are real (channel, y, x) on a periodic grid."""
        smooth = maps - self._spread
        down = self._down.add_(smooth.roll(-1, -2).sub_(smooth), alpha=_DUAL_STEP)
        across = self._across.add_(smooth.roll(-1, -1).sub_(smooth), alpha=_DUAL_STEP)
        shrink = (down * down).addcmul_(across, across).sum(0).div_(weight**2).clamp_min_(1).rsqrt_()
        down.mul_(shrink)
        across.mul_(shrink)
        self._spread = down.roll(1, -2).sub_(down).add_(across.roll(1, -1)).sub_(across)
        return maps - self._spread


@dataclass(frozen=True)
class FieldSettings:
    steps: int
    weight: float
    """Of the total variation, against half the squared error in amplitude."""
    edge: float | None = None
    """A step in the field of this size halves the weight there, so that edges keep their height."""
    edge_blur_px: float = 0.0
    clearness: float = 0.0
    """The share of the way to modulus 1 that a step moves, reached at the end."""
    absorbing: bool = False
    """Keep the fields real and positive."""
    momentum: float = 0.97


def noise_offset(observation: Observation) -> float:
    """Return what to add to intensities so that noise seldom makes them negative."""
    return 0.02 + 2 * float(observation.weights.mean().rsqrt())


def projection_loss(model: ForwardModel) -> Loss:
    """Return the loss whose whole gradient step gives the fields the measured amplitudes at the sensor."""
    seen = model.observation
    offset = noise_offset(seen)
    strength = (seen.weights > 0) / (
        4 * (1 + offset) * len(seen.values) * model.power.mean((2, 3), keepdim=True).amax(1, keepdim=True)
    )
    return amplitude_loss(seen.values, strength, offset)


def fit_fields(
    model: ForwardModel, bench: Bench, settings: FieldSettings, start: Tensor | None = None
) -> Work[Tensor]:
    """Return the complex (wavelength, y, x) fields, from `start` or else from an empty field."""
    model.bench = bench
    loss, count = projection_loss(model), len(model.observation.wavenumbers)
    if start is None:
        start = torch.ones(count, *model.canvas.shape, dtype=torch.complex64, device=model.observation.device)
    current = ahead = torch.cat([start.real, start.imag])
    smooth = TotalVariation(current)
    weight: float | Tensor = settings.weight
    for step in range(settings.steps):
        fields = torch.complex(*ahead.chunk(2))
        fields -= model.gradient(fields, loss).fields
        if settings.edge and step >= settings.steps // 4 and step % 5 == 0:
            weight = settings.weight / (1 + steepness(current, settings.edge_blur_px) / settings.edge)
        parts = smooth(torch.cat([fields.real, fields.imag]), weight)
        real, imaginary = parts.chunk(2)
        if settings.absorbing:
            real.clamp_min_(0)
            imaginary.zero_()
        elif share := settings.clearness * step / settings.steps:
            factor = (
                real.square()
                .addcmul_(imaginary, imaginary)
                .clamp_min_(1e-6)
                .rsqrt_()
                .mul_(share)
                .add_(1 - share)
            )
            real.mul_(factor)
            imaginary.mul_(factor)
        momentum = settings.momentum if step < settings.steps - _CALMING_STEPS else 0
        current, ahead = parts, torch.lerp(current, parts, 1 + min(step / (step + 3), momentum))
        yield partial(_glimpse, model, bench, current)
    return torch.complex(*current.chunk(2))


def steepness(maps: Tensor, blur_px: float = 0) -> Tensor:
    """Return the (y, x) size of the gradient of real (channel, y, x) maps."""
    squares = ((maps.roll(-1, -1) - maps).square_() + (maps.roll(-1, -2) - maps).square_()).sum(0)
    return (blur(squares, blur_px) if blur_px else squares).sqrt_()


def _glimpse(model: ForwardModel, bench: Bench, parts: Tensor) -> Estimate:
    fields = torch.complex(*parts.chunk(2))
    return Estimate(
        model, bench, fields, fields[model.observation.wavenumbers.argmin()].angle(), free_modulus=True
    )
