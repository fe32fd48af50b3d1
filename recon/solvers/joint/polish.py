"""The last rounds of descent, which heed the hologram ever more closely and shrink nothing."""

from dataclasses import replace

from torch import Tensor

from recon.model.forward import ForwardModel
from recon.model.observation import Observation, Tolerance
from recon.solvers.estimate import Work
from recon.solvers.joint.fitting.descent import CLOSE_TOLERANCE, SEARCH_TOLERANCE, Round, descend, information
from recon.solvers.joint.fitting.edges import without_specks
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search.misfit import local_misfit, unexplained_share

POLISH = (
    Round(15, 0.15, 0.002, Tolerance(0.08, 0.03)),
    Round(15, 0.08, 0.001, Tolerance(0.04)),
    Round(30, 0.06, 0.0005, Tolerance(0.03)),
)
_CLEAN_INFORMATION = 3e4  # that of a well-exposed 12-bit frame, for which the rounds above are set
_CLEAR = 0.01
_HOPELESS = 2.0


def polish_coarsely(sample: Sample) -> Work[Sample]:
    # Without an arm, half a percent of stain trades for 20 nm of a lens, so a clear sample gets none.
    if sample.stain is not None and float(sample.stain.max() * sample.phase.max()) < _CLEAR:
        sample = replace(sample, stain=None)
    # A distance 0.1% off bends a plateau by nanometres; its edges, in turn, give the distance that closely.
    if sample.has_plateaus() and unexplained_share(sample, SEARCH_TOLERANCE) < 0.15:
        sample = replace(sample, refocused=True)
    # Without a flat, an arm's phase is known only roughly, and creeps to its place along with the map.
    seen = sample.observation
    closely = (
        [Round(15, tolerance=CLOSE_TOLERANCE)]
        if seen.has_flat or not seen.rig.has_arm
        else [Round(50, tolerance=CLOSE_TOLERANCE)] * 4
    )
    for plan in (Round(30), *closely):
        sample = yield from descend(sample, plan, ("phase", *sample.unknowns()))
    return sample


def polish_finely(sample: Sample, fine: Observation, rounds: tuple[Round, ...] = POLISH) -> Work[Sample]:
    if fine is not sample.observation:
        sample = sample.on(ForwardModel(fine, sample.bench))
        yield sample.estimate
    noisier = max(_CLEAN_INFORMATION / information(fine, fine.weights), 1) ** 0.25
    for plan in rounds:
        free = *sample.maps, *sample.unknowns(exact=True)
        heeded = 1.0 if plan is rounds[0] else _heeded(sample)
        plan = replace(plan, flat_rad=plan.flat_rad * noisier)
        sample = yield from descend(sample, plan, free, heeded=heeded)
    return sample.with_phase(without_specks(sample.phase), sample.mixed)


def _heeded(sample: Sample) -> Tensor:
    """An object on a wrong fringe counts for little, lest it bend the bench and its neighbours to fit."""
    excess = (sample.observation.canvas.crop(local_misfit(sample)) - _HOPELESS).clamp_min_(0)
    return 1 / (1 + 3 * excess)
