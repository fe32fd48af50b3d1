"""The likeliest phases of the reference arm, from the hologram's brightness with diffraction left out.

Each place then reads |a·exp(i·k·L) + R|², with a modulus a and a thickness L that all colours share. Summing
over a and L ranks the guesses even where no substrate is in view. It hardly tells a guess from its mirror;
only a fit of the fringes does.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from recon.model.alignment.levels import bare_substrate, fringe_free
from recon.model.alignment.wavefront import (
    CELLS,
    View,
    Wavefront,
    as_in_view,
    fit_wavefronts,
    measured_wavefront,
    unknown_wavefront,
)
from recon.model.grid.filters import blur, resize
from recon.model.instrument.microscope import Microscope
from recon.model.instrument.parameters import Part

_PLACES, _INDEPENDENT_PLACES = 26**2, 60
_DRIFTS = 36
_STEADY_RAD = 0.3  # Half the arms drift by no more than this between two frames; the rest by anything.
_PATH_STEP_RAD, _MOST_PATH_RAD = 0.25, 14.0
_MODULI = (0.6, 0.8, 0.9, 1, 1.1, 1.25, 1.45)
# Kinds of sample: the bare share of the frame, the usual thickness in radians, and the modulus's spread.
_SAMPLES = ((0.3, 3.5, 0.25), (0.0, 1.0, 0.08), (0.0, 2.0, 0.1))
_STRAY_CHANCE = 0.02
_ERROR = 0.08  # of a place's brightness, relative to the mean of the fringes
_ALIKE_RAD = 0.6
_UNLIKELY = 20.0  # in the logarithm of the chance
_EXPOSURE_CHANGE, _EXPOSURE_COST = 0.1, 5.0


class Reference(NamedTuple):
    """One guess at one colour's arm."""

    wavefront: Wavefront
    drift_rad: float
    sign: int
    log_power: float

    @property
    def phase_rad(self) -> Tensor:
        phase = self.wavefront.phase_rad.clone()
        phase[0, 0] += self.drift_rad
        return self.sign * phase


Guess = tuple[Reference, ...]
"""One for each colour."""


def with_references(model: Microscope, guess: Sequence[Reference]) -> Microscope:
    nominal = torch.stack([one.phase_rad for one in guess])
    alone = torch.eye(len(guess), device=nominal.device)[:, None, :, None, None]
    modes = [one.wavefront.modes_rad[:, None, None] * row for one, row in zip(guess, alone, strict=True)]
    parameters = model.parameters.with_parts(
        {"wavefront": Part("reference_rad", torch.cat(modes), 1.0, nominal)}
    )
    visibility = nominal.new_tensor([one.wavefront.visibility - 1 for one in guess])
    visibility -= parameters.parts["visibility"].centre
    power = nominal.new_tensor([one.log_power for one in guess] * len(model.power))
    return model.at(parameters.centred_on({"power": power}).with_values({"visibility": visibility}))


def mirrored(model: Microscope, signs: Tensor) -> Microscope:
    """Return the microscope as `with_references` made it, with each colour's phase times its sign."""
    part = model.parameters.parts["wavefront"]
    part = replace(part, nominal=part.nominal * signs[:, None, None])
    return model.at(model.parameters.with_parts({"wavefront": part}), ["reference_rad"])


def without_flat(drift_rad: float, ratio: float, device: torch.device) -> Reference:
    """The values are then 1 on the substrate, whatever the phase."""
    level = max(1 + ratio**2 + 2 * ratio * math.cos(drift_rad), 0.05)
    return Reference(unknown_wavefront(device), drift_rad, 1, -math.log(level))


class _Trials(NamedTuple):
    """All of one colour's references: the second half mirrors the first."""

    references: list[Reference]
    cost: Tensor
    chances: Tensor
    """(place, reference, state): that of the place's brightness, for each modulus and thickness."""
    alike: Tensor
    """(reference, reference): whether two would lead a fit to the same end."""


