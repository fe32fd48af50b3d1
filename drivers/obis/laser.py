"""A Coherent OBIS. Its safety delay and its auto-start are persistent settings, and are left alone."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TypeVar

from drivers.common.limits import within
from drivers.common.ports import usb_ports
from drivers.errors import DeviceError, DeviceLost, LibraryMissing, Stopped
from drivers.obis import status as words
from drivers.obis.guard import Guard
from drivers.obis.link import Link
from drivers.protocols import LaserInfo, LaserStatus, ShouldStop, never
from drivers.setup import LaserSetup, laser_name

USB_VENDOR = 0x0D4D
MOST_HEADS = 6
LIGHT_S = 15.0
"""Allowed for the safety delay of 5 s and for the power to settle."""
WARM_UP_S = 300.0
POLL_S = 0.05

T = TypeVar("T")


class Obis:
    def __init__(self, port: str, head: int | None = None) -> None:
        self.port, self.head = port, head
        self._guard: Guard | None = None  # there while the emission is ours
        self._link: Link | None = Link.to(port)
        try:
            fields = self._link.identity.split(" - ")
            self.info = LaserInfo(
                model=fields[1] if len(fields) > 1 else fields[0],
                serial=self._ask("SYST:INF:SNUM?"),
                wavelength_m=self._read("SYST:INF:WAV?", float) / 1e9,
                power_range_w=(
                    self._read("SOUR:POW:LIM:LOW?", float),
                    self._read("SOUR:POW:LIM:HIGH?", float),
                ),
            )
        except BaseException:
            self.close()
            raise

    def status(self) -> LaserStatus:
        status = self._read("SYST:STAT?", _hexadecimal)
        faults = self._read("SYST:FAUL?", _hexadecimal) if words.is_faulty(status) else 0
        on = self._ask("SOUR:AM:STAT?") != "OFF" or bool(status & (words.EMISSION | words.DELAY))
        if not on:
            self._disown()
        return LaserStatus(
            on=on,
            set_power_w=self._read("SOUR:POW:LEV:IMM:AMPL?", float),
            power_w=self._read("SOUR:POW:LEV?", float),
            waiting=words.waiting(status),
            problems=words.problems(status, faults),
        )

    def set_power(self, power_w: float, should_stop: ShouldStop = never) -> None:
        self._ask(f"SOUR:POW:LEV:IMM:AMPL {within('power', power_w, self.info.power_range_w, 'mW'):.5f}")
        if self.status().on:
            self._wait_for_light(should_stop)

    def switch_on(self, should_stop: ShouldStop = never) -> None:
        status = self.status()
        self._check(status, should_stop)  # told to emit with its key off, it would light when the key turns
        if self._ask("SOUR:AM:SOUR?") != "CWP":
            self._ask("SOUR:AM:INT CWP")  # other software may have left it waiting for external modulation
        with ExitStack() as on_failure:
            if not status.on:
                self._guard = Guard(self.port, self.head)
                on_failure.callback(self.switch_off)
                self._ask("SOUR:AM:STAT ON")
            self._wait_for_light(should_stop)
            on_failure.pop_all()

    def switch_off(self) -> None:
        self._ask("SOUR:AM:STAT OFF")
        self._disown()
        deadline = time.monotonic() + 2.0
        while self.status().on:
            if time.monotonic() > deadline:
                raise DeviceError("The laser is still on. Switch it off with its key.")
            time.sleep(POLL_S)

    def close(self) -> None:
        if self._link is None:
            return
        try:
            if self._guard:
                self.switch_off()
        finally:
            self._disown()
            link, self._link = self._link, None
            link.release()

    def _disown(self) -> None:
        guard, self._guard = self._guard, None
        if guard:
            guard.stand_down()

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

    def _ask(self, command: str) -> str:
        if self._link is None:
            raise DeviceError("The laser has been closed.")
        return self._link.ask(command.replace(":", f"{self.head or ''}:", 1))

    def _read(self, query: str, parse: Callable[[str], T]) -> T:
        reply = self._ask(query)
        try:
            return parse(reply)
        except ValueError:
            raise DeviceLost(f"The laser answered {query} with {reply!r}, which makes no sense.") from None


def _hexadecimal(text: str) -> int:
    return int(text, 16)


def open_obis(setup: LaserSetup) -> Obis:
    """Find the laser by its wavelength and serial number, since ports swap names."""
    name = f"{laser_name(setup.wavelength_m)} OBIS" + (f" with serial {setup.serial}" if setup.serial else "")
    findings = []
    for port in dict.fromkeys(filter(None, [setup.port, *(found.name for found in usb_ports(USB_VENDOR))])):
        try:
            laser = Obis(port, setup.head)
        except LibraryMissing:
            raise
        except DeviceError as error:
            findings.append(str(error))
            continue
        info = laser.info
        if setup.serves(info.wavelength_m) and setup.serial in ("", info.serial):
            return laser
        laser.close()
        findings.append(f"{port} has the {laser_name(info.wavelength_m)} laser, serial {info.serial}.")
    raise DeviceError(f"No {name} was found. {' '.join(findings) or 'Check its cable and its power.'}")


def list_heads(port: str) -> list[tuple[int | None, LaserInfo]]:
    """Return the lasers on a port, numbered only if a controller has several or needs the number."""
    heads: dict[str, tuple[int | None, LaserInfo]] = {}
    link = Link.to(port)
    try:
        for head in (*range(1, MOST_HEADS + 1), None):
            with suppress(DeviceError):
                laser = Obis(port, head)
                laser.close()
                if head or len(heads) < 2:
                    heads[laser.info.serial] = head, laser.info
    finally:
        link.release()
    return list(heads.values())
