"""The rules of a stage, whatever drives it: limits, homing first, one-sided approach, stop and deadlines."""

import math
import time
from dataclasses import replace
from typing import NamedTuple, Protocol

from drivers.common.limits import within
from drivers.errors import DeviceError, DeviceLost, NotHomed, OutOfTravel, Stopped
from drivers.protocols import STAGE_TOLERANCE_M, Homing, ShouldStop, StageInfo, StageStatus, Watcher, never
from drivers.setup import StageSetup

SPARE_S = 5.0
"""Added to twice a move's nominal time to give its deadline."""
TOLERATED_COUNTS = 4
"""A servo ends a move, and hunts at rest, by about two."""
HALT_S = 3.0
POLL_S = 0.005


class Reading(NamedTuple):
    position_m: float
    """The encoder's count, homed or not."""
    homed: bool
    moving: bool
    done: bool
    """The controller has announced the end of the motion last started."""
    fault: str = ""
    """Why that motion failed, as a clause."""


class Motor(Protocol):
    """A controller. `start_move` and `start_home` return at once, and `halt` suits any thread."""

    model: str
    serial: str

    def read(self) -> Reading: ...
    def homing(self) -> Homing: ...
    def start_move(self, position_m: float, *, relative: bool) -> None: ...
    def start_home(self) -> None: ...
    def set_velocity(self, velocity_m_per_s: float) -> None: ...
    def halt(self) -> None: ...
    def close(self) -> None: ...


