"""A laser's thread."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from app.instrument.owner import Order, Owner, State
from drivers.connect import open_laser
from drivers.errors import DeviceError, DeviceLost, Stopped
from drivers.protocols import Laser, LaserInfo, LaserStatus, ShouldStop
from drivers.setup import LaserSetup, laser_name
from drivers.simulated import Bench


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
        self._ours = False  # we started the emission, and have not seen it end

    @property
    def wavelength_m(self) -> float:
        return self.setup.wavelength_m

    def switch(self, on: bool) -> Future[LaserStatus]:
        """Switching off waits for nothing: it ends a warm-up, and fails frames asked for before it."""
        if on:
            return self._command(self._switch_on)
        with self._order.lock:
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
        if not status.on:
            self._ours = True
            self._show(replace(status, on=True, waiting=status.waiting or "Switching on."))
            if self.setup.power_w is not None:
                laser.set_power(self.setup.power_w)
        laser.switch_on(should_stop)

    def _switch_off(self, laser: Laser) -> LaserStatus:
        laser.switch_off()
        return self._read(laser)

    def _read(self, laser: Laser) -> LaserStatus:
        status = laser.status()
        self._ours &= status.on
        self._show(status)
        return status

    def _show(self, status: LaserStatus) -> None:
        if status != self.status:
            self.status = status
            self._notify()

    def _open(self) -> Laser:
        return open_laser(self.setup, self._bench)

    def _describe(self, device: Laser) -> str:
        self.info = device.info
        if self._ours:  # the connection failed while it was on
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
        if state is State.CLOSED and self._ours and self._device is None:
            try:  # it may have been plugged in again since it was lost
                self._device = self._open()
            except DeviceError:
                message = self.health.message
        if self._ours and self._device is not None:
            try:
                self._device.switch_off()
                self._ours = False
            except DeviceError:
                pass
        warning = " It may still be emitting: switch it off with its key."
        super()._drop(state, message.removesuffix(warning) + warning if self._ours else message)
