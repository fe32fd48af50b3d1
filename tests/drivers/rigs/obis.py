"""An OBIS laser, or several heads behind a controller, with the habits of real units."""

import re
import time
from dataclasses import dataclass

from drivers.setup import LaserSetup
from tests.drivers.rigs.terminal import Terminal


@dataclass
class Head:
    wavelength_nm: int = 647
    serial: str = "R001"
    on: bool = False
    set_power_w: float = 0.02
    source: str = "DIGITAL"  # as other software may leave it
    key_on: bool = True
    interlock_closed: bool = True
    faults: int = 0
    delay_s: float = 0.1
    """Stands for the CDRH delay of 5 s."""
    warming_up: bool = False
    dim: bool = False
    asleep: bool = False
    """Its temperature control is off, as python-microscope leaves it on exit."""
    ignores_off: int = 0
    switched_at: float = 0.0

    @property
    def delayed(self):
        return self.on and time.monotonic() < self.switched_at + self.delay_s

    @property
    def power_w(self):
        free = self.key_on and self.interlock_closed and not (self.faults or self.warming_up or self.delayed)
        free &= not self.asleep
        return (
            self.set_power_w * (0.5 if self.dim else 0.995)
            if self.on and free and self.source == "CWP"
            else 0.0
        )

    @property
    def status(self):
        if not (self.key_on and self.interlock_closed):
            return 0xCC000008 if self.key_on else 0xCE000008
        emission = 0x1002 if self.on else 0x8  # the ready bit stays clear
        external = not self.source.startswith("CW")
        waits = self.delayed << 4 | self.warming_up << 8 | external << 10
        return 0xC8000000 | emission | bool(self.faults) | waits


class ObisRig(Terminal):
    """It starts with the handshake off and the prompt on. A `remote` gives its own name and serial number."""

    def __init__(self, path, *heads, remote="", name=""):
        self.remote, self.name = remote, name or ("OBIS MINI-CONTROLLER" if remote else "")
        self.heads = heads or (Head(),)
        self.head = self.heads[0]
        self.handshake, self.prompt = False, True
        self.late = {}
        """Commands whose next reply comes so many seconds late."""
        self.garbled = set()
        self.received = set()
        super().__init__(path)
        self.setup = LaserSetup(self.head.wavelength_nm * 1e-9, "obis", port=self.port)

    @property
    def light_w(self):
        return self.head.power_w

    def take(self, data):
        *lines, rest = data.replace(b"\n", b"").split(b"\r")
        for line in filter(None, (line.decode("latin-1").strip().upper() for line in lines)):
            self.received.add(line)
            reply = "~?~" if line in self.garbled else self._obey(line)
            failed = reply.startswith("ERR")
            texts = ([reply] if reply and not failed else []) + ([reply if failed else "OK"] * self.handshake)
            delay_s = self.late.pop(line, 0.0)
            for text in texts:
                self.send(text.encode() + b"\r\n", delay_s)
            if self.prompt:
                self.send(b"\r\n> ")
        return rest

    def _obey(self, line):
        command, _, value = line.partition(" ")
        number = int((re.match(r"[A-Z]+(\d)", command) or [0, 0])[1])
        # SCPI's long forms are cut to their short ones, and the head's number is dropped.
        command = re.sub(r"[A-Z]{4,}\d?", lambda word: _short(word[0].rstrip("0123456789")), command)
        match command, value:
            case "*IDN?", _:
                name = self.name or f"OBIS {self.head.wavelength_nm}LX 120mW"
                return f"Coherent, Inc - {name} - V1.3 - 20090630"
            case "SYST:INF:SNUM?", _ if self.remote and not number:
                return self.remote
            case "SYST:COMM:HAND", "ON" | "OFF":
                self.handshake = value == "ON"
            case "SYST:COMM:PROM", "ON" | "OFF":
                self.prompt = value == "ON"
            case "SYST:ERR:CLE", _:
                pass
            case _ if number > len(self.heads):
                return "ERR-241"
            case _:
                return self._obey_head(self.heads[max(number, 1) - 1], command, value)
        return ""

    def _obey_head(self, head, command, value):
        match command, value:
            case "SOUR:AM:STAT", "OFF" if head.ignores_off:
                head.ignores_off -= 1
            case "SOUR:TEMP:APR", "ON" | "OFF":
                head.asleep = value == "OFF"
            case "SOUR:AM:STAT", "ON" | "OFF":
                if value == "ON" and not head.on:
                    head.switched_at = time.monotonic()
                head.on = value == "ON"
            case ("SOUR:AM:INT", "CWP" | "CWC") | ("SOUR:AM:EXT", "DIGITAL" | "ANALOG" | "MIXED"):
                head.source = value
            case "SOUR:POW:LEV:IMM:AMPL", _:
                if not 0.001 <= float(value) <= 0.12:
                    return "ERR-220"
                head.set_power_w = float(value)
            case _:
                return {
                    "SYST:INF:WAV?": str(head.wavelength_nm),
                    "SYST:INF:SNUM?": head.serial,
                    "SYST:STAT?": f"{head.status:08X}",
                    "SYST:FAUL?": f"{head.faults:08X}",
                    "SOUR:AM:STAT?": "ON" if head.on else "OFF",
                    "SOUR:TEMP:APR?": "OFF" if head.asleep else "ON",
                    "SOUR:AM:SOUR?": head.source,
                    "SOUR:POW:LEV?": f"{head.power_w:.5f}",
                    "SOUR:POW:LEV:IMM:AMPL?": f"{head.set_power_w:.5f}",
                    "SOUR:POW:LIM:LOW?": "0.00100",
                    "SOUR:POW:LIM:HIGH?": "0.12000",
                }.get(command, "ERR-100")
        return ""


def _short(word):
    return word if len(word) == 4 else word[:3] if word[3] in "AEIOU" else word[:4]
