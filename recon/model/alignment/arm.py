"""The settings of the bench that a hologram's ground allows."""

import itertools
import math

import torch
from torch import Tensor

from recon.model.bench import BENCH_DEGREE, Bench
from recon.model.filters import resize
from recon.model.observation import Observation
from recon.model.polynomials import Polynomials

_CELLS = (16, 16)
_TILTS_RAD = (-3.0, -1.0, 0.0, 1.0, 3.0)
_DRIFT_RAD = 0.6
_POWER_CHANGE = 0.1
_UNTOLD_RAD = (0.3, 1.0, 1.7, 2.4)
_ONE_PATH_MISFIT = 1.2


def possible_benches(observation: Observation) -> list[Bench]:
    """Return one bench without an arm. With one, return pairs of benches that differ in the sign of θ.

    With a flat the ground gives cos θ; without, θ is sampled all round. Each colour may take its phase from
    any of the benches.
    """
    if not observation.rig.has_arm:
        power = _on_ground(observation.planes, observation)
        if observation.has_flat and not observation.shows_ground:
            # Light that is missing may have been absorbed, so the flat stands.
            power = torch.where((power > 0.5) & (power < 1), 1, power)
        return [_bench(observation, 0, power.log())]
    if observation.has_flat:
        benches = _from_ground(observation)
    else:
        ratio = observation.planes.new_tensor(observation.rig.reference_ratio)
        benches = [
            _bench(observation, 0, -(1 + ratio**2 + 2 * ratio * math.cos(phase)).log())
            for phase in _UNTOLD_RAD
        ]
        for bench, phase in zip(benches, _UNTOLD_RAD, strict=True):
            bench.arm_rad[..., 0] = phase
    return [bench._replace(arm_rad=sign * bench.arm_rad) for bench in benches for sign in (1, -1)]


def _bench(observation: Observation, arm_rad: Tensor | float, log_power: Tensor | float) -> Bench:
    bench = Bench.ideal(observation)
    bench.arm_rad[:], bench.power[..., 0] = arm_rad, log_power
    return bench


def _from_ground(observation: Observation) -> list[Bench]:
    """A ground unlike the background's is put down to drift.

    Unless one small change of the arm's length explains both colours, the exposure may have changed instead.
    """
    ratio = observation.planes.new_tensor(observation.rig.reference_ratio)[:, None]
    calm = resize(observation.ground, _CELLS, "area").flatten() ** 4
    basis = Polynomials(_CELLS, BENCH_DEGREE, observation.device).basis().flatten(1)

    def cosines(planes: Tensor) -> Tensor:
        return (resize(planes, _CELLS, "area").flatten(-2) - 1 - ratio**2) / (2 * ratio.clamp_min(1e-3))

    seen = cosines(observation.planes)
    if observation.background is None:
        surfaces = torch.stack([_phase_surface(cosine, calm + 1e-3, basis) for cosine in seen.flatten(0, 1)])
        return [_bench(observation, surfaces.unflatten(0, seen.shape[:2]), 0)]
    before = torch.stack(
        [_phase_surface(cosine, torch.ones_like(calm), basis) for cosine in cosines(observation.background)]
    )

    def misfits(drifts: Tensor) -> Tensor:
        """Turn (trial, 1, wavelength) drifts into (trial, frame, wavelength), under 1 if they fit."""
        errors = (((before @ basis + drifts[..., None]).cos() - seen) / 0.03).square()
        return errors.log1p() @ calm / max(float(calm.sum()), 2)

    trials = torch.linspace(-math.pi, math.pi, 1257, device=observation.device)[:, None, None]
    drifted = _bench(observation, before, 0)
    drifted.arm_rad[..., 0] += trials.flatten()[(20 * misfits(trials) + (trials / _DRIFT_RAD) ** 2).argmin(0)]
    change = (
        _on_ground(observation.planes, observation) / _on_ground(observation.background, observation)
    ).log()
    paths = trials[trials.abs() < _DRIFT_RAD][:, None, None] * observation.wavenumbers.flatten()
    # Each colour's surface is known only up to its sign.
    either = torch.minimum(misfits(paths), misfits(-paths))
    if float(change.abs().max()) < _POWER_CHANGE or float(either.amax(2).amin(0).max()) < _ONE_PATH_MISFIT:
        return [drifted]
    return [drifted, _bench(observation, before, change)]


def _on_ground(planes: Tensor, observation: Observation) -> Tensor:
    """Return each plane's mean over the ground, or over everything where there is none."""
    weight = observation.ground + 1e-3
    return ((planes * weight).sum((-2, -1)) / weight.sum()).clamp_min(1e-3)


def _phase_surface(cosine: Tensor, weight: Tensor, basis: Tensor) -> Tensor:
    """Fit the flattest polynomial θ with this cos θ, by Gauss-Newton from many tilts at once."""
    starts = itertools.product((0.3, 1.1, 2.0, 2.8), _TILTS_RAD, _TILTS_RAD)
    terms = cosine.new_tensor([[*start, 0, 0, 0] for start in starts])
    weight = weight / weight.sum()
    ridge = cosine.new_tensor([0, 1, 1, 5, 5, 5]) * 2e-5
    for damping in torch.logspace(-1, -4, 25).tolist():
        phase = terms @ basis
        slope = -phase.sin()[:, None] * basis
        normal = (slope * weight) @ slope.mT + (ridge + damping).diag()
        pull = ((slope * weight) @ (cosine - phase.cos())[..., None])[..., 0] - ridge * terms
        terms = terms + torch.linalg.solve(normal, pull)
    cost = ((terms @ basis).cos() - cosine).square() @ weight + terms.square() @ ridge
    return terms[cost.argmin()]
