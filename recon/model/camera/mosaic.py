"""The Bayer mosaic, and which of its pixels are clipped."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def colour_index(pattern: str, shape: tuple[int, int]) -> NDArray[np.intp]:
    """Return 0, 1 or 2 for each red, green or blue pixel of a sensor whose top-left 2×2 is `pattern`."""
    cell = np.array(["RGB".index(letter) for letter in pattern], dtype=np.intp).reshape(2, 2)
    return np.tile(cell, (shape[0] // 2 + 1, shape[1] // 2 + 1))[: shape[0], : shape[1]]


def clipped(pixels: NDArray[Any], bit_depth: int | None) -> NDArray[np.bool_]:
    """Mark the pixels at full scale, whether the camera's bits sit at the bottom or the top of the word.

    Without a bit depth, the brightest value counts as full scale if all its leading bits are set.
    """
    if pixels.dtype.kind not in "ui":
        return np.isin(pixels, [2**bit_depth - 1] if bit_depth else [])
    full: NDArray[np.bool_] = pixels >= full_scale(pixels, bit_depth)
    return full


def full_scale(pixels: NDArray[Any], bit_depth: int | None) -> int:
    """Return the highest count that the camera gives, as these pixels store it."""
    width = max(int(np.nanmax(pixels)).bit_length(), 8)
    bits = min(bit_depth or (12 if width == 16 else width), 8 * pixels.itemsize)
    return int(2**bits - 1) << (16 - bits if bits < width <= 16 else 0)
