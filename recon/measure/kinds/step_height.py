"""The height of the bar, groove or single edge that a line crosses."""

from dataclasses import dataclass

import numpy as np

from recon.errors import InputError
from recon.measure.kinds.profile import Values, line_profile
from recon.measure.reading import Quantity, Reading
from recon.measure.shapes import Line
from recon.measure.surface import Surface

_MOST_CANDIDATES = 700
_FEWEST_POINTS = 3
_NO_STEP = "No clear step lies on this line; draw it across one step, with substrate on both sides."


@dataclass(frozen=True)
class StepReading(Reading):
    zones: tuple[tuple[float, float], ...] = ()
    """The stretches that were fitted, each from one share of the line's length to another."""
    too_short: bool = False
    """The line ends before the substrate that ISO 5436-1 asks for."""


def _find_edges(x: Values, z: Values) -> tuple[int, int]:
    """The points [first, past) that a raised or sunken level explains best, allowing for a tilt."""
    tilt = np.linalg.qr(np.stack([np.ones_like(x), x], axis=1))[0]
    rest = z - tilt @ (tilt.T @ z)
    sums = np.cumsum(np.stack([rest, np.ones_like(x), *tilt.T]), axis=1)
    cuts = np.unique(np.linspace(0, len(x) - 1, _MOST_CANDIDATES).round().astype(int))
    explained, count, offset, slope = sums[:, None, cuts] - sums[:, cuts, None]
    room = count - offset**2 - slope**2
    gain = np.divide(explained**2, room, out=np.zeros_like(room), where=count >= 2 * _FEWEST_POINTS)
    first, past = np.unravel_index(gain.argmax(), gain.shape)
    return int(cuts[first]) + 1, int(cuts[past]) + 1


def step_height(surface: Surface, line: Line) -> StepReading:
    """Fit z = αx + β + hδ with δ = ±1, after ISO 5436-1; the step is 2h.

    For a feature of width W, that uses its central third and the substrate from W/3 to W beyond each edge.
    A single edge has no W: the third of the shorter side next to the edge is left out on both sides,
    and the step is the level at the line's end less that at its start.
    The spread is the standard deviation of the profile about the two fitted levels. That of the width
    takes each edge to lie anywhere between the trusted points on its two sides, and is also its
    uncertainty.
    """
    profile = line_profile(surface, line)
    at = profile.distance_m / surface.pitch_m
    known = profile.used > 0
    if known.sum() < 4 * _FEWEST_POINTS:
        raise InputError("The line holds too few trusted pixels for a step.")
    x, z = at[known], profile.optical_thickness_m[known]
    first, past = _find_edges(x, z)
    rise = (x[first - 1] + x[first]) / 2
    extras, whole = [], True
    if past == len(x):
        margin = min(rise - x[0], x[-1] - rise) / 3
        top, sides = at > rise + margin, [at < rise - margin]
        note = "A single edge, so not an ISO 5436-1 step."
    else:
        fall = (x[past - 1] + x[past]) / 2
        width = fall - rise
        top = abs(at - (rise + fall) / 2) <= width / 6
        sides = [abs(beyond - 2 * width / 3) <= width / 3 for beyond in (rise - at, at - fall)]
        whole = rise - width >= -0.5 and fall + width <= at[-1] + 0.5
        note = (
            "After ISO 5436-1." if whole else "ISO 5436-1 needs a line one step's width longer on each side."
        )
        gaps = np.maximum(x[[first, past]] - x[[first - 1, past - 1]], len(x) / _MOST_CANDIDATES)
        edges_m = float(np.sqrt(np.sum(gaps**2) / 12)) * surface.pitch_m
        extras = [
            Quantity("width", width * surface.pitch_m, "um", edges_m, edges_m if surface.errors else None)
        ]
    if any((part & known).sum() < _FEWEST_POINTS for part in (top, *sides)):
        raise InputError(_NO_STEP if known.all() else "The step on this line is untrusted, or there is none.")

    wanted = np.logical_or.reduce([top, *sides])
    fitted = wanted & known
    terms = np.stack([at, np.ones_like(at), np.where(top, 1.0, -1.0)], axis=1)[fitted]
    solver = np.linalg.pinv(terms)
    solution = solver @ profile.optical_thickness_m[fitted]
    weights, residual_m = np.zeros_like(at), np.full_like(at, np.nan)
    weights[fitted], residual_m[fitted] = (
        2 * solver[2],
        profile.optical_thickness_m[fitted] - terms @ solution,
    )
    step_m = 2 * solution[2]
    spread_m = float(np.std(residual_m[fitted], ddof=3))
    if abs(step_m) <= max(3 * spread_m, 1e-12):
        raise InputError(_NO_STEP)
    uncertainty_m = profile.uncertainty_of(weights, residual_m, len(solution))
    found = (*surface.vertical("step", step_m, spread_m, uncertainty_m), *extras)
    ends = np.flatnonzero(np.diff(fitted, prepend=False, append=False)).reshape(-1, 2)
    zones = tuple((start, end) for start, end in ((ends - 0.5) / (len(at) - 1)).clip(0, 1).tolist())
    counts = int(profile.used[wanted].sum()), int(profile.left_out[wanted].sum())
    return StepReading(found, *counts, note, zones, not whole)
