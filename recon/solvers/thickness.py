"""From the wrapped phase of each colour to one thickness map."""

import math
from dataclasses import replace

import numpy as np
import torch
from skimage.restoration import unwrap_phase
from torch import Tensor

from recon.compute.waves import angle, modulus, phasor
from recon.model.forward import ForwardModel
from recon.model.observation import Observation
from recon.rig import Rig
from recon.solvers.estimate import Estimate, Work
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
    turned = fields * phasor(-k * guess)
    weight = modulus(turned) + 1e-6
    return guess + (weight * k * angle(turned)).sum(0) / (weight * k**2).sum(0)


def levelled(estimate: Estimate) -> Estimate:
    """Turn each field so that its commonest phase within the frame, which is the ground's, is zero.

    An arm turns with it, which leaves the hologram as it was.
    """
    seen = estimate.model.canvas.crop(estimate.fields)
    seen = seen[..., :: 1 + seen.shape[-2] // 256, :: 1 + seen.shape[-1] // 256]
    unit, size = seen.sgn(), modulus(seen)
    ground = seen.mean((1, 2), keepdim=True).sgn()
    for sharpness in (2, 8, 30, 100):
        weight = (sharpness * ((unit * ground.conj()).real - 1)).exp() * size
        ground = (unit * weight).sum((1, 2), keepdim=True).sgn()
    turn_rad, model = -ground.angle(), estimate.model
    if model.arm is not None:
        arm_rad = model.bench.arm_rad.clone()
        arm_rad[..., 0] += turn_rad.flatten()
        model = model.at(model.bench._replace(arm_rad=arm_rad))
    return replace(estimate, model=model, fields=estimate.fields * phasor(turn_rad))


def with_thickness(model: ForwardModel, fields: Tensor, absorbing: bool = False) -> Work[Estimate]:
    """Level fields that were fitted freely, and read the thickness off them."""
    estimate = Estimate(model, fields, torch.zeros_like(fields[0].real), free_modulus=True)
    if absorbing:
        return estimate
    estimate = levelled(estimate)
    return replace(estimate, phase=(yield from _phase_from_fields(estimate.fields, model.observation)))


def _phase_from_fields(fields: Tensor, observation: Observation) -> Work[Tensor]:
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
    waves = -torch.cat([delay.cos(), delay.sin()]).T.expand(fields.shape[1], -1, -1)
    parts = torch.cat([fields.real, fields.imag]).transpose(0, 1)
    labels = yield from semi_global(torch.bmm(waves, parts), 0.15, 4)
    return nearest_fringe(fields, phases[labels], observation)
