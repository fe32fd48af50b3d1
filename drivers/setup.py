"""Which devices a rig has and how they are set, as kept in its profile."""

import math
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from drivers.kinesis.models import MTS25, STAGES, StageModel, stages_for
from recon.errors import InputError
from recon.rig import BAYER_PATTERNS
from recon.settings import Region

CAMERA_DRIVERS = ("simulated", "genicam", "ueye")
STAGE_DRIVERS = ("simulated", "kinesis", "kdc101")
LASER_DRIVERS = ("simulated", "obis")
SIMULATED_SAMPLES = {
    "lens": "Microlens, 800 nm",
    "step": "Step, 180 nm",
    "cells": "Cells",
    "terraces": "Terraces",
    "etched": "Thin clear target",
    "target": "Bar target",
    "empty": "No sample",
}
SIMULATED_FLAWS = ("colour", "pupil", "blur", "dust", "arm", "sensor", "walk", "power")
SIMULATED_SPEED_PX_PER_S = 4.0
"""Of a sample that the operator sets moving."""
TRAVEL_M = MTS25.travel_m
"""Of the simulated stage."""
USUAL_VELOCITY_M_PER_S = 2e-3
LARGEST_SIMULATED_SIDE = 4096
SAME_LASER_M = 5e-9
"""How far a laser's nominal wavelength may lie from the rig's."""
_OF_THE_MODEL: Any = None


def laser_name(wavelength_m: float) -> str:
    return f"{wavelength_m * 1e9:.0f} nm"


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise InputError(otherwise)


def _one_of(what: str, value: str, choices: Collection[str]) -> None:
    _require(value in choices, f"The {what} {value!r} is not one of {', '.join(choices)}.")


def _positive(what: str, value: float | None) -> None:
    _require(value is None or 0 < value < math.inf, f"The {what} must be above zero, not {value}.")


def _check_wavelength(wavelength_m: float) -> None:
    _require(200e-9 <= wavelength_m <= 2e-6, "A laser's wavelength must lie between 200 and 2000 nm.")


@dataclass(frozen=True)
class CameraSetup:
    driver: str = "simulated"
    serial: str = ""
    """Empty takes the only camera that there is."""
    producer: str = ""
    """GenICam: a .cti file; empty takes those in GENICAM_GENTL64_PATH."""
    bit_depth: int | None = None
    """None takes the best raw format, usually 12 bits."""
    exposure_s: float | None = None
    """None leaves the camera's own."""
    gain_db: float | None = None
    """None is the camera's neutral gain."""
    region: Region | None = None
    pixel_clock_hz: float | None = None
    """uEye: None takes the camera's default."""

    def __post_init__(self) -> None:
        _one_of("camera driver", self.driver, CAMERA_DRIVERS)
        _positive("exposure", self.exposure_s)
        _positive("pixel clock", self.pixel_clock_hz)
        _require(self.bit_depth in (None, 8, 10, 12, 14, 16), "The bit depth must be 8, 10, 12, 14 or 16.")

    def is_same_camera(self, later: "CameraSetup") -> bool:
        """Whether settings and calibration carry over. They do when "the only one" gets its serial number."""
        return self.driver == later.driver and self.serial in ("", later.serial)


