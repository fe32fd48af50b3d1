"""Outline everything that rises from the substrate, and part what touches.

Every threshold is a multiple of the map's own noise, or a share of its objects' height or size.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from recon.measure.objects.finding.labels import Labels, Mask, check_count, depth_px, windows
from recon.measure.objects.finding.relief import Relief, binned, blurred, sample_of
from recon.result import Map

Basins = NDArray[np.int32]
_THINNEST_M = 10e-9
"""No cell or lens is thinner, but a clean substrate's waves may stand out from its noise."""
_SUMMIT_NOISES, _RIM_NOISES = 6, 2.5
_LEAST_SUMMIT = 0.2
"""Of the typical object's height."""
_LEAST_BULK, _LEAST_UNTRUSTED_BULK = 0.08, 0.25
"""Of the typical object's height times its area at half that height. What is smaller is debris, or on a map
that is all untrusted may be its error."""
_RIM = 0.05
"""Of an object's own height."""
_UNTRUSTED_RIM = 0.4
"""The same where all its upper half is untrusted, since an error of the map then looks like a skirt."""
_BODY = 0.5
"""Of the height nearby. The outline at this level shows the neck between two objects."""
_NECK, _SADDLE = 0.95, 0.97
"""A neck is under this share of the narrower side's width, and of its thickness and depth together."""
_WAIST = 1.5
"""Of the least summit: the level at which a neck is looked for."""
_VALLEY = 0.8
"""Of the lower summit: a pass below this parts two objects that have no neck."""
_WORKING_RADIUS_PX = 5
"""Larger objects are parted on larger pixels."""
_WIDEST = 12
"""In usual radii. What is wider than this in both directions is substrate."""
_SHADOW_SHARE = 2 / 3
_LEAST_SHADOW = 0.15
"""The share of the light that objects must lack for their shadows to tell anything."""


