"""Compressive sensing, the baseline of both papers: the complex fields of least total variation."""

from dataclasses import replace

import torch
from torch import Tensor

from recon.model.observation import Observation
from recon.settings import Settings
from recon.solvers.backprop import refocused
from recon.solvers.estimate import Estimate, Step, Steps, Work, staged
from recon.solvers.fields import FieldSettings, fit_fields
from recon.solvers.thickness import levelled, phase_from_fields
from recon.solvers.timing import Problem, round_trip_seconds

_WEIGHT_PER_NOISE, _LEAST_WEIGHT = 0.45, 0.002
_CLEARNESS = 0.02
# Strong momentum clears the twin image quickly, but is stable only under a light penalty.
_RUSH = FieldSettings(100, 0.01)
_SETTLE = FieldSettings(50, 0, momentum=0.6)
STEPS = _RUSH.steps + _SETTLE.steps


def amplitude_noise(observation: Observation) -> float:
    """Return the noise of one colour's amplitude at one pixel, all frames taken together."""
    information = 4 * observation.per_wavelength(observation.weights) * observation.planes.clamp_min(0.05)
    return float(information.sum(0).mean().rsqrt())


def sparse_fields(start: Estimate, sample: str) -> Work[Estimate]:
    """Fit the fields under a penalty that follows the noise. Yields `STEPS` times."""
    seen = start.model.observation
    weight = max(_WEIGHT_PER_NOISE * amplitude_noise(seen), _LEAST_WEIGHT)
    fields: Tensor | None = None
    for stage in (replace(_RUSH, weight=min(weight, _RUSH.weight)), replace(_SETTLE, weight=weight)):
        stage = replace(stage, absorbing=sample == "absorbing", clearness=_CLEARNESS * (sample == "phase"))
        fields = yield from fit_fields(start.model, stage, fields)
    assert fields is not None
    return with_thickness(
        replace(start, fields=fields, free_modulus=True, details={"total_variation_weight": weight}), sample
    )


def with_thickness(estimate: Estimate, sample: str) -> Estimate:
    """Read the thickness off the fields. Without an arm, their phase is first made zero on the ground."""
    seen, fields = estimate.model.observation, estimate.fields
    if sample == "absorbing":
        return replace(estimate, phase=torch.zeros_like(fields[0].real))
    level = levelled(fields, seen)
    return replace(
        estimate, fields=fields if seen.rig.has_arm else level, phase=phase_from_fields(level, seen)
    )


def cs(observation: Observation, settings: Settings, start: Estimate | None = None) -> Steps:
    work = sparse_fields(refocused(observation), settings.sample)
    estimate = yield from staged(work, "Fitting the fields", 0, 1, STEPS)
    yield Step(1, "Fitting the fields", lambda: estimate)


def expected_seconds(problem: Problem, settings: Settings, device: torch.device) -> float:
    return 3 * STEPS * round_trip_seconds(problem, device)