class GuardedStage:
    """A `Stage` on top of a `Motor`, which it takes over."""

    def __init__(self, motor: Motor, setup: StageSetup) -> None:
        self._motor = motor
        self._approach_m = setup.approach_m
        self._stops = 0
        self._rests_at_m: float | None = None  # where the last move ended, if it took up the backlash
        self._model = model = setup.stage_model
        tolerance_m = max(STAGE_TOLERANCE_M, TOLERATED_COUNTS / (setup.counts_per_mm * 1e3))
        try:
            self.info = StageInfo(
                motor.model, motor.serial, setup.limits_m, 0.0, model.travel_m, tolerance_m, motor.homing()
            )
            self.set_velocity(setup.velocity_m_per_s)
        except BaseException:
            motor.close()
            raise

    def status(self) -> StageStatus:
        return _status(self._motor.read())

    def set_velocity(self, velocity_m_per_s: float) -> None:
        velocities = (1e-5, self._model.top_velocity_m_per_s)
        velocity_m_per_s = within("velocity", velocity_m_per_s, velocities, "mm/s")
        self._motor.set_velocity(velocity_m_per_s)
        self.info = replace(self.info, velocity_m_per_s=velocity_m_per_s)

    def home(self, should_stop: ShouldStop = never, watch: Watcher | None = None) -> None:
        should_stop = self._or_stopped(should_stop)
        self.info = replace(self.info, homing=(homing := self._motor.homing()))
        if homing.refusal:
            raise DeviceError(f"{homing.refusal} The stage has not moved.")
        self._rests_at_m = None
        self._run(None, 2 * self.info.travel_m / homing.velocity_m_per_s, should_stop, watch)

    def move_to(
        self, position_m: float, should_stop: ShouldStop = never, watch: Watcher | None = None
    ) -> None:
        should_stop = self._or_stopped(should_stop)
        reading = self._motor.read()
        if not reading.homed:
            raise NotHomed("Home the stage before sending it to a position. The stage has not moved.")
        self._go(reading, position_m, should_stop, watch)

    def move_by(self, step_m: float, should_stop: ShouldStop = never, watch: Watcher | None = None) -> None:
        should_stop = self._or_stopped(should_stop)
        reading = self._motor.read()
        # Counting from the last target keeps the few counts by which each move ends off from adding up.
        start_m = self._resting_place_m(reading)
        self._go(reading, (reading.position_m if start_m is None else start_m) + step_m, should_stop, watch)

    def stop(self) -> None:
        self._stops += 1
        self._motor.halt()

    def close(self) -> None:
        self._motor.close()

    def _or_stopped(self, should_stop: ShouldStop) -> ShouldStop:
        stops = self._stops
        return lambda: self._stops != stops or should_stop()

    def _resting_place_m(self, reading: Reading) -> float | None:
        """Return the last target, unless the stage has since been homed, stopped or moved by hand."""
        if (
            self._rests_at_m is not None
            and abs(reading.position_m - self._rests_at_m) <= self.info.tolerance_m
        ):
            return self._rests_at_m
        return None

    def _go(self, reading: Reading, target_m: float, should_stop: ShouldStop, watch: Watcher | None) -> None:
        low_m, high_m = self.info.limits_m if reading.homed else (-math.inf, math.inf)
        if reading.homed:
            self.info.check_target(target_m)
        elif self.info.has_soft_limits:
            raise NotHomed(
                "Until it is homed, the stage cannot keep to its soft limits. Home it, or move it at its "
                "controller. The stage has not moved."
            )
        elif not self.info.homing.switches_work:
            raise NotHomed(f"{self.info.homing.refusal} The stage has not moved.")
        elif not abs(target_m - reading.position_m) <= self.info.travel_m:
            raise OutOfTravel("That step is longer than this stage's whole travel. The stage has not moved.")
        if reading.moving:
            raise DeviceError("The stage is already moving. Stop it, or wait until it rests.")
        target_m = min(max(target_m, low_m), high_m)
        rests_at_m = self._resting_place_m(reading)
        if target_m == rests_at_m:
            return
        run_up_m = max(target_m - self._approach_m, low_m)
        from_below = reading.position_m <= run_up_m or (rests_at_m is not None and rests_at_m < target_m)
        self._rests_at_m = None
        for leg_m in [target_m] if from_below or run_up_m == target_m else [run_up_m, target_m]:
            step_m = leg_m - reading.position_m
            move = (leg_m, False) if reading.homed else (step_m, True)
            reading = self._run(move, 2 * abs(step_m) / self.info.velocity_m_per_s, should_stop, watch)
            if abs(reading.position_m - leg_m) > self.info.tolerance_m:
                raise DeviceError(
                    f"The stage ended {abs(reading.position_m - leg_m) * 1e6:.1f} µm from its target. "
                    "Check that nothing is in its way."
                )
        self._rests_at_m = target_m

    def _run(
        self,
        move: tuple[float, bool] | None,
        allowed_s: float,
        should_stop: ShouldStop,
        watch: Watcher | None,
    ) -> Reading:
        """Make one move (position, relative), or home for None. However it fails, the motor is halted."""
        if should_stop():
            raise Stopped("The stage was stopped.")
        deadline = time.monotonic() + allowed_s + SPARE_S
        try:
            if move is None:
                self._motor.start_home()
            else:
                self._motor.start_move(move[0], relative=move[1])
            while True:
                reading = self._motor.read()
                if should_stop():
                    raise Stopped("The stage was stopped.")
                if reading.fault:
                    raise DeviceError(f"The stage did not finish its move: {reading.fault}.")
                if reading.done:
                    return reading
                if time.monotonic() > deadline:
                    raise DeviceError("The stage did not finish its move in time, and was stopped.")
                if watch:
                    watch(_status(reading._replace(moving=True)))
                time.sleep(POLL_S)
        except DeviceLost:
            self._motor.halt()  # a controller that has gone silent may still listen
            raise
        except BaseException:
            self._motor.halt()
            deadline = time.monotonic() + HALT_S
            while self._motor.read().moving and time.monotonic() < deadline:
                time.sleep(POLL_S)
            raise


def _status(reading: Reading) -> StageStatus:
    return StageStatus(reading.position_m if reading.homed else None, reading.moving)
