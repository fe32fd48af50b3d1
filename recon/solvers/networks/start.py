"""Where the default presets of DIDH-Net and PadDH begin. Neither network can find a fringe by descent."""

from collections.abc import Generator
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from recon.model.forward import ForwardModel
from recon.model.observation import Observation
from recon.settings import Settings
from recon.solvers import cs, joint
from recon.solvers.estimate import Estimate, Step, staged
from recon.solvers.joint.fitting.descent import Round, descend
from recon.solvers.joint.fitting.edges import SHEER_RAD, jumps
from recon.solvers.timing import Problem

SEARCHED, SPARSE = "fringe search", "total variation"
"""The values of `details["start"]`."""
_EDGE_STEPS = 12
_TOLERANCE = 0.05
# Of χ² per pixel, by the number of colours. With one, a wrong thickness can mimic absorption closely.
_WORST_FIT = {1: 1.3, 2: 4.0}


def good_start(observation: Observation, settings: Settings, end: float) -> Generator[Step, None, Estimate]:
    """Return `joint`'s search without its polish; where no thickness map explains the hologram, `cs`.

    The estimate lies on the observation's own canvas. Progress is reported from 0 to `end`.
    """
    begin, colours = 0.0, len(observation.wavenumbers)
    if settings.sample != "absorbing":
        begin = 0.8 * end
        sample = yield from joint.find_fringes(observation, settings, 0.75 * end)
        sample = sample.on(ForwardModel(observation, sample.bench))
        # A few steps on the sensor's own pixels find where in each pixel a sheer edge runs.
        work = descend(sample, Round(_EDGE_STEPS))
        found = (yield from staged(work, "Placing the edges", 0.75 * end, begin, _EDGE_STEPS)).estimate()
        if (colours == 2 and settings.sample == "phase") or _misfit(found) <= _WORST_FIT[colours]:
            return replace(found, details={**found.details, "start": SEARCHED})
    fitting = cs.sparse_fields(cs.refocused(observation, settings.sample), settings.sample)
    found = yield from staged(fitting, "Clearing the twin image", begin, end, cs.STEPS)
    return replace(found, details={**found.details, "start": SPARSE})


def _misfit(estimate: Estimate) -> float:
    """Return the mean χ² of the pixels that show fringes."""
    seen = estimate.model.observation
    errors = ((estimate.predicted() - seen.values).square_() * seen.tolerant(_TOLERANCE)).mean((0, 1))
    busy = 1.001 - seen.calm
    return float((errors * busy).sum() / busy.sum())


def beside_jumps(phase: Tensor) -> Tensor:
    """Return (y, x), True for the pixels that a sheer edge may run through."""
    cut = (jumps(phase).abs() > SHEER_RAD).any(0, keepdim=True)
    return functional.max_pool2d(cut.float(), 3, 1, 1)[0] > 0


def start_seconds(problem: Problem, settings: Settings, device: torch.device) -> float:
    if settings.sample != "absorbing":
        return 0.7 * joint.expected_seconds(problem, settings, device)
    return cs.expected_seconds(problem, settings, device)
