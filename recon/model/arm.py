"""The settings of the bench that a hologram's ground allows."""

import itertools
import math

import torch
from torch import Tensor

from recon.model.filters import polynomial_basis, resize
from recon.model.forward import BENCH_DEGREE, Bench
from recon.model.illumination import ground_level
from recon.model.observation import Observation

_CELLS = (16, 16)
_TILTS_RAD = (-3.0, -1.0, 0.0, 1.0, 3.0)
_DRIFT_RAD = 0.6
_UNTOLD_RAD = (0.0, 0.8, -0.8, 1.6, -1.6, 2.4, -2.4)


def possible_benches(observation: Observation) -> list[Bench]:
    """Without an arm there is one. With an arm and a flat, the ground gives cos θ, which leaves two signs.

    With an arm and no flat, the ground says nothing, and θ is sampled all round. Each colour may take its
    phase from any of the benches.
    """
    ideal, rig = Bench.ideal(observation), observation.rig
    if not rig.has_arm:
        ground = [ground_level(plane, 0)[0, 0] for plane in observation.planes.flatten(0, 1)]
        ideal.power[..., 0] = torch.stack(ground).log().view(ideal.power.shape[:2])
        return [ideal]
    ratio = observation.planes.new_tensor(rig.reference_ratio)
    if not observation.has_flat:
        benches = [Bench.ideal(observation) for _ in _UNTOLD_RAD]
        for bench, phase in zip(benches, _UNTOLD_RAD, strict=True):
            bench.arm_rad[..., 0] = phase
            bench.power[..., 0] = -(1 + ratio**2 + 2 * ratio * math.cos(phase)).log()
        return benches
    calm = resize(observation.calm, _CELLS, "area").flatten() ** 4
    basis = polynomial_basis(_CELLS, BENCH_DEGREE, observation.device).flatten(1)

    def cosines(planes: Tensor) -> Tensor:
        levels = resize(planes, _CELLS, "area").flatten(-2)
        return (levels - 1 - ratio[:, None] ** 2) / (2 * ratio[:, None].clamp_min(1e-3))

    for frame, planes in enumerate(observation.planes):
        for colour, seen in enumerate(cosines(planes)):
            if observation.background is None:
                ideal.arm_rad[frame, colour] = _phase_surface(seen, calm + 1e-3, basis)
            else:
                surface = _phase_surface(cosines(observation.background)[colour], torch.ones_like(calm), basis)
                surface[0] += _drift_rad(surface @ basis, seen, calm)
                ideal.arm_rad[frame, colour] = surface
    return [ideal, ideal._replace(arm_rad=-ideal.arm_rad)]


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
    return drifts[(errors.log1p() @ weight / max(float(weight.sum()), 2) * 20 + (drifts / _DRIFT_RAD) ** 2).argmin()]
