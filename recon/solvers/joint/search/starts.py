"""Every kind of start, merged into the best sample that they hold between them."""

from recon.solvers.estimate import Work
from recon.solvers.fields import FieldSettings, fit_fields
from recon.solvers.joint.fitting.descent import descend
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search.bench import reconsider_signs
from recon.solvers.joint.search.misfit import fuse, total_cost, unexplained
from recon.solvers.joint.search.repair import SETTLING, SUSPECT, settle
from recon.solvers.joint.search.sheer import plateau_start
from recon.solvers.joint.search.smooth import smooth_start
from recon.solvers.thickness import levelled, phase_from_fields

_HANDICAP = 8.0
_SHEER_FIELDS = FieldSettings(160, 0.1, 0.15, clearness=0.06)


def best_starts(empty: Sample) -> Work[tuple[Sample, Sample]]:
    """Return the sample to repair, and the best one made of sheer objects alone.

    Jumps let a wrong start fit smooth objects fairly well, but no repair leads on from there. So the sheer
    starts take only the places that they really explain.
    """
    seen, free = empty.observation, empty.unknowns()
    smooth = yield from settle((yield from smooth_start(empty)), free)
    fields = levelled((yield from fit_fields(empty.model, empty.bench, _SHEER_FIELDS)), seen)
    labelled = yield from settle(empty.with_phase(phase_from_fields(fields, seen), fields), free)
    flat = yield from settle((yield from plateau_start(empty, fields)), free)
    better, worse = sorted((labelled, flat), key=total_cost)
    sheer, _ = fuse(better, worse)
    handicap = _HANDICAP * unexplained(sheer)
    if total_cost(sheer, SUSPECT) + float(handicap.sum()) < total_cost(smooth, SUSPECT):
        best, _ = fuse(sheer, smooth, None, SUSPECT, -handicap)
    else:
        best, _ = fuse(smooth, sheer, None, SUSPECT, handicap)
    best = yield from descend(best, SETTLING[-1], ("phase", *free))
    return (yield from reconsider_signs(best, free)), sheer
