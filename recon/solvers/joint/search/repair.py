"""Second attempts at the places that do not fit, kept only where they fit better."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from recon.model.filters import blur
from recon.model.observation import Tolerance
from recon.solvers.estimate import Work
from recon.solvers.joint.fitting.descent import RoughRound, Round, descend, descend_roughly
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search.misfit import fuse, grown, local_misfit, unexplained
from recon.solvers.joint.search.smooth import PATH_STEP_RAD, SHARPENING, path_at_sensor

Attempt = Callable[[Sample, Tensor], Work[Sample]]
SETTLING = (Round(12, 0.4, 0.03), Round(12, 0.15, 0.015))
_SUSPECT = Tolerance(0.1, 0.08)
_WORTHWHILE = 30.0
_MOST_ATTEMPTS = 21


def settle(sample: Sample, free: tuple[str, ...] = (), movable: Tensor | None = None) -> Work[Sample]:
    for plan in SETTLING:
        sample = yield from descend(sample, plan, (*sample.maps, *free), movable)
    return sample


def _zone(bad: Tensor, radius_px: float, binning: int) -> Tensor:
    return blur(grown(bad, radius_px / binning).float(), 3 / binning)


def _span(sample: Sample, bad: Tensor, radius_px: float) -> Work[tuple[Sample, Tensor]]:
    """Ignore the hologram at the bad places, so that the map spans them smoothly; also say what may move."""
    seen = sample.observation
    hole, movable = _zone(bad, radius_px, seen.binning), _zone(bad, radius_px + 10, seen.binning)
    heeded = seen.canvas.crop((1 - hole) ** 2)
    return (yield from descend_roughly(sample, RoughRound(20, 0, 2, 40), (), movable, heeded)), movable


def _repath(sample: Sample, bad: Tensor, radius_px: float) -> Work[Sample]:
    """With an arm, read the path again, now as a correction to a smooth span that has the right slopes."""
    seen = sample.observation
    sample, movable = yield from _span(sample, bad, radius_px)
    paths = torch.arange(-14, 29, device=seen.device) * PATH_STEP_RAD
    bias = (3.02 - 3 * seen.canvas.crop(movable))[:, None] * paths.abs()[:, None]
    sample = sample.with_phase(sample.phase + movable * path_at_sensor(sample, paths, bias))
    return (yield from _sharpen(sample, movable))


def _sharpen(sample: Sample, movable: Tensor) -> Work[Sample]:
    for plan in SHARPENING[1:]:
        sample = yield from descend_roughly(sample, plan, (), movable)
    return (yield from settle(sample, (), movable))


def _regrow(sample: Sample, bad: Tensor, radius_px: float) -> Work[Sample]:
    """Heed the hologram again from the rim of a span inwards, as far as it agrees."""
    seen = sample.observation
    sample, movable = yield from _span(sample, bad, radius_px)
    for _ in range(6):
        heeded = seen.canvas.crop(1 / (1 + (local_misfit(sample, Tolerance(0.45, 0.15)) / 1.3) ** 6))
        sample = yield from descend_roughly(sample, RoughRound(5, 0, 2), (), movable, heeded)
    return (yield from settle(sample, (), movable))


def _reshape(
    sample: Sample, bad: Tensor, radius_px: float, change: Callable[[Sample, Tensor], Tensor]
) -> Work[Sample]:
    binning = sample.observation.binning
    movable = _zone(bad, radius_px + 10, binning)
    sample = sample.with_phase(sample.phase + change(sample, _zone(bad, radius_px, binning)))
    return (yield from _sharpen(sample, movable))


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
    partial(_reshape, radius_px=10, change=_bump(7, 7)),
    partial(_reshape, radius_px=20, change=_scaled(1.3)),
    partial(_reshape, radius_px=6, change=_bump(-5, 4)),
)
_ARM_ATTEMPTS: tuple[Attempt, ...] = (
    partial(_repath, radius_px=4),
    partial(_reshape, radius_px=6, change=_bump(5, 4)),
    partial(_regrow, radius_px=6),
    partial(_reshape, radius_px=10, change=_bump(7, 7)),
    partial(_repath, radius_px=10),
    partial(_reshape, radius_px=10, change=_sharper(14)),
    partial(_reshape, radius_px=14, change=_bump(11, 9)),
)


def repair(sample: Sample) -> Work[Sample]:
    """Go round the attempts until everything fits, or a whole turn has gained nothing."""
    fruitless, attempts = 0, _ARM_ATTEMPTS if sample.observation.rig.has_arm else _ATTEMPTS
    for turn in range(_MOST_ATTEMPTS):
        bad = unexplained(sample, _SUSPECT)
        if fruitless == len(attempts) or not bool(bad.any()):
            break
        rival = yield from attempts[turn % len(attempts)](sample, bad)
        sample, saving = fuse(sample, rival)
        fruitless = 0 if saving > _WORTHWHILE else fruitless + 1
        if saving:
            sample = yield from descend(sample, SETTLING[-1])
    return sample