@dataclass(frozen=True)
class StageSetup:
    """The scale, the limits and the velocity that are left out are filled in from the model."""

    driver: str = "simulated"
    """`kdc101` is `kinesis` for a KDC101 only, whose stage is an MTS25-Z8 unless another is named."""
    serial: str = ""
    """Finds the controller on whichever port it has today; empty takes the only one."""
    port: str = ""
    """Needed only where the serial number cannot be read from the list of ports."""
    counts_per_mm: float = _OF_THE_MODEL
    """For Z8 motors, older software uses 34304, which is 0.73 % less than Kinesis does."""
    limits_m: tuple[float, float] = _OF_THE_MODEL
    velocity_m_per_s: float = _OF_THE_MODEL
    approach_m: float = 50e-6
    """The length of the upward run with which every move ends; it must exceed the backlash."""
    model: str = ""
    """One of `drivers.kinesis.models.STAGES`."""

    def __post_init__(self) -> None:
        _one_of("stage driver", self.driver, STAGE_DRIVERS)
        if self.model:
            _one_of("stage model", self.model, STAGES)
        stage = self.stage_model
        for name, value in (
            ("counts_per_mm", stage.counts_per_mm),
            ("limits_m", (0.0, stage.travel_m)),
            ("velocity_m_per_s", min(USUAL_VELOCITY_M_PER_S, stage.top_velocity_m_per_s)),
        ):
            if getattr(self, name) is None:
                object.__setattr__(self, name, value)
        if self.model:
            _require(
                math.isclose(self.counts_per_mm, stage.counts_per_mm, rel_tol=0.05),
                f"The {stage.name} has about {stage.counts_per_mm:.0f} counts per millimetre, "
                f"not {self.counts_per_mm:.0f}.",
            )
        else:
            _require(
                1e3 <= self.counts_per_mm <= 1e6, "Counts per millimetre must lie between 1000 and 1000000."
            )
        _require(
            0 <= self.limits_m[0] < self.limits_m[1] <= stage.travel_m,
            f"The stage's limits must lie within 0 to {stage.travel_m * 1e3:g} mm, the lower one first.",
        )
        _require(
            1e-5 <= self.velocity_m_per_s <= stage.top_velocity_m_per_s,
            f"The stage's velocity must lie between 0.01 and {stage.top_velocity_m_per_s * 1e3:g} mm/s.",
        )
        _require(0 <= self.approach_m <= 1e-3, "The stage's final approach must lie between 0 and 1 mm.")

    @property
    def stage_model(self) -> StageModel:
        return STAGES.get(self.model, MTS25)

    def on_controller(self, serial: str) -> "StageSetup":
        """Return the same stage, with its settings, on this controller."""
        if self.driver == "kdc101" and serial[:2] in ("", "27"):
            return replace(self, serial=serial)
        return replace(self, driver="kinesis", serial=serial, model=self.stage_model.name)

    def require_model(self) -> None:
        """A search finds a controller without its stage, but nothing may be driven on a guess."""
        _require(
            self.driver != "kinesis" or bool(self.model),
            f"Say which stage it is, as its controller cannot tell: {', '.join(stages_for(self.serial))}.",
        )


@dataclass(frozen=True)
class LaserSetup:
    wavelength_m: float
    driver: str = "simulated"
    serial: str = ""
    """Needed only to tell two lasers of one wavelength apart."""
    port: str = ""
    """Where to ask first. Coherent's other USB ports are asked next, as port names change."""
    head: int | None = None
    """Its number behind a controller, from 1."""
    power_w: float | None = None
    """None leaves the laser's own."""

    def __post_init__(self) -> None:
        _one_of("laser driver", self.driver, LASER_DRIVERS)
        _check_wavelength(self.wavelength_m)
        _require(self.head is None or self.head >= 1, "Laser heads are numbered from 1.")
        _require(self.power_w is None or 0 <= self.power_w < math.inf, "A laser's power cannot be negative.")

    def serves(self, wavelength_m: float) -> bool:
        return abs(self.wavelength_m - wavelength_m) <= SAME_LASER_M