def possible_references(model: Microscope, most: int) -> list[Guess]:
    """Return the likeliest guess and its mirror, any likely one without drift, and others up to `most`."""
    places = _Places(model)
    colours = [places.trials(colour) for colour in range(len(model.observation.wavenumbers))]
    costs = places.cost(*(own.chances for own in colours))
    costs += colours[0].cost if len(colours) == 1 else colours[0].cost[:, None] + colours[1].cost
    if len(colours) == 2 and model.observation.has_flat:  # Another exposure changes both colours.
        first, second = (costs.new_tensor([one.log_power for one in own.references]) for own in colours)
        costs.masked_fill_(first[:, None] != second, torch.inf)
    unlikely, found = float(costs.min()) + _UNLIKELY, []

    def likeliest() -> tuple[int, ...]:
        return tuple(int(index) for index in torch.unravel_index(costs.argmin(), costs.shape))

    def take(choice: tuple[int, ...], limit: float) -> None:
        if float(costs[choice]) < limit:
            found.append(tuple(own.references[index] for own, index in zip(colours, choice, strict=True)))
            near = [own.alike[index] for own, index in zip(colours, choice, strict=True)]
            costs.masked_fill_(near[0] if len(near) == 1 else near[0][:, None] & near[1], torch.inf)

    best, half = likeliest(), len(costs) // 2
    take(best, math.inf)
    take(tuple((index + half) % (2 * half) for index in best), math.inf)
    if model.observation.background is not None:
        for steady in itertools.product((0, half), repeat=len(colours)):
            take(steady, unlikely if places.shows_substrate else math.inf)
    for _ in range(max(most - len(found), 0)):
        take(likeliest(), unlikely)
    return found


