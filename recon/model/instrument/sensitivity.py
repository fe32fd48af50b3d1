"""How much each parameter changes the hologram, roughly: on a few pixels, and with the sample held still."""

import math
from types import EllipsisType

import torch
from torch import Tensor

from recon.compute.waves import fft2, squared_modulus
from recon.model.grid.filters import block_mean, laplacian
from recon.model.instrument.microscope import Microscope
from recon.model.instrument.parameters import Terms


def every(stride: int) -> tuple[EllipsisType, slice, slice]:
    """Return the index of the middle pixel of each block this wide."""
    return ..., slice(stride // 2, None, stride), slice(stride // 2, None, stride)


def sensor_rates(model: Microscope, total: Tensor, phase: Tensor, chosen: Tensor, stride: int) -> Tensor:
    """Return (parameter, frame, wavelength, y, x): the change of intensity for one prior width of each.

    `total` is `Microscope.at_sensor`, and `phase` the map within the frame. The pupil's parameters give zero.
    """
    few = every(stride)
    unit = Terms(*(term[chosen] for term in model.parameters.patterns))
    over_frame, whole = model.over_frame.sampled(stride // 2, stride), model.intensities(total)
    intensity, phase, total = whole[few], phase[few], total[few]

    def each(values: Tensor) -> Tensor:
        return values[:, None, :, None, None]

    own = total if model.arm is None else total - model.arm[few]
    rates = over_frame.surface(unit.light) * intensity
    rates += each(unit.blur_px2) * laplacian(whole)[few] / (2 * model.observation.binning**2)
    rates -= each(unit.nonlinearity) * intensity * (intensity - 1)
    rates -= each(unit.extinction) * 2 * phase * (total * own.conj()).real
    rates += each(unit.delay) * (squared_modulus(own) - 1)
    if model.arm is not None:
        beat = 2 * own * model.arm[few].conj()
        rates += (over_frame.surface(unit.reference_rad) - each(unit.delay) * phase) * beat.imag
        rates += each(unit.coherent / (model.terms.coherent + 1e-6)) * beat.real + each(unit.reference_power)
    return rates


def pupil_rates(model: Microscope, fields: Tensor, chosen: Tensor, stride: int) -> Tensor:
    """Return (parameter, frame, wavelength, fy, fx): each one's phase, times the scattered amplitude."""
    patterns, first = model.parameters.patterns, stride // 2
    power = squared_modulus(fft2(fields - fields.mean((1, 2), keepdim=True)) * model.transfer)
    power = block_mean(power, stride) * (stride**2 / math.prod(model.canvas.shape))
    turn = model.over_pupil.sampled(first, stride).surface(patterns.pupil_rad[chosen])
    turn += patterns.defocus_m[chosen][..., None, None] * model.rad_per_m[:, first::stride, first::stride]
    # A change of scale is a shift that grows outwards. This takes its RMS over the frame.
    down, across = (axis[first::stride, 1] for axis in (model.over_pupil.down, model.over_pupil.across))
    reach_px = math.hypot(*model.canvas.seen) * model.observation.binning / math.sqrt(24)
    outwards = torch.hypot(down[:, None], across) * (down[:, None] * across + 1e-9).sign()
    turn += patterns.scale[chosen][..., None, None] * (math.tau * reach_px * outwards)
    return torch.mul(turn[..., : power.shape[-2], : power.shape[-1]], power.sqrt())
