"""A rig's camera, stage and lasers, opened and closed together."""

import atexit
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import asdict, replace
from typing import Any, Self

from app.instrument.camera import CameraOwner
from app.instrument.command import Command
from app.instrument.laser import LaserOwner
from app.instrument.owner import Health, Order, Owner
from app.instrument.stage import StageOwner
from drivers.setup import Devices
from drivers.simulated import Bench

log = logging.getLogger(__name__)

CLOSING_S = 15.0
"""How long `close` waits for a thread that is stuck in a vendor's library."""


class Instrument:
    """Nothing here blocks the caller, except `close`. Nothing moves or lights unless asked.

    Commands take effect in the order given, across devices: `stage.move_to(z)` then `camera.fresh_frame()`
    gives a frame at z, with no waiting in between. A failure comes as a `DeviceError` from the future.
    """

    def __init__(self, devices: Devices | None = None, *, live: bool = True) -> None:
        devices = devices or Devices()
        self._devices = devices
        self._listeners: tuple[Callable[[], None], ...] = ()
        self.bench = Bench(devices.bench) if devices.simulated else None
        """The simulated microscope; None on a real one."""
        shared = self.bench, Order(), self._notify
        self.stage = StageOwner(devices.stage, *shared) if devices.stage else None
        self.lasers = tuple(LaserOwner(laser, *shared) for laser in devices.lasers)
        self.camera = CameraOwner(devices.camera, *shared, self.stage, self.lasers)
        self.camera.live = live
        self._order = shared[1]

    def __enter__(self) -> Self:
        """Connect and wait. Devices that could not be opened say why in their `health`."""
        try:
            self.connect().result()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def simulated(self) -> bool:
        return self.bench is not None

    @property
    def owners(self) -> Sequence[Owner[Any]]:
        return [self.camera, *filter(None, [self.stage]), *self.lasers]

    @property
    def health(self) -> tuple[Health, ...]:
        return tuple(owner.health for owner in self.owners)

    @property
    def devices(self) -> Devices:
        """The setup with exposure, gain, region and powers as last set, to keep in the profile."""
        return replace(
            self._devices,
            camera=self.camera.setup,
            lasers=tuple(laser.setup for laser in self.lasers),
            bench=self.bench.setup if self.bench else self._devices.bench,
        )

    def laser(self, wavelength_m: float) -> LaserOwner | None:
        """Return the laser within 5 nm of a wavelength; None means that the operator works it by hand."""
        return next((laser for laser in self.lasers if laser.setup.serves(wavelength_m)), None)

    def record(self) -> dict[str, Any]:
        """Return the connected devices' identities and readings as JSON values, for a capture's metadata."""
        record: dict[str, Any] = {"simulated": self.simulated, "lasers": []}
        if camera := self.camera.info:
            record["camera"] = asdict(camera)
        if self.stage and (stage := self.stage.info):
            record["stage"] = asdict(stage) | {"counts_per_mm": self.stage.setup.counts_per_mm}
        for laser in self.lasers:
            if (info := laser.info) and (status := laser.status):
                record["lasers"].append(asdict(info) | asdict(status))
        return record

    def subscribe(self, listener: Callable[[], None]) -> Callable[[], None]:
        """Call `listener`, on a device's thread, when any health, info or status may have changed.

        Return the function that unsubscribes. Frames are not announced: see `camera.latest`.
        """
        self._listeners += (listener,)

        def unsubscribe() -> None:
            self._listeners = tuple(other for other in self._listeners if other is not listener)

        return unsubscribe

    def connect(self) -> Future[tuple[Health, ...]]:
        """Open, or open again, each device that is not connected. The future never raises."""
        atexit.unregister(self.close)
        atexit.register(self.close)
        everything: Future[tuple[Health, ...]] = Command()
        everything.set_running_or_notify_cancel()
        attempts = [owner.connect() for owner in self.owners]

        def count(attempt: Future[None]) -> None:
            with self._order.lock:
                attempts.remove(attempt)
                last = not attempts
            if last:
                everything.set_result(self.health)

        for attempt in tuple(attempts):
            attempt.add_done_callback(count)
        return everything

    def stop(self) -> None:
        """Stop the stage, if there is one. Fit for any thread."""
        if self.stage:
            self.stage.stop()

    def close(self) -> None:
        """Stop the stage, switch off the lasers that were switched on here, and end the threads for good."""
        for owner in self.owners:
            owner.begin_closing()
        deadline = time.monotonic() + CLOSING_S
        for owner in self.owners:
            owner.join(max(0.0, deadline - time.monotonic()))
        atexit.unregister(self.close)

    def _notify(self) -> None:
        for listener in self._listeners:
            try:
                listener()
            except Exception:
                log.exception("A listener to the instrument failed")
