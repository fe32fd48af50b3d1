"""Pushing a place that does not fit on to another fringe order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from scipy import ndimage
from skimage.morphology import reconstruction
from torch import Tensor

from recon.model.grid.filters import blur, grown
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.fitting.descent import descend
from recon.solvers.joint.search.fusion import fuse, local_misfit, total_cost, unexplained
from recon.solvers.joint.search.smooth import reread
from recon.solvers.steps import Work

_LOWEST_CRATER_RAD, _SHALLOWEST_CRATER_RAD = 1.0, 0.15
Attempt = Callable[[Candidate, Tensor], Work[tuple[Candidate, Tensor] | None]]
"""Takes a candidate and its bad places; returns a rival, and where that was free to move, if it applies."""


def repair(candidate: Candidate, starts: list[Candidate]) -> Work[Candidate]:
    """Go round the attempts until everything fits, or a whole turn has gained nothing."""
    own = _WITH_ARM if candidate.observation.rig.has_arm else _WITHOUT_ARM
    borrowed: Attempt = partial(_borrowed, starts=starts)
    fruitless, attempts = 0, (("borrowed", borrowed), *own)
    for turn in range(tuning.MOST_REPAIRS):
        bad = unexplained(candidate)
        if fruitless == len(attempts) or not bool(bad.any()):
            break
        name, attempt = attempts[turn % len(attempts)]
        if (tried := (yield from attempt(candidate, bad))) is None:
            fruitless += 1
            continue
        rival, movable = tried
        # An extinction may have grown only to make up for the bad place.
        free = ("extinction",) * (candidate.greatest_loss > tuning.PLAIN_EXTINCTION)
        rival = yield from descend(replace(rival, starts=(name,)), tuning.SETTLING, free, movable)
        candidate, saving = _better(candidate, rival)
        fruitless = 0 if saving > tuning.WORTHWHILE else fruitless + 1
        if saving:
            candidate = yield from descend(candidate, tuning.SETTLING[-1:])
    return candidate


def _better(held: Candidate, rival: Candidate) -> tuple[Candidate, float]:
    """Fuse the two, or take all of a rival that needs much less extinction for as good a fit."""
    if rival.greatest_loss < held.greatest_loss / 2:
        saving = tuning.FAINT_PRICE * total_cost(held, tuning.CLOSE) - total_cost(rival, tuning.CLOSE)
        if saving > 0:
            return replace(rival, starts=tuple(dict.fromkeys(held.starts + rival.starts))), saving
    return fuse(held, rival)


def _zone(candidate: Candidate, bad: Tensor, fringes: float) -> Tensor:
    fringe_px = candidate.observation.fresnel_px
    return blur(grown(bad, fringes * fringe_px).float(), fringe_px / 5)


def _borrowed(
    candidate: Candidate, bad: Tensor, starts: list[Candidate]
) -> Work[tuple[Candidate, Tensor] | None]:
    """Take the bad places from a start that explains them. It may have lost only for being less settled."""
    yield None
    own, *left = (float(local_misfit(one, tuning.CHOICE)[bad].sum()) for one in (candidate, *starts))
    if min(left) > 0.6 * own:
        return None
    lender = starts[left.index(min(left))]
    differs = (
        grown((lender.phase - candidate.phase).abs() > 0.5, candidate.observation.fresnel_px / 3)
        .cpu()
        .numpy()
    )
    taken = bad.new_tensor(ndimage.binary_propagation(bad.cpu().numpy() & differs, mask=differs))
    if not bool(taken.any()):
        return None
    phase, fields = lender.phase.where(taken, candidate.phase), lender.fields.where(taken, candidate.fields)
    return candidate.with_phase(phase, fields), _zone(candidate, taken, 1.1)


def _unfolded(candidate: Candidate, bad: Tensor) -> Work[tuple[Candidate, Tensor] | None]:
    """Turn each crater inside out about its rim, where the arm's fringes have turned."""
    smooth = blur(candidate.phase, 1).cpu().numpy()
    seed = smooth.copy()
    seed[1:-1, 1:-1] = smooth.max()
    filled = reconstruction(seed, smooth, "erosion")
    craters = (filled > smooth + 0.02) & (smooth > _LOWEST_CRATER_RAD)
    craters = ndimage.binary_propagation(bad.cpu().numpy() & craters, mask=craters)
    if (depth := craters * (filled - smooth)).max() < _SHALLOWEST_CRATER_RAD:
        return None
    rival, movable = (
        candidate.with_phase(candidate.phase + 2.5 * blur(candidate.phase.new_tensor(depth), 1)),
        _zone(candidate, bad, 1.1),
    )
    return (yield from descend(rival, tuning.SHARPENING[2:], (), movable)), movable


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
    ("unfolded", _unfolded),
    ("cone", partial(_cone, rad_per_fringe=4.1, misfit=3.5)),
    ("regrown", _regrown),
    ("cone", partial(_cone, rad_per_fringe=6.6, misfit=2.2)),
    ("raised", partial(_raised, height_rad=5, fringes=0.27)),
)
