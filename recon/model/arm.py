"""The settings of the bench that a hologram's ground allows."""

import itertools
import math

import torch
from torch import Tensor

from recon.model.filters import polynomial_basis, resize
from recon.model.forward import BENCH_DEGREE, Bench
from recon.model.observation import Observation

_CELLS = (16, 16)
_TILTS_RAD = (-3.0, -1.0, 0.0, 1.0, 3.0)
_LEAST_GROUND = 0.15
_DRIFT_RAD = 0.6
_POWER_CHANGE = 0.1
_UNTOLD_RAD = (0.0, 0.8, -0.8, 1.6, -1.6, 2.4, -2.4)


def possible_benches(observation: Observation) -> list[Bench]:
    """Without an arm there is one. With an arm and a flat, the ground gives cos θ, which leaves two signs.

    A ground unlike the background's is put down to drift and, unless one small change of the arm's length
    explains both colours, also to the exposure.
    With an arm and no flat, the ground says nothing, and θ is sampled all round. Each colour may take its
    phase from any of the benches.
    """
    ideal, rig = Bench.ideal(observation), observation.rig
    if not rig.has_arm:
        power = _on_ground(observation.planes, observation)
        if observation.has_flat and float(observation.ground.mean()) < _LEAST_GROUND:
            # With no ground in view, light that is missing may have been absorbed; the flat stands.
            power = torch.where((power > 0.5) & (power < 1), 1, power)
        ideal.power[..., 0] = power.log()
        return [ideal]
    ratio = observation.planes.new_tensor(rig.reference_ratio)
    if not observation.has_flat:
        benches = [Bench.ideal(observation) for _ in _UNTOLD_RAD]
        for bench, phase in zip(benches, _UNTOLD_RAD, strict=True):
            bench.arm_rad[..., 0] = phase
            bench.power[..., 0] = -(1 + ratio**2 + 2 * ratio * math.cos(phase)).log()
        return benches
    calm = resize(observation.ground, _CELLS, "area").flatten() ** 4
    basis = polynomial_basis(_CELLS, BENCH_DEGREE, observation.device).flatten(1)

    def cosines(planes: Tensor) -> Tensor:
        levels = resize(planes, _CELLS, "area").flatten(-2)
        return (levels - 1 - ratio[:, None] ** 2) / (2 * ratio[:, None].clamp_min(1e-3))

    benches = [ideal]
    if (background := observation.background) is None:
        for surfaces, seen in zip(
            ideal.arm_rad.flatten(0, 1), cosines(observation.planes).flatten(0, 1), strict=True
        ):
            surfaces.copy_(_phase_surface(seen, calm + 1e-3, basis))
    else:
        ideal.arm_rad[:] = torch.stack(
            [_phase_surface(seen, torch.ones_like(calm), basis) for seen in cosines(background)]
        )
        undrifted = ideal.arm_rad.clone()
        for surface, seen in zip(
            ideal.arm_rad.flatten(0, 1), cosines(observation.planes).flatten(0, 1), strict=True
        ):
            surface[0] += _drift_rad(surface @ basis, seen, calm)
        change = (_on_ground(observation.planes, observation) / _on_ground(background, observation)).log()
        paths = (ideal.arm_rad - undrifted)[..., 0] / observation.wavenumbers.flatten()
        one_path = float((paths - paths[:, :1]).abs().max()) < 0.06 and float(paths.abs().max()) < _DRIFT_RAD
        if float(change.abs().max()) > _POWER_CHANGE and not one_path:
            benches.append(Bench.ideal(observation)._replace(arm_rad=undrifted))
            benches[-1].power[..., 0] = change
    return [bench._replace(arm_rad=sign * bench.arm_rad) for bench in benches for sign in (1, -1)]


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


def _drift_rad(phase: Tensor, cosine: Tensor, weight: Tensor) -> Tensor:
    """Return the smallest change of the phase that matches the hologram's calm ground."""
    drifts = torch.linspace(-math.pi, math.pi, 1257, device=phase.device)
    errors = (((phase + drifts[:, None]).cos() - cosine) / 0.03).square()
    return drifts[
        (errors.log1p() @ weight / max(float(weight.sum()), 2) * 20 + (drifts / _DRIFT_RAD) ** 2).argmin()
    ]
