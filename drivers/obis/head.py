"""One laser on a port, and how to find it. Nothing here starts its emission."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

from drivers.common.ports import usb_ports
from drivers.errors import DeviceError, DeviceLost, LibraryMissing
from drivers.obis import status as words
from drivers.obis.link import Link
from drivers.protocols import LaserInfo
from drivers.setup import LaserSetup, laser_name

USB_VENDOR = 0x0D4D
MOST_HEADS = 6
CONSTANT_POWER = "CWP"
GOING_DARK_S = 2.0

T = TypeVar("T")


class Head:
    def __init__(self, port: str, number: int | None = None) -> None:
        self.port, self.number = port, number
        self._link: Link | None = Link.to(port)
        try:
            fields = self._link.identity.split(" - ")
            self.info = LaserInfo(
                model=fields[1] if len(fields) > 1 else fields[0],
                serial=self.ask("SYST:INF:SNUM?"),
                wavelength_m=self.read("SYST:INF:WAV?", float) / 1e9,
                power_range_w=(
                    self.read("SOUR:POW:LIM:LOW?", float),
                    self.read("SOUR:POW:LIM:HIGH?", float),
                ),
            )
        except BaseException:
            self.close()
            raise

    def ask(self, command: str) -> str:
        if self._link is None:
            raise DeviceError("The laser has been closed.")
        return self._link.ask(command.replace(":", f"{self.number or ''}:", 1))

    def read(self, query: str, parse: Callable[[str], T]) -> T:
        reply = self.ask(query)
        try:
            return parse(reply)
        except ValueError:
            raise DeviceLost(f"The laser answered {query} with {reply!r}, which makes no sense.") from None

    def read_word(self, query: str) -> int:
        return self.read(query, lambda text: int(text, 16))

    def is_on(self, status: int) -> bool:
        return self.ask("SOUR:AM:STAT?") != "OFF" or bool(status & (words.EMISSION | words.DELAY))

    def darken(self) -> None:
        """Return only once the laser itself says that it is off."""
        self.ask("SOUR:AM:STAT OFF")
        deadline = time.monotonic() + GOING_DARK_S
        while self.is_on(self.read_word("SYST:STAT?")):
            if time.monotonic() > deadline:
                raise DeviceError("The laser is still on. Switch it off with its key.")
            time.sleep(0.05)

    def mode(self) -> str:
        return self.ask("SOUR:AM:SOUR?")

    def set_mode(self, mode: str) -> None:
        """The mode persists in the laser. Change it only in the dark."""
        if mode != self.mode():
            self.ask(f"SOUR:AM:{'INT' if mode.startswith('CW') else 'EXT'} {mode}")

    def close(self) -> None:
        link, self._link = self._link, None
        if link:
            link.release()


def find_head(setup: LaserSetup) -> Head:
    """Find the laser by its wavelength and serial number, since ports swap names."""
    name = f"{laser_name(setup.wavelength_m)} OBIS" + (f" with serial {setup.serial}" if setup.serial else "")
    findings = []
    for port in dict.fromkeys(filter(None, [setup.port, *(found.name for found in usb_ports(USB_VENDOR))])):
        try:
            head = Head(port, setup.head)
        except LibraryMissing:
            raise
        except DeviceError as error:
            findings.append(str(error))
            continue
        info = head.info
        if setup.serves(info.wavelength_m) and setup.serial in ("", info.serial):
            return head
        head.close()
        findings.append(f"{port} has the {laser_name(info.wavelength_m)} laser, serial {info.serial}.")
    raise DeviceError(f"No {name} was found. {' '.join(findings) or 'Check its cable and its power.'}")


def list_heads(port: str) -> list[tuple[int | None, LaserInfo]]:
    """Return each laser on a port once, numbered only if a controller has several or needs the number.

    Asked without a number, a remote gives its own serial number together with its laser's wavelength.
    """
    heads: dict[str, tuple[int | None, LaserInfo]] = {}
    link = Link.to(port)
    try:
        for number in range(1, MOST_HEADS + 1):
            with suppress(DeviceError), closing(Head(port, number)) as head:
                heads.setdefault(head.info.serial, (number, head.info))
        with suppress(DeviceError), closing(Head(port)) as head:
            if set(heads) <= {head.info.serial}:
                return [(None, head.info)]
    finally:
        link.release()
    return list(heads.values())
