"""Compressive sensing, the baseline of both papers: the complex fields of least total variation."""

from dataclasses import replace

import torch
from torch import Tensor

from recon.model.estimate import Estimate
from recon.model.observation import Observation
from recon.settings import Settings
from recon.solvers.backprop import refocused
from recon.solvers.fields import FieldSettings, fit_fields
from recon.solvers.steps import Step, Steps, Work, staged
from recon.solvers.thickness import with_thickness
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


def first_estimate(observation: Observation, sample: str) -> Estimate:
    """Return the back-propagated sample. Where it may absorb all over, the flat alone tells the power.

    An arm's light passes no sample, so there a change of exposure can still be told from absorption.
    """
    estimate = refocused(observation)
    if sample == "phase" or not observation.has_flat or observation.rig.has_arm:
        return estimate
    dimmed = estimate.model.power[0, :, :1, :1].sqrt()
    model = estimate.model.centred_on({"power": -estimate.model.terms.light[..., 0, 0].flatten()})
    return replace(estimate, model=model, fields=estimate.fields * dimmed)


def sparse_fields(start: Estimate, sample: str) -> Work[Estimate]:
    """Fit the fields under a penalty that follows the noise. Yields `STEPS` times."""
    seen = start.model.observation
    weight = max(_WEIGHT_PER_NOISE * amplitude_noise(seen), _LEAST_WEIGHT)
    fields: Tensor | None = None
    for stage in (replace(_RUSH, weight=min(weight, _RUSH.weight)), replace(_SETTLE, weight=weight)):
        stage = replace(stage, absorbing=sample == "absorbing", clearness=_CLEARNESS * (sample == "phase"))
        fields = yield from fit_fields(start.model, stage, fields)
    assert fields is not None
    found = yield from with_thickness(start.model, fields, sample == "absorbing")
    return replace(found, details={"total_variation_weight": weight})


def cs(observation: Observation, settings: Settings, start: Estimate | None = None) -> Steps:
    work = sparse_fields(first_estimate(observation, settings.sample), settings.sample)
    estimate = yield from staged(work, "Fitting the fields", 0, 1, STEPS)
    yield Step(1, "Fitting the fields", lambda: estimate)


def expected_seconds(problem: Problem, settings: Settings, device: torch.device) -> float:
    return 2.3 * STEPS * round_trip_seconds(problem, device)
