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
    "medium_index": ("medium_index", 1, 0),
    "reference_ratio": ("reference_ratio", 1, 1),
    "thickness_range_nm": ("thickness_range_m", 1e9, 1),
    "crosstalk": ("crosstalk", 1, 2),
}
REQUIRED_KEYS = ("wavelengths_nm", "camera_pixel_um", "distance_mm")
KEYS = (*_NUMBERS, "bayer_pattern", "bit_depth", "format_version")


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
            raise InputError(f"[{key}] starts a section, but a rig has none; remove that line.")
        (nearest,) = difflib.get_close_matches(key.lower(), KEYS, n=1, cutoff=0)
        raise InputError(f"{key} is not a key of a rig; the nearest is {nearest}.")
    if missing := [key for key in REQUIRED_KEYS if key not in table]:
        raise InputError(f"{' and '.join(missing)} must be given.")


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
    return Rig(**fields)


def rig_to_table(rig: Rig) -> dict[str, Any]:
    """The rig in the keys and units of the rig file, without the fields that are not set."""
    table = {
        key: _scaled(getattr(rig, name), factor)
        for key, (name, factor, _) in _NUMBERS.items()
        if getattr(rig, name) not in (None, ())
    }
    sensor = {"bayer_pattern": rig.bayer_pattern, "bit_depth": rig.bit_depth}
    return table | {key: value for key, value in sensor.items() if value is not None}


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
