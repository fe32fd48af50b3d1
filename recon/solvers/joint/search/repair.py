"""Pushing a place that does not fit on to another fringe order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from scipy import ndimage
from torch import Tensor

from recon.model.grid.filters import blur, grown
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.fitting.descent import descend
from recon.solvers.joint.search.fusion import fuse, local_misfit, unexplained
from recon.solvers.joint.search.smooth import reread
from recon.solvers.steps import Work

Attempt = Callable[[Candidate, Tensor], Work[tuple[Candidate, Tensor]]]
"""Takes a candidate and its bad places; returns a rival, and where that was free to move."""


def repair(candidate: Candidate) -> Work[Candidate]:
    """Go round the attempts until everything fits, or a whole turn has gained nothing."""
    fruitless, attempts = 0, _WITH_ARM if candidate.observation.rig.has_arm else _WITHOUT_ARM
    for turn in range(tuning.MOST_REPAIRS):
        bad = unexplained(candidate)
        if fruitless == len(attempts) or not bool(bad.any()):
            break
        name, attempt = attempts[turn % len(attempts)]
        rival, movable = yield from attempt(candidate, bad)
        rival = yield from descend(replace(rival, starts=(name,)), tuning.SETTLING, (), movable)
        candidate, saving = fuse(candidate, rival)
        fruitless = 0 if saving > tuning.WORTHWHILE else fruitless + 1
        if saving:
            candidate = yield from descend(candidate, tuning.SETTLING[-1:])
    return candidate


def _zone(candidate: Candidate, bad: Tensor, fringes: float) -> Tensor:
    fringe_px = candidate.observation.fresnel_px
    return blur(grown(bad, fringes * fringe_px).float(), fringe_px / 5)


def _regrown(candidate: Candidate, bad: Tensor) -> Work[tuple[Candidate, Tensor]]:
    """Span the bad place smoothly, then follow the hologram from the rim inwards, as far as it agrees."""
    crop, movable = candidate.model.canvas.crop, _zone(candidate, bad, 1.1)
    weights = crop((1 - _zone(candidate, bad, 0.4)) ** 2)
    candidate = yield from descend(candidate, [tuning.SPANNING], (), movable, weights)
    for plan in tuning.REGROWING:
        weights = crop(1 / (1 + (local_misfit(candidate, tuning.AGREEING) / 1.3) ** 6))
        candidate = yield from descend(candidate, [plan], (), movable, weights)
    return candidate, movable


def _cone(
    candidate: Candidate, bad: Tensor, rad_per_fringe: float, misfit: float
) -> Work[tuple[Candidate, Tensor]]:
    """Unfold a summit that reads as a crater, as the arm's fringes nearly mirror about some heights."""
    fringe_px = candidate.observation.fresnel_px
    worst = blur(_zone(candidate, bad, 0.3) * local_misfit(candidate).clamp_max(3 * misfit), fringe_px / 3)
    crater = ndimage.binary_fill_holes((worst > misfit).cpu().numpy())
    depth = candidate.phase.new_tensor(ndimage.distance_transform_edt(crater) / fringe_px)
    smoothing = (depth / 0.4).clamp_max(1) * (blur(candidate.phase, 0.55 * fringe_px) - candidate.phase)
    return (yield from _reshaped(candidate, bad, smoothing + rad_per_fringe * blur(depth, 0.4 * fringe_px)))


def _raised(
    candidate: Candidate, bad: Tensor, height_rad: float, fringes: float
) -> Work[tuple[Candidate, Tensor]]:
    """Raise each bad place by about a wave, most where it fits worst."""
    width_px, zone = fringes * candidate.observation.fresnel_px, _zone(candidate, bad, 1.5 * fringes)
    worst = blur(zone * local_misfit(candidate).clamp_max(30), width_px)
    peak = blur(worst**4, 2 * width_px).clamp_min(0).pow(0.25) * 1.6
    return (
        yield from _reshaped(
            candidate, bad, height_rad * zone * blur((worst / (peak + 1)) ** 2, 1.5).clamp_max(1.3)
        )
    )


def _reshaped(candidate: Candidate, bad: Tensor, change: Tensor) -> Work[tuple[Candidate, Tensor]]:
    """With an arm, the path is read again as a correction, which is easier once the slopes are right."""
    rival, movable = candidate.with_phase(candidate.phase + change), _zone(candidate, bad, 1.1)
    if rival.observation.rig.has_arm:
        rival = yield from reread(rival, tuning.EXACT_PATH, movable)
    return (yield from descend(rival, tuning.SHARPENING[1:], (), movable)), movable


_WITHOUT_ARM: tuple[tuple[str, Attempt], ...] = (
    ("regrown", _regrown),
    ("raised", partial(_raised, height_rad=5, fringes=0.27)),
    ("raised", partial(_raised, height_rad=7, fringes=0.5)),
)
_WITH_ARM: tuple[tuple[str, Attempt], ...] = (
    ("cone", partial(_cone, rad_per_fringe=4.1, misfit=3.5)),
    ("regrown", _regrown),
    ("cone", partial(_cone, rad_per_fringe=6.6, misfit=2.2)),
    ("raised", partial(_raised, height_rad=5, fringes=0.27)),
)
