"""Every kind of start, merged into the best sample that they hold between them."""

from recon.solvers.estimate import Work
from recon.solvers.fields import FieldSettings, fit_fields
from recon.solvers.joint.fitting.descent import Round, descend
from recon.solvers.joint.fitting.edges import SHEER_RAD, jumps
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search.bench import reconsider_signs
from recon.solvers.joint.search.misfit import fuse, local_misfit, total_cost, unexplained
from recon.solvers.joint.search.repair import SETTLING, SUSPECT, settle
from recon.solvers.joint.search.sheer import plateau_start
from recon.solvers.joint.search.smooth import smooth_start, unfolded_start
from recon.solvers.thickness import with_thickness

_USUAL_DISPERSION = (0.0, 0.04)
_HANDICAP = 8.0
_SHEER_FIELDS = FieldSettings(160, 0.1, 0.15, clearness=0.06)


def best_starts(empty: Sample) -> Work[tuple[Sample, Sample | None]]:
    """Return the sample to repair, and the best one made of sheer objects alone, if any was needed."""
    # Dispersion waits: left free, it grows until it makes a wrong fringe fit.
    seen, free = empty.observation, tuple(name for name in empty.unknowns() if name != "dispersion")
    best, sheer = (yield from settle((yield from smooth_start(empty)), free)), None
    if seen.rig.has_arm:
        unfolded = yield from settle((yield from unfolded_start(empty, best)), free)
        better, worse = sorted((best, unfolded), key=lambda sample: total_cost(sample, SUSPECT))
        best, _ = fuse(better, worse, None, SUSPECT)
    if not _is_plainly_smooth(best):
        sheer = yield from _sheer_start(empty, free)
        best = _merged(best, sheer)
    best = yield from descend(best, Round(6), ("phase", *free))
    best = yield from reconsider_signs(best, free)
    if "dispersion" in empty.unknowns():
        dispersed = yield from descend(best, SETTLING[-1], ("phase", "dispersion", *free))
        best = dispersed if _USUAL_DISPERSION[0] < dispersed.dispersion < _USUAL_DISPERSION[1] else best
    return best, sheer


def _is_plainly_smooth(sample: Sample) -> bool:
    """Whether a clean frame is explained all over, by a map with nothing like an edge in it."""
    if sample.observation.is_noisy or float(jumps(sample.phase).abs().max()) > SHEER_RAD / 8:
        return False
    return float(local_misfit(sample, SUSPECT).max()) < 1


def _sheer_start(empty: Sample, free: tuple[str, ...]) -> Work[Sample]:
    found = yield from with_thickness(empty.model, (yield from fit_fields(empty.model, _SHEER_FIELDS)))
    labelled = yield from settle(empty.with_phase(found.phase, found.fields), free)
    flat = yield from settle((yield from plateau_start(empty, found.fields)), free)
    better, worse = sorted((labelled, flat), key=total_cost)
    return fuse(better, worse)[0]


def _merged(smooth: Sample, sheer: Sample) -> Sample:
    """Jumps let a wrong start fit smooth objects fairly well, but no repair leads on from there.

    So the sheer start takes only the places that it really explains.
    """
    handicap = _HANDICAP * unexplained(sheer)
    if total_cost(sheer, SUSPECT) + float(handicap.sum()) < total_cost(smooth, SUSPECT):
        return fuse(sheer, smooth, None, SUSPECT, -handicap)[0]
    return fuse(smooth, sheer, None, SUSPECT, handicap)[0]