@dataclass(frozen=True)
class BenchSetup:
    """The simulated microscope, with the facts that a calibration has to find."""

    sample: str = "lens"
    shape: tuple[int, int] = (512, 512)
    distance_m: float = 10e-3
    """Where the stage starts."""
    wavelengths_m: tuple[float, ...] = (647e-9, 485e-9)
    reference_ratio: tuple[float, ...] = ()
    """Empty for Gabor's geometry."""
    reference_phase_rad: tuple[float, ...] = (1.1, -1.9)
    focus_position_m: float = 12e-3
    stage_direction: int = 1
    """distance = stage_direction × (stage position − focus_position_m)"""
    crosstalk: tuple[tuple[float, float, float], ...] = ((1.0, 0.14, 0.04), (0.05, 0.47, 0.9))
    bayer_pattern: str = "RGGB"
    """Empty for a mono sensor."""
    claimed_pattern: str = ""
    """What the camera reports, where that is not the truth."""
    sensor_pitch_m: float = 5.5e-6
    magnification: float = 20.0
    numerical_aperture: float = 0.55
    offset_px: tuple[float, float] = (0.0, 0.0)
    """The sample's displacement (y, x) on the sensor."""
    speed_px_per_s: float = 0.0
    """Above zero the sample circles, at a radius of an eighth of the frame."""
    homed: bool = True
    stage_speedup: float = 4.0
    """How much faster than a real one the stage runs."""
    frame_rate_hz: float = 30.0
    seed: int = 0
    """Of the noise."""
    flaws: tuple[str, ...] = ()
    """Any of `SIMULATED_FLAWS`. The rig of `Devices()` has them all."""
    flaw_seed: int = 0
    """Each gives the flaws other sizes and signs."""
    arm_drift_rad: float = 0.02
    """How far the phase of a flawed arm moves from one frame to the next."""

    def __post_init__(self) -> None:
        _one_of("simulated sample", self.sample, SIMULATED_SAMPLES)
        for flaw in self.flaws:
            _one_of("simulated flaw", flaw, SIMULATED_FLAWS)
        _require(min(self.seed, self.flaw_seed) >= 0, "The simulated rig's seeds cannot be negative.")
        for pattern in filter(None, (self.bayer_pattern, self.claimed_pattern)):
            _one_of("Bayer pattern", pattern, BAYER_PATTERNS)
        _require(
            min(self.shape) >= 16 and max(self.shape) <= LARGEST_SIMULATED_SIDE,
            f"A simulated frame must have 16 to {LARGEST_SIMULATED_SIDE} pixels a side.",
        )
        for wavelength_m in self.wavelengths_m:
            _check_wavelength(wavelength_m)
        colours = len(self.wavelengths_m)
        _require(colours in (1, 2), "The simulated rig has one or two wavelengths.")
        _require(
            len(self.reference_ratio) in (0, colours)
            and min(len(self.crosstalk), len(self.reference_phase_rad)) >= colours,
            "The simulated arm's ratio and phase, and the crosstalk, need one entry per wavelength.",
        )
        _require(self.stage_direction in (1, -1), "The simulated stage's direction must be 1 or -1.")
        _require(max(map(abs, self.offset_px)) <= 512, "The simulated sample moves 512 pixels at most.")
        for name in (
            "sensor_pitch_m",
            "magnification",
            "numerical_aperture",
            "stage_speedup",
            "frame_rate_hz",
        ):
            _positive(f"simulated rig's {name}", getattr(self, name))

    def without_sample(self) -> "BenchSetup":
        """Return the bench without what the operator changes between samples."""
        return replace(self, sample="empty", offset_px=(0, 0), speed_px_per_s=0, homed=True, seed=0)


@dataclass(frozen=True)
class Devices:
    """`Devices()` is the simulated rig. Without a stage or lasers, the operator works them by hand."""

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False, "coerce_numbers_to_str": True}  # noqa: RUF012

    camera: CameraSetup = CameraSetup()
    stage: StageSetup | None = StageSetup()
    lasers: tuple[LaserSetup, ...] = (LaserSetup(647e-9), LaserSetup(485e-9))
    bench: BenchSetup = BenchSetup(flaws=SIMULATED_FLAWS)
    """Used only by the simulated rig."""

    def __post_init__(self) -> None:
        others: list[LaserSetup | StageSetup] = [*self.lasers, *filter(None, [self.stage])]
        _require(
            all((other.driver == "simulated") == self.simulated for other in others),
            "A rig cannot mix simulated and real devices.",
        )
        if self.stage:
            self.stage.require_model()
        names = {laser_name(laser.wavelength_m) for laser in self.lasers}
        _require(len(names) == len(self.lasers), "Each laser needs a wavelength of its own.")

    @property
    def simulated(self) -> bool:
        return self.camera.driver == "simulated"

    def laser(self, wavelength_m: float) -> LaserSetup | None:
        return next((laser for laser in self.lasers if laser.serves(wavelength_m)), None)

    def to_dict(self) -> dict[str, Any]:
        """Return tables, lists and plain values without None, fit for JSON and TOML."""
        tables: dict[str, Any] = _plain(asdict(self))
        if not self.simulated:
            del tables["bench"]
        return tables

    @staticmethod
    def from_dict(tables: Mapping[str, Any]) -> "Devices":
        """Undo `to_dict`. A stage, lasers or simulated flaws that are not named are absent."""
        from pydantic import TypeAdapter, ValidationError  # slow to import

        try:
            devices = TypeAdapter(Devices).validate_python({"stage": None, "lasers": (), **tables})
        except ValidationError as errors:
            error = errors.errors()[0]
            if isinstance(cause := error.get("ctx", {}).get("error"), InputError):
                raise cause from None
            name = ".".join(map(str, error["loc"]))
            reason = "there is no such setting" if "unexpected" in error["type"] else error["msg"].lower()
            raise InputError(f"The device setting {name} cannot be used: {reason}.") from None
        return (
            replace(devices, bench=BenchSetup()) if devices.simulated and "bench" not in tables else devices
        )


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items() if item is not None}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
