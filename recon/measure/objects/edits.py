"""The operator's corrections to the cells that were found.

An edit names places and not numbers, so it still applies after the map is levelled anew.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from recon.errors import InputError
from recon.measure.objects.finding.labels import Labels, check_count, depth_px, windows
from recon.measure.shapes import Point
from recon.result import Map

_FEWEST_POINTS = {"merge": 2, "split": 2, "add": 1, "delete": 1}
MOST_POINTS = 1000
_ADDED_RIM = 0.2
"""Of the thickness at the click."""
_LARGEST_ADDED = 0.25
"""Of the map. A flood that goes further has found the substrate."""


@dataclass(frozen=True)
class Edit:
    action: str
    """`merge` or `delete` the cells at the points; `split` one cell, with a point in each part; or `add`
    the cell at one point, or the one within three or more."""
    points: tuple[Point, ...]
    frame: str = ""
    """The `Study.frame` that it was made on, since a time-lapse has one plan. Empty is every frame."""

    def __post_init__(self) -> None:
        if self.action not in _FEWEST_POINTS:
            raise InputError(f"The edit {self.action!r} is not one of {', '.join(_FEWEST_POINTS)}.")
        if not _FEWEST_POINTS[self.action] <= len(self.points) <= MOST_POINTS:
            raise InputError(f"To {self.action}, give {_FEWEST_POINTS[self.action]} to {MOST_POINTS} points.")
        if self.action == "add" and len(self.points) == 2:
            raise InputError("To add a cell, give one point on it, or three or more around it.")
        if not all(math.isfinite(at) for point in self.points for at in point):
            raise InputError("The points of an edit must be numbers.")


Pixels = list[tuple[int, int]]


def _numbers(labels: Labels, pixels: Pixels) -> list[int]:
    for row, column in pixels:
        if not labels[row, column]:
            raise InputError(f"There is no cell at {column},{row}.")
    return sorted({int(labels[pixel]) for pixel in pixels})


def _next_number(labels: Labels) -> int:
    check_count(number := int(labels.max()) + 1)
    return number


def _delete(labels: Labels, rise_m: Map, pixels: Pixels) -> None:
    labels[np.isin(labels, _numbers(labels, pixels))] = 0


def _merge(labels: Labels, rise_m: Map, pixels: Pixels) -> None:
    first, *others = _numbers(labels, pixels)
    if not others:
        raise InputError("These points lie in one cell; to merge, give a point in each of two or more.")
    labels[np.isin(labels, others)] = first


def _split(labels: Labels, rise_m: Map, pixels: Pixels) -> None:
    """The border follows the valley between the points, or where there is none runs midway."""
    from scipy import ndimage
    from skimage.segmentation import watershed

    number, *others = _numbers(labels, pixels)
    if others or len(set(pixels)) < len(pixels):
        raise InputError("To split a cell, give one point in each of its parts, and none in another cell.")
    window = dict(windows(labels))[number]
    own, seeds = labels[window] == number, np.zeros(labels[window].shape, np.int32)
    for part, (row, column) in enumerate(pixels, 1):
        seeds[row - window[0].start, column - window[1].start] = part
    away_px, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    heights = rise_m[window] / (abs(rise_m[window][own]).max() or 1)
    parts = watershed(away_px / depth_px(np.pad(own, 1)).max() / 2 - heights, seeds, mask=own)
    parts = np.where(parts, parts, seeds[tuple(nearest)])  # a piece that an earlier merge joined from afar
    for part in range(2, len(pixels) + 1):
        labels[window][own & (parts == part)] = _next_number(labels)


def _add(labels: Labels, rise_m: Map, pixels: Pixels) -> None:
    from skimage.draw import polygon2mask
    from skimage.segmentation import flood

    if len(pixels) > 1:
        area = polygon2mask(labels.shape, pixels) & (labels == 0)
        if not area.any():
            raise InputError("This outline holds no pixel that is not part of a cell already.")
    else:
        (pixel,) = pixels
        if labels[pixel]:
            raise InputError(f"There is a cell at {pixel[1]},{pixel[0]} already.")
        area = flood((rise_m >= _ADDED_RIM * rise_m[pixel]) & (labels == 0), pixel, connectivity=1)
        if rise_m[pixel] <= 0 or area.mean() > _LARGEST_ADDED:
            raise InputError(f"Nothing stands out at {pixel[1]},{pixel[0]}; draw the cell's outline instead.")
    labels[area] = _next_number(labels)


_ACTIONS: dict[str, Callable[[Labels, Map, Pixels], None]] = {
    "merge": _merge,
    "split": _split,
    "add": _add,
    "delete": _delete,
}


def edited(labels: Labels, rise_m: Map, edit: Edit) -> Labels:
    """Return new labels, in which the other cells keep their numbers."""
    pixels = [(round(y), round(x)) for x, y in edit.points]
    for row, column in pixels:
        if not (0 <= row < labels.shape[0] and 0 <= column < labels.shape[1]):
            raise InputError(f"The point {column},{row} lies outside the map.")
    labels = labels.copy()
    _ACTIONS[edit.action](labels, rise_m, pixels)
    return labels
