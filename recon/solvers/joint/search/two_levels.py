"""A start for etched patterns that fill the frame, where no substrate shows the arm's phase.

Each level has a mirror image about that phase, and free fields settle on one here and on the other there.
So the sample is held to two levels: the pattern is fitted for given levels, and the levels for the pattern.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from recon.compute.waves import phasor, squared_modulus
from recon.model.alignment.reference import mirrored, possible_references, with_references
from recon.model.grid.filters import blur, padded
from recon.model.instrument.microscope import Microscope
from recon.solvers.fields import TotalVariation, fit_fields, projection_loss
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.search.stepped import labelled_start
from recon.solvers.steps import Work

_ANGLES = 36
_MODULI = ((1, 1), (1, 0.78), (0.78, 1))  # Either level may be stained.
_RIVALS = 3
# A fit draws its pattern towards 0 or 1 during its last `_STEPS`.
_STEPS, _SHARED_STEPS, _LAST_STEPS = 15, 30, 170
_DOUBTS = (0.7, 0.9, 0.7, 0.9)  # In each round, the pattern starts this much of the way back to grey.
_FITS, _FAILS = 0.05, 0.25  # shares of the fringes' power that are left over
_VARIATION, _HARDENING = 0.04, 0.03


class _Levels(NamedTuple):
    """Each is (wavelength,). The lower level has a phase of zero."""

    sign: Tensor
    """−1 for the mirror of the reference's wavefront."""
    piston_rad: Tensor
    lower: Tensor
    """The lower level's modulus."""
    rise: Tensor
    """The upper level's field, less the lower one's."""
    error: Tensor

    def model(self, model: Microscope) -> Microscope:
        return mirrored(model, self.sign).with_values({"reference phase": self.piston_rad})

    def fields(self, pattern: Tensor) -> Tensor:
        return self.lower[:, None, None] + self.rise[:, None, None] * pattern


def two_level_start(empty: Candidate) -> Work[Candidate | None]:
    """Return a start with an arm of its own, or None if the frame shows substrate or no such pattern."""
    seen = empty.observation
    if not (seen.rig.has_arm and seen.has_flat) or len(seen.planes) > 1 or bool(empty.bare.any()):
        return None
    [guess, *_] = possible_references(empty.model, 1)
    model = with_references(empty.model, [one._replace(log_power=0.0) for one in guess])
    fields = yield from fit_fields(model, replace(tuning.STEPPED_FIELDS, steps=60), 0 * empty.fields)
    search, grey = _LevelSearch(model), torch.full_like(empty.phase[None], 0.5)
    sources = [fields, *fields.split(1)] if len(fields) == 2 else [fields]
    untried, found = sorted((_main_pattern(own, model) for own in sources), key=search.left), []
    for doubt in _DOUBTS:
        start = untried.pop(0)
        found.append(pattern := (yield from _improved(start, doubt, search, model)))
        if search.left(pattern) < min(0.6 * search.left(start), _FAILS / 2):
            untried.insert(0, pattern)
        if not (_FITS < min(map(search.left, found)) < _FAILS and untried):
            break
    if search.left(pattern := min(found, key=search.left)) > _FAILS:
        return None
    [pattern] = yield from _patterns(model, search.best(pattern), grey, _LAST_STEPS)
    levels = search.best(pattern)
    return (yield from labelled_start(replace(empty, model=levels.model(model)), levels.fields(pattern)))


def _improved(pattern: Tensor, doubt: float, search: "_LevelSearch", model: Microscope) -> Work[Tensor]:
    """At first each colour has a pattern of its own, lest one with wrong levels mislead both."""
    colours, grey = len(model.observation.wavenumbers), torch.full_like(pattern[None], 0.5)
    faded = torch.lerp(pattern, grey, doubt).expand(colours, -1, -1)
    alone: list[Tensor] = []
    shared: list[Tensor] = []
    for levels in itertools.chain(*search(pattern, _RIVALS)):
        alone.extend((yield from _patterns(model, levels, faded, _STEPS)))
    either = [own[0] for own in search(min(alone, key=search.left), 1)]
    for picks in itertools.product(either, repeat=colours):
        shared.extend((yield from _patterns(model, _paired(picks), grey, _SHARED_STEPS)))
    best: Tensor = min(shared, key=search.left)
    return best


def _paired(picks: Sequence[_Levels]) -> _Levels:
    """Take each colour's levels from its own pick."""
    return _Levels(*(torch.stack(values).diagonal() for values in zip(*picks, strict=True)))


