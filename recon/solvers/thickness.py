"""From the wrapped phase of each colour to one thickness map."""

import math

import numpy as np
import torch
from skimage.restoration import unwrap_phase
from torch import Tensor

from recon.model.observation import Observation
from recon.rig import Rig
from recon.solvers.labels import semi_global

_LABEL_RAD = 0.4


def range_rad(rig: Rig) -> tuple[float, float]:
    """Return the range of sheer steps in radians of the longest wavelength."""
    lowest_m, highest_m = rig.step_range_m
    per_m = 2 * math.pi / max(rig.wavelengths_m)
    return lowest_m * per_m, highest_m * per_m


def beat_phase(fields: Tensor, observation: Observation) -> Tensor:
    """Return L = Λ·((Φ_short − Φ_long) mod 2π)/2π (DIDH-Net, Eq. 2) in radians of the longest wavelength.

    The period is placed on the rig's thickness range. The formula multiplies noise by about 2Λ/λ.
    """
    k = observation.wavenumbers.flatten()
    difference = (fields[k.argmax()] * fields[k.argmin()].conj()).angle()
    lowest, _ = range_rad(observation.rig)
    return (difference / (k.max() - 1) - lowest) % (2 * math.pi / (k.max() - 1)) + lowest


def nearest_fringe(fields: Tensor, guess: Tensor, observation: Observation) -> Tensor:
    """Return the phase nearest to `guess` that agrees with the fields' own, weighted by their moduli."""
    k = observation.wavenumbers
    turned = fields * torch.polar(torch.ones_like(guess), -k * guess)
    weight = turned.abs() + 1e-6
    return guess + (weight * k * turned.angle()).sum(0) / (weight * k**2).sum(0)


def levelled(fields: Tensor, observation: Observation) -> Tensor:
    """Turn each field so that its commonest phase within the frame, which is the ground's, is zero."""
    seen = observation.canvas.crop(fields)
    seen = seen[..., :: 1 + seen.shape[-2] // 256, :: 1 + seen.shape[-1] // 256]
    unit = seen.sgn()
    ground = seen.mean((1, 2), keepdim=True).sgn()
    for sharpness in (2, 8, 30, 100):
        weight = (sharpness * ((unit * ground.conj()).real - 1)).exp() * seen.abs()
        ground = (unit * weight).sum((1, 2), keepdim=True).sgn()
    return fields * torch.where(ground == 0, 1, ground).conj()


def phase_from_fields(fields: Tensor, observation: Observation) -> Tensor:
    """Return the (y, x) unwrapped phase at the longest wavelength, for fields whose ground is at zero.

    One colour is unwrapped from pixel to pixel. Two colours fix the fringe within the thickness range, and
    neighbours settle what noise leaves open.
    """
    if len(fields) == 1:
        unwrapped = unwrap_phase(fields[0].angle().cpu().numpy(), rng=0)
        unwrapped -= 2 * np.pi * np.round(np.median(unwrapped) / (2 * np.pi))
        return torch.from_numpy(unwrapped.astype(np.float32)).to(fields.device)
    lowest, highest = range_rad(observation.rig)
    count = min(math.ceil((highest - lowest) / _LABEL_RAD), 400) + 1
    phases = torch.linspace(lowest, highest, count, device=fields.device)
    delay = observation.wavenumbers[:, 0] * phases
    costs = -torch.cat([delay.cos(), delay.sin()]).T @ torch.cat([fields.real, fields.imag]).transpose(0, 1)
    return nearest_fringe(fields, phases[semi_global(costs, 0.15, 4)], observation)
