"""Optical thickness along a line."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from recon.errors import InputError
from recon.measure.errors.propagation import Propagation
from recon.measure.errors.scatter import scatter_variance
from recon.measure.errors.sensitivity import Sensitivity
from recon.measure.kinds.rings import Rings
from recon.measure.reading import Quantity, Reading
from recon.measure.shapes import Line
from recon.measure.surface import Surface

Values = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Profile:
    """Points about one pixel apart, from the line's start to its end."""

    distance_m: Values
    optical_thickness_m: Values
    """The mean across the line's width; NaN where all of that is untrusted."""
    spread_m: Values
    """The standard deviation across the line's width."""
    used: NDArray[np.intp]
    left_out: NDArray[np.intp]
    """Untrusted pixels across the width, at each point."""
    points: Sensitivity | Rings
    """Of each point's thickness: as (point, 1, across), or the rings of a radial profile."""
    errors: Propagation | None

    @cached_property
    def uncertainty_m(self) -> Values | None:
        """The standard uncertainty of each point, NaN where that is; None without an error model."""
        if self.errors is None:
            return None
        if isinstance(self.points, Rings):
            found = [
                self.errors.standard_m(self.points.sensitivity(weights))[0] if used else np.nan
                for weights, used in zip(np.eye(len(self.used)), self.used, strict=True)
            ]
            return np.array(found)
        return np.where(self.used, self.errors.standard_m(self.points), np.nan)

    def uncertainty_of(
        self, weights: Values, residual_m: Values | None = None, parameters: int = 0
    ) -> float | None:
        """Return that of a weighted sum of the points. A fit gives its residual too, NaN at unused points."""
        if self.errors is None:
            return None
        if isinstance(points := self.points, Rings):
            change = points.sensitivity(weights)
        else:
            across, x, y = (one.transpose(1, 0, 2) for one in (points.weights, points.x, points.y))
            change = Sensitivity(across * weights.astype(np.float32)[:, None], x, y)
        scatter_m2 = (
            0 if residual_m is None else scatter_variance(weights[None, None], residual_m[None], parameters)
        )
        return float(self.errors.standard_m(change, scatter_m2)[0])


def _interpolate(values: NDArray[np.float32], x: Values, y: Values) -> Values:
    """Bilinear; NaN only where an untrusted pixel has some weight."""
    x, y = (np.round(at.clip(0, side - 1), 9) for at, side in ((x, values.shape[1]), (y, values.shape[0])))
    left, right, top, bottom = (f(at).astype(int) for at in (x, y) for f in (np.floor, np.ceil))
    upper, lower = (
        values[row, left] * (1 - x + left) + values[row, right] * (x - left) for row in (top, bottom)
    )
    return np.asarray(upper * (1 - y + top) + lower * (y - top))


def _radial_profile(surface: Surface, line: Line) -> Profile:
    """Each point is the mean of a ring one pixel wide, at its pixels' mean distance from the centre."""
    rings = Rings.around(line.start, line.length_px, np.isfinite(surface.optical_thickness_m))
    z = surface.optical_thickness_m[rings.window].astype(float)
    mean = rings.mean(z)
    spread = np.sqrt((rings.mean(z**2) - mean**2).clip(0))
    radius_px = np.where(rings.used, rings.mean(rings.radius_px), np.arange(len(mean)))
    return Profile(
        radius_px * surface.pitch_m, mean, spread, rings.used, rings.left_out, rings, surface.errors
    )


def _course(line: Line) -> tuple[Values, Values, Values]:
    """Return distances along a line, and at each the place and the direction, both as (2, point)."""
    corners = np.array(line.points, float)
    legs = np.diff(corners, axis=0)
    lengths = np.hypot(*legs.T)
    starts = np.cumsum(lengths) - lengths
    along = np.linspace(0, line.length_px, round(line.length_px) + 1)
    leg = np.searchsorted(starts, along, "right") - 1
    directions = legs[leg].T / lengths[leg]
    return along, corners[leg].T + (along - starts[leg]) * directions, directions


def line_profile(surface: Surface, line: Line) -> Profile:
    rows, columns = surface.optical_thickness_m.shape

    def on_map(x: Values | float, y: Values | float) -> NDArray[np.bool_]:
        return np.asarray((x >= -0.5) & (x <= columns - 0.5) & (y >= -0.5) & (y <= rows - 0.5))

    for end in line.points[:1] if line.around else line.points:
        if not on_map(*end):
            raise InputError(
                f"The point {end[0]:g},{end[1]:g} lies outside the map, "
                f"whose pixels run from 0,0 to {columns - 1},{rows - 1}."
            )
    if line.around:
        return _radial_profile(surface, line)
    along, (x, y), (dx, dy) = _course(line)
    across = np.arange(line.width_px)[:, None] - (line.width_px - 1) / 2
    x, y = x - across * dy, y + across * dx
    inside = on_map(x.round(9), y.round(9))
    samples = _interpolate(surface.optical_thickness_m, x, y)
    good = inside & np.isfinite(samples)
    used = good.sum(axis=0)
    count = np.where(used, used, np.nan)
    mean = samples.sum(axis=0, where=good) / count
    spread = np.sqrt(np.sum((samples - mean) ** 2, axis=0, where=good) / count)
    weights, at_x, at_y = (
        np.ascontiguousarray(one.T[:, None], np.float32) for one in (good / used.clip(1), x, y)
    )
    points = Sensitivity(weights, at_x, at_y)
    left_out = inside.sum(axis=0) - used
    return Profile(along * surface.pitch_m, mean, spread, used, left_out, points, surface.errors)


def cursor_reading(surface: Surface, line: Line) -> Reading:
    """The distance between the line's two cursors, and the second's thickness less the first's."""
    profile = line_profile(surface, line)
    last = len(profile.distance_m) - 1
    first, second = (round(min(max(cursor, 0), 1) * last) for cursor in line.cursors)
    apart_m = abs(profile.distance_m[second] - profile.distance_m[first])
    found = [Quantity("length", profile.distance_m[-1], "um"), Quantity("between cursors", apart_m, "um")]
    rise_m = profile.optical_thickness_m[second] - profile.optical_thickness_m[first]
    note = ""
    if np.isfinite(rise_m):
        averaged = line.width_px > 1 or line.around
        spread_m = float(np.hypot(*profile.spread_m[[first, second]])) if averaged else None
        weights = np.bincount([first, second], [-1, 1], last + 1).astype(float)
        found += surface.vertical("cursor difference", rise_m, spread_m, profile.uncertainty_of(weights))
    else:
        note = "A cursor lies on untrusted pixels."
    return Reading(tuple(found), int(profile.used.sum()), int(profile.left_out.sum()), note)
