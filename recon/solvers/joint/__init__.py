"""The default method: one thickness map for all colours, found from several starts and then polished."""

from collections.abc import Generator

import torch

from recon.model.bench import Bench
from recon.model.forward import ForwardModel
from recon.model.observation import Observation, Tolerance
from recon.settings import Settings
from recon.solvers.estimate import Estimate, Step, Steps, staged
from recon.solvers.joint.absorption import free_fields, look_for_absorption
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.follow import follow_scene
from recon.solvers.joint.polish import POLISH, polish_coarsely, polish_finely
from recon.solvers.joint.search import coarse, empty_bench, find_sample
from recon.solvers.joint.search.misfit import unexplained_share
from recon.solvers.timing import Problem, round_trip_seconds

_SEARCH_SHARE = 0.65
_EXACTLY = Tolerance(0.05, 0.005)


def joint(observation: Observation, settings: Settings, start: Estimate | None = None) -> Steps:
    fine = observation.binned(observation.spare_binning)
    # One colour cannot tell broad absorption from curvature, so it needs bare ground and a close fit.
    underdetermined = len(fine.wavenumbers) == 1 and settings.sample == "mixed"
    if settings.sample == "absorbing" or (underdetermined and not fine.shows_ground):
        empty = yield from empty_bench(fine, fine, settings, 0.3)
        yield from _freely(fine, empty.bench, settings, 0.05)
        return
    if start and (followed := (yield from staged(follow_scene(start, fine, settings), "Following", 0, 0, 1))):
        followed = yield from staged(polish_finely(followed, fine, POLISH[1:2]), "Following", 0.3, 1, 15)
        yield Step(1, "Following", followed.estimate)
        return
    empty = yield from empty_bench(coarse(fine), fine, settings, _SEARCH_SHARE)
    found = yield from find_sample(empty, settings, _SEARCH_SHARE)
    found = yield from staged(polish_coarsely(found), "Polishing", _SEARCH_SHARE, 0.67, 45)
    sample: Sample | None = found
    if underdetermined and unexplained_share(found, _EXACTLY) > 0.1:
        sample = None
    elif settings.sample == "mixed" and not underdetermined:
        work = look_for_absorption(found, empty.bench)
        sample = yield from staged(work, "Looking for absorption", 0.67, 0.72, 300)
    if sample is None:
        # The thickness model did not fit, so neither does the bench that was fitted with it.
        yield from _freely(fine, empty.bench, settings, 0.72)
        return
    sample = yield from staged(polish_finely(sample, fine), "Polishing", 0.72, 0.97, 60)
    # With no ground to hold it, a thickness map can mimic absorption until the last, exact fit.
    if settings.sample == "mixed" and not fine.shows_ground and unexplained_share(sample, _EXACTLY) > 0.3:
        yield from _freely(fine, empty.bench, settings, 0.97)
        return
    yield Step(1, "Polishing", sample.estimate)


def find_fringes(
    observation: Observation, settings: Settings, share: float = 1
) -> Generator[Step, None, Sample]:
    """Return a sample on the right fringe, on a binned canvas. Progress runs from 0 to `share`."""
    fine = observation.binned(observation.spare_binning)
    empty = yield from empty_bench(coarse(fine), fine, settings, share)
    return (yield from find_sample(empty, settings, share))


def _freely(fine: Observation, bench: Bench, settings: Settings, begun: float) -> Steps:
    stage = "Fitting the absorption"
    work = free_fields(ForwardModel(fine, bench), settings.sample == "absorbing")
    answer = yield from staged(work, stage, begun, 1, 210)
    yield Step(1, stage, lambda: answer)


def expected_seconds(problem: Problem, settings: Settings, device: torch.device) -> float:
    return 900 * round_trip_seconds(problem, device)
