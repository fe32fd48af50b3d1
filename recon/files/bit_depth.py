"""Cameras put 10, 12 or 14 bits at either end of a 16-bit pixel. Bring them all back to counts."""

from pathlib import Path

import numpy as np

from recon.capture import Pixels
from recon.errors import InputError

_SENSOR_BITS = (8, 10, 12, 14)


def _is_padded(pixels: Pixels, bits: int) -> bool:
    """Whether the bits below the top `bits` of 16 carry nothing: zeros, or a stretch to 65535 as in PNG."""
    if pixels.dtype != np.uint16 or pixels.min() == pixels.max():
        return False
    shift = 16 - bits
    if not np.bitwise_or.reduce(pixels, axis=None) & (2**shift - 1):
        return True
    if pixels.max() < 2**bits:  # a quiet dark frame of 64s and 65s would pass the test below
        return False
    stretch = np.float32(65535 / (2**bits - 1))
    # One row first, which settles nearly every frame that is not padded.
    return all(np.abs(part - (part >> shift) * stretch).max() <= 1 for part in (pixels[0], pixels))


def padded_depth(hologram: Pixels, bit_depth: int | None) -> int | None:
    """The sensor's depth if the hologram holds it at the top of 16 bits, or else None."""
    depths = _SENSOR_BITS if bit_depth is None else [bit_depth]
    return next((bits for bits in depths if bits < 16 and _is_padded(hologram, bits)), None)


def to_counts(
    path: Path, pixels: Pixels, bit_depth: int | None, *, like_padded: bool = False, lit: bool = True
) -> Pixels:
    """Return pixels in the sensor's counts, losing nothing.

    `like_padded` says that the hologram was padded: a mean of such frames no longer shows it.
    A `lit` frame that stays within the sensor's counts is in counts already; a dark one gives no such sign.
    """
    if bit_depth is None:
        return pixels
    if bit_depth < 16 and _is_padded(pixels, bit_depth):
        return pixels >> (16 - bit_depth)
    if like_padded and (not lit or np.nanmax(pixels) >= 2**bit_depth):
        return np.asarray(pixels / 2 ** (16 - bit_depth), np.float32)
    if pixels.dtype.kind in "ui" and pixels.max() >= 2**bit_depth:
        raise InputError(
            f"{path} holds values up to {pixels.max()}, "
            f"but bit_depth = {bit_depth} allows only {2**bit_depth - 1}."
        )
    return pixels
