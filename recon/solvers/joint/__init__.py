"""The default method: one thickness map for all colours."""

from collections.abc import Generator
from dataclasses import replace

import torch
from torch import Tensor

from recon.model.forward import Bench, ForwardModel
from recon.model.observation import Observation
from recon.settings import Settings
from recon.solvers.estimate import Estimate, Step, Steps, Work, staged
from recon.solvers.fields import FieldSettings, fit_fields
from recon.solvers.joint.fitting.descent import Round, descend
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search.bench import choose_bench
from recon.solvers.joint.search.misfit import cost_map, fuse, local_misfit
from recon.solvers.joint.search.repair import SETTLING, repair, settle, unexplained
from recon.solvers.joint.search.sheer import plateau_start
from recon.solvers.joint.search.smooth import smooth_start
from recon.solvers.thickness import levelled, phase_from_fields
from recon.solvers.timing import Problem, round_trip_seconds

_SHEER_FIELDS = FieldSettings(160, 0.1, 0.15, clearness=0.06)
_POLISH = (Round(12, 0.15, 0.012, 0.06), Round(14, 0.08, 0.007, 0.03), Round(24, 0.06, 0.005, 0.02))
TRACE = []


def joint(observation: Observation, settings: Settings, start: Estimate | None = None) -> Steps:
    fine = observation.binned(observation.spare_binning)
    coarse = fine.binned(2 if fine.pupil_per_px <= 0.36 and fine.binning < 4 and min(fine.canvas.seen) >= 64 else 1)
    model = ForwardModel(coarse, Bench.ideal(coarse))
    zeros = coarse.values.new_zeros
    stain = zeros(len(coarse.wavenumbers)) if settings.sample == "mixed" else None
    empty = Sample(model, model.bench, zeros(coarse.canvas.shape), zeros(()), stain)
    empty = replace(empty, bench=(yield from staged(choose_bench(empty), "Finding the reference phase", 0, 0.15, 260)))
    free = ("power", *(["arm_rad"] * coarse.rig.has_arm), *(["stain"] * (stain is not None)), *(["dispersion"] * (len(coarse.wavenumbers) == 2)))
    if len(coarse.distances_m) > 1:
        free += ("placement",)
    sample = yield from staged(_starts(empty, free), "Trying several starts", 0.15, 0.4, 340)
    TRACE.append(sample)
    sample = yield from staged(repair(sample), "Repairing what does not fit", 0.4, 0.7, 800, sample.estimate)
    TRACE.append(sample)
    sample = yield from staged(_polish(sample, fine, free), "Polishing", 0.7, 1, 75)
    yield Step(1, "Polishing", sample.estimate)


def _starts(empty: Sample, free: tuple[str, ...]) -> Work[Sample]:
    seen = empty.observation
    smooth = yield from settle((yield from smooth_start(empty)), free)
    fields = levelled((yield from fit_fields(empty.model, empty.bench, _SHEER_FIELDS)), seen)
    sheer = yield from settle(empty.with_phase(phase_from_fields(fields, seen), fields), free)
    flat = yield from settle((yield from plateau_start(empty, fields)), free)
    TRACE.extend([smooth, sheer, flat])
    best, *rivals = sorted((smooth, sheer, flat), key=lambda sample: float(cost_map(sample).sum()))
    for rival in rivals:
        best, _ = fuse(best, rival)
    return (yield from descend(best, SETTLING[-1], ("phase", *free)))


def _polish(sample: Sample, fine: Observation, free: tuple[str, ...]) -> Work[Sample]:
    sample = yield from descend(sample, Round(25, 0.1, 0.01), ("phase", *free))
    if fine is not sample.observation:
        sample = sample.on(ForwardModel(fine, sample.bench))
    for plan in _POLISH:
        sample = yield from descend(sample, plan, ("phase", *free))
    return sample


def expected_seconds(problem: Problem, settings: Settings, device: torch.device) -> float:
    return 700 * round_trip_seconds(problem, device)
