"""Which cell of a new frame is which of those seen before, by LapTrack's linear assignment.

Mass is conserved, so a cell that halves has a sister nearby, and one that doubles has been joined by another.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_FURTHEST = 3.0
"""In usual radii, between two sightings of one cell."""
_PER_LOG_BULK = 2.5
"""How many radii of distance weigh as much as a change of bulk by a factor of e."""
_PER_MISSED_FRAME = 0.4
_LEAST_LOSS = 0.2
"""The share of its bulk that a cell must lose for a sister to be looked for."""
_BALANCE = 0.2
"""How far the bulk of two parts may differ from that of the whole, as a share."""


class Spot(NamedTuple):
    x_px: float
    y_px: float
    bulk: float
    missed: int = 0
    """Frames since it was last seen."""


class Links(NamedTuple):
    """Of indices into the old spots and the new."""

    same: dict[int, int]
    divided: dict[int, tuple[int, int]]
    """An old spot, and its two daughters."""
    joined: dict[int, tuple[int, int]]
    """A new spot, and the two old ones that it holds."""


def _assigned(old: Sequence[Spot], new: Sequence[Spot], radius_px: float) -> dict[int, int]:
    if not old or not new:
        return {}
    from laptrack import LapTrack  # which takes a second, and a single frame does without

    features = [np.array(spots, float) for spots in (old, new)]
    for table in features:
        table[:, 2] = np.log(table[:, 2])
        table *= 1 / radius_px, 1 / radius_px, _PER_LOG_BULK, _PER_MISSED_FRAME
    cost = _FURTHEST**2
    tracker = LapTrack(  # type: ignore[call-arg]  # mypy does not see the defaults of its fields
        cutoff=cost, gap_closing_cutoff=False, track_start_cost=cost / 2, track_end_cost=cost / 2
    )
    return {int(first[1]): int(second[1]) for first, second in tracker.predict(features).edges}


def _pairs(
    wholes: Sequence[Spot], parts: Sequence[Spot], links: dict[int, int], radius_px: float
) -> dict[int, tuple[int, int]]:
    """For each whole that is linked to a smaller part, find the unlinked part that makes up the rest."""
    shrunk = [(i, j) for i, j in links.items() if parts[j].bulk < (1 - _LEAST_LOSS) * wholes[i].bulk]
    rests = [Spot(*wholes[i][:2], wholes[i].bulk - parts[j].bulk) for i, j in shrunk]
    spare = sorted(set(range(len(parts))) - set(links.values()))
    found = {}
    for rest, other in _assigned(rests, [parts[j] for j in spare], radius_px).items():
        (whole, first), second = shrunk[rest], spare[other]
        if abs((parts[first].bulk + parts[second].bulk) / wholes[whole].bulk - 1) <= _BALANCE:
            found[whole] = first, second
    return found


def link(old: Sequence[Spot], new: Sequence[Spot], radius_px: float) -> Links:
    same = _assigned(old, new, radius_px)
    divided = _pairs(old, new, same, radius_px)
    joined = _pairs(new, old, {j: i for i, j in same.items()}, radius_px)
    return Links({i: j for i, j in same.items() if i not in divided and j not in joined}, divided, joined)
