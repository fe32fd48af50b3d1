"""Raw pixel formats, by their GenICam (PFNC) names, and how their bytes become counts.

harvesters' own decoding leaves row padding in, and fails on 10Packed and on some widths of 10p.
"""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drivers.errors import DeviceError
from recon.capture import Pixels

PATTERNS = {"RG": "RGGB", "BG": "BGGR", "GR": "GRBG", "GB": "GBRG"}
DEPTH_PREFERENCE = (14, 12, 16, 10, 8)
"""Most 16-bit formats hold 12 bits shifted up, which never reach full scale and so hide clipping."""


class RawFormat(NamedTuple):
    name: str
    bayer_pattern: str | None
    bit_depth: int
    packing: str
    """Empty, `p` (a stream of bits, lowest first) or `Packed` (GigE Vision's two pixels in three bytes)."""


def raw_format(name: str) -> RawFormat | None:
    """Return None for a processed colour format or a vendor's own."""
    match = re.fullmatch(r"(?:Mono|Bayer(RG|BG|GR|GB))(8|16|1[024](?=p$|$)|1[02](?=Packed))(p|Packed)?", name)
    return match and RawFormat(name, PATTERNS.get(match[1]), int(match[2]), match[3] or "")


def choose_format(offered: Iterable[str], current: str, bit_depth: int | None) -> RawFormat:
    """Prefer unpacked data and the present Bayer order. A colour camera's mono formats are not raw."""
    formats = [found for found in map(raw_format, offered) if found]
    formats = [found for found in formats if found.bayer_pattern] or formats
    if not formats:
        raise DeviceError(
            "This camera offers no mono or raw Bayer format, and processed colour cannot be used."
        )
    if bit_depth and bit_depth not in (depths := sorted({found.bit_depth for found in formats})):
        raise DeviceError(
            f"This camera offers raw data at {', '.join(map(str, depths))} bits, not {bit_depth}."
        )
    return min(
        (found for found in formats if bit_depth in (None, found.bit_depth)),
        key=lambda found: (
            DEPTH_PREFERENCE.index(found.bit_depth),
            found.name[:7] != current[:7],
            found.packing,
        ),
    )


def decode(data: NDArray[np.uint8], form: RawFormat, shape: tuple[int, int], padding_bytes: int) -> Pixels:
    """Return a new (y, x) array. Without padding, packed rows run on with no regard to byte boundaries."""
    bits = {"": 8 if form.bit_depth == 8 else 16, "p": form.bit_depth, "Packed": 12}[form.packing]
    lines, count = shape if padding_bytes else (1, shape[0] * shape[1])
    line_bytes = math.ceil(count * bits / 8)
    if data.size < lines * (line_bytes + padding_bytes):
        raise DeviceError(
            f"The camera's buffer is too small for {shape[1]} × {shape[0]} pixels of {form.name}."
        )
    used = data[: lines * (line_bytes + padding_bytes)].reshape(lines, -1)[:, :line_bytes]
    if not form.packing:
        return used.copy().view("u1" if bits == 8 else "<u2").reshape(shape)
    group_bytes = math.lcm(bits, 8) // 8
    groups = np.pad(used, ((0, 0), (0, -line_bytes % group_bytes))).reshape(lines, -1, group_bytes)
    pixels = _bit_stream(groups, bits) if form.packing == "p" else _gige_pairs(groups, form.bit_depth)
    return np.ascontiguousarray(pixels.reshape(lines, -1)[:, :count].reshape(shape))


def _bit_stream(groups: NDArray[np.uint8], bits: int) -> NDArray[np.uint16]:
    pixels = np.empty((*groups.shape[:2], groups.shape[2] * 8 // bits), np.uint16)
    for index in range(pixels.shape[2]):
        first, shift = divmod(index * bits, 8)
        spanned = range(math.ceil((shift + bits) / 8))
        word = sum(groups[..., first + byte].astype(np.uint32) << (8 * byte) for byte in spanned)
        pixels[..., index] = (word >> shift) & (2**bits - 1)
    return pixels


def _gige_pairs(groups: NDArray[np.uint8], bit_depth: int) -> NDArray[np.uint16]:
    """The outer bytes hold each pixel's high bits; the middle one holds their low bits, a nibble each."""
    first, middle, second = np.moveaxis(groups.astype(np.uint16), -1, 0)
    low_bits = bit_depth - 8
    mask = 2**low_bits - 1
    return np.stack([first << low_bits | middle & mask, second << low_bits | middle >> 4 & mask], axis=-1)
