"""Finding the right fringe order: several starts, fused and repaired object by object."""

from typing import NamedTuple

import torch
from torch import Tensor

from recon.model.grid.filters import grown
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate, Patches
from recon.solvers.joint.fitting.descent import descend
from recon.solvers.joint.fitting.levelling import levelled_on_substrate
from recon.solvers.joint.freedom import Freedom
from recon.solvers.joint.search.dirt import with_dirt
from recon.solvers.joint.search.fusion import (
    best_of,
    contested,
    fuse,
    price,
    total_cost,
    unexplained,
    unexplained_share,
)
from recon.solvers.joint.search.repair import repair
from recon.solvers.joint.search.starts import all_starts, from_valleys, next_order, settled, stepped_starts
from recon.solvers.joint.search.two_levels import two_level_start
from recon.solvers.steps import Work


class Found(NamedTuple):
    best: Candidate
    freedom: Freedom
    contested: Tensor
    """Where a rival on another fringe order was not ruled out."""


def etched(empty: Candidate, freedom: Freedom) -> Work[Found | None]:
    """Return the frame-filling pattern of two levels that explains the hologram, if there is one."""
    if not (start := (yield from two_level_start(empty))):
        return None
    return (yield from _chosen([(yield from settled(start, "two levels", freedom))], None, freedom))


def is_beyond_doubt(found: Found) -> bool:
    """With one colour, a map on another fringe order may explain the hologram too."""
    two_colours = len(found.best.observation.wavenumbers) == 2
    return two_colours and unexplained_share(found.best) < tuning.NEXT_TO_NONE


def search(blanks: list[Candidate], freedom: Freedom, rival: Found | None = None) -> Work[Found | None]:
    """Search with each guess at the instrument, and keep the best. Return None for an absorber."""
    outcomes = []
    for blank in blanks:
        found = yield from _search(blank, freedom)
        if (
            found and found.best.absorbs_outright
        ):  # Extinction at its bound mimics a small particle, not a stain.
            found = yield from _search(blank, freedom.clear())
        outcomes += [found] if found else []
    if len(outcomes) < len(blanks):  # With an arm on its mirror, a dark bar passes for a step.
        outcomes = [found for found in outcomes if not found.best.has_edges]
    outcomes += [rival] if rival else []
    if not outcomes:
        return None
    first, *others = sorted(
        outcomes, key=lambda found: total_cost(found.best, tuning.CLOSE) * price(found.best)
    )
    for other in others:
        first = first._replace(
            contested=first.contested | contested(first.best, [other.best], tuning.CLOSE, True)
        )
    return first


def _search(blank: Candidate, freedom: Freedom) -> Work[Found | None]:
    rivals, dark = yield from all_starts(blank, freedom)
    return (yield from _chosen(rivals, dark, freedom)) if rivals else None


def _chosen(rivals: list[Candidate], dark: Patches | None, freedom: Freedom) -> Work[Found | None]:
    best = best_of(rivals)
    best = yield from descend(best, [tuning.FUSED], freedom.optics)
    for start_again in (from_valleys, stepped_starts):
        if bool(unexplained(best).any()):
            again = yield from start_again(best, freedom)
            best, rivals = best_of([best, *again]), rivals + again
    for other in (yield from next_order(best, freedom)):
        best, rivals = fuse(best, other)[0], [*rivals, other, best]
    doubted = contested(best, rivals)
    if unexplained_share(best) < tuning.MOSTLY:  # No other order mends a misfit that is everywhere.
        before, best = best, (yield from repair(best, rivals))
        # A doubt about a place that did not fit is settled anew once that place has been mended.
        if best is not before and bool(doubted.any()):
            mended = grown(
                (best.phase - before.phase).abs() > tuning.ANOTHER_MAP_RAD * 2, best.observation.fresnel_px
            )
            doubted = torch.where(mended, contested(best, [*rivals, before]), doubted)
    if dark and (best := with_dirt(best, dark)).patched_share > tuning.MOSTLY:
        return None
    return Found((yield from levelled(best, freedom)), freedom, doubted)


def levelled(best: Candidate, freedom: Freedom) -> Work[Candidate]:
    if not (best.observation.rig.has_arm or best.has_edges or bool(best.bare.any())):
        best = levelled_on_substrate(best)
    return (yield from descend(best, tuning.LEVELLING, freedom.exact))
