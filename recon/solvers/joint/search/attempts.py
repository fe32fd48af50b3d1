"""Ways to push a place that does not fit on to another fringe. Lengths are in sensor pixels."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage
from skimage.morphology import reconstruction
from torch import Tensor

from recon.model.filters import blur
from recon.model.observation import Tolerance
from recon.solvers.estimate import Work
from recon.solvers.joint.fitting.descent import RoughRound, descend_roughly
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search.misfit import grown, local_misfit
from recon.solvers.joint.search.smooth import SHARPENING, path_correction

Attempt = Callable[[Sample, Tensor], Work[tuple[Sample, Tensor]]]
"""Takes a sample and its bad places; returns a rival, and where that was free to move."""
Change = Callable[[Sample, Tensor], Tensor]
"""Takes a sample and a soft zone; returns what to add to the phase."""


def _zone(sample: Sample, bad: Tensor, radius_px: float) -> Tensor:
    binning = sample.observation.binning
    return blur(grown(bad, radius_px / binning).float(), 3 / binning)


def _regrow(sample: Sample, bad: Tensor) -> Work[tuple[Sample, Tensor]]:
    """Span the bad place smoothly, then heed the hologram again from the rim inwards, as far as it agrees."""
    crop, movable = sample.observation.canvas.crop, _zone(sample, bad, 16)
    heeded = crop((1 - _zone(sample, bad, 6)) ** 2)
    sample = yield from descend_roughly(sample, RoughRound(20, 0, 2, 40), (), movable, heeded)
    for _ in range(6):
        heeded = crop(1 / (1 + (local_misfit(sample, Tolerance(0.45, 0.15)) / 1.3) ** 6))
        sample = yield from descend_roughly(sample, RoughRound(5, 0, 2), (), movable, heeded)
    return sample, movable


def _reshape(sample: Sample, bad: Tensor, radius_px: float, change: Change) -> Work[tuple[Sample, Tensor]]:
    """With an arm, the path is then read again as a correction, which is easier once the slopes are right."""
    seen, movable = sample.observation, _zone(sample, bad, radius_px + 10)
    sample = sample.with_phase(sample.phase + change(sample, _zone(sample, bad, radius_px)))
    if seen.rig.has_arm:
        sample = sample.with_phase(sample.phase + (yield from path_correction(sample, movable)))
    for plan in SHARPENING[1:]:
        sample = yield from descend_roughly(sample, plan, (), movable)
    return sample, movable


def _sharper(sample: Sample, zone: Tensor) -> Tensor:
    """A peak that focuses before the sensor is first mistaken for a flatter one that focuses behind it."""
    smooth = blur(sample.phase, 4 / sample.observation.binning)
    return zone * (smooth - blur(smooth, 14 / sample.observation.binning)).clamp_min(0)


def _bump(sample: Sample, zone: Tensor, height_rad: float, width_px: float) -> Tensor:
    """Raise each bad place by about a fringe, most where it fits worst."""
    width = width_px / sample.observation.binning
    worst = blur(zone * local_misfit(sample).clamp_max(30), width)
    peak = blur(worst**4, 2 * width).clamp_min(0).pow(0.25) * 1.6
    return height_rad * zone * blur((worst / (peak + 1)) ** 2, 1.5).clamp_max(1.3)


def _taller(sample: Sample, zone: Tensor, factor: float) -> Tensor:
    return (factor - 1) * blur(zone, 8 / sample.observation.binning) * sample.phase


def _cone(sample: Sample, zone: Tensor, rad_per_px: float, misfit: float) -> Tensor:
    """Unfold a summit that reads as a crater, as the fringes nearly mirror about some heights."""
    seen = sample.observation
    worst = blur(zone * local_misfit(sample).clamp_max(3 * misfit), 5 / seen.binning)
    crater = ndimage.binary_fill_holes((worst > misfit).cpu().numpy())
    depth_px = sample.phase.new_tensor(ndimage.distance_transform_edt(crater) * seen.binning)
    smooth = blur(sample.phase, 8 / seen.binning)
    return (depth_px / 6).clamp_max(1) * (smooth - sample.phase) + rad_per_px * blur(
        depth_px, 6 / seen.binning
    )


def _mirrored(sample: Sample, zone: Tensor, breach_px: float) -> Tensor:
    """Turn each crater inside out about its rim. The frame's edge closes one that it cuts."""
    seen = sample.observation
    smooth = seen.canvas.crop(blur(sample.phase, 4 / seen.binning)).cpu().numpy()
    closed = ndimage.grey_closing(smooth, round(breach_px / seen.binning))
    level = reconstruction(np.where(closed < 1, closed, closed.max()), closed, "erosion")
    filled = seen.canvas.extend(sample.phase.new_tensor(level))
    depth = blur(filled - seen.canvas.extend(sample.phase.new_tensor(smooth)), 3 / seen.binning)
    within = (depth > 0.5) & grown(zone > 0.5, 30 / seen.binning)
    return blur(within.float(), 3 / seen.binning) * (filled + depth - sample.phase)


def _attempt(radius_px: float, change: Callable[..., Tensor], **sizes: float) -> Attempt:
    return partial(_reshape, radius_px=radius_px, change=partial(change, **sizes))


WITHOUT_ARM: tuple[Attempt, ...] = (
    _regrow,
    _attempt(10, _sharper),
    _attempt(6, _bump, height_rad=5, width_px=4),
    _attempt(4, _cone, rad_per_px=0.25, misfit=2),
    _attempt(10, _bump, height_rad=7, width_px=7),
    _attempt(20, _taller, factor=1.3),
)
WITH_ARM: tuple[Attempt, ...] = (
    _attempt(4, _cone, rad_per_px=0.28, misfit=3.5),
    _attempt(6, _bump, height_rad=5, width_px=4),
    _regrow,
    _attempt(4, _cone, rad_per_px=0.2, misfit=1.6),
    _attempt(6, _bump, height_rad=-5, width_px=4),
    _attempt(4, _cone, rad_per_px=0.45, misfit=2.2),
    _attempt(10, _sharper),
    _attempt(16, _mirrored, breach_px=30),
)
