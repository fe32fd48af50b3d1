"""The difference between the pictures of two results, and a line's profile through any picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from app.pictures import FIELD_MAPS, Picture, in_place, maps_of, result_picture
from recon.colour_scales import levels_for
from recon.errors import InputError
from recon.measure.kinds.profile import Values, line_profile
from recon.measure.shapes import Line
from recon.measure.study import Study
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


def _difference(first: Picture, second: Picture, cyclic: bool) -> tuple[Picture, float | None]:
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


@dataclass(frozen=True)
class Comparison:
    pictures: list[Picture | None]
    """Of A and B on one scale; None for one that lacks the map."""
    difference: Picture | None = None
    account: str = ""
    sound: bool = False
    """Whether the account gives a number, and no warning."""


def _picture(study: Study | None, name: str) -> Picture | None:
    if study is None or name not in maps_of(study):
        return None
    wavelengths_m = study.result.rig.wavelengths_m
    return in_place(result_picture(study, name, wavelengths_m.index(max(wavelengths_m))), study.result)


def compare(studies: Sequence[Study | None], name: str) -> Comparison:
    """Compare the map of that name in two studies, at the longest wavelength."""
    pictures = [_picture(study, name) for study in studies]
    if ends := [end for one in pictures if one and one.levels for end in one.levels]:
        pictures = [replace(one, levels=(min(ends), max(ends))) if one else None for one in pictures]
    first, second = pictures
    if not (first and second):
        return Comparison(pictures)
    results = [study.result for study in studies if study]
    try:
        if name == "phase" and len({round(max(one.rig.wavelengths_m), 9) for one in results}) > 1:
            raise InputError("The phases are of different wavelengths.")
        difference, rms = _difference(first, second, cyclic=name == "phase")
    except InputError as error:
        return Comparison(pictures, account=f"No difference map. {error}")
    if any(one.is_preview or not (one.quantitative or name in FIELD_MAPS) for one in results):
        return Comparison(pictures, difference, "The difference is not quantitative.")
    if rms is None:
        return Comparison(pictures, difference, "No pixel is trusted in both.")
    account = f"B − A is {rms:.3g} {difference.unit} RMS where both are trusted."
    return Comparison(pictures, difference, account, sound=True)


def profile_through(picture: Picture, line: Line) -> tuple[Values, Values]:
    """Return the distances in µm and the values along a line on the sensor; NaN where they are untrusted."""
    start, end = ((x - picture.origin[0], y - picture.origin[1]) for x, y in (line.start, line.end))
    values = np.where(_trust(picture), picture.values, np.float32(np.nan))
    profile = line_profile(Surface(values, picture.pitch_m or 1e-6), replace(line, start=start, end=end))
    return profile.distance_m * 1e6, profile.optical_thickness_m
