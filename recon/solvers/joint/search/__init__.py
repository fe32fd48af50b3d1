"""Finding the right fringe: several starts, chosen and repaired object by object."""

from collections.abc import Generator
from dataclasses import replace

from recon.model.alignment.rings import ring_focus
from recon.model.forward import ForwardModel
from recon.model.observation import Observation
from recon.settings import Settings
from recon.solvers.estimate import Step, staged
from recon.solvers.joint.fitting.descent import CLOSE_TOLERANCE
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search.bench import choose_bench
from recon.solvers.joint.search.misfit import fuse, unexplained_share
from recon.solvers.joint.search.repair import SUSPECT, repair
from recon.solvers.joint.search.starts import best_starts

# The rings correct a distance that is off by more than their own error, but not one that is plainly another.
_LEAST_ERROR, _MOST_ERROR = 0.013, 0.1


def coarse(fine: Observation) -> Observation:
    """The search runs on pixels twice as wide wherever those still hold the main fringes."""
    holds = fine.pupil_per_px <= 0.36 or fine.fresnel_px >= 8
    return fine.binned(2 if holds and fine.binning < 4 and min(fine.canvas.seen) >= 64 else 1)


def empty_bench(
    seen: Observation, fine: Observation, settings: Settings, share: float
) -> Generator[Step, None, Sample]:
    """Return no sample yet, on a bench whose arm and distance have been found.

    `share` is the part of the whole solve that the search takes.
    """
    rings = ring_focus(fine)
    error = rings.distance_m / fine.distances_m[0] - 1
    refocused = rings.sharp and _LEAST_ERROR < abs(error) < _MOST_ERROR
    if len(seen.wavenumbers) == 1 and rings.allows(0.05):
        refocused = False  # Beads give such rings, and with one colour no fit would undo a wrong correction.
    # With an arm and no flat, a stain could stand in for a wrong phase of the arm.
    stained = settings.sample != "phase" and (seen.has_flat or not seen.rig.has_arm)
    empty = replace(Sample.blank(ForwardModel(seen), stained), refocused=refocused)
    work = choose_bench(empty, error * refocused)
    bench = yield from staged(work, "Finding the reference phase", 0, 0.15 * share, 220)
    return empty.with_bench(bench)


def find_sample(empty: Sample, settings: Settings, share: float) -> Generator[Step, None, Sample]:
    started = 0.55 * share
    sample, sheer = yield from staged(best_starts(empty), "Trying several starts", 0.15 * share, started, 340)
    if empty.refocused and not sample.has_plateaus():
        # A rounded object's rings mislead, and its thickness would silently make up for the wrong distance.
        placement = empty.bench.placement.clone()
        placement[:, 0] = 0
        empty = replace(empty.with_bench(empty.bench._replace(placement=placement)), refocused=False)
        sample, sheer = yield from staged(
            best_starts(empty), "Trying the stated distance", started, started, 1
        )
    # With one colour, a misfit everywhere is absorption, which no other fringe mends.
    may_absorb = len(empty.observation.wavenumbers) == 1 and settings.sample == "mixed"
    if not (may_absorb and unexplained_share(sample, CLOSE_TOLERANCE) > 0.3):
        stage = "Repairing what does not fit"
        sample = yield from staged(repair(sample), stage, started, share, 800, sample.estimate)
    return fuse(sample, sheer, None, SUSPECT)[0] if sheer else sample
