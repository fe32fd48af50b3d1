"""Where the default presets of DIDH-Net and PadDH begin. Neither network can find a fringe by descent."""

from collections.abc import Generator

import torch

from recon.model.alignment.levels import fringe_free
from recon.model.estimate import Estimate
from recon.model.observation import Observation, Tolerance
from recon.settings import Settings
from recon.solvers import cs, joint
from recon.solvers.joint.tuning import POLISH
from recon.solvers.networks.scene import Scene
from recon.solvers.steps import Step, staged
from recon.solvers.timing import Problem

_TOLERANCE = Tolerance(0.05)
_WORST_FIT = 1.3  # χ² per pixel
_CLEARLY_BETTER = 1.4


def good_start(observation: Observation, settings: Settings, end: float) -> Generator[Step, None, Scene]:
    """Return `joint`'s search, partly polished; where no thickness map explains the hologram, `cs`.

    The scene lies on the observation's own canvas. Progress is reported from 0 to `end`.
    """
    if settings.sample == "absorbing":
        return (yield from _absorbing(observation, end))
    found = yield from joint.thickness_map(observation, settings, 0.8 * end, rounds=POLISH[:2])
    if isinstance(found, Estimate):
        return Scene(found, settings.sample, searched=True)
    return (yield from _sparse(observation, settings.sample, 0.8 * end, end))


def _absorbing(observation: Observation, end: float) -> Generator[Step, None, Scene]:
    """Real absorbers also delay, and beams are not plane. Denied a phase, that would blotch the amplitude."""
    real = yield from _sparse(observation, "absorbing", 0, end / 2)
    if (misfit := _misfit(real.start)) <= _WORST_FIT:
        return real
    free = yield from _sparse(observation, "mixed", end / 2, end)
    return free if misfit > _CLEARLY_BETTER * _misfit(free.start) else real


def _sparse(observation: Observation, sample: str, begin: float, end: float) -> Generator[Step, None, Scene]:
    work = cs.sparse_fields(cs.first_estimate(observation, sample), sample)
    return Scene((yield from staged(work, "Clearing the twin image", begin, end, cs.STEPS)), sample)


def _misfit(estimate: Estimate) -> float:
    """Return the mean χ² of the pixels that show fringes."""
    seen = estimate.model.observation
    errors = ((estimate.predicted() - seen.values).square_() * seen.tolerant(_TOLERANCE)).mean((0, 1))
    busy = 1.001 - fringe_free(seen, seen.canvas.seen)
    return float((errors * busy).sum() / busy.sum())


def start_seconds(problem: Problem, settings: Settings, device: torch.device) -> float:
    if settings.sample != "absorbing":
        return 0.7 * joint.expected_seconds(problem, settings, device)
    return cs.expected_seconds(problem, settings, device)
