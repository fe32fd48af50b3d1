"""What the app asks of a camera, a stage and a laser, real or simulated.

Calls block, each to a deadline, and raise `drivers.errors.DeviceError`. A device belongs to one thread; only
`Stage.stop` may be called from another. Closing twice is harmless.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from drivers.errors import OutOfTravel
from recon.capture import Frame
from recon.settings import Region

STAGE_TOLERANCE_M = 0.5e-6
"""Below the least repeatable step, 0.8 µm, and well above the few counts by which a move ends off."""

ShouldStop = Callable[[], bool]


def never() -> bool:
    return False


@dataclass(frozen=True)
class CameraInfo:
    """The camera and its settings, as read back from it."""

    model: str
    serial: str
    sensor_shape: tuple[int, int]
    region: Region
    bit_depth: int
    bayer_pattern: str | None
    """Of the region's top-left pixels, as the camera claims; None for a mono sensor."""
    exposure_s: float | None
    """None, like the range, where the camera has no such control."""
    exposure_range_s: tuple[float, float] | None
    gain_db: float | None
    gain_range_db: tuple[float, float] | None
    pitch_m: float | None = None
    details: Mapping[str, str] = field(default_factory=dict)
    """The pixel format, the trigger, the pixel clock and the state of each automatic function."""
    warnings: tuple[str, ...] = ()
    """Processing that would not switch off."""


class Camera(Protocol):
    @property
    def info(self) -> CameraInfo: ...

    def set_exposure(self, exposure_s: float) -> None:
        """Take the nearest exposure that the camera offers; refuse one outside its range."""

    def set_gain(self, gain_db: float) -> None: ...

    def set_region(self, region: Region | None) -> None:
        """Read out the smallest region on the camera's grid that covers this one; None is the whole sensor.

        The Bayer order stays that of the whole sensor.
        """

    def grab(self, *, fresh: bool = False) -> Frame:
        """Return a complete frame of low-aligned raw counts, which the caller owns.

        A `fresh` frame's exposure began after this call did. Any frame has the settings now in `info`.
        """

    def close(self) -> None: ...


@dataclass(frozen=True)
class Homing:
    """How the controller is set to find the stage's zero."""

    downwards: bool = True
    """False where the direction is not known."""
    offset_m: float = 0.0
    """From the limit switch to zero. Every position, and so the calibrated focus, shifts with it."""
    velocity_m_per_s: float = 1e-3
    switches_work: bool = True
    refusal: str = ""
    """Why it would be unsafe to home."""


@dataclass(frozen=True)
class StageInfo:
    model: str
    serial: str
    limits_m: tuple[float, float]
    velocity_m_per_s: float
    travel_m: float
    tolerance_m: float
    """How near its target a move must end."""
    homing: Homing

    @property
    def has_soft_limits(self) -> bool:
        return self.limits_m != (0.0, self.travel_m)

    def homing_notice(self) -> str:
        """Say what homing will do, for the operator to agree to."""
        low_mm, high_mm = (limit_m * 1e3 for limit_m in self.limits_m)
        way = (
            "down, towards lower positions, past 0 mm to the switch at the end of its travel"
            if self.homing.downwards
            else "to an end of its travel, which may be either one"
        )
        limits = f" ({low_mm:g} to {high_mm:g} mm)" if self.has_soft_limits else ""
        return f"Homing drives the stage {way}. It leaves the soft limits{limits}."

    def check_target(self, position_m: float) -> None:
        low_m, high_m = self.limits_m
        if not low_m - self.tolerance_m <= position_m <= high_m + self.tolerance_m:
            raise OutOfTravel(
                f"{position_m * 1e3:.6g} mm is beyond this stage's travel ({low_m * 1e3:g} to "
                f"{high_m * 1e3:g} mm). The stage has not moved."
            )


@dataclass(frozen=True)
class StageStatus:
    position_m: float | None
    """None until the stage is homed, since its count means nothing before."""
    moving: bool

    @property
    def homed(self) -> bool:
        return self.position_m is not None


Watcher = Callable[[StageStatus], None]


class Stage(Protocol):
    """Every move ends going up, which takes up the backlash. `watch` is told the status on the way."""

    @property
    def info(self) -> StageInfo: ...

    def status(self) -> StageStatus: ...

    def home(self, should_stop: ShouldStop = never, watch: Watcher | None = None) -> None: ...

    def move_to(
        self, position_m: float, should_stop: ShouldStop = never, watch: Watcher | None = None
    ) -> None:
        """Raise `NotHomed` or `OutOfTravel` before anything moves, and `Stopped` if it is stopped."""

    def move_by(self, step_m: float, should_stop: ShouldStop = never, watch: Watcher | None = None) -> None:
        """As `move_to`, but allowed before homing if the limit switches are the only limits."""

    def set_velocity(self, velocity_m_per_s: float) -> None: ...

    def stop(self) -> None:
        """Stop at once, from any thread."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class LaserInfo:
    model: str
    serial: str
    wavelength_m: float
    """Nominal."""
    power_range_w: tuple[float, float]


@dataclass(frozen=True)
class LaserStatus:
    on: bool
    """Switched on: light is coming out, or may at any moment."""
    set_power_w: float
    power_w: float
    """Measured."""
    waiting: str = ""
    """Why there is no light yet, such as the warm-up."""
    problems: tuple[str, ...] = ()
    """Faults, the key and the interlock, a sentence each."""
    modulated: bool = False
    """Its light follows an external signal, so it may be on and yet dark."""

    @property
    def switched_on(self) -> bool:
        """On, and needing no external signal to give light."""
        return self.on and not self.modulated

    @property
    def lit(self) -> bool:
        return self.switched_on and not self.waiting


class Laser(Protocol):
    @property
    def info(self) -> LaserInfo: ...

    def status(self) -> LaserStatus: ...

    def set_power(self, power_w: float, should_stop: ShouldStop = never) -> None:
        """Never switches on. If the laser is on, return when the measured power has followed."""

    def switch_on(self, should_stop: ShouldStop = never) -> None:
        """Return when the light is at the set power. A failure or a stop leaves no new light."""

    def switch_off(self) -> None: ...

    def reopen(self) -> None:
        """Find the same laser again after `DeviceLost`. Its emission stays as it is."""

    def close(self) -> None:
        """If `switch_on` has ever lit it, switch off and restore its mode. One found lit stays on."""
