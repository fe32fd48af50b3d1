"""From the wrapped phase of each colour to one thickness map."""

import math
from dataclasses import replace

import numpy as np
import torch
from skimage.restoration import unwrap_phase
from torch import Tensor

from recon.compute.waves import angle, modulus, phasor
from recon.model.estimate import Estimate
from recon.model.instrument.microscope import Microscope
from recon.model.observation import Observation
from recon.solvers.labels import semi_global
from recon.solvers.steps import Work

_LABEL_RAD = 0.4


def beat_phase(fields: Tensor, observation: Observation) -> Tensor:
    """Return L = Λ·((Φ_short − Φ_long) mod 2π)/2π (DIDH-Net, Eq. 2) in radians of the longest wavelength.

    The period is placed on the rig's thickness range. The formula multiplies noise by about 2Λ/λ.
    """
    k = observation.wavenumbers.flatten()
    difference = (fields[k.argmax()] * fields[k.argmin()].conj()).angle()
    lowest, _ = observation.rig.step_range_rad
    return (difference / (k.max() - 1) - lowest) % (2 * math.pi / (k.max() - 1)) + lowest


def nearest_fringe(fields: Tensor, guess: Tensor, observation: Observation) -> Tensor:
    """Return the phase nearest to `guess` that agrees with the fields' own, weighted by their moduli."""
    k = observation.wavenumbers
    turned = fields * phasor(-k * guess)
    weight = modulus(turned) + 1e-6
    return guess + (weight * k * angle(turned)).sum(0) / (weight * k**2).sum(0)


def common_levels(fields: Tensor) -> list[Tensor]:
    """Return the (wavelength, 1, 1) phasors of the commonest field, and of a second about as common."""
    few = fields[..., :: 1 + fields.shape[-2] // 96, :: 1 + fields.shape[-1] // 96].flatten(1)
    unit, size, levels, counts = few.sgn(), few.abs().mean(0).clamp_max(1), [], []
    for _ in range(2):
        tried = unit[:, :: max(1, unit.shape[1] // 97) | 1]
        near = (10 * ((tried.conj().T @ unit).real - len(unit))).exp() @ size
        level = tried[:, near.argmax()]
        for sharpness in (10, 30, 100):
            agreement = (level.conj() @ unit).real - len(unit)
            level = (unit * ((sharpness * agreement).exp() * size + 1e-20)).sum(1).sgn()
        levels.append(level[:, None, None])
        counts.append(float(near.max()))
        size = size * (agreement < -0.4)
    return levels if counts[1] > counts[0] / 2 else levels[:1]


def levelled(estimate: Estimate, level: Tensor | None = None) -> Estimate:
    """Turn each field so that this level, or else its commonest, has a phase of zero.

    An arm turns with it, which leaves the hologram as it was.
    """
    model = estimate.model
    if level is None:
        level = common_levels(model.canvas.crop(estimate.fields))[0]
    if model.arm is not None:
        turned = model.parameters["reference phase"].view(-1, len(level)) - level.angle().flatten()
        model = model.with_values({"reference phase": turned.flatten()})
    return replace(estimate, model=model, fields=estimate.fields * level.conj())


def with_thickness(model: Microscope, fields: Tensor, absorbing: bool = False) -> Work[Estimate]:
    """Level fields that were fitted freely, and read the thickness off them."""
    estimate = Estimate(model, fields, torch.zeros_like(fields[0].real), "absorbing" if absorbing else "free")
    if absorbing:
        return estimate
    estimate = levelled(estimate)
    return replace(estimate, phase=(yield from _phase_from_fields(estimate.fields, model.observation)))


def _phase_from_fields(fields: Tensor, observation: Observation) -> Work[Tensor]:
    """Return the (y, x) unwrapped phase at the longest wavelength, for fields whose substrate is at zero.

    One colour is unwrapped from pixel to pixel. Two colours fix the fringe within the thickness range, and
    neighbours settle what noise leaves open.
    """
    if len(fields) == 1:
        unwrapped = unwrap_phase(fields[0].angle().cpu().numpy(), rng=0)
        unwrapped -= 2 * np.pi * np.round(np.median(unwrapped) / (2 * np.pi))
        return torch.from_numpy(unwrapped.astype(np.float32)).to(fields.device)
    return (yield from labelled_phase(fields, observation))


def labelled_phase(fields: Tensor, observation: Observation) -> Work[Tensor]:
    """Return the phase within the thickness range that agrees best with the fields and its neighbours."""
    lowest, highest = observation.rig.step_range_rad
    count = min(math.ceil((highest - lowest) / _LABEL_RAD), 400) + 1
    phases = torch.linspace(lowest, highest, count, device=fields.device)
    delay = observation.wavenumbers[:, 0] * phases
    waves = -torch.cat([delay.cos(), delay.sin()]).T.expand(fields.shape[1], -1, -1)
    parts = torch.cat([fields.real, fields.imag]).transpose(0, 1)
    labels = yield from semi_global(torch.bmm(waves, parts), 0.15, 4)
    return nearest_fringe(fields, phases[labels], observation)
