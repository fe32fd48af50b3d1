"""The default method: one thickness map for all colours, of the simplest specimen that explains the frame."""

from collections.abc import Generator

import torch

from recon.model.alignment.levels import aligned
from recon.model.estimate import Estimate
from recon.model.instrument.microscope import Microscope
from recon.model.observation import Observation
from recon.settings import Settings
from recon.solvers.joint import tuning
from recon.solvers.joint.absorption import free_specimen, with_picture
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.freedom import Freedom
from recon.solvers.joint.polish import polish
from recon.solvers.joint.search import etched, is_beyond_doubt, search
from recon.solvers.joint.search.follow import follow
from recon.solvers.joint.search.reference import likeliest_references
from recon.solvers.joint.tuning import Round
from recon.solvers.steps import Step, Steps, staged
from recon.solvers.timing import Problem, round_trip_seconds


def joint(observation: Observation, settings: Settings, start: Estimate | None = None) -> Steps:
    fine = observation.binned(observation.spare_binning)
    found = yield from thickness_map(fine, settings, 0.9, start)
    if isinstance(found, Estimate):
        work = with_picture(found) if settings.sample == "mixed" else None
    else:
        work = free_specimen(Microscope(fine, found.parameters), settings.sample == "absorbing")
    answer = found if work is None else (yield from staged(work, "Fitting the absorption", 0.9, 1, 210))
    assert isinstance(answer, Estimate)
    yield Step(1, "Polishing", lambda: answer)


def thickness_map(
    observation: Observation,
    settings: Settings,
    end: float,
    earlier: Estimate | None = None,
    rounds: tuple[Round, ...] = tuning.POLISH,
) -> Generator[Step, None, Estimate | Microscope]:
    """Align, search and polish, with progress up to `end`. Of an absorber, return only the microscope."""
    empty = Candidate.blank(aligned(coarse(observation)))
    freedom = Freedom.for_frame(empty, may_absorb=settings.sample != "phase")
    found = None
    if earlier and settings.sample != "absorbing":
        found = yield from staged(follow(empty, earlier, freedom), "Following", 0, 0.05 * end, 200)
    pattern = None
    if not found and settings.sample != "absorbing":
        pattern = yield from staged(etched(empty, freedom), "Searching", 0.05 * end, 0.1 * end, 300)
        found = pattern if pattern and is_beyond_doubt(pattern) else None
    if not found:
        blanks = [empty]
        if observation.rig.has_arm:
            work = likeliest_references(empty, freedom.rough)
            blanks = yield from staged(work, "Finding the reference phase", 0.1 * end, 0.25 * end, 500)
        if settings.sample == "absorbing":
            return blanks[0].model
        found = yield from staged(search(blanks, freedom, pattern), "Searching", 0.25 * end, 0.65 * end, 700)
        if not found:
            return blanks[0].model
    steps = sum(plan.steps for plan in rounds)
    return (yield from staged(polish(found, observation, rounds), "Polishing", 0.65 * end, end, steps))


def coarse(observation: Observation) -> Observation:
    """The search runs on pixels twice as wide, wherever those still hold the main fringes."""
    fine = observation.binned(observation.spare_binning)
    halve = fine.fresnel_px >= tuning.LEAST_FRINGE_PX * 2 and fine.binning < 4 and min(fine.canvas.seen) >= 64
    return fine.binned(2 if halve else 1)


def expected_seconds(problem: Problem, settings: Settings, device: torch.device) -> float:
    return 900 * round_trip_seconds(problem, device)