def _typical(rise_m: Map, floor_m: float) -> tuple[float, float]:
    """Return the objects' usual height, and their radius at half of it; zeros if there are none."""
    import cv2

    clear_m = rise_m[rise_m > floor_m]
    if not clear_m.size:
        return 0.0, 0.0
    clear_m = clear_m[:: 1 + clear_m.size // 50_000]
    height_m = float(np.quantile(clear_m, 0.75, weights=clear_m.astype(float), method="inverted_cdf"))
    upper = rise_m > height_m / 2
    count, numbered = cv2.connectedComponents(upper.view(np.uint8))
    radii_px, parts = np.zeros(count, np.float32), np.asarray(numbered[upper], np.intp)
    np.maximum.at(radii_px, parts, depth_px(upper)[upper])
    weights = np.bincount(parts, minlength=count)
    return height_m, float(np.quantile(radii_px, 0.5, weights=weights, method="inverted_cdf"))


def _less_swells(rise_m: Map, radius_px: float) -> Map:
    """Remove what is far wider than the objects, by a top-hat on pixels as large as they are."""
    import cv2

    coarse_m = binned(rise_m, max(round(radius_px), 1))
    swells_m = cv2.morphologyEx(coarse_m, cv2.MORPH_OPEN, np.ones((_WIDEST + 1,) * 2, np.uint8))
    return rise_m - cv2.resize(blurred(swells_m.clip(0), 1), rise_m.shape[::-1])


def with_shadows(relief: Relief, intensity: Map) -> Relief:
    """Let the shadows of dark objects count for more than their thickness.

    For a map that is untrusted, on which an object may be missing or a fringe order too low.
    """
    height_m, _ = _typical(relief.rise_m, _floor_m(relief))
    light = blurred(np.nan_to_num(intensity), 1)
    if not height_m or (usual := float(np.median(sample_of(light)))) <= 0:
        return relief
    shadows = 1 - light / usual
    if (depth := float(np.median(shadows[relief.rise_m > height_m / 2]))) < _LEAST_SHADOW:
        return relief
    rise_m = relief.rise_m.clip(0) * (1 - _SHADOW_SHARE) + shadows.clip(0) * (
        _SHADOW_SHARE * height_m / depth
    )
    return Relief(rise_m, relief.noise_m)


def _floor_m(relief: Relief) -> float:
    return max(_SUMMIT_NOISES * relief.noise_m, _THINNEST_M)


def _depths_px(rise_m: Map, level_m: Map | float, floor_m: float) -> Map:
    """Return the depth within the outline at a level. A dimple that stays above the floor is no hole."""
    import cv2

    above = rise_m > level_m
    contours = cv2.findContours(above.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    filled = cv2.drawContours(np.zeros(above.shape, np.uint8), contours, -1, 1, cv2.FILLED) > 0
    return depth_px(above | (filled & (rise_m > floor_m)))


def _highest(basins: Basins, values: Map) -> Map:
    found = np.zeros(int(basins.max()) + 1, np.float32)
    np.maximum.at(found, basins[basins > 0], values[basins > 0])
    return found


def _passes(basins: Basins, maps: Sequence[Map]) -> Iterator[tuple[int, int, list[float]]]:
    """Yield each two neighbours, with every map's highest value along their border, highest first."""
    pairs, values, count = [], [], int(basins.max()) + 1
    for one, other in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        meet = (basins[one] != basins[other]) & (basins[one] > 0) & (basins[other] > 0)
        low, high = np.sort([basins[one][meet], basins[other][meet]], axis=0).astype(np.int64)
        pairs.append(low * count + high)
        values.append(np.stack([np.maximum(each[one][meet], each[other][meet]) for each in maps], axis=1))
    borders, which = np.unique(np.concatenate(pairs), return_inverse=True)
    highest = np.zeros((len(borders), len(maps)), np.float32)
    np.maximum.at(highest, which, np.concatenate(values))
    for border in np.argsort(-highest[:, 0]):
        yield *divmod(int(borders[border]), count), highest[border].tolist()


def _joined(basins: Basins, landscape: Map, rise_m: Map, summit_m: float) -> Basins:
    """Join neighbours, the highest pass first, unless a neck or a deep valley divides them.

    A cell's organelles make summits too, and its thin margin makes shoulders.
    """
    from scipy.cluster.hierarchy import DisjointSet

    maps = landscape, rise_m, _depths_px(rise_m, _WAIST * summit_m, summit_m)
    tops = np.stack([_highest(basins, one) for one in maps], axis=1)
    groups = DisjointSet(range(len(tops)))
    for *pair, (level, pass_m, width) in _passes(basins, maps):
        first, second = (groups[basin] for basin in pair)
        top, top_m, widest = np.minimum(tops[first], tops[second]).tolist()
        divided = level < _SADDLE * top if width < _NECK * widest else pass_m < _VALLEY * top_m
        if not divided and groups.merge(first, second):
            tops[groups[first]] = np.maximum(tops[first], tops[second])
    return np.array([groups[basin] for basin in range(len(tops))], np.int32)[basins]


def _parted(rise_m: Map, radius_px: float, rim_m: float, summit_m: float, bulk_m: float) -> Labels:
    """Flood from each summit of thickness times depth, so that a valley or a neck parts two objects.

    An object is kept if it reaches `summit_m`, and is as bulky as one of the usual radius and `bulk_m` high.
    """
    import cv2
    from skimage.segmentation import watershed

    smooth_m = blurred(rise_m, max(radius_px - 2, 0.5) / 3).clip(0)  # the relief is smoothed a little already
    nearby_m = cv2.dilate(smooth_m, np.ones((2 * round(radius_px) + 1,) * 2, np.uint8))
    depths = _depths_px(rise_m, np.maximum(_BODY * nearby_m, rim_m), summit_m).clip(max=3 * radius_px)
    landscape = np.sqrt(smooth_m * (blurred(depths, 0.5) + np.float32(0.5)))
    tops = (landscape == cv2.dilate(landscape, np.ones((3, 3), np.uint8))) & (rise_m > rim_m)
    markers = cv2.connectedComponents(tops.view(np.uint8))[1]
    basins = _joined(watershed(-landscape, markers, mask=rise_m > rim_m), landscape, smooth_m, summit_m)

    inside = basins > 0
    numbers, heights_m, summits_m = basins[inside], rise_m[inside], _highest(basins, rise_m)
    areas = np.bincount(numbers, heights_m > summits_m[numbers] / 2, len(summits_m))
    kept = (summits_m > summit_m) & (areas * summits_m >= bulk_m * np.pi * radius_px**2)
    check_count(int(kept.sum()))
    return np.asarray((np.cumsum(kept) * kept).astype(np.uint16)[basins])


def _enlarged(coarse: Labels, rise_m: Map, factor: int) -> Labels:
    """Return the labels on the map's own pixels, with the border between two objects in its valley."""
    import cv2
    from skimage.segmentation import watershed

    def full(values: Labels) -> Labels:
        size = rise_m.shape[::-1]
        return np.asarray(cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint16)

    square = np.ones((3, 3), np.uint8)
    highest = cv2.dilate(coarse, square).astype(np.uint16)
    lowest = cv2.erode(np.where(coarse, coarse, np.iinfo(np.uint16).max).astype(np.uint16), square)
    labels, shared = full(np.where(coarse, coarse, highest)), full((highest > lowest).astype(np.uint16))
    if shared.any():
        reach = (cv2.dilate(shared, square) > 0) & (labels > 0)
        found = watershed(-rise_m, np.where(reach & (shared == 0), labels, 0), mask=reach)
        np.copyto(labels, found, "unsafe", found > 0)
    return labels


def _trim(labels: Labels, rise_m: Map, rim_m: float, trusted: Mask) -> None:
    """Cut each object back to the one piece above its own rim, with its hollows filled."""
    import cv2

    for number, window in windows(labels):
        own, heights_m = labels[window] == number, rise_m[window]
        own_m = heights_m[own]
        share = _RIM if trusted[window][own & (heights_m > own_m.max() / 2)].any() else _UNTRUSTED_RIM
        above = own & (heights_m > max(rim_m, share * float(own_m.max())))
        contours = cv2.findContours(above.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        filled = np.zeros(own.shape, np.uint8)
        cv2.drawContours(filled, sorted(contours, key=cv2.contourArea)[-1:], -1, 1, cv2.FILLED)
        labels[window][own] = 0
        labels[window][(filled > 0) & (labels[window] == 0)] = number


def find_domes(relief: Relief, trusted: Mask, least_m: float = 0.0) -> Labels:
    """Return the objects' labels, numbered from the top. None is lower than `least_m`."""
    rise_m, floor_m = relief.rise_m, max(_floor_m(relief), least_m)
    height_m, radius_px = _typical(rise_m, floor_m)
    if not height_m:
        return np.zeros(rise_m.shape, np.uint16)
    rise_m = _less_swells(rise_m, radius_px)
    summit_m = max(floor_m, _LEAST_SUMMIT * height_m)
    rim_m = max(_RIM_NOISES * relief.noise_m, _RIM * summit_m)
    factor = max(int(radius_px / _WORKING_RADIUS_PX), 1)
    bulk = height_m * (_LEAST_BULK if trusted.any() else _LEAST_UNTRUSTED_BULK)
    labels = _parted(binned(rise_m, factor), radius_px / factor, rim_m, summit_m, bulk)
    if factor > 1:
        labels = _enlarged(labels, rise_m, factor)
    _trim(labels, rise_m, rim_m, trusted)
    return labels
