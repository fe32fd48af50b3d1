"""PadDH (Zhang, Liu and Lam, Optics Express 32, 10444, 2024): a pretrained diffusion model as the prior."""

import math
from collections.abc import Generator
from dataclasses import replace
from functools import cache
from pathlib import Path

import torch
from torch.nn import functional

from recon.model.estimate import Estimate
from recon.model.observation import Observation
from recon.settings import Settings
from recon.solvers.cs import first_estimate
from recon.solvers.networks.scene import Scene
from recon.solvers.networks.start import good_start, start_seconds
from recon.solvers.paddh import published, quick
from recon.solvers.paddh.ensemble import Ensemble
from recon.solvers.paddh.priors import download
from recon.solvers.paddh.priors.prior import Prior, fastest_dtype, load_prior
from recon.solvers.paddh.priors.tiles import tiles_across
from recon.solvers.steps import Step, Steps, staged
from recon.solvers.timing import Problem, round_trip_seconds, seconds_for

_START_SHARE = 0.05
_DEFAULT_TILE_PX = 32
_CONVOLUTIONS_PER_TILE = 60  # What the default network costs, in 3 × 3 convolutions of 128 channels.
_GRADIENT_COST = 3.4  # A pass for x̂0 and one forward and back for the gradient, over a plain pass.


def paddh(observation: Observation, settings: Settings, start: Estimate | None = None) -> Steps:
    first = first_estimate(observation, settings.sample)
    prior = yield from _prior(settings, first)
    if settings.preset == "paper":
        scene = Scene(first, settings.sample)
        sampler, yields = published.sample_as_published, published.yields
    else:
        scene = yield from good_start(observation, settings, _START_SHARE)
        sampler, yields = quick.sample_quickly, quick.yields
    ensemble = Ensemble()
    pictures = len(scene.axes(prior.channels)) // prior.channels
    batches = math.ceil(pictures * _tiles(observation.canvas.seen, prior.tile_px) / prior.batch)
    marks = torch.linspace(_START_SHARE, 1, settings.repeats + 1, dtype=torch.float64).tolist()
    for index in range(settings.repeats):
        work = sampler(scene, prior, torch.Generator(observation.device).manual_seed(settings.seed + index))
        stage = "Sampling" + f", seed {index + 1} of {settings.repeats}" * (settings.repeats > 1)
        show = ensemble.mean if index else None
        maps = yield from staged(work, stage, marks[index], marks[index + 1], yields(batches), show)
        ensemble.add(scene.estimate(maps))
    mean = ensemble.mean()
    details = {**mean.details, "prior": settings.prior or download.REPOSITORY}
    yield Step(1, "Sampling", lambda: replace(mean, details=details))


def _prior(settings: Settings, shown: Estimate) -> Generator[Step, None, Prior]:
    if settings.prior:
        path = Path(settings.prior)
    else:
        path = yield from download.default_folder(lambda stage: Step(0, stage, lambda: shown))
    yield Step(0, "Loading the prior", lambda: shown)
    return load_prior(path, shown.model.observation.device)


def _tiles(shape: tuple[int, ...], tile_px: int) -> int:
    return math.prod(tiles_across(side, tile_px) for side in shape)


@cache
def _tile_seconds(path: str | None, device: torch.device) -> tuple[int, float]:
    """Return a tile's side and its time. The default prior is costed without loading or downloading it."""
    if path:
        prior = load_prior(Path(path), device)
        tiles = torch.zeros(prior.batch, prior.channels, prior.tile_px, prior.tile_px, device=device)
        tries = 1 if prior.batch == 1 and device.type == "cpu" else 2
        return prior.tile_px, seconds_for(lambda: prior.output(tiles, torch.tensor(0)), device, tries) / len(
            tiles
        )
    count = 6 if device.type == "cpu" else 192
    planes, kernel = (
        torch.ones(shape, device=device, dtype=fastest_dtype(device)).to(memory_format=torch.channels_last)
        for shape in ((count, 128, _DEFAULT_TILE_PX, _DEFAULT_TILE_PX), (128, 128, 3, 3))
    )
    seconds = seconds_for(lambda: functional.conv2d(planes, kernel, padding=1), device, 4)
    return _DEFAULT_TILE_PX, _CONVOLUTIONS_PER_TILE * seconds / count


def expected_seconds(problem: Problem, settings: Settings, device: torch.device) -> float:
    tile_px, each_s = _tile_seconds(settings.prior, device)
    network_s, physics_s = each_s * _tiles(problem[2:], tile_px), 3 * round_trip_seconds(problem, device)
    if settings.preset == "paper":
        return settings.repeats * published.STEPS * (_GRADIENT_COST * network_s + physics_s)
    sampling_s = quick.STEPS * (network_s + (quick.CORRECTIONS + 1) * physics_s)
    return start_seconds(problem, settings, device) + settings.repeats * sampling_s
