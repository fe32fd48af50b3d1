"""Second attempts at the places that do not fit, kept only where they fit better."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from recon.model.filters import blur
from recon.solvers.estimate import Work
from recon.solvers.joint.fitting.descent import Round, RoughRound, descend, descend_roughly
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search.misfit import fuse, grown, local_misfit
from recon.solvers.joint.search.smooth import SHARPENING

Attempt = Callable[[Sample, Tensor], Work[Sample]]
SETTLING = (Round(12, 0.4, 0.03), Round(12, 0.15, 0.015))
_BAD = 1.7
_WORTHWHILE = 30.0
_MOST_ATTEMPTS = 24
LOG = []


def settle(sample: Sample, free: tuple[str, ...] = (), movable: Tensor | None = None) -> Work[Sample]:
    for plan in SETTLING:
        sample = yield from descend(sample, plan, ("phase", *free), movable)
    return sample


def unexplained(sample: Sample) -> Tensor:
    """Mark where the misfit stands out, leaving out specks."""
    misfit = local_misfit(sample)
    usual = max(float(misfit[::4, ::4].quantile(0.25)) / 0.8, 1)
    return blur((misfit > _BAD * usual).float(), 1.5) > 0.6


def _zone(bad: Tensor, radius_px: float, binning: int) -> Tensor:
    return blur(grown(bad, radius_px / binning).float(), 3 / binning)


def _regrow(sample: Sample, bad: Tensor, radius_px: float) -> Work[Sample]:
    """Span the bad place smoothly, then heed the hologram from its rim inwards, as far as it agrees."""
    seen = sample.observation
    hole, movable = _zone(bad, radius_px, seen.binning), _zone(bad, radius_px + 10, seen.binning)
    heeded = seen.canvas.crop((1 - hole) ** 2)
    sample = yield from descend_roughly(sample, RoughRound(20, 0, 2, 40), (), movable, heeded)
    for _ in range(6):
        heeded = seen.canvas.crop(1 / (1 + (local_misfit(sample, 0.45) / 1.3) ** 6))
        sample = yield from descend_roughly(sample, RoughRound(5, 0, 2), (), movable, heeded)
    return (yield from settle(sample, (), movable))


def _reshape(sample: Sample, bad: Tensor, radius_px: float, change: Callable[[Sample, Tensor], Tensor]) -> Work[Sample]:
    binning = sample.observation.binning
    movable = _zone(bad, radius_px + 10, binning)
    sample = sample.with_phase(sample.phase + change(sample, _zone(bad, radius_px, binning)))
    for plan in SHARPENING[1:]:
        sample = yield from descend_roughly(sample, plan, (), movable)
    return (yield from settle(sample, (), movable))


def _sharper(width_px: float) -> Callable[[Sample, Tensor], Tensor]:
    """A peak that focuses before the sensor is first mistaken for a flatter one that focuses behind it."""

    def change(sample: Sample, zone: Tensor) -> Tensor:
        smooth = blur(sample.phase, 4 / sample.observation.binning)
        return zone * (smooth - blur(smooth, width_px / sample.observation.binning)).clamp_min(0)

    return change


def _bump(height_rad: float, width_px: float) -> Callable[[Sample, Tensor], Tensor]:
    """Raise each bad place by about a fringe, most where it fits worst."""

    def change(sample: Sample, zone: Tensor) -> Tensor:
        width = width_px / sample.observation.binning
        worst = blur(zone * local_misfit(sample).clamp_max(30), width)
        peak = blur(worst**4, 2 * width).clamp_min(0).pow(0.25) * 1.6
        return height_rad * zone * blur((worst / (peak + 1)) ** 2, 1.5).clamp_max(1.3)

    return change


def _scaled(factor: float) -> Callable[[Sample, Tensor], Tensor]:
    return lambda sample, zone: (factor - 1) * blur(zone, 8 / sample.observation.binning) * sample.phase


_ATTEMPTS: tuple[Attempt, ...] = (
    partial(_regrow, radius_px=6),
    partial(_reshape, radius_px=10, change=_sharper(14)),
    partial(_reshape, radius_px=6, change=_bump(5, 4)),
    partial(_regrow, radius_px=16),
    partial(_reshape, radius_px=20, change=_scaled(1.3)),
    partial(_reshape, radius_px=10, change=_bump(7, 7)),
    partial(_reshape, radius_px=6, change=_bump(-5, 4)),
    partial(_reshape, radius_px=20, change=_scaled(0.75)),
)


def repair(sample: Sample) -> Work[Sample]:
    """Go round the attempts until everything fits, or a whole turn has gained nothing."""
    fruitless = 0
    for turn in range(_MOST_ATTEMPTS):
        bad = unexplained(sample)
        if fruitless == len(_ATTEMPTS) or not bool(bad.any()):
            break
        rival = yield from _ATTEMPTS[turn % len(_ATTEMPTS)](sample, bad)
        sample, saving = fuse(sample, rival)
        LOG.append((turn % len(_ATTEMPTS), round(saving)))
        fruitless = 0 if saving > _WORTHWHILE else fruitless + 1
        if saving:
            sample = yield from descend(sample, SETTLING[-1])
    return sample
