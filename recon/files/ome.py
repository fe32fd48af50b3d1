"""What an OME header says of the pages in its own file.

A header describes a whole set of files, and may promise planes that were never recorded. So the file's
pages are what is read, and the header only orders them.
"""

import math
from dataclasses import dataclass
from xml.etree import ElementTree


@dataclass(frozen=True)
class Planes:
    order: list[int]
    """Indices of the file's pages."""
    shape: tuple[int, ...]
    axes: str
    """tifffile's letters for `shape`, slowest first."""
    claimed: int = 0
    """How many planes the header places in this one file."""


def planes_of(header: str | None, count: int) -> Planes:
    """Arrange a file's `count` pages: by the header if it describes just those, and otherwise as they lie."""
    order = list(range(count))
    try:
        root = ElementTree.fromstring(header or "")
    except ElementTree.ParseError:
        return Planes(order, (count,), "Q")
    images = root.findall(".//{*}Pixels")
    if len(images) != 1 or len({one.text for one in root.iterfind(".//{*}UUID")}) > 1:
        return Planes(order, (count,), "Q")
    (image,) = images
    axes = image.attrib["DimensionOrder"][:1:-1]
    sizes = {axis: int(image.attrib[f"Size{axis}"]) for axis in axes}
    if (channel := image.find("{*}Channel")) is not None:
        sizes["C"] //= int(channel.get("SamplesPerPixel", 1))
    if (claimed := math.prod(sizes.values())) != count:
        return Planes(order, (count,), "Q", claimed)
    places = {
        int(one.get("IFD", 0)): [int(one.get(f"First{axis}", 0)) for axis in axes]
        for one in image.iterfind("{*}TiffData")
    }
    if sorted(places) == order:
        order.sort(key=places.__getitem__)
    return Planes(order, tuple(sizes.values()), axes, claimed)
