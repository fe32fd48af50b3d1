"""What the lenses of an array have in common, and how far each departs from it."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recon.measure.objects.census import Found, column_of, means
from recon.measure.objects.optics.lattice import Lattice
from recon.measure.objects.optics.one_lens import DEVIATION, SAG
from recon.measure.reading import Correlated, Quantity

_AVERAGED = (SAG, "sag (height)", "diameter", "focal length", "radius")


def with_deviations(lenses: Sequence[Found]) -> list[Found]:
    """Add each sag's departure from the median of its sign. The scale's error cancels in that."""
    changed = {}
    for sign in (1, -1):
        alike = [one for one in lenses if not one.flags and one[SAG].value * sign > 0]
        if len(alike) < 2:
            continue
        sags = Correlated([one[SAG] for one in alike])
        middle = float(np.median(sags.values))
        for index, (lens, ratio) in enumerate(zip(alike, sags.values / middle, strict=True)):
            weights = np.full(len(alike), -ratio / sags.values.sum())  # a median moves like the mean
            weights[index] += 1 / middle
            deviation = sags.derived(DEVIATION, ratio - 1, "percent", weights)
            changed[lens.number] = replace(lens, quantities=(*lens.quantities, deviation))
    return [changed.get(one.number, one) for one in lenses]


def _non_uniformity(sags: Correlated) -> Quantity:
    """(highest − lowest) / (highest + lowest)."""
    sizes, weights = abs(sags.values), np.zeros(len(sags.values))
    high, low = sizes.max(), sizes.min()
    weights[[sizes.argmax(), sizes.argmin()]] = 2 * low / (high + low) ** 2, -2 * high / (high + low) ** 2
    ratio = (high - low) / (high + low)
    return sags.derived("sag non-uniformity", ratio, "percent", weights * np.sign(sags.values))


def _fill_factor(diameters: Correlated, lattice: Lattice, pitch_m: float) -> Quantity:
    assert lattice.across is not None
    cell_m2 = abs((lattice.along.conjugate() * lattice.across).imag) * pitch_m**2
    fill = math.pi / 4 * np.mean(diameters.values**2) / cell_m2
    weights = math.pi / 2 * diameters.values / len(diameters.values) / cell_m2
    return diameters.derived("fill factor", min(fill, 1), "percent", weights)


def array_statistics(lenses: Sequence[Found], lattice: Lattice | None, pitch_m: float) -> list[Quantity]:
    """The uncertainties of the lattice come from the centres' scatter about it."""
    found = means(lenses, _AVERAGED)
    if len(sags := column_of(lenses, SAG)) > 1:
        found.append(_non_uniformity(Correlated(sags)))
    if lattice is None:
        return found
    steps = {"pitch": lattice.along, "second pitch": lattice.across}
    errors_px = [*lattice.errors_px, None, None]
    for (name, step), error_px in zip(steps.items(), errors_px, strict=False):
        if step is not None:
            found.append(Quantity(name, abs(step), "", None, error_px).times(pitch_m, name, "um"))
    turn_rad = errors_px[0] and errors_px[0] / abs(lattice.along)
    found.append(Quantity("rotation", cmath.phase(lattice.along), "deg", None, turn_rad))
    if lattice.errors_px:
        found.append(Quantity("position RMS", lattice.miss_px * pitch_m, "um"))
    if lattice.across is not None:
        found.append(_fill_factor(Correlated(column_of(lenses, "diameter")), lattice, pitch_m))
    return found
