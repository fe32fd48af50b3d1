"""Find every flat level that step edges bound, and measure it against the substrate nearby."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recon.measure.errors.sensitivity import Sensitivity
from recon.measure.objects.census import UNTRUSTED, Census, Column, Found, summary_of, vertical_columns
from recon.measure.objects.finding.labels import (
    Labels,
    Mask,
    Window,
    centre_of,
    check_count,
    depth_px,
    grown,
    is_cut,
    renumbered,
    widened,
    windows,
)
from recon.measure.objects.finding.relief import blurred, sample_of
from recon.measure.objects.finding.surroundings import (
    FEWEST_BARE_PX,
    ring_of,
    substrate_weights,
    unevenness_m2,
)
from recon.measure.reading import Quantity
from recon.measure.surface import Surface
from recon.result import Map

STEP = "step (optical thickness)"
_EDGE_NOISES = 4
"""An edge is so many times as steep as the map's median slope."""
_GENTLEST_M = 0.5e-9
"""Per pixel, on a map without noise."""
_EDGE_FOOT = 0.05
"""Of an edge's greatest slope, below which the flat begins."""
_EDGE_PX = 6
"""How far the blur of an edge reaches."""
_WIDEST_EDGE_PX, _LEAST_FLAT_BEYOND = 15, 0.1
"""An edge ends: this share of what lies within this reach of a plateau is flat again."""
_FEWEST_PIXELS = 16
_SHEER = 3
"""A plateau's edges are so many times its own unevenness."""
_SAME_LEVEL = 0.25
"""Of a flat's edges: so near to the substrate's level, it is substrate too."""
_LEAST_SUBSTRATE = 0.1
"""Of the largest flat's area."""
_LEAST_TRUSTED = 0.9
_CLEAR = 3
"""Standard uncertainties. A smaller step is a pocket of substrate."""


class _Flat(NamedTuple):
    level_m: float
    edge_m: float
    area: int
    sheer: bool


class Plateaus(NamedTuple):
    tops: Labels
    """Without their edges."""
    substrate: Mask