class _Places:
    """A grid of places in the first frame, and the states that the sample may have at each."""

    def __init__(self, model: Microscope) -> None:
        self._seen = seen = model.observation
        stride = min(math.ceil(math.sqrt(math.prod(seen.canvas.seen) / _PLACES)), min(seen.canvas.seen))
        few = (..., slice(stride // 2, None, stride), slice(stride // 2, None, stride))
        self._over_frame = model.over_frame.sampled(stride // 2, stride)
        width_px = max(seen.fresnel_px / 5, 1)
        smooth = blur(seen.planes[0], width_px)
        self._brightness = smooth[few].flatten(1)
        # Fringes, which this picture leaves out, count as noise.
        self._fringes = blur((smooth - blur(smooth, 2 * width_px)).square(), width_px)[few].flatten(1)
        paths = torch.arange(0, _MOST_PATH_RAD, _PATH_STEP_RAD, device=seen.device)
        moduli, self._priors = paths.new_tensor(_MODULI), []
        self._bare = bare_substrate(seen)
        self.shows_substrate = bool(self._bare.any())
        bare = self._bare[few].reshape(-1, 1, 1)
        for gaps, usual_rad, width in _SAMPLES[: 1 if bool(bare.any()) else None]:
            thick = (-paths / usual_rad).exp() if gaps else (-2 * (paths / usual_rad - 1) ** 2).exp()
            prior = ((-0.5 * ((moduli[:, None] - 1) / width) ** 2).exp() * thick).flatten()
            empty = torch.arange(len(prior), device=seen.device) == _MODULI.index(1) * len(paths)
            self._priors.append(
                torch.lerp(prior / prior.sum() + 1e-12, empty.float(), gaps + (0.98 - gaps) * bare)
            )
        self._moduli, self._paths = (axis.flatten() for axis in torch.meshgrid(moduli, paths, indexing="ij"))

    def cost(self, first: Tensor, *second: Tensor) -> Tensor:
        """Return the negative log-likelihood of each reference, or pair, with the sample that suits it."""
        chances = (
            (first * prior) @ second[0].mT if second else (first * prior).sum(2) for prior in self._priors
        )
        costs = [-each.add_(_STRAY_CHANCE).log_().mean(0) for each in chances]
        return torch.stack(costs).amin(0) * _INDEPENDENT_PLACES

    def trials(self, colour: int) -> _Trials:
        """Try each wavefront that the background allows, and keep the one that suits the hologram."""
        seen, ratio = self._seen, self._seen.rig.reference_ratio[colour]
        if not seen.has_flat:
            return self._drifted(colour, unknown_wavefront(seen.device))

        def cosines(planes: Tensor) -> Tensor:
            return (resize(planes[colour], CELLS, "area").flatten() - 1 - ratio**2) / (2 * max(ratio, 1e-3))

        usable = resize(self._bare, CELLS, "area") if bool(self._bare.any()) else fringe_free(seen, CELLS)
        hologram = View(cosines(seen.planes[0]), usable.flatten())
        measured = measured_wavefront(seen, colour)
        if seen.background is None:
            wavefronts = [measured] if measured else fit_wavefronts(hologram)
        else:
            empty = View(cosines(seen.background), torch.ones_like(hologram.usable))
            measured = measured and as_in_view(measured, empty)
            wavefronts = [measured] if measured else fit_wavefronts(empty, hologram)
        return min(
            (self._drifted(colour, wavefront) for wavefront in wavefronts),
            key=lambda own: float((self.cost(own.chances) + own.cost).min()),
        )

    def _drifted(self, colour: int, wavefront: Wavefront) -> _Trials:
        seen, ratio = self._seen, self._seen.rig.reference_ratio[colour]
        states = []  # each a drift, the logarithm of the power, and a cost
        for drift in (math.remainder(math.tau * step / _DRIFTS, math.tau) for step in range(_DRIFTS)):
            if seen.has_flat:
                steady = math.exp(-0.5 * (drift / _STEADY_RAD) ** 2) * math.sqrt(math.tau) / _STEADY_RAD
                states.append((drift, 0.0, -math.log1p(steady)))
            else:
                states.append((drift, without_flat(drift, ratio, seen.device).log_power, 0.0))
        change = self._exposure_change()
        states.append((0.0, change, _EXPOSURE_COST if abs(change) > _EXPOSURE_CHANGE else math.inf))
        references = [
            Reference(wavefront, drift, sign, power) for sign in (1, -1) for drift, power, _ in states
        ]
        _, log_power, cost = self._paths.new_tensor(states * 2).T
        phase = self._over_frame.surface(torch.stack([one.phase_rad for one in references])).flatten(1)
        power, delay = log_power.exp()[:, None], self._paths * seen.wavenumbers[colour, 0]
        beat = 2 * ratio * wavefront.visibility * self._moduli
        waves = torch.stack([self._moduli**2 + ratio**2, beat * delay.cos(), beat * delay.sin()])
        arms = torch.stack([torch.ones_like(phase), phase.cos(), phase.sin()], -1)
        variance = ((_ERROR * power * (1 + ratio**2)) ** 2 + 2 * self._fringes[colour])[..., None]
        errors = ((arms * power[..., None]) @ waves).sub_(self._brightness[colour, :, None]).square_()
        chances = errors.mul_(-0.5 / variance).clamp_min_(-30).exp_().mul_((math.tau * variance).rsqrt())
        turns = arms[..., 1:].flatten(1)
        alike = turns @ turns.T > math.cos(_ALIKE_RAD) * phase.shape[1]
        if seen.has_flat:
            alike &= log_power[:, None] == log_power
        return _Trials(references, cost + 2 * wavefront.cost, chances.transpose(0, 1), alike)

    def _exposure_change(self) -> float:
        """Return the logarithm of the usual factor between the hologram and the background."""
        if self._seen.background is None:
            return 0.0
        both = self._seen.planes[0], self._seen.background
        later, before = (resize(planes, CELLS, "area").clamp_min(0.01) for planes in both)
        return float((later / before).log().median())
