"""The default fit: one small decoder for all colours draws what the start leaves unexplained."""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from recon.model.estimate import Estimate
from recon.model.grid.filters import resize
from recon.model.losses import robust_loss
from recon.model.observation import Tolerance
from recon.solvers.didh_net.decoder import Decoder
from recon.solvers.networks.scene import Scene
from recon.solvers.steps import Work

CHANNELS, LEAST_STEPS, MOST_STEPS = 32, 40, 160
_DOUBLINGS = 4
_RATE, _WARM_UP_STEPS = 0.01, 10
_SCALE = 0.03  # The change in the maps for a decoder output of 1.
_HOLD = 3.0  # Keeps wide, faint changes, which a hologram hardly shows, from drifting.
_TOLERANCE = Tolerance(0.03)
_CHECK_EVERY = 10


def fit_quickly(scene: Scene, generator: torch.Generator) -> Work[Estimate]:
    """Stop once the misfit is down to the noise: from there on, only noise is left to fit."""
    seen, start = scene.observation, scene.first_maps
    rows, columns = shape = seen.canvas.shape
    coarseness = 2 if seen.pupil_per_px <= 0.36 else 1
    decoder = Decoder(
        (rows // coarseness, columns // coarseness), CHANNELS, _DOUBLINGS, len(start), generator
    )
    torch.nn.init.zeros_(decoder.to(seen.device).head)
    adam = torch.optim.Adam(decoder.parameters(), fused=True)
    weights = seen.tolerant(_TOLERANCE)
    loss, enough = robust_loss(seen.values, weights), 1.02 * scene.noise_excess(weights)

    def misfit(maps: Tensor) -> float:
        errors = scene.estimate(maps).predicted() - seen.values
        return float(((errors.square_() * seen.weights).sum() / (seen.weights > 0).sum()).sqrt())

    for step in range(MOST_STEPS + 1):
        change = _SCALE * resize(decoder(), shape)
        maps = start + change.detach()
        if step == MOST_STEPS or (
            step >= LEAST_STEPS and step % _CHECK_EVERY == 0 and misfit(maps) <= enough
        ):
            break
        yield partial(scene.estimate, maps)
        adam.zero_grad()
        change.backward(scene.gradient(maps, loss)[1].add_(change.detach(), alpha=_HOLD))
        adam.param_groups[0]["lr"] = _RATE * min((step + 1) / _WARM_UP_STEPS, 1, 3 * (1 - step / MOST_STEPS))
        adam.step()
    found = scene.estimate(maps)
    return replace(
        found, details={**found.details, "decoder_steps": step, "misfit_of_the_start": misfit(start)}
    )
