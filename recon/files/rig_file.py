"""The rig file: TOML in the units that people type."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from recon.errors import InputError
from recon.files.disk import AnyPath, reading, write_bytes
from recon.optics import Measured, Optics
from recon.rig import Rig

FORMAT_VERSION = 1
LARGEST_BYTES = 1_000_000
MOST_DOTS = 200

# The key in the file: (the field of Rig, the file's units per SI unit, how deeply its lists nest).
_NUMBERS = {
    "wavelengths_nm": ("wavelengths_m", 1e9, 1),
    "camera_pixel_um": ("sensor_pitch_m", 1e6, 0),
    "distance_mm": ("distance_m", 1e3, 0),
    "magnification": ("magnification", 1, 0),
    "numerical_aperture": ("numerical_aperture", 1, 0),
    "source_distance_mm": ("source_distance_m", 1e3, 0),
    "medium_index": ("medium_index", 1, 0),
    "reference_ratio": ("reference_ratio", 1, 1),
    "thickness_range_nm": ("thickness_range_m", 1e9, 1),
    "crosstalk": ("crosstalk", 1, 2),
}
# The same for the section that a calibration writes: (the field of Optics, the file's units per SI unit).
_MEASURED = {
    "colour_focus_um": ("colour_focus_m", 1e6),
    "walk_px_per_mm": ("walk_px_per_m", 1e-3),
    **{key: (key, 1) for key in ("colour_shift_px", "colour_scale", "distance_scale", "aberrations_waves")},
    **{key: (key, 1) for key in ("blur_px2", "nonlinearity", "visibility", "wavefront_rad")},
}
_ON_SAMPLE = "sample_distance_um"
REQUIRED_KEYS = ("wavelengths_nm", "camera_pixel_um", "distance_mm")
KEYS = (*_NUMBERS, _ON_SAMPLE, "bayer_pattern", "bit_depth", "format_version", "measured")


def _scaled(value: Any, factor: float) -> Any:
    """Rounded to 15 digits, so that 647 nm is 647e-9 m and comes back as 647."""
    if isinstance(value, list | tuple):
        return tuple(_scaled(item, factor) for item in value)
    return float(f"{value * factor:.15g}")


def _numbers(key: str, value: Any, depth: int) -> Any:
    """The value as lists nested `depth` deep; the outer brackets may be left off a single item."""
    if depth == 0:
        if isinstance(value, str):
            raise InputError(f"{key} holds the text {value!r}; write a number, without quotes or a unit.")
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise InputError(f"{key} holds {value!r} where one number belongs.")
        return value
    items = value if isinstance(value, list | tuple) else [value]
    if depth == 2 and not any(isinstance(item, list | tuple) for item in items):
        items = [items]
    return [_numbers(key, item, depth - 1) for item in items]


def _check_keys(table: Mapping[str, Any]) -> None:
    if (version := table.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(f"format_version is {version!r}, which needs a newer release of DuoHolo.")
    for key, value in table.items():
        if key in KEYS:
            continue
        if isinstance(value, dict):
            raise InputError(f"[{key}] starts a section, but a rig's keys stand in none; remove that line.")
        (nearest,) = difflib.get_close_matches(key.lower(), KEYS, n=1, cutoff=0)
        raise InputError(f"{key} is not a key of a rig; the nearest is {nearest}.")
    if _ON_SAMPLE in table and "distance_mm" in table:
        raise InputError(f"distance_mm and {_ON_SAMPLE} both give the distance; remove one.")
    given = {*table, *["distance_mm"] * (_ON_SAMPLE in table)}
    if missing := [key for key in REQUIRED_KEYS if key not in given]:
        raise InputError(f"{' and '.join(missing)} must be given.")


def _optics(section: Any) -> Optics:
    if not isinstance(section, Mapping):
        raise InputError("measured must be the section that a calibration wrote.")
    terms: dict[str, Any] = {}
    for key, entry in section.items():
        if (
            key == "frame_px"
            and len(shape := _numbers(key, entry, 1)) == 2
            and all(0 < n < 1e6 for n in shape)
        ):
            terms[key] = tuple(map(int, shape))
        elif key in _MEASURED and isinstance(entry, Mapping) and set(entry) == set(Measured._fields):
            name, factor = _MEASURED[key]
            given = _numbers(key, entry["values"], 1), _numbers(key, entry["uncertainty"], 0)
            terms[name] = Measured(*_scaled(given, 1 / factor))
        elif key not in (*_MEASURED, "frame_px"):
            raise InputError(f"{key} is no measured term; the rig's own keys stand above [measured].")
        else:
            raise InputError(f"{key} is not as a calibration writes it; remove it, or calibrate again.")
    return Optics(**terms)


def _section(optics: Optics) -> dict[str, Any]:
    section: dict[str, Any] = {"frame_px": optics.frame_px} if optics.frame_px else {}
    for key, (name, factor) in _MEASURED.items():
        if term := optics.measured.get(name):
            section[key] = Measured(*_scaled(term, factor))._asdict()
    return section


def rig_from_table(table: Mapping[str, Any]) -> Rig:
    """Build a rig from the keys and units of the rig file."""
    _check_keys(table)
    fields = {
        name: _scaled(_numbers(key, table[key], depth), 1 / factor)
        for key, (name, factor, depth) in _NUMBERS.items()
        if key in table
    }
    if isinstance(table.get("reference_ratio"), int | float):
        fields["reference_ratio"] *= len(fields["wavelengths_m"])
    if "bayer_pattern" in table:
        fields["bayer_pattern"] = str(table["bayer_pattern"]).strip().upper()
    if "bit_depth" in table:
        bits = _numbers("bit_depth", table["bit_depth"], 0)
        if bits % 1:
            raise InputError(f"bit_depth is {bits}, but must be a whole number.")
        fields["bit_depth"] = int(bits)
    if _ON_SAMPLE in table:
        # Along the axis, an objective magnifies by the square.
        on_sample_m = _numbers(_ON_SAMPLE, table[_ON_SAMPLE], 0) * 1e-6
        fields["distance_m"] = _scaled(on_sample_m, min(abs(fields.get("magnification", 1)), 1e6) ** 2)
        fields["sample_defocused"] = True
    if "measured" in table:
        fields["optics"] = _optics(table["measured"])
    return Rig(**fields)


def rig_to_table(rig: Rig) -> dict[str, Any]:
    """The rig in the keys and units of the rig file, without the fields that are not set."""
    table = {
        key: _scaled(getattr(rig, name), factor)
        for key, (name, factor, _) in _NUMBERS.items()
        if getattr(rig, name) not in (None, ())
    }
    if rig.sample_defocused:
        table[_ON_SAMPLE] = _scaled(table.pop("distance_mm"), 1e3 / rig.magnification**2)
    others = {
        "bayer_pattern": rig.bayer_pattern,
        "bit_depth": rig.bit_depth,
        "measured": rig.optics and _section(rig.optics),
    }
    return table | {key: value for key, value in others.items() if value is not None}


def parse_toml(text: str, most_dots: int = MOST_DOTS) -> dict[str, Any]:
    """The parser's time and memory grow with the square of a dotted key's length, so dots are limited."""
    lines = (line for line in text.split("\n") if not line.lstrip().startswith("#"))
    if sum(len(re.findall(r"\.+", line)) for line in lines) > most_dots:
        raise InputError(
            f"there are more than {most_dots} dots outside the comment lines, which no rig needs."
        )
    return tomllib.loads(text)


def read_rig(path: AnyPath) -> Rig:
    path = Path(path)
    with reading(path, "a rig file"):
        if path.stat().st_size > LARGEST_BYTES:
            raise InputError(f"{path} is larger than {LARGEST_BYTES / 1e6:g} MB, so it is not a rig file.")
        try:
            text = path.read_text(encoding="utf-8-sig")
            return rig_from_table(parse_toml(text))
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text; save it again with that encoding.") from error
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"{path} is not valid TOML: {error}; write lines such as camera_pixel_um = 5.5, "
                "with a decimal point, no unit, and straight quotes around text."
            ) from error
        except InputError as error:
            raise InputError(f"In {path}, {error}") from error


def write_rig(path: AnyPath, rig: Rig, *, overwrite: bool = False) -> None:
    text = tomli_w.dumps({"format_version": FORMAT_VERSION, **rig_to_table(rig)})
    write_bytes(path, text.encode(), overwrite=overwrite)
