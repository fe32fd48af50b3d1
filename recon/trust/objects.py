"""Splitting a map into objects, since a wrong fringe spoils a whole object and no more."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from skimage.segmentation import watershed

Mask = NDArray[np.bool_]
_SUBSTRATE_RAD = 0.2
_SHALLOW = 0.8  # of the higher summit


@dataclass(frozen=True, eq=False)
class Objects:
    numbers: NDArray[np.int32]
    """From 1, with 0 for the substrate. Objects that touch are parted along the valleys between them."""
    areas: NDArray[np.intp]

    @classmethod
    def of(cls, relief: NDArray[np.float32], smooth: NDArray[np.float32], apart_px: float) -> "Objects":
        """`relief` is the size of the phase, and `smooth` that with its texture blurred away.

        The summits of two objects lie at least `apart_px` apart.
        """
        raised = relief > _SUBSTRATE_RAD
        summits = raised & (smooth == ndimage.maximum_filter(smooth, 2 * round(apart_px) + 1))
        numbers = watershed(-smooth, ndimage.label(summits)[0], mask=raised)
        rest, _ = ndimage.label(raised & (numbers == 0))
        numbers = np.where(rest > 0, rest + numbers.max(), numbers).astype(np.int32)
        return cls(numbers, np.bincount(numbers.ravel()).clip(1))

    def joined(self, smooth: NDArray[np.float32]) -> "Objects":
        """Join neighbours that only a shallow valley parts, such as the pieces of a crater's rim."""
        summits, pairs = self.greatest(smooth), []
        for labels, heights in ((self.numbers, smooth), (self.numbers.T, smooth.T)):
            border = (labels[1:] != labels[:-1]) & (labels[1:] > 0) & (labels[:-1] > 0)
            both = np.stack([labels[1:][border], labels[:-1][border]])
            pairs.append(both[:, heights[1:][border] > _SHALLOW * summits[both].max(0)])
        links = np.hstack(pairs)
        graph = coo_array((np.ones(links.shape[1]), tuple(links)), (len(summits),) * 2)
        numbers = connected_components(graph, directed=False)[1][self.numbers]
        return Objects(numbers, np.bincount(numbers.ravel()).clip(1))

    def means(self, values: NDArray[np.float32] | Mask) -> NDArray[np.float64]:
        return np.bincount(self.numbers.ravel(), values.ravel()) / self.areas

    def greatest(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        found = np.zeros(len(self.areas), np.float32)
        np.maximum.at(found, self.numbers.ravel(), values.ravel())
        return found

    def whole(self, chosen: Mask) -> Mask:
        """Mark the pixels of the chosen objects, never the substrate."""
        marked: Mask = chosen[self.numbers] & (self.numbers > 0)
        return marked


def distances_px(mask: Mask) -> NDArray[np.float32]:
    """Return each pixel's distance from the nearest marked one."""
    return np.asarray(cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE))


def widened(mask: Mask, radius_px: float) -> Mask:
    return distances_px(mask) <= radius_px if mask.any() else mask
