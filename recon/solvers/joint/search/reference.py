"""Choosing among the guesses at the reference arm's phase, whose sign only the sample can tell."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from recon.compute.waves import modulus
from recon.model.alignment.reference import Guess, possible_references, with_references, without_flat
from recon.model.crop import busiest_part
from recon.model.instrument.microscope import Microscope
from recon.solvers.fields import fit_fields, steepness
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.fitting.descent import descend
from recon.solvers.joint.freedom import ARM
from recon.solvers.joint.search.fusion import total_cost
from recon.solvers.joint.search.plateaus import plateau_start
from recon.solvers.joint.search.smooth import dome_start
from recon.solvers.joint.search.stepped import drift, labelled_start
from recon.solvers.steps import Work

_GUESSES, _FINALISTS = 4, 3
_SIZES_RAD = (0.3, 1.0, 1.7, 2.4)


class _Trial(NamedTuple):
    cost: float
    guess: Guess
    candidate: Candidate


def likeliest_references(empty: Candidate, free: tuple[str, ...]) -> Work[list[Candidate]]:
    """Return `empty` with the arm that fits best, and with a second if that gives another map as good."""
    whole = empty.observation
    part = Candidate.blank(
        Microscope(busiest_part(whole, tuning.TRIAL_SIDE_PX // whole.binning), empty.model.parameters)
    )
    if not bool(empty.bare.any()):
        part = replace(part, bare=torch.zeros_like(part.bare))
    guesses = possible_references(empty.model, _GUESSES) if whole.has_flat else (yield from _all_round(part))
    blanks = []
    for guess in guesses:
        blanks.append((yield from with_arm(part, guess)))
    finalists = []
    for kind in (_smooth_trials(guesses, blanks, free), _stepped_trials(guesses, blanks, part)):
        ranked = sorted((yield from kind), key=lambda trial: trial.cost)
        firsts = {_name(trial.guess): trial for trial in reversed(ranked)}
        for cost, guess, candidate in sorted(firsts.values(), key=lambda trial: trial.cost)[:_FINALISTS]:
            if cost < 2.5 * ranked[0].cost:
                candidate = yield from descend(candidate, [tuning.TRIAL], (*free, *ARM))
                finalists.append(_Trial(total_cost(candidate, tuning.TRIAL.tolerance), guess, candidate))
    best, *others = sorted(finalists, key=lambda trial: trial.cost)
    crop = part.model.canvas.crop
    rivals = [
        trial
        for trial in others
        if trial.cost < tuning.CLOSE_REFERENCE * best.cost
        and _name(trial.guess) != _name(best.guess)
        and float(crop(trial.candidate.phase - best.candidate.phase).std()) > tuning.ANOTHER_MAP_RAD
    ]
    found = []
    for _, guess, candidate in (best, *rivals[:1]):
        armed = yield from with_arm(empty, guess)
        if not bool(empty.bare.any()):
            armed = armed.with_values({"reference phase": candidate.model.parameters["reference phase"]})
        found.append(armed)
    return found


def _all_round(part: Candidate) -> Work[list[Guess]]:
    """Without a flat the brightness hides the phase. Its size is that at which the field is clear."""
    seen, errors = part.observation, []
    sizes = [
        [without_flat(rad, ratio, seen.device) for ratio in seen.rig.reference_ratio] for rad in _SIZES_RAD
    ]
    for guess in sizes:
        model = with_references(part.model, guess)
        fields = yield from fit_fields(model, replace(tuning.STEPPED_FIELDS, steps=60))
        planes = model.intensities(model.at_sensor(fields.sgn())) * model.power
        errors.append((planes - seen.planes).square().sum((0, 2, 3)))
    likeliest = [
        [sizes[index][colour]._replace(sign=sign) for index in order for sign in (1, -1)]
        for colour, order in enumerate(torch.stack(errors).argsort(0)[:2].T.tolist())
    ]
    return list(itertools.product(*likeliest))


def _name(guess: Guess) -> tuple[object, ...]:
    return tuple(reference[1:] for reference in guess)


def with_arm(empty: Candidate, guess: Guess) -> Work[Candidate]:
    """Return the empty candidate with this guess, fitted to the places where the hologram shows no sample."""
    armed = replace(empty, model=with_references(empty.model, guess))
    if not bool(empty.bare.any()):
        return armed
    still, bare = torch.zeros_like(empty.phase), empty.model.canvas.crop(empty.bare)
    return (yield from descend(armed, [tuning.TRIAL._replace(steps=6)], ARM, still, bare))


def _smooth_trials(
    guesses: list[Guess], blanks: list[Candidate], free: tuple[str, ...]
) -> Work[list[_Trial]]:
    trials = []
    for guess, blank in zip(guesses, blanks, strict=True):
        candidate = yield from dome_start(blank, free, tuning.SHARPENING[1:2])
        trials.append(_Trial(total_cost(candidate), guess, candidate))
    return trials


def _stepped_trials(guesses: list[Guess], blanks: list[Candidate], part: Candidate) -> Work[list[_Trial]]:
    """Each colour's field is fitted alone, so the best two of each are paired."""
    steps = tuning.STEPPED_FIELDS.steps // (2 if bool(part.bare.any()) else 1)
    fields = []
    for blank in blanks:
        fields.append((yield from fit_fields(blank.model, replace(tuning.STEPPED_FIELDS, steps=steps))))
    roughness = torch.stack([_roughness(blank.model, own) for blank, own in zip(blanks, fields, strict=True)])
    ranked = []
    for colour, order in enumerate(roughness.argsort(0).T.tolist()):
        distinct = {guesses[index][colour][1:]: index for index in reversed(order)}
        ranked.append(sorted(distinct.values(), key=order.index)[:2])
    trials = []
    for picks in itertools.product(*ranked):
        guess = tuple(guesses[index][colour] for colour, index in enumerate(picks))
        paired = torch.stack([fields[index][colour] for colour, index in enumerate(picks)])
        candidate = yield from labelled_start((yield from with_arm(part, guess)), paired)
        trials.append(_Trial(total_cost(replace(candidate, mixed=None)), guess, candidate))
    if bool(part.bare.any()):  # The outlines hold whichever guess they were found with.
        outlined = trials[0].candidate
        for guess, blank in zip(guesses, blanks, strict=True):
            candidate = yield from plateau_start(
                replace(outlined, model=blank.model), True, tuning.FIRST_OUTLINE
            )
            trials.append(_Trial(total_cost(candidate), guess, candidate))
    return trials


def _roughness(model: Microscope, fields: Tensor) -> Tensor:
    """Return, for each colour, how far its field is from a clear sample of flat pieces that fits."""
    seen = model.observation
    predicted = model.intensities(model.at_sensor(fields)) * model.power
    errors = predicted.clamp_min_(0).sqrt_() - seen.planes.clamp_min(0).sqrt()
    edges = torch.stack([steepness(torch.stack([field.real, field.imag])) for field in fields])
    inside = seen.canvas.crop(0.015 * (edges / 0.15).log1p() + 0.1 * (modulus(fields) - 1).square())
    # The wrong sign of a tilted wavefront fits as well, but leaves twice the tilt in the field.
    tilt = seen.canvas.crop(drift(fields, seen))
    inside += 0.1 * (tilt - tilt.mean((1, 2), keepdim=True)).square()
    return (errors.square().sum(0) / 2 + inside).sum((1, 2))
