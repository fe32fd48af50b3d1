"""A calibration without its pixels as tables of plain values, for the profile and for every capture."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from app.calibration.record import REFERENCES, Calibration, Conditions, Finding, Reference
from recon.capture import Pixels
from recon.settings import Region


def _given(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value is not None}


def calibration_to_table(calibration: Calibration) -> dict[str, Any]:
    plain = ("focus_position_m", "stage_sign", "home_offset_m", "optics_crop")
    table = _given({name: getattr(calibration, name) for name in plain})
    for name, reference in calibration.references.items():
        table[name] = {"time": reference.time, "conditions": _given(asdict(reference.conditions))}
    return table | {"steps": {name: asdict(finding) for name, finding in calibration.steps.items()}}


def calibration_from_table(table: Mapping[str, Any], read_pixels: Callable[[str], Pixels]) -> Calibration:
    fields: dict[str, Any] = dict(table)
    fields["steps"] = {name: Finding(**found) for name, found in table.get("steps", {}).items()}
    if "optics_crop" in table:
        fields["optics_crop"] = Region(*table["optics_crop"])
    for name in set(REFERENCES) & set(table):
        stored = table[name]["conditions"]
        conditions = Conditions(**stored | {"crop": Region(*stored["crop"])})
        fields[name] = Reference(read_pixels(table[name]["file"]), conditions, table[name]["time"])
    return Calibration(**fields)
