"""FISTA on the complex fields, with a total variation that the colours share."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from recon.compute.replay import Repeated
from recon.compute.waves import angle
from recon.model.estimate import Estimate
from recon.model.grid.filters import blur
from recon.model.instrument.microscope import Loss, Microscope
from recon.model.losses import amplitude_loss
from recon.model.observation import Observation
from recon.solvers.steps import Work

_DUAL_STEP = 0.14  # With one dual step a call, more than 1/6 grows a checkerboard.
_CALMING_STEPS = 12  # Momentum keeps up a ripple, so the last steps have none.


class TotalVariation:
    """The proximal map of shared total variation. One dual step a call suffices, as it starts warm."""

    def __init__(self, like: Tensor, weight: float) -> None:
        self._down, self._across, self._spread = (torch.zeros_like(like) for _ in range(3))
        self.weight = torch.full_like(like[0], weight)

    def smooth(self, maps: Tensor) -> None:
        """`maps` are real (channel, y, x) on a periodic grid, and are changed in place."""
        smooth = maps - self._spread
        down = self._down.add_(smooth.roll(-1, -2).sub_(smooth), alpha=_DUAL_STEP)
        across = self._across.add_(smooth.roll(-1, -1).sub_(smooth), alpha=_DUAL_STEP)
        shrink = (down * down).addcmul_(across, across).sum(0).rsqrt_().mul_(self.weight).clamp_max_(1)
        down.mul_(shrink)
        across.mul_(shrink)
        torch.sub(down.roll(1, -2), down, out=self._spread).add_(across.roll(1, -1)).sub_(across)
        maps -= self._spread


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


def projection_loss(model: Microscope) -> Loss:
    """Return the loss whose whole gradient step gives the fields the measured amplitudes at the sensor."""
    seen = model.observation
    offset = noise_offset(seen)
    strength = (seen.weights > 0) / (
        4 * (1 + offset) * len(seen.values) * model.power.mean((2, 3), keepdim=True).amax(1, keepdim=True)
    )
    return amplitude_loss(seen.values, strength, offset)


def fit_fields(model: Microscope, settings: FieldSettings, start: Tensor | None = None) -> Work[Tensor]:
    """Return the complex (wavelength, y, x) fields, from `start` or else from an empty field."""
    loss = projection_loss(model)
    if start is None:
        start = torch.ones_like(model.transfer[0])
    current = torch.cat([start.real, start.imag])
    ahead, variation = current.clone(), TotalVariation(current, settings.weight)
    count = current.new_zeros(())

    def advance() -> None:
        fields = torch.complex(*ahead.chunk(2))
        fields -= model.gradient(fields, loss).fields
        parts = torch.cat([fields.real, fields.imag])
        variation.smooth(parts)
        real, imaginary = parts.chunk(2)
        if settings.absorbing:
            real.clamp_min_(0)
            imaginary.zero_()
        elif settings.clearness:
            to_unit = real.square().addcmul_(imaginary, imaginary).clamp_min_(1e-6).rsqrt_()
            factor = to_unit.sub_(1).mul_(count * (settings.clearness / settings.steps)).add_(1)
            parts.unflatten(0, (2, -1)).mul_(factor)
        momentum = (count / (count + 3)).clamp_max_(settings.momentum) * (
            count < settings.steps - _CALMING_STEPS
        )
        torch.lerp(current, parts, 1 + momentum, out=ahead)
        current.copy_(parts)
        count.add_(1)

    repeat = Repeated(advance, current.device)
    for step in range(settings.steps):
        if settings.edge and step >= settings.steps // 4 and step % 5 == 0:
            variation.weight[:] = settings.weight / (
                1 + steepness(current, settings.edge_blur_px) / settings.edge
            )
        repeat()
        yield partial(_glimpse, model, current)
    return torch.complex(*current.chunk(2))


def steepness(maps: Tensor, blur_px: float = 0) -> Tensor:
    """Return the (y, x) size of the gradient of real (channel, y, x) maps."""
    squares = ((maps.roll(-1, -1) - maps).square_() + (maps.roll(-1, -2) - maps).square_()).sum(0)
    return (blur(squares, blur_px) if blur_px else squares).sqrt_()


def _glimpse(model: Microscope, parts: Tensor) -> Estimate:
    fields = torch.complex(*parts.chunk(2))
    return Estimate(model, fields, angle(fields[model.observation.wavenumbers.argmin()]))
