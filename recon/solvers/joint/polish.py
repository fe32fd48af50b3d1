"""The last rounds of descent, which follow the hologram ever more closely and shrink nothing."""

from dataclasses import replace

from recon.model.estimate import Estimate
from recon.model.grid.filters import resize
from recon.model.observation import Observation
from recon.model.specimen.edges import without_specks
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.fitting.descent import descend
from recon.solvers.joint.fitting.priors import information
from recon.solvers.joint.freedom import Freedom
from recon.solvers.joint.search import Found
from recon.solvers.joint.search.fusion import local_misfit, total_cost
from recon.solvers.steps import Work


def polish(found: Found, fine: Observation, rounds: tuple[tuning.Round, ...]) -> Work[Estimate]:
    best, freedom = yield from _simplest(found.best, found.freedom)
    best = best.on(fine)
    yield best.estimate
    noisier = max(tuning.CLEAN_INFORMATION / information(fine, fine.weights), 1) ** 0.25
    for plan in rounds:
        # An object on a wrong fringe order counts for little, lest it bend the optics and its neighbours.
        excess = (fine.canvas.crop(local_misfit(best)) - tuning.UNEXPLAINED).clamp_min_(0) * (
            plan is not rounds[0]
        )
        plan = plan._replace(flat_rad=plan.flat_rad * noisier)
        best = yield from descend(best, [plan], freedom.exact, data_weights=1 / (1 + 3 * excess))
    estimate = best.with_phase(without_specks(best.phase), best.mixed).estimate()
    contested = resize(found.contested.float(), fine.canvas.shape) > 0.5
    return replace(estimate, fitted=freedom.exact, contested=contested)


def _simplest(best: Candidate, freedom: Freedom) -> Work[tuple[Candidate, Freedom]]:
    """Drop a faint extinction unless it fits better, since it may only stand in for other parts."""
    clear = best.with_values({"extinction": 0.0})
    if best.greatest_loss < tuning.LEAST_EXTINCTION:
        return clear, freedom.clear()
    if best.greatest_loss < tuning.FAINT_EXTINCTION:
        clear = yield from descend(clear.with_phase(clear.phase), tuning.LEVELLING, freedom.clear().exact)
        if total_cost(clear, tuning.CLOSE) < tuning.FAINT_PRICE * total_cost(best, tuning.CLOSE):
            return clear, freedom.clear()
    return best, freedom
