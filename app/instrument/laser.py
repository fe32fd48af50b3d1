"""A laser's thread."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace

from app.instrument.owner import Order, Owner, State
from drivers.connect import open_laser
from drivers.errors import DeviceError, DeviceLost, Stopped
from drivers.protocols import Laser, LaserInfo, LaserStatus, ShouldStop
from drivers.setup import LaserSetup, laser_name
from drivers.simulated import Bench

log = logging.getLogger(__name__)

STILL_EMITTING = " It may still be emitting: switch it off with its key."


class LaserOwner(Owner[Laser]):
    """A command's future gives the status once the light has followed.

    `info` and `status` are None while there is no connection.
    """

    poll_interval_s = 0.25

    def __init__(
        self, setup: LaserSetup, bench: Bench | None, order: Order, notify: Callable[[], None]
    ) -> None:
        super().__init__(f"{laser_name(setup.wavelength_m)} laser", order, notify)
        self.setup, self._bench = setup, bench
        self.info: LaserInfo | None = None
        self.status: LaserStatus | None = None
        self.times_switched_off = 0
        self.lit_here = False
        """We started the emission, and have not seen it end."""
        self.keep_lit = False
        """If it is lost while lit here, reconnecting brings the light back instead of switching it off."""
        self._wanted_on = False
        self._laser: Laser | None = None  # outlasts a lost connection, as it knows what it owes the laser

    @property
    def wavelength_m(self) -> float:
        return self.setup.wavelength_m

    def switch(self, on: bool) -> Future[LaserStatus]:
        """Switching off waits for nothing: it ends a warm-up, and fails frames asked for before it."""
        with self._order.lock:
            self._wanted_on = on
            if on:
                return self._command(self._switch_on)
            self.times_switched_off += 1
            return self._order.add(self._order.changes, self._submit(self._switch_off))

    def set_power(self, power_w: float) -> Future[LaserStatus]:
        def work(laser: Laser, should_stop: ShouldStop) -> None:
            laser.set_power(power_w, should_stop)
            self.setup = replace(self.setup, power_w=power_w)

        return self._command(work)

    def _command(self, command: Callable[[Laser, ShouldStop], None]) -> Future[LaserStatus]:
        offs = self.times_switched_off

        def should_stop() -> bool:
            return self.times_switched_off != offs or self._closing

        def work(laser: Laser) -> LaserStatus:
            try:
                command(laser, should_stop)
            except DeviceLost:
                raise
            except DeviceError:
                self._read(laser)
                raise
            return self._read(laser)

        return self._change(work, should_stop)

    def _switch_on(self, laser: Laser, should_stop: ShouldStop) -> None:
        if should_stop():
            raise Stopped("The laser was switched off before it lit.")
        status = self._read(laser)
        if not status.switched_on:
            self._show(replace(status, on=True, waiting=status.waiting or "Switching on."))
            if self.setup.power_w is not None:
                laser.set_power(self.setup.power_w)
            self.lit_here = True
        laser.switch_on(should_stop)

    def _switch_off(self, laser: Laser) -> LaserStatus:
        laser.switch_off()
        return self._read(laser)

    def _read(self, laser: Laser) -> LaserStatus:
        status = laser.status()
        self.lit_here &= status.switched_on
        self._show(status)
        return status

    def _show(self, status: LaserStatus) -> None:
        if status != self.status:
            self.status = status
            self._notify()

    def _open(self) -> Laser:
        if self._laser is None:
            self._laser = open_laser(self.setup, self._bench)
        else:
            self._laser.reopen()
        return self._laser

    def _describe(self, device: Laser) -> str:
        self.info = device.info
        with self._order.lock:
            if relight := self.lit_here and self.keep_lit and self._wanted_on:
                self.switch(True)  # frames wait for it; a laser that has stayed on is not disturbed
        if self.lit_here and not relight:
            device.switch_off()
        if not self._read(device).on and self.setup.power_w is not None:
            device.set_power(self.setup.power_w)
            self._read(device)
        return device.info.model if self._bench else f"{device.info.model}, serial {device.info.serial}"

    def _poll(self, device: Laser) -> None:
        self._read(device)

    def _forget(self) -> None:
        self.info = self.status = None

    def _drop(self, state: State, message: str) -> None:
        laser, self._device = self._laser, None
        if laser and (state is State.CLOSED or not self._was_ready):
            self._laser = None
            try:
                laser.close()
                self.lit_here = False
            except Exception as error:
                log.warning("%s did not close cleanly: %s", self.health.name, error)
        elif laser and self.lit_here and not (self.keep_lit and self._wanted_on):
            with suppress(DeviceError):  # it may still listen
                laser.switch_off()
                self.lit_here = False
        super()._drop(state, message.removesuffix(STILL_EMITTING) + STILL_EMITTING * self.lit_here)
