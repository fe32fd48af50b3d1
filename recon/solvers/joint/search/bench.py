"""Choosing the reference arm's phase, whose sign only the sample can tell."""

import itertools
import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from recon.compute.waves import squared_modulus
from recon.model.alignment.arm import possible_benches
from recon.model.alignment.registration import registered
from recon.model.bench import Bench
from recon.model.excerpt import busiest_part
from recon.model.forward import ForwardModel
from recon.model.observation import Tolerance
from recon.solvers.estimate import Work
from recon.solvers.fields import FieldSettings, fit_fields
from recon.solvers.joint.fitting.descent import RoughRound, Round, descend, descend_roughly
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search.misfit import local_misfit, total_cost
from recon.solvers.joint.search.sheer import plateau_start
from recon.solvers.joint.search.smooth import path_start

Choice = tuple[int, ...]
"""For each colour, the bench that it takes its arm from."""

_TRIAL_SIDE_PX = 384
_TRIAL_FIELDS = FieldSettings(60, 0.1, 0.15, clearness=0.05, momentum=0.93)
_HEATS = RoughRound(5, 2, 4), RoughRound(9, 2, 4)
_WELL_BEHIND = 1.3
_FINAL = Round(10, 0.4, 0.03, Tolerance(0.25, 0.03))
_CLOSELY = Round(15, tolerance=Tolerance(0.1, 0.02))
_ALIKE_RAD = 0.25
_WEAK_SIGN_RAD = 0.7


@dataclass
class _Rival:
    sheer: Sample
    smooth: Sample
    choice: Choice

    def cost(self) -> float:
        rough, even = (
            sample.observation.canvas.crop(local_misfit(sample, Tolerance(0.1, 0.05))).log1p()
            for sample in (self.sheer, self.smooth)
        )
        # The smooth start counts even where it loses, since it is the more sensitive to a wrong sign.
        return float((torch.minimum(rough, even) + even / 2).mean())


def choose_bench(empty: Sample, distance_error: float) -> Work[Bench]:
    """Start briefly from each possible bench, as a sheer and as a smooth sample, and keep the best."""
    model, seen = empty.model, empty.observation
    benches = registered(model, possible_benches(seen))
    placement = benches[0].placement.clone()
    # The stage counts its steps well, so every frame is off by the same length.
    placement[:, 0] = placement.new_tensor(
        [distance_error * seen.distances_m[0] / z for z in seen.distances_m]
    )
    benches = [bench._replace(placement=placement) for bench in benches]
    if len(benches) == 1:
        return benches[0]
    if all(float((bench.arm_rad - benches[0].arm_rad).abs().max()) < _ALIKE_RAD for bench in benches):
        return benches[0]
    part, local = busiest_part(seen, benches, _TRIAL_SIDE_PX)
    if part is not seen:
        empty = replace(Sample.blank(ForwardModel(part), empty.stain is not None), refocused=empty.refocused)
    return Bench.by_colour(benches, (yield from _best_choice(empty, local)))


def _best_choice(empty: Sample, benches: list[Bench]) -> Work[Choice]:
    model, seen = empty.model, empty.observation
    fields, errors = [], []
    for bench in benches:
        model = model.at(bench)
        fields.append((yield from fit_fields(model, _TRIAL_FIELDS)))
        intensities = squared_modulus(model.at_sensor(fields[-1].sgn())) * model.power
        errors.append((intensities - seen.planes).square().sum((0, 2, 3)))
    # The fields tell the size of each colour's phase, but hardly its sign.
    ranked = torch.stack(errors).unflatten(0, (-1, 2)).amin(1).argsort(0)[: 1 if seen.has_flat else 2]
    likeliest = [[2 * pair + sign for pair in pairs for sign in (0, 1)] for pairs in ranked.T.tolist()]

    def trial(choice: Choice) -> tuple[Sample, Tensor]:
        chosen = torch.stack([fields[index][colour] for colour, index in enumerate(choice)])
        return empty.with_bench(Bench.by_colour(benches, choice)), chosen

    choices = list(itertools.product(*likeliest))
    if not seen.has_flat:  # The phase may be anything, and plateaus are quick enough to try with every one.
        quick = {}
        for choice in itertools.product(range(len(benches)), repeat=len(likeliest)):
            quick[choice] = total_cost((yield from plateau_start(*trial(choice))))
        choices += sorted(quick, key=quick.__getitem__)[:4]
    rivals = []
    for choice in dict.fromkeys(choices):
        blank, chosen = trial(choice)
        rivals.append(
            _Rival((yield from plateau_start(blank, chosen)), (yield from path_start(blank)), choice)
        )
    return (yield from _winner(rivals))


def reconsider_signs(sample: Sample, free: tuple[str, ...]) -> Work[Sample]:
    """A phase near 0 or π changes little with its sign, so only a sample that fits can tell which it is."""
    if not sample.observation.rig.has_arm:
        return sample
    for colour, phase in enumerate(sample.bench.arm_rad[0, :, 0].tolist()):
        if 0.03 < abs(math.sin(phase)) < math.sin(_WEAK_SIGN_RAD):
            arm_rad = sample.bench.arm_rad.clone()
            arm_rad[:, colour] *= -1
            turned = sample.with_bench(sample.bench._replace(arm_rad=arm_rad))
            rivals = [sample, (yield from descend(turned, _CLOSELY, ("phase", *sample.first_unknowns)))]
            for index, rival in enumerate(rivals):
                rivals[index] = yield from descend(rival, _CLOSELY, ("phase", *free))
            sample = min(rivals, key=lambda rival: total_cost(rival, _CLOSELY.tolerance))
    return sample


def _winner(rivals: list[_Rival]) -> Work[Choice]:
    """Fit all the rivals a little further at a time, and drop those that fall well behind."""
    free = rivals[0].smooth.first_unknowns
    for plan in _HEATS:
        for rival in rivals:
            rival.smooth = yield from descend_roughly(rival.smooth, plan, free)
        costs = [rival.cost() for rival in rivals]
        rivals = [
            rival for rival, cost in zip(rivals, costs, strict=True) if cost <= _WELL_BEHIND * min(costs)
        ]
        if len(rivals) == 1:
            return rivals[0].choice
    for rival in rivals:
        rival.sheer = yield from descend(rival.sheer, _FINAL, ("phase", *free))
        rival.smooth = yield from descend(rival.smooth, _FINAL, ("phase", *free))
    return min(rivals, key=_Rival.cost).choice