def _flats(smooth_m: Map) -> Labels:
    import cv2

    slope_m = cv2.magnitude(*(cv2.Sobel(smooth_m, -1, *way, scale=1 / 8) for way in ((1, 0), (0, 1))))
    least_m = max(_EDGE_NOISES * float(np.median(sample_of(np.asarray(slope_m, np.float32)))), _GENTLEST_M)
    nearby_m = cv2.dilate(slope_m, np.ones((_EDGE_PX + 1,) * 2, np.uint8))
    flat = slope_m <= np.maximum(_EDGE_FOOT * nearby_m, least_m)
    opened = cv2.morphologyEx(flat.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    _, parts, boxes, _ = cv2.connectedComponentsWithStats(opened, connectivity=4)
    kept = boxes[:, cv2.CC_STAT_AREA] >= _FEWEST_PIXELS
    kept[0] = False
    check_count(int(kept.sum()))
    return np.asarray((np.cumsum(kept) * kept).astype(np.uint16)[np.asarray(parts, np.int32)])


def _described(flats: Labels, smooth_m: Map, number: int, bounds: Window) -> _Flat:
    window = widened(bounds, _WIDEST_EDGE_PX, flats.shape)
    own, values_m = flats[window] == number, smooth_m[window]
    inside_m, away_px = values_m[own], depth_px(~own)
    level_m, beyond_m = float(inside_m.mean()), values_m[abs(away_px - _EDGE_PX) <= 0.5]
    further = flats[window][(away_px > _EDGE_PX) & (away_px <= _WIDEST_EDGE_PX)]
    ends = bool(np.count_nonzero(further) > _LEAST_FLAT_BEYOND * further.size)
    edge_m = float(np.median(abs(beyond_m - level_m))) if beyond_m.size else 0.0
    return _Flat(level_m, edge_m, len(inside_m), ends and edge_m > _SHEER * float(inside_m.std()))


def find_plateaus(whole_m: Map) -> Plateaus:
    """The substrate is the large flat that lies nearest to the map's zero, and all that are level with it."""
    smooth_m = blurred(whole_m, 1)
    labels = _flats(smooth_m)
    flats = {number: _described(labels, smooth_m, number, bounds) for number, bounds in windows(labels)}
    if not flats:
        return Plateaus(labels, labels > 0)
    least = _LEAST_SUBSTRATE * max(one.area for one in flats.values())
    zero_m = min((one.level_m for one in flats.values() if one.area >= least), key=abs)
    bare = [number for number, one in flats.items() if abs(one.level_m - zero_m) <= _SAME_LEVEL * one.edge_m]
    tops = [number for number, one in flats.items() if one.sheer and number not in bare]
    return Plateaus(renumbered(labels, tops), renumbered(labels, bare) > 0)


def _surroundings(tops: Labels, bare: Mask, number: int, bounds: Window) -> tuple[Window, Mask] | None:
    """Return a window and in it the nearest substrate, which for an upper terrace lies some way off."""
    area = np.count_nonzero(tops[bounds] == number)
    reach_px = 2 * _EDGE_PX + round(math.sqrt(area) / 4)
    while True:
        window = widened(bounds, reach_px, tops.shape)
        ring = ring_of(tops[window] == number, bare[window], reach_px)
        everything = reach_px > math.hypot(*tops.shape)
        if np.count_nonzero(ring) >= max(FEWEST_BARE_PX, 0 if everything else area / 2):
            return window, ring
        if everything:
            return None
        reach_px *= 2


def _step(surface: Surface, tops: Labels, bare: Mask, number: int, bounds: Window) -> list[Quantity]:
    """Return nothing where the plateau, or all of the substrate, is untrusted."""
    if (around := _surroundings(tops, bare, number, bounds)) is None:
        return []
    window, ring = around
    thickness_m, depths = surface.optical_thickness_m[window], depth_px(tops[window] == number)
    wanted = depths > min(depths.max() / 3, _EDGE_PX)
    inner = wanted & np.isfinite(thickness_m)
    if (count := np.count_nonzero(inner)) < _LEAST_TRUSTED * np.count_nonzero(wanted):
        return []
    plane_m, of_level = substrate_weights(thickness_m, ring, *centre_of(inner))
    rise_m = thickness_m - plane_m
    step_m, weights = (
        float(rise_m[inner].mean(dtype=float)),
        np.asarray(inner / count - of_level, np.float32)[None],
    )
    residual_m = np.where(inner, rise_m - step_m, np.where(of_level != 0, rise_m, np.nan))
    scatter_m2 = unevenness_m2(weights, residual_m)
    (step,) = surface.quantities([(STEP, step_m, "nm")], Sensitivity.to_window(window, weights), scatter_m2)
    return surface.with_height(replace(step, spread=float(rise_m[inner].std())))


def measure_plateaus(surface: Surface, found: Plateaus) -> Census:
    """A step is the mean of a plateau's inner part, above the plane of the substrate around it."""
    trusted = np.isfinite(surface.optical_thickness_m)
    bare = trusted & (depth_px(found.substrate) > _EDGE_PX / 3)
    rest = np.uint16(found.tops.max() + 1)
    labels = grown(np.where(found.substrate, rest, found.tops), _EDGE_PX)
    labels[labels == rest] = 0
    extents, plateaus = dict(windows(labels)), []
    for number, bounds in windows(found.tops):
        extent = extents[number]
        outline = labels[extent] == number
        steps = _step(surface, found.tops, bare, number, bounds)
        if steps and abs(steps[0].value) < _CLEAR * (steps[0].uncertainty or 0):
            continue
        area = Quantity("area", np.count_nonzero(outline) * surface.pitch_m**2, "um2")
        quantities = (*steps, *[area] * (not is_cut(extent, labels.shape)))
        x, y = centre_of(outline)
        flags = (UNTRUSTED,) * (not steps)
        plateaus.append(Found(number, x + extent[1].start, y + extent[0].start, quantities, flags))
    labels = renumbered(labels, [one.number for one in plateaus])
    plateaus = [replace(one, number=number) for number, one in enumerate(plateaus, 1)]
    columns = (*vertical_columns("step", surface.material), Column("area", "um2", False))
    return Census("plateaus", labels, tuple(plateaus), columns, summary_of("plateaus", plateaus, ()))