def _main_pattern(fields: Tensor, model: Microscope) -> Tensor:
    """Return 0 or 1 by the sign of the fields' principal component."""
    parts = torch.cat([fields.real, fields.imag])
    parts -= blur(parts, 3 * model.observation.fresnel_px)
    inside = model.canvas.crop(parts).flatten(1)
    axis = torch.linalg.eigh(inside @ inside.T).eigenvectors[:, -1]
    return blur((torch.tensordot(axis, parts, 1) > 0).float(), 0.7)


class _LevelSearch:
    """The error of |lower + rise · pattern + arm|² is a quadratic form, so all levels can be tried."""

    def __init__(self, model: Microscope) -> None:
        assert model.arm is not None
        self._model, seen = model, model.observation
        bare = model.with_values({"reference phase": 0.0}).arm
        assert bare is not None
        self._arms = torch.cat([bare, bare.conj_physical()])
        self._excess = seen.planes / model.power - model.terms.reference_power[:, None, None]
        self._fringes = float((seen.planes - blur(seen.planes, 3 * seen.fresnel_px)).square().sum()) + 1e-9
        angles = torch.arange(_ANGLES, device=seen.device) * (math.tau / _ANGLES)
        lower, upper = angles.new_tensor(_MODULI).T[..., None, None]
        lower, rise, pistons = torch.broadcast_tensors(lower, upper * phasor(angles)[:, None] - lower, angles)
        self._tried = pistons.flatten(), lower.flatten(), rise.flatten()
        turn = phasor(pistons.contiguous())
        beats = (
            2 * part for z in (lower * rise, lower * turn, rise * turn.conj()) for part in (z.real, -z.imag)
        )
        squares = -torch.ones_like(lower), lower**2, rise.abs() ** 2
        self._factors = torch.stack([*squares, *beats], -1).flatten(0, 2)

    def best(self, pattern: Tensor) -> _Levels:
        [one], [other] = self(pattern, 1)
        return _Levels(
            *(own.where(one.error < other.error, its) for own, its in zip(one, other, strict=True))
        )

    def left(self, pattern: Tensor) -> float:
        """Return the share of the fringes' power that the pattern leaves, with its best levels."""
        return float(self.best(pattern).error.sum()) / self._fringes

    def __call__(self, pattern: Tensor, count: int) -> list[list[_Levels]]:
        """For the wavefront and for its mirror, return the best levels that are not neighbours."""
        model, arms = self._model, self._arms
        assert model.arm is not None
        wave = model.at_sensor((pattern + 0j).expand(arms.shape[1], -1, -1).contiguous()) - model.arm
        beats = (part for each in (wave, arms, wave * arms.conj()) for part in (each.real, each.imag))
        terms = torch.stack(
            torch.broadcast_tensors(self._excess, model.power**0, squared_modulus(wave), *beats), 2
        ).flatten(3)
        errors = ((self._factors @ (terms @ terms.mT)) * self._factors).sum(-1)
        errors, moduli = errors.unflatten(2, (len(_MODULI), _ANGLES, _ANGLES)).min(2)
        lowest = -functional.max_pool2d(-padded(errors, 2, "circular"), 5, 1)
        least, places = errors.where(errors <= lowest, torch.inf).flatten(2).topk(count, largest=False)
        places += moduli.flatten(2).gather(2, places) * _ANGLES**2
        pistons, lower, rise = self._tried
        return [
            [
                _Levels(torch.full_like(error, sign), pistons[at], lower[at], rise[at], error)
                for at, error in zip(own_places.T, own_least.T, strict=True)
            ]
            for sign, own_places, own_least in zip((1, -1), places, least, strict=True)
        ]


def _patterns(model: Microscope, levels: _Levels, start: Tensor, steps: int) -> Work[Tensor]:
    """Fit one pattern from 0 to 1 for all colours, or one for each, as `start` has them."""
    model, rise, shape = levels.model(model), levels.rise[:, None, None], start.shape
    loss, current, ahead = projection_loss(model), start, start
    variation = TotalVariation(start.contiguous(), _VARIATION)
    length = 0.7 / (squared_modulus(rise) + 0.1).sum_to_size(len(start), 1, 1)
    for step in range(steps):
        slope = (model.gradient(levels.fields(ahead), loss).fields * rise.conj()).real.sum_to_size(shape)
        moved = ahead - length * slope
        variation.smooth(moved)
        moved = moved.add_(moved - 0.5, alpha=_HARDENING * (step >= steps - _STEPS)).clamp_(0, 1)
        current, ahead = moved, torch.lerp(current, moved, 1 + step / (step + 3))
        yield None
    return current
