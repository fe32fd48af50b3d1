"""A rig profile, and how it turns fresh frames into a capture."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from app.calibration.record import STANDARD, Calibration, Conditions, Finding, Reference
from app.profiles.dependence import OF_THE_STAGE, OVER_THE_FIELD, carried_over, voided, without
from app.profiles.tables import calibration_to_table
from drivers.setup import Devices, laser_name
from drivers.simulated import Bench
from recon.capture import Capture, Frame
from recon.errors import InputError
from recon.optics import Optics
from recon.rig import Rig
from recon.settings import Region

SIMULATED = "Simulated rig"
LONGEST_NAME = 60


@dataclass(frozen=True)
class Profile:
    name: str
    rig: Rig
    """Its distance is the working distance."""
    devices: Devices
    calibration: Calibration = field(default_factory=Calibration)

    def __post_init__(self) -> None:
        if not (0 < len(self.name) <= LONGEST_NAME and self.name == self.name.strip()):
            raise InputError(
                f"A profile's name needs 1 to {LONGEST_NAME} characters and no space at its ends."
            )

    @property
    def simulated(self) -> bool:
        return self.devices.simulated

    @property
    def working_position_m(self) -> float | None:
        """Where the stage gives the working distance; None until it has been scanned."""
        return self.calibration.position_for(self.rig.distance_m)

    def rig_under(self, conditions: Conditions) -> Rig:
        """Return the rig with the camera's depth, and its claimed Bayer order unless the rig knows better."""
        pattern = conditions.bayer_pattern and (self.rig.bayer_pattern or conditions.bayer_pattern)
        rig = replace(self.rig, bit_depth=conditions.bit_depth, bayer_pattern=pattern)
        return without(rig, OVER_THE_FIELD) if self.calibration.crop_has_changed(conditions) else rig

    def with_rig(self, rig: Rig) -> "Profile":
        """Take changed optics, and drop the measured terms and the frames that rested on the old."""
        old, calibration, rig = self.rig, self.calibration, carried_over(self.rig, rig)
        before, after = (one.optics or Optics() for one in (old, rig))
        if before.blur_px2 != after.blur_px2:  # which every fit of a scan measures
            calibration = replace(calibration.without_steps("optics"), optics_crop=None)
        if voided(old, rig):
            calibration = calibration.without_steps(STANDARD)
        if before.visibility != after.visibility:
            calibration = calibration.without_steps("fringes")
        if (rig.has_arm, len(rig.wavelengths_m)) != (old.has_arm, len(old.wavelengths_m)):
            calibration = calibration.without_steps("exposure", "background")
            calibration = replace(calibration, flat=None, background=None)
        return replace(self, rig=rig, calibration=calibration)

    def with_devices(self, devices: Devices) -> "Profile":
        """Take changed devices, and drop what was calibrated for a camera or stage that has gone.

        A simulated rig with other optics is calibrated afresh from its own truth.
        """
        old = self.devices
        if devices.simulated:
            if old.simulated and old.bench.without_sample() == devices.bench.without_sample():
                return replace(self, devices=devices)
            return simulated_profile(devices, self.name)
        if not old.camera.is_same_camera(devices.camera):
            return Profile(
                self.name, replace(self.rig, bayer_pattern=None, crosstalk=None, optics=None), devices
            )
        stages = [
            stage and (stage.serial, stage.stage_model, stage.counts_per_mm)
            for stage in (old.stage, devices.stage)
        ]
        if stages[0] == stages[1]:
            return replace(self, devices=devices)
        calibration = self.calibration.with_zero(None, 1, None).without_steps("optics")
        return Profile(self.name, without(self.rig, OF_THE_STAGE), devices, calibration)


def simulated_profile(devices: Devices | None = None, name: str = SIMULATED) -> Profile:
    """Return a simulated rig that is ready to measure, with a calibration taken from the simulator."""
    devices = devices or Devices()
    bench = Bench(replace(devices.bench, sample="empty"))
    bench.exposure_s = devices.camera.exposure_s or bench.exposure_s
    bench.gain_db = devices.camera.gain_db or bench.gain_db
    setup = bench.setup
    powers_w = dict(zip(map(laser_name, setup.wavelengths_m), bench.powers_w, strict=True))
    truth = bench.capture_of([Frame(bench.expose(), setup.distance_m)])
    assert truth.rig.bit_depth and truth.dark is not None
    assert truth.flat is not None and truth.background is not None
    conditions = Conditions(
        Region(0, 0, *setup.shape[::-1]),
        truth.rig.bit_depth,
        truth.rig.bayer_pattern,
        bench.exposure_s,
        bench.gain_db,
        bench.position_for_m(setup.distance_m) if devices.stage else None,
        powers_w,
    )
    calibration = Calibration(
        dark=Reference(truth.dark, conditions),
        flat=Reference(truth.flat, conditions) if truth.rig.has_arm else None,
        background=Reference(truth.background, conditions),
        focus_position_m=setup.focus_position_m if devices.stage else None,
        stage_sign=setup.stage_direction,
        optics_crop=conditions.crop if truth.rig.optics else None,
        steps={"simulator": Finding("Taken from the simulator's own values.")},
    )
    return Profile(name, truth.rig, devices, calibration)


def make_capture(
    profile: Profile,
    frames: Sequence[Frame],
    conditions: Conditions,
    *,
    name: str = "",
    notes: str = "",
    metadata: Mapping[str, Any] | None = None,
) -> Capture:
    """Give fresh frames their distances and a copy of the calibration, with what is stale about it."""
    calibration = profile.calibration
    frames = [replace(frame, distance_m=calibration.distance_at(frame.stage_position_m)) for frame in frames]
    conditions = replace(conditions, stage_position_m=frames[0].stage_position_m)
    rig = profile.rig_under(conditions)
    if frames[0].distance_m is not None:
        rig = replace(rig, distance_m=frames[0].distance_m)
    references = {name: found.pixels_for(conditions) for name, found in calibration.references.items()}
    record = calibration_to_table(calibration) | {
        "profile": profile.name,
        "stale": calibration.stale(conditions),
    }
    return Capture(
        rig,
        tuple(frames),
        dark=references.get("dark"),
        flat=references.get("flat") if rig.has_arm else None,
        background=references.get("background"),
        name=name,
        notes=notes,
        simulated=profile.simulated,
        metadata={
            **(metadata or {}),
            "calibration": json.loads(json.dumps(record, default=datetime.isoformat)),
        },
    )
