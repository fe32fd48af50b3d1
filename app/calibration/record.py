"""What a calibration found, when, and under which conditions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from recon.capture import Pixels
from recon.errors import InputError
from recon.settings import Region

REFERENCES = ("dark", "flat", "background")
STANDARD = "standard"
"""The name under which the outcome of a step standard stands among the steps."""
SAME_POSITION_M = 50e-6
SAME_OFFSET_M = 1e-6
SAME_SHARE = 0.02


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


@dataclass(frozen=True)
class Conditions:
    """The settings that a frame was taken under. None is a setting that could not be read."""

    crop: Region
    bit_depth: int
    bayer_pattern: str | None = None
    """As the camera claims it."""
    exposure_s: float | None = None
    gain_db: float | None = None
    stage_position_m: float | None = None
    laser_powers_w: Mapping[str, float] = field(default_factory=dict)
    """By name, such as "647 nm"; zero for a laser that is off."""
    home_offset_m: float | None = None

    def changes_since(self, then: "Conditions", *, in_the_dark: bool = False) -> list[str]:
        """Name what differs. Lasers and stage do not matter `in_the_dark`."""
        changed = {
            "crop": self.crop != then.crop,
            "bit depth": self.bit_depth != then.bit_depth,
            "exposure": _differ(self.exposure_s, then.exposure_s, share=SAME_SHARE),
            "gain": _differ(self.gain_db, then.gain_db, by=0.05),
        }
        if not in_the_dark:
            changed["distance"] = _differ(self.stage_position_m, then.stage_position_m, by=SAME_POSITION_M)
            for name, power_w in self.laser_powers_w.items():
                changed[f"{name} power"] = _differ(power_w, then.laser_powers_w.get(name), share=SAME_SHARE)
        return [name for name, differs in changed.items() if differs]


def _differ(first: float | None, second: float | None, *, share: float = 0.0, by: float = 0.0) -> bool:
    if first is None or second is None:
        return False
    return not math.isclose(first, second, rel_tol=share, abs_tol=by)


@dataclass(frozen=True, eq=False)
class Reference:
    """The mean of several frames without a sample."""

    pixels: Pixels
    conditions: Conditions
    time: datetime = field(default_factory=now)

    def pixels_for(self, conditions: Conditions) -> Pixels | None:
        """Return the part that lies under today's crop; None if it does not cover it or counts otherwise."""
        then, crop = self.conditions.crop, conditions.crop
        part = Region(crop.x - then.x, crop.y - then.y, crop.width, crop.height)
        pixels = self.pixels[part.slices]
        covers = min(part.x, part.y) >= 0 and pixels.shape[:2] == (crop.height, crop.width)
        return pixels if covers and conditions.bit_depth == self.conditions.bit_depth else None


@dataclass(frozen=True)
class Finding:
    """The outcome of one step, in words and as the plain values behind them."""

    summary: str
    warning: str = ""
    values: Mapping[str, Any] = field(default_factory=dict)
    time: datetime = field(default_factory=now)


@dataclass(frozen=True)
class Calibration:
    """What the rig itself has no field for. Crosstalk, arm ratio and magnification go into the rig."""

    dark: Reference | None = None
    flat: Reference | None = None
    """Reference arm blocked; None without an arm, where the background is the same thing."""
    background: Reference | None = None
    focus_position_m: float | None = None
    stage_sign: int = 1
    """distance = stage_sign × (stage position − focus_position_m)"""
    steps: Mapping[str, Finding] = field(default_factory=dict)
    home_offset_m: float | None = None
    """The controller's, when the focus was found. None if it is not known."""
    optics_crop: Region | None = None
    """The camera's, when the terms of the optics that vary over the field were measured."""

    def __post_init__(self) -> None:
        if self.stage_sign not in (1, -1):
            raise InputError(f"stage_sign must be 1 or -1, not {self.stage_sign}.")
        if self.focus_position_m is not None and not abs(self.focus_position_m) <= 1:
            raise InputError(f"focus_position_m must lie between -1 and 1, not {self.focus_position_m}.")

    @property
    def references(self) -> dict[str, Reference]:
        return {name: reference for name in REFERENCES if (reference := getattr(self, name))}

    def with_zero(
        self,
        focus_position_m: float | None,
        stage_sign: int,
        scan: Finding | None,
        home_offset_m: float | None = None,
    ) -> "Calibration":
        """Take a new scan, which voids the check of the working distance."""
        steps = {**self.without_steps("scan", "distance").steps, **({"scan": scan} if scan else {})}
        return replace(
            self,
            focus_position_m=focus_position_m,
            stage_sign=stage_sign,
            steps=steps,
            home_offset_m=home_offset_m,
        )

    @property
    def zero_is_rough(self) -> bool:
        """Whether the focus is a scan's least contrast, which no fit of the optics has refined since."""
        scan, fit = self.steps.get("scan"), self.steps.get("optics")
        return scan is not None and (fit is None or fit.time < scan.time)

    def without_steps(self, *names: str) -> "Calibration":
        return replace(self, steps={name: found for name, found in self.steps.items() if name not in names})

    def crop_has_changed(self, conditions: Conditions) -> bool:
        return self.optics_crop not in (None, conditions.crop)

    def distance_at(self, stage_position_m: float | None) -> float | None:
        if self.focus_position_m is None or stage_position_m is None:
            return None
        return self.stage_sign * (stage_position_m - self.focus_position_m)

    def position_for(self, distance_m: float) -> float | None:
        return None if self.focus_position_m is None else self.focus_position_m + self.stage_sign * distance_m

    def shifted_zero(self, home_offset_m: float | None) -> str:
        """Say so if homing now ends elsewhere than it did for the scan."""
        then_m = self.home_offset_m
        if then_m is None or home_offset_m is None or abs(home_offset_m - then_m) <= SAME_OFFSET_M:
            return ""
        return (
            f"The stage's home offset has changed from {then_m * 1e3:.3f} to {home_offset_m * 1e3:.3f} mm, "
            "which shifts every distance; home and scan the stage again."
        )

    def stale(self, conditions: Conditions) -> list[str]:
        """Say what no longer holds under these conditions, a sentence each."""
        reasons = list(filter(None, [self.shifted_zero(conditions.home_offset_m)]))
        if self.focus_position_m is not None and conditions.stage_position_m is None:
            reasons.append("The stage's position is unknown, so the working distance is assumed; home it.")
        for name, reference in (("background", self.background), ("dark frame", self.dark)):
            if reference is None:
                reasons.append(f"No {name} has been recorded.")
            elif changes := conditions.changes_since(
                reference.conditions, in_the_dark=reference is self.dark
            ):
                fate = "is stale" if reference.pixels_for(conditions) is not None else "cannot be used"
                reasons.append(f"The {name} {fate}: the {' and the '.join(changes)} changed.")
        if self.crop_has_changed(conditions):
            reasons.append(
                "The optics were measured with another crop; what varies over the field is left out."
            )
        return reasons
