"""A Coherent OBIS. Its safety delay and its auto-start are persistent settings, and are left alone."""

import math
import time
from contextlib import ExitStack
from dataclasses import replace

from drivers.common.limits import within
from drivers.errors import DeviceError, DeviceLost, Stopped
from drivers.obis import status as words
from drivers.obis.guard import Guard
from drivers.obis.head import CONSTANT_POWER, find_head
from drivers.protocols import LaserInfo, LaserStatus, ShouldStop, never
from drivers.setup import LaserSetup

LIGHT_S = 15.0
"""Allowed for the safety delay of 5 s and for the power to settle."""
WARM_UP_S = 300.0
POLL_S = 0.05


class Obis:
    """From the first time that it lights the laser, it owes it darkness and its old mode."""

    def __init__(self, setup: LaserSetup) -> None:
        self._head = find_head(setup)
        self._setup = replace(setup, serial=self.info.serial, port=self._head.port)
        self._guard: Guard | None = None
        self._found_mode = ""

    @property
    def info(self) -> LaserInfo:
        return self._head.info

    def status(self) -> LaserStatus:
        head = self._head
        status = head.read_word("SYST:STAT?")
        faults = head.read_word("SYST:FAUL?") if words.is_faulty(status) else 0
        on = head.is_on(status)
        return LaserStatus(
            on=on,
            set_power_w=head.read("SOUR:POW:LEV:IMM:AMPL?", float),
            power_w=head.read("SOUR:POW:LEV?", float),
            waiting=words.waiting(status, on),
            problems=words.problems(status, faults),
            modulated=bool(status & words.EXTERNAL_MODE),
        )

    def set_power(self, power_w: float, should_stop: ShouldStop = never) -> None:
        power_w = within("power", power_w, self.info.power_range_w, "mW")
        self._head.ask(f"SOUR:POW:LEV:IMM:AMPL {power_w:.5f}")
        if self.status().switched_on:
            self._wait_for_light(should_stop)

    def switch_on(self, should_stop: ShouldStop = never) -> None:
        status, mode = self.status(), self._head.mode()
        self._check(status, should_stop)  # told to emit with its key off, it would light when the key turns
        with ExitStack() as on_failure:
            if not status.on or mode != CONSTANT_POWER:
                if self._guard is None:
                    self._guard, self._found_mode = Guard(self._setup, mode), mode
                on_failure.callback(self.switch_off)
                if status.on:
                    self._head.darken()
                self._head.set_mode(CONSTANT_POWER)
                self._wake()
                self._head.ask("SOUR:AM:STAT ON")
            self._wait_for_light(should_stop)
            on_failure.pop_all()

    def switch_off(self) -> None:
        self._head.darken()

    def reopen(self) -> None:
        self._head.close()
        self._head = find_head(self._setup)

    def close(self) -> None:
        guard, self._guard = self._guard, None
        try:
            if guard:
                with ExitStack() as on_failure:
                    on_failure.callback(guard.take_over)
                    self._hand_back()
                    on_failure.pop_all()
                guard.stand_down()
        finally:
            self._head.close()

    def _hand_back(self) -> None:
        try:
            self._head.darken()
        except DeviceError:  # it may have been plugged in again since it was lost
            self.reopen()
            self._head.darken()
        self._head.set_mode(self._found_mode)

    def _wake(self) -> None:
        """With its temperature control off, a laser sleeps and never lights. Some models cannot be asked."""
        try:
            asleep = self._head.ask("SOUR:TEMP:APR?") == "OFF"
        except DeviceLost:
            raise
        except DeviceError:
            return
        if asleep:
            self._head.ask("SOUR:TEMP:APR ON")

    @staticmethod
    def _check(status: LaserStatus, should_stop: ShouldStop) -> None:
        if should_stop():
            raise Stopped("The laser was stopped before its light was steady.")
        if status.problems:
            raise DeviceError(f"The laser cannot emit. {' '.join(status.problems)}")

    def _wait_for_light(self, should_stop: ShouldStop) -> None:
        """Wait for the measured power to settle near the set one; `ON` and the ready bit prove nothing."""
        started = time.monotonic()
        deadline, earlier_w = started + LIGHT_S, math.nan
        floor_w = 0.002 * self.info.power_range_w[1]  # the reading's own noise
        while time.monotonic() < deadline:
            self._check(status := self.status(), should_stop)
            if not status.on:
                raise DeviceError("The laser switched itself off.")
            if status.waiting:
                deadline = min(time.monotonic() + LIGHT_S, started + WARM_UP_S)
            elif math.isclose(status.power_w, status.set_power_w, rel_tol=0.05, abs_tol=floor_w):
                if math.isclose(status.power_w, earlier_w, rel_tol=0.01, abs_tol=floor_w):
                    return
                earlier_w = status.power_w
            time.sleep(POLL_S)
        raise DeviceError("The laser did not reach its set power in time.")
