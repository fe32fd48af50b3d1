"""Shortening the search for a frame of a series, without letting the frame before it shape the answer."""

import torch

from recon.model.alignment.reference import possible_references
from recon.model.estimate import Estimate
from recon.model.grid.filters import resize
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.fitting.descent import descend
from recon.solvers.joint.freedom import Freedom
from recon.solvers.joint.search import Found, levelled
from recon.solvers.joint.search.fusion import best_of, contested, unexplained
from recon.solvers.joint.search.reference import with_arm
from recon.solvers.joint.search.starts import settled, smooth_starts
from recon.solvers.steps import Work

_GUESSES = 8


def follow(empty: Candidate, earlier: Estimate, freedom: Freedom) -> Work[Found | None]:
    """Return None if the earlier result is of no use, or the scene has changed too much for it.

    It chooses the arm's sign, and stands in for the stepped starts and the repairs. The smooth starts run
    afresh: without an arm, a moved object would keep a share of its old relief that no descent removes.
    """
    if not earlier.has_thickness:
        return None
    seen = empty.observation
    if seen.rig.has_arm:
        before = empty.model.over_frame.surface(earlier.model.terms.reference_rad[0])
        guess = max(
            possible_references(empty.model, _GUESSES),
            key=lambda guess: float(
                (empty.model.over_frame.surface(torch.stack([one.phase_rad for one in guess])) - before)
                .cos()
                .mean()
            ),
        )
        empty = yield from with_arm(empty, guess)
    rivals = yield from smooth_starts(empty, freedom)
    if tuple(earlier.details.get("starts", ())) != best_of(rivals).starts:
        carried = empty.with_phase(resize(earlier.phase, seen.canvas.shape, "nearest"))
        rivals.append((yield from settled(carried, "followed", freedom)))
    best = yield from descend(best_of(rivals), [tuning.FUSED], freedom.optics)
    if bool(unexplained(best).any()):
        return None
    return Found((yield from levelled(best, freedom)), freedom, contested(best, rivals))
