"""Second attempts at the places that do not fit, kept only where they fit better."""

from torch import Tensor

from recon.model.observation import Tolerance
from recon.solvers.estimate import Work
from recon.solvers.joint.fitting.descent import Round, descend
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search.attempts import WITH_ARM, WITHOUT_ARM
from recon.solvers.joint.search.misfit import fuse, unexplained

SETTLING = (Round(12, 0.4, 0.03), Round(12, 0.15, 0.015))
SUSPECT = Tolerance(0.1, 0.08)
_WORTHWHILE = 30.0
_MOST_ATTEMPTS = 23


def settle(sample: Sample, free: tuple[str, ...] = (), movable: Tensor | None = None) -> Work[Sample]:
    for plan in SETTLING:
        sample = yield from descend(sample, plan, (*sample.maps, *free), movable)
    return sample


def repair(sample: Sample) -> Work[Sample]:
    """Go round the attempts until everything fits, or a whole turn has gained nothing."""
    fruitless, attempts = 0, WITH_ARM if sample.observation.rig.has_arm else WITHOUT_ARM
    for turn in range(_MOST_ATTEMPTS):
        bad = unexplained(sample, SUSPECT)
        if fruitless == len(attempts) or not bool(bad.any()):
            break
        rival, movable = yield from attempts[turn % len(attempts)](sample, bad)
        sample, saving = fuse(sample, (yield from settle(rival, (), movable)))
        fruitless = 0 if saving > _WORTHWHILE else fruitless + 1
        if saving:
            sample = yield from descend(sample, SETTLING[-1])
    return sample
