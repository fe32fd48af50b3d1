"""Label images: 0 where there is no object, and elsewhere the object's number."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from recon.errors import InputError

Labels = NDArray[np.uint16]
Mask = NDArray[np.bool_]
Window = tuple[slice, slice]
MOST_OBJECTS = 20_000


def check_count(count: int) -> None:
    if count > MOST_OBJECTS:
        raise InputError(f"The map holds more than {MOST_OBJECTS:,} objects; solve a smaller region.")


def windows(labels: Labels) -> Iterator[tuple[int, Window]]:
    """Yield each object's number, and the rectangle that bounds it."""
    from scipy import ndimage

    return ((number, found) for number, found in enumerate(ndimage.find_objects(labels), 1) if found)


def widened(window: Window, by_px: int, shape: tuple[int, ...]) -> Window:
    down, across = (
        slice(max(along.start - by_px, 0), min(along.stop + by_px, side))
        for along, side in zip(window, shape, strict=True)
    )
    return down, across


def is_cut(window: Window, shape: tuple[int, ...]) -> bool:
    """Whether the object that this window bounds reaches the map's edge."""
    return any(along.start == 0 or along.stop == side for along, side in zip(window, shape, strict=True))


def centre_of(weights: Mask | NDArray[np.float32]) -> tuple[float, float]:
    x, y = (weights.sum(axis, dtype=float) for axis in (0, 1))
    return float(x @ np.arange(len(x)) / x.sum()), float(y @ np.arange(len(y)) / y.sum())


def usual_radius_px(labels: Labels) -> float:
    """Return the radius of a disc of the median area, or 0 if there are no objects."""
    areas = np.bincount(labels[labels > 0])
    return float(np.sqrt(np.median(areas[areas > 0]) / np.pi)) if areas.size else 0.0


def grown(labels: Labels, by_px: int) -> Labels:
    """Let each object take the free pixels around it. Squares and crosses in turn keep it nearly round."""
    import cv2

    labels = labels.copy()
    for step in range(by_px):
        reach = cv2.getStructuringElement(cv2.MORPH_RECT if step % 2 else cv2.MORPH_CROSS, (3, 3))
        cv2.copyTo(cv2.dilate(labels, reach), (labels == 0).view(np.uint8), labels)
    return labels


def renumbered(labels: Labels, order: list[int]) -> Labels:
    """Number the listed objects from 1, and drop the others."""
    numbers = np.zeros(int(labels.max()) + 1, np.uint16)
    numbers[order] = np.arange(1, len(order) + 1)
    return numbers[labels]


def depth_px(mask: Mask) -> NDArray[np.float32]:
    """Return each pixel's distance from the nearest one outside the mask. The map's edge does not count."""
    import cv2

    found = cv2.distanceTransform(np.ascontiguousarray(mask).view(np.uint8), cv2.DIST_L2, 5)
    return np.asarray(np.minimum(found, max(mask.shape)), np.float32)


def outlines_of(labels: Labels, width_px: int = 1) -> Mask:
    """Return the pixels of each object that border on something else."""
    import cv2

    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (2 * width_px + 1,) * 2)
    return np.asarray((cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, cross) > 0) & (labels > 0))
