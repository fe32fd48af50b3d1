"""The difference between the pictures of two results, and a line's profile through any picture."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from app.pictures import Picture
from recon.colour_scales import levels_for
from recon.errors import InputError
from recon.measure.kinds.profile import Values, line_profile
from recon.measure.shapes import Line
from recon.measure.surface import Surface
from recon.settings import Region


def common_part(*pictures: Picture) -> Region:
    """Return the part of the sensor that all of them cover."""
    left, top = np.max([picture.origin for picture in pictures], axis=0).tolist()
    right, bottom = np.min([np.add(one.origin, one.values.shape[::-1]) for one in pictures], axis=0).tolist()
    if min(right - left, bottom - top) < 2:
        raise InputError("The two regions do not overlap.")
    return Region(left, top, right - left, bottom - top)


def _trust(picture: Picture) -> NDArray[np.bool_]:
    return np.ones(picture.values.shape, bool) if picture.trusted is None else picture.trusted


def difference(first: Picture, second: Picture, cyclic: bool) -> tuple[Picture, float | None]:
    """Return the second less the first, pixel by pixel, and its RMS where both are trusted."""
    if not np.isclose(first.pitch_m or 0, second.pitch_m or 0, rtol=1e-4, atol=0):
        raise InputError("The pixels differ in size on the sample.")
    part = common_part(first, second)
    one, other = (
        part._replace(x=part.x - each.origin[0], y=part.y - each.origin[1]).slices for each in (first, second)
    )
    values, trusted = second.values[other] - first.values[one], _trust(first)[one] & _trust(second)[other]
    if cyclic:
        values = (values + np.pi) % (2 * np.pi) - np.pi
    known = values[trusted & np.isfinite(values)]
    picture = replace(
        first,
        title="B − A",
        values=values,
        colours="diverging",
        levels=levels_for("difference", values, trusted),
        trusted=trusted,
        origin=(part.x, part.y),
        why=lambda y, x: "This place is untrusted in A, in B or in both.",
    )
    return picture, float(np.sqrt(np.mean(np.square(known), dtype=float))) if known.size else None


def profile_through(picture: Picture, line: Line) -> tuple[Values, Values]:
    """Return the distances in µm and the values along a line on the sensor; NaN where they are untrusted."""
    start, end = ((x - picture.origin[0], y - picture.origin[1]) for x, y in (line.start, line.end))
    values = np.where(_trust(picture), picture.values, np.float32(np.nan))
    profile = line_profile(Surface(values, picture.pitch_m or 1e-6), replace(line, start=start, end=end))
    return profile.distance_m * 1e6, profile.optical_thickness_m
