"""Every kind of start, merged into the best sample that they hold between them."""

from recon.solvers.estimate import Work
from recon.solvers.fields import FieldSettings, fit_fields
from recon.solvers.joint.fitting.descent import Round, descend
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search.bench import reconsider_signs
from recon.solvers.joint.search.misfit import fuse, total_cost, unexplained
from recon.solvers.joint.search.repair import SETTLING, SUSPECT, settle
from recon.solvers.joint.search.sheer import plateau_start
from recon.solvers.joint.search.smooth import smooth_start, unfolded_start
from recon.solvers.thickness import with_thickness

_USUAL_DISPERSION = (0.0, 0.04)
_HANDICAP = 8.0
_SHEER_FIELDS = FieldSettings(160, 0.1, 0.15, clearness=0.06)


def best_starts(empty: Sample) -> Work[tuple[Sample, Sample]]:
    """Return the sample to repair, and the best one made of sheer objects alone.

    Jumps let a wrong start fit smooth objects fairly well, but no repair leads on from there. So the sheer
    starts take only the places that they really explain.
    """
    # Dispersion waits: left free, it grows until it makes a wrong fringe fit.
    seen, free = empty.observation, tuple(name for name in empty.unknowns() if name != "dispersion")
    smooth = yield from settle((yield from smooth_start(empty)), free)
    if seen.rig.has_arm:
        unfolded = yield from settle((yield from unfolded_start(empty, smooth)), free)
        better, worse = sorted((smooth, unfolded), key=lambda sample: total_cost(sample, SUSPECT))
        smooth, _ = fuse(better, worse, None, SUSPECT)
    found = with_thickness(empty.model, (yield from fit_fields(empty.model, _SHEER_FIELDS)))
    labelled = yield from settle(empty.with_phase(found.phase, found.fields), free)
    flat = yield from settle((yield from plateau_start(empty, found.fields)), free)
    better, worse = sorted((labelled, flat), key=total_cost)
    sheer, _ = fuse(better, worse)
    handicap = _HANDICAP * unexplained(sheer)
    if total_cost(sheer, SUSPECT) + float(handicap.sum()) < total_cost(smooth, SUSPECT):
        best, _ = fuse(sheer, smooth, None, SUSPECT, -handicap)
    else:
        best, _ = fuse(smooth, sheer, None, SUSPECT, handicap)
    best = yield from descend(best, Round(6), ("phase", *free))
    best = yield from reconsider_signs(best, free)
    if "dispersion" in empty.unknowns():
        dispersed = yield from descend(best, SETTLING[-1], ("phase", "dispersion", *free))
        best = dispersed if _USUAL_DISPERSION[0] < dispersed.dispersion < _USUAL_DISPERSION[1] else best
    return best, sheer
