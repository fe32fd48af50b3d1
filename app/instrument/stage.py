"""The stage's thread."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from app.instrument.owner import Order, Owner, State
from drivers.connect import open_stage
from drivers.errors import DeviceError, DeviceLost, Stopped
from drivers.protocols import ShouldStop, Stage, StageInfo, StageStatus
from drivers.setup import StageSetup
from drivers.simulated import Bench

REFRESH_S = 3.0
SETTLING_S = 0.1
"""Allowed after a real move for the carriage and the camera on it to stop ringing."""


class StageOwner(Owner[Stage]):
    """A move's future gives the status at rest. `info` and `status` are None while there is no connection."""

    repeats_commands = False  # a move may be half done

    def __init__(
        self, setup: StageSetup, bench: Bench | None, order: Order, notify: Callable[[], None]
    ) -> None:
        super().__init__("Stage", order, notify)
        self.setup, self._bench = setup, bench
        self.info: StageInfo | None = None
        self.status: StageStatus | None = None
        self._stops = 0
        self._serial = setup.serial  # once known, no other controller can take its place
        self._last_move: Future[StageStatus] | None = None
        self._polls_begun = self._last_poll = 0
        self._polled = threading.Condition()

    @property
    def in_motion(self) -> bool:
        """It moves, or is about to."""
        move, status = self._last_move, self.status
        return bool((move and not move.done()) or (status and status.moving))

    def home(self) -> Future[StageStatus]:
        return self._move(lambda stage, should_stop: stage.home(should_stop, self._show))

    def move_to(self, position_m: float) -> Future[StageStatus]:
        return self._move(lambda stage, should_stop: stage.move_to(position_m, should_stop, self._show))

    def move_by(self, step_m: float) -> Future[StageStatus]:
        return self._move(lambda stage, should_stop: stage.move_by(step_m, should_stop, self._show))

    def stop(self) -> Future[None]:
        """End the move under way and those queued, whose futures raise `Stopped`. Fit for any thread."""
        with self._order.lock:
            self._stops += 1
            return self._submit(lambda stage: stage.stop())  # it may also be moving under its own wheel

    def refresh(self) -> None:
        """Block until `status` has been read anew, since the wheel may have turned after the last poll."""
        begun = self._polls_begun
        self._submit(self._poll)  # if this is stuck behind a waiting move, that move polls in its place
        with self._polled:
            self._polled.wait_for(lambda: self._last_poll > begun or self.status is None, REFRESH_S)

    def _move(self, motion: Callable[[Stage, ShouldStop], None]) -> Future[StageStatus]:
        stops, lost = self._stops, self._was_ready and self.health.state in (State.LOST, State.FAILED)

        def should_stop() -> bool:
            return self._stops != stops or self._closing

        def work(stage: Stage) -> StageStatus:
            if lost:
                raise DeviceError(
                    "The stage was not connected when this move was asked for. It has not moved."
                )
            if should_stop():
                raise Stopped("The stage was stopped.")
            try:
                motion(stage, should_stop)
            except DeviceLost:
                raise
            except DeviceError:
                self._settle(stage)
                raise
            return self._settle(stage)

        with self._order.lock:
            self._last_move = move = self._change(work, should_stop)
        self._notify()
        return move

    def _settle(self, stage: Stage) -> StageStatus:
        time.sleep(0.0 if self._bench else SETTLING_S)
        self.info = stage.info  # homing reads the controller's settings anew
        self._show(status := stage.status())
        return status

    def _show(self, status: StageStatus) -> None:
        if status != self.status:
            self.status = status
            self._notify()

    def _open(self) -> Stage:
        return open_stage(replace(self.setup, serial=self._serial), self._bench)

    def _describe(self, device: Stage) -> str:
        if self._was_ready and device.status().moving:  # no Stop could reach it while it was lost
            device.stop()
        self.info, self._serial = device.info, device.info.serial
        self._poll(device)
        name = device.info.model if self._bench else f"{device.info.model}, serial {device.info.serial}"
        return ". ".join(filter(None, [name, device.info.homing.refusal]))

    def _poll(self, device: Stage) -> None:
        self._polls_begun += 1
        self._show(device.status())
        with self._polled:
            self._last_poll = self._polls_begun
            self._polled.notify_all()

    def _forget(self) -> None:
        with self._order.lock:
            self._stops += 1  # moves still queued must not run after a reconnection
        with self._polled:
            self.info = self.status = None
            self._polled.notify_all()
