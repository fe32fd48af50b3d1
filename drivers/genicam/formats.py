"""Raw pixel formats, by their GenICam (PFNC) or IDS names, and how their bytes become counts.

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
RAW_NAME = re.compile(r"(?:Mono|Bayer(RG|BG|GR|GB))(\d+)(.*)")
DEPTHS_BY_PACKING = {
    "": DEPTH_PREFERENCE,
    "p": (10, 12, 14),
    "Packed": (10, 12),
    "g40IDS": (10,),
    "g24IDS": (12,),
}


class RawFormat(NamedTuple):
    name: str
    bayer_pattern: str | None
    bit_depth: int
    packing: str
    """Empty, `p` (a stream of bits, lowest first), `Packed` (GigE Vision's two pixels in three bytes), or
    IDS's groups of 40 or 24 bits, `g40IDS` and `g24IDS`."""


def raw_format(name: str) -> RawFormat | None:
    """Return None for a processed colour format or another vendor's own."""
    match = RAW_NAME.fullmatch(name)
    if match and int(match[2]) in DEPTHS_BY_PACKING.get(match[3], ()):
        return RawFormat(name, PATTERNS.get(match[1]), int(match[2]), match[3])
    return None


def deeper_but_unknown(offered: Iterable[str], chosen: RawFormat) -> list[str]:
    """Name the raw formats that would be deeper than the chosen one, up to 12 bits, but cannot be read."""
    matches = filter(None, map(RAW_NAME.fullmatch, offered))
    deeper = (match[0] for match in matches if chosen.bit_depth < min(int(match[2]), 12))
    return [name for name in deeper if not raw_format(name)]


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
    bits = {"": 8 if form.bit_depth == 8 else 16, "Packed": 12}.get(form.packing, form.bit_depth)
    lines, count = shape if padding_bytes else (1, shape[0] * shape[1])
    line_bytes, group_bytes = math.ceil(count * bits / 8), math.lcm(bits, 8) // 8
    if form.packing.endswith("IDS"):  # the low bits come last, so no group is cut short
        line_bytes += -line_bytes % group_bytes
    if data.size < lines * (line_bytes + padding_bytes):
        raise DeviceError(
            f"The camera's buffer is too small for {shape[1]} × {shape[0]} pixels of {form.name}."
        )
    used = data[: lines * (line_bytes + padding_bytes)].reshape(lines, -1)[:, :line_bytes]
    if not form.packing:
        return used.copy().view("u1" if bits == 8 else "<u2").reshape(shape)
    groups = np.pad(used, ((0, 0), (0, -line_bytes % group_bytes))).reshape(lines, -1, group_bytes)
    unpack = {"p": _bit_stream, "Packed": _gige_pairs}.get(form.packing, _ids_groups)
    pixels = unpack(groups, form.bit_depth)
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


def _ids_groups(groups: NDArray[np.uint8], bit_depth: int) -> NDArray[np.uint16]:
    """A byte for each pixel's high bits, then one with all their low bits, the first pixel's lowest."""
    high, low_bits = groups[..., :-1].astype(np.uint16), bit_depth - 8
    shifts = np.arange(0, 8, low_bits, dtype=np.uint16)
    return np.asarray(high << low_bits | groups[..., -1:] >> shifts & (2**low_bits - 1), np.uint16)
