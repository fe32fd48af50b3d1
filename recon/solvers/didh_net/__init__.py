"""DIDH-Net (Bai et al., Photonics Research 9, 2501, 2021): an untrained decoder as the prior."""

import math
from functools import cache

import torch

from recon.errors import InputError
from recon.model.estimate import Estimate
from recon.model.observation import Observation
from recon.settings import Settings
from recon.solvers.backprop import refocused
from recon.solvers.didh_net import published, quick
from recon.solvers.didh_net.decoder import Decoder
from recon.solvers.networks.start import good_start, start_seconds
from recon.solvers.steps import Step, Steps, staged
from recon.solvers.timing import Problem, round_trip_seconds, seconds_for

_STAGE = "Fitting the decoder"
_START_SHARE = 0.5


def didh_net(observation: Observation, settings: Settings, start: Estimate | None = None) -> Steps:
    generator = torch.Generator().manual_seed(settings.seed)
    colours = len(observation.wavenumbers)
    if settings.preset == "paper":
        if settings.sample == "absorbing":
            raise InputError(
                "DIDH-Net as published finds only phase; use its default preset for an absorbing sample."
            )
        work = published.fit_as_published(refocused(observation), generator)
        estimate = yield from staged(work, _STAGE, 0, 1, 2 * colours * published.STEPS)
    else:
        scene = yield from good_start(observation, settings, _START_SHARE)
        estimate = yield from staged(
            quick.fit_quickly(scene, generator), _STAGE, _START_SHARE, 1, quick.MOST_STEPS
        )
    yield Step(1, _STAGE, lambda: estimate)


@cache
def _seconds_per_pixel(channels: int, side_px: int, device: torch.device) -> float:
    decoder = Decoder((side_px, side_px), channels, published.DOUBLINGS, 1, torch.Generator()).to(device)
    return seconds_for(lambda: decoder().sum().backward(), device) / side_px**2


def _decoder_seconds(channels: int, pixels: int, device: torch.device) -> float:
    """Time a decoder of the real size, or one large enough to have outgrown the caches."""
    side_px = min(math.ceil(math.sqrt(pixels) / 32) * 32, 288 if device.type == "cpu" else 512)
    return pixels * _seconds_per_pixel(channels, side_px, device)


def expected_seconds(problem: Problem, settings: Settings, device: torch.device) -> float:
    _, colours, rows, columns = problem
    physics_s = 3 * round_trip_seconds(problem, device)
    if settings.preset == "paper":
        return published.STEPS * (
            physics_s + colours * _decoder_seconds(published.CHANNELS, rows * columns, device)
        )
    decoder_s = _decoder_seconds(quick.CHANNELS, (rows + 128) * (columns + 128) // 4, device)
    steps = (quick.LEAST_STEPS + quick.MOST_STEPS) / 2
    return start_seconds(problem, settings, device) + steps * (physics_s + decoder_s)
