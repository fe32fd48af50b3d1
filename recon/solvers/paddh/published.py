"""PadDH as published: ancestral sampling, each step corrected by a gradient taken through the network."""

import copy
import math
from functools import partial

import torch
from torch import Tensor

from recon.model.losses import amplitude_loss
from recon.solvers.fields import noise_offset
from recon.solvers.networks.scene import Scene
from recon.solvers.paddh.priors.prior import Prior
from recon.solvers.paddh.priors.tiles import Tiling
from recon.solvers.steps import Work

STEPS = 250
RHO = 4.0
_RHO_SIDE_PX = 256  # The gradient of a norm has a fixed length, so ρ must grow with the frame's side.


def yields(batches: int) -> int:
    return STEPS * (1 if batches == 1 else 2 * batches)


def _range(scene: Scene) -> tuple[Tensor, Tensor]:
    """Return the middle and the half-width of the maps' values, which the network takes as 0 and 1."""
    middle = torch.zeros_like(scene.first_maps[:, :1, :1])
    half = torch.ones_like(middle)
    if scene.sample == "absorbing":
        return middle - 0.5, half / 2
    if scene.holds_phase:
        lowest, highest = scene.observation.rig.step_range_rad
        middle[0], half[0] = (highest + lowest) / 2, (highest - lowest) / 2
    else:
        middle[0] = -1
    return middle, half


def sample_as_published(scene: Scene, prior: Prior, generator: torch.Generator) -> Work[Tensor]:
    """x_{t−1} = v − ρ·∇ ‖y − |P x̂0|‖, where v is the ordinary step and the gradient is by x_t."""
    seen = scene.observation
    tiling, axes = Tiling(seen.canvas, prior.tile_px), scene.axes(prior.channels)
    to_picture, to_maps = axes * prior.channels**0.5, axes.T / prior.channels**0.5
    middle, half = _range(scene)
    offset = noise_offset(seen)
    half_square = amplitude_loss(seen.values, (seen.weights > 0) / (4 * (1 + offset)), offset)
    # The norm is taken in the network's own units, over all its channels.
    rho = RHO * math.sqrt(prior.channels * math.prod(seen.canvas.seen)) / _RHO_SIDE_PX / float(half.max())
    scheduler = copy.deepcopy(prior.scheduler)
    scheduler.set_timesteps(min(STEPS, len(scheduler.betas)))

    maps = scene.first_maps
    picture = torch.tensordot(to_picture, (tiling.from_canvas(maps) - middle) / half, 1)
    for t, shift in zip(scheduler.timesteps, tiling.shifts(len(scheduler.timesteps), generator), strict=True):
        tiles = tiling.split(picture, shift, prior.channels).requires_grad_()
        batches = tiles.split(prior.batch)
        # Many batches would not fit in memory with their graphs, so each is run again for its gradient.
        again, outputs = len(batches) > 1, []
        for batch in batches:
            outputs.append(prior.output(batch.detach() if again else batch, t))
            yield partial(scene.estimate, maps)
        output = torch.cat(outputs).detach().requires_grad_()
        ordinary, clean = scheduler.step(output, t, tiles, generator=generator, return_dict=False)
        guess = tiling.to_canvas(middle + half * torch.tensordot(to_maps, tiling.join(clean, shift), 1))
        maps = guess.detach()
        value, by_maps = scene.gradient(maps, half_square)
        by_norm = by_maps / (2 * value).sqrt().clamp_min(1e-12)
        direct, by_output = torch.autograd.grad(guess, (tiles, output), by_norm, materialize_grads=True)
        through = []
        for batch, first, pull in zip(batches, outputs, by_output.split(prior.batch), strict=True):
            through.append(torch.autograd.grad(prior.output(batch, t) if again else first, batch, pull)[0])
            if again:
                yield partial(scene.estimate, maps)
        picture = tiling.join(ordinary.detach() - rho * (direct + torch.cat(through)), shift)
    return maps
