"""Choosing the reference arm's phase, whose sign only the sample can tell."""

import itertools
from dataclasses import replace

import torch
from torch import Tensor

from recon.model.arm import possible_benches
from recon.model.filters import block_mean
from recon.model.forward import Bench
from recon.model.registration import registered
from recon.solvers.estimate import Work
from recon.solvers.fields import FieldSettings, fit_fields
from recon.solvers.joint.fitting.descent import Round, RoughRound, descend, descend_roughly
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search.misfit import cost_map
from recon.solvers.joint.search.smooth import path_start
from recon.solvers.thickness import phase_from_fields

_TRIAL_FIELDS = FieldSettings(60, 0.1, 0.15, clearness=0.05, momentum=0.93)
_TRIAL = Round(10, 0.4, 0.03, 0.3)
_ALIKE_RAD = 0.25
LOG = []


def choose_bench(empty: Sample) -> Work[Bench]:
    """Start briefly from each possible bench, as a sheer and as a smooth sample, and keep the best."""
    model, seen = empty.model, empty.observation
    benches = registered(model, possible_benches(seen))
    if len(benches) == 1:
        return benches[0]
    if all(float((bench.arm_rad - benches[0].arm_rad).abs().max()) < _ALIKE_RAD for bench in benches):
        return benches[0]
    fields, errors = [], []
    for bench in benches:
        fields.append((yield from fit_fields(model, bench, _TRIAL_FIELDS)))
        intensities = model.at_sensor(fields[-1].sgn()).abs().square() * model.power
        errors.append((intensities - seen.planes).square().sum((0, 2, 3)))
    likeliest = torch.stack(errors).argsort(0)[:2].T.tolist()
    scored = []
    for choice in itertools.product(*likeliest):
        trial = replace(empty, bench=Bench.by_colour(benches, choice))
        chosen = torch.stack([fields[index][colour] for colour, index in enumerate(choice)])
        scored.append(((yield from _cost(trial, chosen)), trial.bench))
    LOG.append([(round(c/1e3), b.arm_rad[0,:,0].numpy().round(1).tolist()) for c, b in scored])
    return min(scored, key=lambda pair: pair[0])[1]


def _cost(empty: Sample, fields: Tensor) -> Work[float]:
    seen = empty.observation
    sheer = yield from descend(empty.with_phase(phase_from_fields(fields, seen), fields), _TRIAL)
    smooth = yield from descend_roughly(path_start(empty), RoughRound(14, 2, 4))
    smooth = yield from descend(smooth, _TRIAL)
    block = 64 // seen.binning
    costs = [block_mean(cost_map(sample, _TRIAL.tolerance), block, False) for sample in (sheer, smooth)]
    return float(torch.minimum(*costs).sum()) * block**2
