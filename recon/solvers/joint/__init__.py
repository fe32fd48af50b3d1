"""The default method: one thickness map for all colours, found from several starts and then polished."""

from collections.abc import Generator
from dataclasses import replace

import torch

from recon.model.forward import Bench, ForwardModel
from recon.model.observation import Observation, Tolerance
from recon.model.rings import ring_focus
from recon.settings import Settings
from recon.solvers.estimate import Estimate, Step, Steps, Work, staged
from recon.solvers.joint.absorption import (
    CLOSE_TOLERANCE,
    free_fields,
    look_for_absorption,
    unexplained_share,
)
from recon.solvers.joint.fitting.descent import Round, descend, descend_roughly, information
from recon.solvers.joint.fitting.edges import Edges
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search.bench import choose_bench
from recon.solvers.joint.search.misfit import fuse, unexplained
from recon.solvers.joint.search.repair import SUSPECT, repair, settle
from recon.solvers.joint.search.smooth import SHARPENING
from recon.solvers.joint.search.starts import best_starts
from recon.solvers.timing import Problem, round_trip_seconds

_POLISH = (
    Round(15, 0.15, 0.002, Tolerance(0.08, 0.03)),
    Round(15, 0.08, 0.001, Tolerance(0.04)),
    Round(30, 0.06, 0.0005, Tolerance(0.03)),
)
_CLEAN_INFORMATION = 3e4  # that of a well-exposed 12-bit frame, for which the rounds above are set
_PLATEAU_PX = 800
_SUNK_RAD = 0.5  # A new hollow this deep is the moat round an object that was not followed.
_CLEAR = 0.01
_SEARCH_SHARE = 0.65
_REFINED = (
    0.013,
    0.1,
)  # A distance is refined if the rings put it off by more than the first, up to the second.


def joint(observation: Observation, settings: Settings, start: Estimate | None = None) -> Steps:
    fine = observation.binned(observation.spare_binning)
    one_colour = len(fine.wavenumbers) == 1
    # One colour cannot tell broad absorption from curvature, unless bare ground anchors the thickness.
    unanchored = one_colour and settings.sample == "mixed" and not fine.shows_ground
    if settings.sample == "absorbing" or unanchored:
        empty = yield from _empty(fine, fine, settings, 0.3)
        yield from _freely(fine, empty.bench, not unanchored, 0.05)
        return
    sample = (
        None
        if start is None
        else (yield from staged(_follow(start, fine, settings), "Following", 0, 0.3, 30))
    )
    if sample is not None:
        sample = yield from staged(_polish(sample, fine, _POLISH[1:2]), "Following", 0.3, 1, 15)
        yield Step(1, "Following", sample.estimate)
        return
    empty = yield from _empty(_coarse(fine), fine, settings, _SEARCH_SHARE)
    sample = yield from _search(empty, settings, _SEARCH_SHARE)
    sample = yield from staged(_finish_coarsely(sample), "Polishing", _SEARCH_SHARE, 0.67, 45)
    if settings.sample == "mixed" and one_colour:
        sample = None if unexplained_share(sample, Tolerance(0.05, 0.005)) > 0.1 else sample
    elif settings.sample == "mixed":
        sample = yield from staged(
            look_for_absorption(sample, empty.bench), "Looking for absorption", 0.67, 0.72, 300
        )
    if sample is None:
        # The thickness model did not fit, so neither does the bench that was fitted with it.
        yield from _freely(fine, empty.bench, False, 0.72)
        return
    sample = yield from staged(_polish(sample, fine, _POLISH), "Polishing", 0.72, 1, 60)
    yield Step(1, "Polishing", sample.estimate)


def find_fringes(
    observation: Observation, settings: Settings, share: float = 1
) -> Generator[Step, None, Sample]:
    """Return a sample on the right fringe, on a binned canvas. Progress runs from 0 to `share`."""
    fine = observation.binned(observation.spare_binning)
    empty = yield from _empty(_coarse(fine), fine, settings, share)
    return (yield from _search(empty, settings, share))


def _search(empty: Sample, settings: Settings, share: float) -> Generator[Step, None, Sample]:
    sample, sheer = yield from staged(
        best_starts(empty), "Trying several starts", 0.15 * share, 0.55 * share, 340
    )
    if empty.refocused and not _has_plateaus(sample):
        # A rounded object's rings mislead, and its thickness would silently make up for the wrong distance.
        placement = empty.bench.placement.clone()
        placement[:, 0] = 0
        empty = replace(empty, bench=empty.bench._replace(placement=placement), refocused=False)
        sample, sheer = yield from staged(
            best_starts(empty), "Trying the stated distance", 0.55 * share, 0.55 * share, 340
        )
    # With one colour, a misfit everywhere is absorption, which no other fringe mends.
    if (
        settings.sample == "phase"
        or len(empty.observation.wavenumbers) == 2
        or unexplained_share(sample, CLOSE_TOLERANCE) < 0.3
    ):
        stage = "Repairing what does not fit"
        sample = yield from staged(repair(sample), stage, 0.55 * share, share, 800, sample.estimate)
    return fuse(sample, sheer, None, SUSPECT)[0]


