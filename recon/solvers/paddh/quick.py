"""The default sampler: a dozen steps near the hologram's own noise, with no gradient through the network.

Each step corrects x̂0 towards the hologram, adds noise up to the next level, and lets the network predict x̂0
again. It works with x_t / sqrt(ᾱ_t) = x_0 + σ·ε, in the maps' own units.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from recon.model.losses import robust_loss
from recon.model.observation import Tolerance
from recon.solvers.lbfgs import Lbfgs
from recon.solvers.networks.scene import Scene
from recon.solvers.paddh.priors.prior import Prior
from recon.solvers.paddh.priors.tiles import Tiling
from recon.solvers.steps import Work

STEPS, AVERAGED_STEPS, CORRECTIONS = 12, 5, 6
_FIRST_LEVEL, _LAST_LEVEL = 2.0, 1.25  # σ, over the noise that the hologram leaves in the maps
_REACH = 2.5
_JITTER = 0.2  # This share of σ goes in before the correction, to explore what the hologram leaves open.
_TOLERANCE = Tolerance(0.03)
_MOST_GAIN, _FULL_SCALE = 3.0, 0.9


@dataclass(frozen=True, eq=False)
class _Evidence:
    """The hologram, and how firmly it holds the maps."""

    scene: Scene
    weights: Tensor
    noise: float

    @classmethod
    def of(cls, scene: Scene) -> "_Evidence":
        seen = scene.observation
        weights = seen.tolerant(_TOLERANCE)
        weights = weights / scene.noise_excess(weights) ** 2
        each = 4 * (seen.per_wavelength(weights) * seen.planes.clamp_min(0.05)).sum(0).mean((1, 2))
        information = each @ seen.wavenumbers.flatten() ** 2 if scene.holds_phase else each.mean()
        return cls(scene, weights, float(information) ** -0.5)

    def doubted_by(self, maps: Tensor) -> "_Evidence":
        """Heed the hologram less if fitted maps cannot explain it, as when a `phase` sample also absorbs.

        Such a misfit is not white, so the prior would keep it as detail: it counts twice over.
        """
        errors = (self.scene.estimate(maps).predicted() - self.scene.observation.values).square()
        excess = max(float((errors * self.weights).mean()) ** 0.5, 1)
        return replace(self, weights=self.weights / excess**4, noise=self.noise * excess)

    def corrected(self, maps: Tensor, reach: float) -> Work[Tensor]:
        """Minimise the loss + |change|² / 2·reach². This replaces the paper's one step of size ρ."""
        loss = robust_loss(self.scene.observation.values, self.weights)

        def objective(change: Tensor) -> tuple[Tensor, Tensor]:
            value, gradient = self.scene.gradient(maps + change.view_as(maps), loss)
            return value + change @ change / (2 * reach**2), gradient.flatten() + change / reach**2

        gain = 3 / (self.noise**-2 + reach**-2)
        search = Lbfgs(objective, lambda gradient: gain * gradient, maps.new_zeros(maps.numel()))
        for _ in search.descend(CORRECTIONS):
            yield partial(self.scene.estimate, maps)
        return maps + search.point.view_as(maps)


def yields(batches: int) -> int:
    return CORRECTIONS + STEPS * (CORRECTIONS + batches)


def sample_quickly(scene: Scene, prior: Prior, generator: torch.Generator) -> Work[Tensor]:
    """Return the mean of the last few x̂0, which also evens out the tiles' seams."""
    tiling, axes = Tiling(scene.observation.canvas, prior.tile_px), scene.axes(prior.channels)
    unused = torch.eye(len(axes), device=axes.device) - axes @ axes.T
    start = clean = scene.first_maps
    evidence = _Evidence.of(scene)
    evidence = evidence.doubted_by((yield from evidence.corrected(start, 10 * evidence.noise)))

    def noise_like(maps: Tensor) -> Tensor:
        return torch.randn(maps.shape, generator=generator, device=maps.device)

    total = torch.zeros_like(start)
    for step, shift in enumerate(tiling.shifts(STEPS, generator)):
        level = _FIRST_LEVEL * (_LAST_LEVEL / _FIRST_LEVEL) ** (step / (STEPS - 1))
        sigma = level * evidence.noise
        maps = yield from evidence.corrected(clean + _JITTER * sigma * noise_like(clean), _REACH * sigma)
        # The correction has brought the hologram's own noise in, which makes up the last level.
        maps += evidence.noise * math.sqrt(max(level**2 - _LAST_LEVEL**2, 0)) * noise_like(maps)
        planes = torch.tensordot(axes, tiling.from_canvas(maps), 1)
        planes += sigma * torch.tensordot(unused, noise_like(planes), 1)
        parts = []
        for tiles in tiling.split(planes, shift, prior.channels).split(prior.batch):
            parts.append(denoised(prior, tiles, sigma))
            yield partial(scene.estimate, clean)
        found = torch.tensordot(axes.T, tiling.join(torch.cat(parts), shift), 1)
        clean = start + tiling.to_canvas(found - tiling.from_canvas(start))
        if step >= STEPS - AVERAGED_STEPS:
            total += clean
    return total / AVERAGED_STEPS


def denoised(prior: Prior, tiles: Tensor, sigma: float) -> Tensor:
    """Return x̂0 for tiles of any range: each is scaled into the network's, and gets the step t that suits."""
    centred = tiles - tiles.mean((2, 3), keepdim=True)
    extent = functional.avg_pool2d(centred, 2).abs().amax((1, 2, 3))
    gain = (_FULL_SCALE / extent).clamp_max(_MOST_GAIN * prior.channels**0.5)
    levels = prior.noise_levels
    steps = (torch.searchsorted(levels, gain * sigma) - 1).clamp_min(0)
    gain = torch.minimum(gain, levels[steps] / sigma)
    return tiles - sigma * prior.noise_in(centred * gain[:, None, None, None], steps)
