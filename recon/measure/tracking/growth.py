"""Growth rates and doubling times, from an exponential fitted to dry mass against time.

The error of the scale is common to all frames, so it cancels in a relative rate.
"""

import math
from collections.abc import Sequence

import numpy as np

from recon.measure.objects.cells import MASS
from recon.measure.objects.census import Found
from recon.measure.reading import Quantity, Reading
from recon.measure.tolerances import COVERAGE
from recon.measure.tracking.tracks import Track, TrackedFrame, Tracks

FEWEST_FRAMES = 3
RATE, DOUBLING = "growth rate", "doubling time"
_NO_TIMES = "The frames have no times, so there is no growth rate; give the interval."
_TOO_FEW = f"A growth rate needs a trusted mass at {FEWEST_FRAMES} times or more."


def _mass(cell: Found) -> Quantity | None:
    mass = None if cell.flags else cell.get(MASS)
    return mass if mass and mass.value > 0 else None


def _own_variance(mass: Quantity) -> float:
    """Return the relative variance, less the scale's."""
    if mass.uncertainty is None or mass.shared is None:
        return 0.0
    return max(mass.uncertainty**2 - float(mass.shared[0]) ** 2, 0) / mass.value**2


def _growth(points: Sequence[tuple[float, float, float]]) -> Reading:
    """Fit a line to (time, log of mass, its variance). The scatter sets its error where that is more."""
    if len({point[0] for point in points}) < FEWEST_FRAMES:
        return Reading((), note=_TOO_FEW)
    time_s, logs, variances = np.transpose(points)
    time_s = time_s - time_s.mean()
    weights = time_s / (time_s @ time_s)
    rate = float(weights @ logs)
    residual = logs - logs.mean() - rate * time_s
    # Neighbouring frames err alike, as while two cells touch, which leaves fewer independent points.
    alike = min(max(residual[1:] @ residual[:-1] / (residual @ residual or 1), 0), 0.8)
    scatter = residual @ residual / (len(logs) - 2) * (1 + alike) / (1 - alike)
    error = math.sqrt(max(weights**2 @ variances, weights @ weights * scatter))
    found = [Quantity(RATE, rate, "per_h", None, error)]
    if rate <= COVERAGE * error:
        return Reading(tuple(found), note="It does not grow measurably, so it has no doubling time.")
    doubling_s = math.log(2) / rate
    return Reading((*found, Quantity(DOUBLING, doubling_s, "h", None, doubling_s * error / rate)))


def masses_of(track: Track) -> list[tuple[TrackedFrame, Quantity]]:
    """Return a cell's dry mass in each frame where it is trusted."""
    return [(frame, mass) for frame, cell in track.sightings if (mass := _mass(cell))]


def track_growth(track: Track) -> Reading:
    if all(frame.time_s is None for frame, _ in track.sightings):
        return Reading((), note=_NO_TIMES)
    timed = [(frame.time_s, mass) for frame, mass in masses_of(track) if frame.time_s is not None]
    return _growth([(time_s, math.log(mass.value), _own_variance(mass)) for time_s, mass in timed])


def population_growth(tracks: Tracks) -> Reading:
    """Chain the gains in mass of the cells that each two frames share.

    So a cell that comes, goes or is left out for a frame changes the total mass, but not the rate.
    """
    if all(frame.time_s is None for frame in tracks.frames):
        return Reading((), note=_NO_TIMES)
    points: list[tuple[float, float, float]] = []
    before: dict[int, Quantity] = {}
    for frame in tracks.frames:
        now = {track: m for cell, track in zip(frame.cells, frame.tracks, strict=True) if (m := _mass(cell))}
        if frame.time_s is None or not now:
            continue
        if shared := now.keys() & before.keys():
            gain = math.log(sum(now[one].value for one in shared) / sum(before[one].value for one in shared))
        elif len(points) >= FEWEST_FRAMES:
            continue
        else:  # too few to fit, so the chain starts afresh
            points, gain = [], 0.0
        variance = _own_variance(frame.total) if frame.total else 0.0
        points.append((frame.time_s, gain + (points[-1][1] if points else 0), variance))
        before = now
    return _growth(points)
