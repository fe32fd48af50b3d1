"""The default method: one thickness map for all colours, found from several starts and then polished."""

from collections.abc import Generator
from typing import NamedTuple

import torch

from recon.model.bench import Bench
from recon.model.forward import ForwardModel
from recon.model.observation import Observation, Tolerance
from recon.settings import Settings
from recon.solvers.estimate import Estimate, Step, Steps, staged
from recon.solvers.joint.absorption import free_fields, look_for_absorption
from recon.solvers.joint.fitting.descent import Round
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
    if start and _may_be_one_map(fine, settings):
        followed = yield from staged(follow_scene(start, fine, settings), "Following", 0, 0, 1)
        if followed:
            followed = yield from staged(polish_finely(followed, fine, POLISH[1:2]), "Following", 0.3, 1, 15)
            yield Step(1, "Following", followed.estimate)
            return
    found = yield from one_map(fine, settings, 0.97)
    if isinstance(found, Sample):
        yield Step(1, "Polishing", found.estimate)
        return
    stage = "Fitting the absorption"
    bench = found.bench or (yield from empty_bench(fine, fine, settings, 0.3)).bench
    work = free_fields(ForwardModel(fine, bench), settings.sample == "absorbing")
    answer = yield from staged(work, stage, max(found.progress, 0.05), 1, 210)
    yield Step(1, stage, lambda: answer)


class NoMap(NamedTuple):
    """The sample absorbs in a way that no thickness map explains."""

    bench: Bench | None = None
    """As found before any map was fitted, since a wrong map bends the bench too."""
    progress: float = 0.0


def one_map(
    observation: Observation, settings: Settings, end: float, rounds: tuple[Round, ...] = POLISH
) -> Generator[Step, None, Sample | NoMap]:
    """Search for a thickness map, and polish it on the observation's canvas. Progress runs up to `end`."""
    fine = observation.binned(observation.spare_binning)
    if not _may_be_one_map(fine, settings):
        return NoMap()
    searched, levelled, checked = (end * share for share in (_SEARCH_SHARE, 0.69, 0.74))
    empty = yield from empty_bench(coarse(fine), fine, settings, searched)
    found = yield from find_sample(empty, settings, searched)
    found = yield from staged(polish_coarsely(found), "Polishing", searched, levelled, 45)
    sample: Sample | None = found
    mixed = settings.sample == "mixed"
    if mixed and len(fine.wavenumbers) == 1:
        sample = found if unexplained_share(found, _EXACTLY) <= 0.1 else None
    elif mixed:
        work = look_for_absorption(found, empty.bench)
        sample = yield from staged(work, "Looking for absorption", levelled, checked, 300)
    if sample is None:
        return NoMap(empty.bench, checked)
    steps = sum(plan.steps for plan in rounds)
    sample = yield from staged(polish_finely(sample, observation, rounds), "Polishing", checked, end, steps)
    # With no ground to hold it, a thickness map can mimic absorption until the last, exact fit.
    # One whose modulus is free already has less excuse.
    allowed = 0.3 if sample.absorption is None else 0.15
    if mixed and not fine.shows_ground and unexplained_share(sample, _EXACTLY) > allowed:
        return NoMap(empty.bench, end)
    return sample


def _may_be_one_map(seen: Observation, settings: Settings) -> bool:
    """One colour cannot tell broad absorption from curvature, so it needs bare ground and a close fit."""
    if settings.sample == "mixed":
        return len(seen.wavenumbers) == 2 or seen.shows_ground
    return settings.sample == "phase"


def expected_seconds(problem: Problem, settings: Settings, device: torch.device) -> float:
    return 600 * round_trip_seconds(problem, device)
