"""Where the default presets of DIDH-Net and PadDH begin. Neither network can find a fringe by descent."""

from collections.abc import Generator

import torch

from recon.model.observation import Observation, Tolerance
from recon.settings import Settings
from recon.solvers import cs, joint
from recon.solvers.backprop import refocused
from recon.solvers.estimate import Estimate, Step, staged
from recon.solvers.joint.absorption import look_for_absorption
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.polish import POLISH, polish_coarsely, polish_finely
from recon.solvers.networks.scene import Scene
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
    found = yield from _searched(observation, settings, 0.8 * end)
    if found is None:
        return (yield from _sparse(observation, settings.sample, 0.8 * end, end))
    return Scene(found, settings.sample, searched=True)


def _searched(
    observation: Observation, settings: Settings, end: float
) -> Generator[Step, None, Estimate | None]:
    """With one colour a wrong thickness can mimic absorption, so only a close fit on bare ground will do."""
    one_colour, mixed = len(observation.wavenumbers) == 1, settings.sample == "mixed"
    if one_colour and mixed and not observation.shows_ground:
        return None
    rough = yield from joint.find_fringes(observation, settings, 0.75 * end)
    sample: Sample | None = yield from staged(polish_coarsely(rough), "Levelling", 0.75 * end, 0.8 * end, 45)
    if sample and mixed and not one_colour:
        looking = look_for_absorption(sample, sample.bench)
        sample = yield from staged(looking, "Looking for absorption", 0.8 * end, 0.9 * end, 300)
    if sample is None:
        return None
    # A few steps on the sensor's own pixels find where in each pixel a sheer edge runs.
    work = polish_finely(sample, observation, POLISH[:2])
    found = (yield from staged(work, "Placing the edges", 0.9 * end, end, 30)).estimate()
    return None if one_colour and _misfit(found) > _WORST_FIT else found


def _absorbing(observation: Observation, end: float) -> Generator[Step, None, Scene]:
    """Real absorbers also delay, and beams are not plane. Denied a phase, that would blotch the amplitude."""
    real = yield from _sparse(observation, "absorbing", 0, end / 2)
    if (misfit := _misfit(real.start)) <= _WORST_FIT:
        return real
    free = yield from _sparse(observation, "mixed", end / 2, end)
    return free if misfit > _CLEARLY_BETTER * _misfit(free.start) else real


def _sparse(observation: Observation, sample: str, begin: float, end: float) -> Generator[Step, None, Scene]:
    work = cs.sparse_fields(refocused(observation), sample)
    return Scene((yield from staged(work, "Clearing the twin image", begin, end, cs.STEPS)), sample)


def _misfit(estimate: Estimate) -> float:
    """Return the mean χ² of the pixels that show fringes."""
    seen = estimate.model.observation
    errors = ((estimate.predicted() - seen.values).square_() * seen.tolerant(_TOLERANCE)).mean((0, 1))
    busy = 1.001 - seen.calm
    return float((errors * busy).sum() / busy.sum())


def start_seconds(problem: Problem, settings: Settings, device: torch.device) -> float:
    if settings.sample != "absorbing":
        return 0.7 * joint.expected_seconds(problem, settings, device)
    return cs.expected_seconds(problem, settings, device)