def _coarse(fine: Observation) -> Observation:
    """The search runs on pixels twice as wide wherever those still hold the main fringes."""
    holds = fine.pupil_per_px <= 0.36 or fine.fresnel_px >= 8
    return fine.binned(2 if holds and fine.binning < 4 and min(fine.canvas.seen) >= 64 else 1)


def _blank(seen: Observation, bench: Bench, settings: Settings) -> Sample:
    zeros = seen.values.new_zeros
    stain = None if settings.sample == "phase" else zeros(len(seen.wavenumbers))
    return Sample(ForwardModel(seen, bench), bench, zeros(seen.canvas.shape), zeros(()), stain)


def _empty(
    seen: Observation, fine: Observation, settings: Settings, share: float
) -> Generator[Step, None, Sample]:
    """Return no sample yet, on a bench whose arm and distance have been found."""
    rings = ring_focus(fine)
    error = rings.distance_m / fine.distances_m[0] - 1
    refocused = rings.sharp and _REFINED[0] < abs(error) < _REFINED[1]
    empty = replace(_blank(seen, Bench.ideal(seen), settings), refocused=refocused)
    work = choose_bench(empty, error * refocused)
    return replace(
        empty, bench=(yield from staged(work, "Finding the reference phase", 0, 0.15 * share, 260))
    )


def _freely(fine: Observation, bench: Bench, absorbing: bool, begun: float) -> Steps:
    stage = "Fitting the absorption"
    answer = yield from staged(free_fields(ForwardModel(fine, bench), bench, absorbing), stage, begun, 1, 240)
    yield Step(1, stage, lambda: answer)


def _follow(start: Estimate, fine: Observation, settings: Settings) -> Work[Sample | None]:
    """Carry an earlier result over to this frame; return None if the scene has changed too much for that."""
    seen = _coarse(fine)
    phase = start.phase[:: seen.binning, :: seen.binning].contiguous()
    sample = _blank(seen, start.bench, settings).with_phase(phase)
    sample = replace(sample, dispersion=phase.new_tensor(start.details.get("dispersion", 1) - 1))
    if sample.stain is not None and "stain" in start.details:
        sample = replace(sample, stain=phase.new_tensor(start.details["stain"]))
    yield sample.estimate
    followed = yield from settle(sample, sample.unknowns())
    if bool(unexplained(followed, SUSPECT).any()):
        for plan in SHARPENING:
            sample = yield from descend_roughly(sample, plan)
        followed = yield from settle(sample, sample.unknowns())
    sunk = float(followed.phase.min()) < float(phase.min()) - _SUNK_RAD
    return None if sunk or float(unexplained(followed, SUSPECT).float().mean()) > 0.002 else followed


def _has_plateaus(sample: Sample) -> bool:
    return len(Edges.of(sample.phase).islands()[0]) * sample.observation.binning**2 > _PLATEAU_PX


def _finish_coarsely(sample: Sample) -> Work[Sample]:
    # Without an arm, half a percent of absorption looks like 20 nm of a lens; a clear sample is better off without.
    if sample.stain is not None and float(sample.stain.max() * sample.phase.max()) < _CLEAR:
        sample = replace(sample, stain=None)
    # A distance 0.1% off bends a plateau by nanometres; its edges, in turn, give the distance that closely.
    if _has_plateaus(sample):
        sample = replace(sample, refocused=True)
    for plan in (Round(30), Round(15, tolerance=CLOSE_TOLERANCE)):
        sample = yield from descend(sample, plan, ("phase", *sample.unknowns()))
    return sample


def _polish(sample: Sample, fine: Observation, rounds: tuple[Round, ...]) -> Work[Sample]:
    if fine is not sample.observation:
        sample = sample.on(ForwardModel(fine, sample.bench))
    noisier = max(_CLEAN_INFORMATION / information(fine, fine.weights), 1) ** 0.25
    for plan in rounds:
        free = *sample.maps, *sample.unknowns(exact=True)
        sample = yield from descend(sample, replace(plan, flat_rad=plan.flat_rad * noisier), free)
    return sample


def expected_seconds(problem: Problem, settings: Settings, device: torch.device) -> float:
    return 700 * round_trip_seconds(problem, device)
