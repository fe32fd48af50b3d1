"""DIDH-Net as published: a decoder for each colour's phase, and the thickness from their beat."""

import math
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from recon.compute.waves import phasor
from recon.model.estimate import Estimate
from recon.model.instrument.microscope import Microscope
from recon.solvers.didh_net.decoder import Decoder
from recon.solvers.steps import Work
from recon.solvers.thickness import beat_phase, levelled

CHANNELS, DOUBLINGS, RATE, STEPS = 128, 5, 0.01, 7000
_FIRST_CONTRAST = 0.1  # The fit begins with a map that is nearly all substrate.
_SLACK_RAD = 0.15


def fit_as_published(start: Estimate, generator: torch.Generator) -> Work[Estimate]:
    """Only the microscope of `start` is used. Yields twice for each colour at each step."""
    seen = start.model.observation
    unmixed = replace(seen, values=seen.planes, weights=seen.per_wavelength(seen.weights), shares=None)
    model, measured = Microscope(unmixed, start.model.parameters), (seen.weights > 0).expand_as(seen.planes)
    decoders = torch.nn.ModuleList(
        Decoder(seen.canvas.seen, CHANNELS, DOUBLINGS, 1, generator) for _ in seen.wavenumbers
    )
    adam = torch.optim.Adam(decoders.to(seen.device).parameters(), RATE)
    # The sigmoid's floor rules out the twin, a negative phase, unless the rig's range says there are pits.
    lowest, highest = seen.rig.step_range_rad
    if seen.rig.thickness_range_m is None:
        lowest, highest = 0, highest - lowest
    lowest, highest = min(lowest, -_SLACK_RAD), max(highest, _SLACK_RAD)
    substrate = math.log(-lowest / highest)

    def squared_error(predicted: Tensor) -> tuple[Tensor, Tensor]:
        error = predicted.sub_(seen.planes).mul_(measured)
        return error.square().mean(), error * (2 / error.numel())

    shown = torch.zeros(len(decoders), *seen.canvas.shape, device=seen.device)
    for _ in range(STEPS):
        phases = []
        for decoder, k in zip(decoders, seen.wavenumbers, strict=True):
            share = torch.sigmoid(substrate + _FIRST_CONTRAST * decoder())
            phases.append(seen.canvas.extend(k * (lowest + (highest - lowest) * share))[0])
            yield partial(_estimate, start, shown)
        shown = torch.stack(phases).detach()
        fields = phasor(shown)
        by_phases = (model.gradient(fields, squared_error).fields * fields.conj()).imag
        adam.zero_grad()
        for phase, by_phase in zip(phases, by_phases, strict=True):
            phase.backward(by_phase)
            yield partial(_estimate, start, shown)
        adam.step()
    return _estimate(start, shown)


def _estimate(start: Estimate, phases: Tensor) -> Estimate:
    seen, fields = start.model.observation, phasor(phases)
    if len(phases) == 1:
        return replace(start, fields=fields, phase=phases[0])
    level = levelled(replace(start, fields=fields))
    return replace(level, phase=beat_phase(level.fields, seen))
