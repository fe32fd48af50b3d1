"""A Kinesis controller and its stage, with the habits of real units. It shares no code with the driver."""

import math
import struct
import time
from typing import NamedTuple

from drivers.setup import StageSetup
from tests.drivers.rigs.terminal import Terminal

COUNTS_PER_MM = 34554.96
ENABLED, CONNECTED, HOMED, MOTION_ERROR = 0x80000000, 0x100, 0x400, 0x4000
ALWAYS = 0x10100000
MOTIONS = {0x0443, 0x0448, 0x0453}


class Mechanics(NamedTuple):
    """With the units of velocity and acceleration as the APT protocol's tables give them."""

    counts_per_mm: float
    travel_mm: float
    per_mm_s: float
    per_mm_s2: float


MTS25 = Mechanics(COUNTS_PER_MM, 25, 772981.37, 263.844)


class KinesisRig(Terminal):
    """Motion runs `speedup` times faster than the real unit's. Replies come late and in two pieces."""

    def __init__(
        self,
        path,
        position_mm=12.0,
        homed=True,
        speedup=200.0,
        latency_s=0.002,
        serial=27250001,
        model="KDC101",
        mechanics=MTS25,
    ):
        self.speedup, self.latency_s, self.serial = speedup, latency_s, serial
        self.model, self.mechanics, self._scale = model, mechanics, mechanics.counts_per_mm
        self._stepper = model.startswith("KST")
        self.screw = self.table = position_mm * self._scale  # true counts from the usual zero
        self.flags = ALWAYS | CONNECTED * (not self._stepper) | ENABLED | (HOMED if homed else 0x2)
        self.zero = 0 if homed else self.screw + 123456
        self.velocity = [0, 393, round(2.2 * mechanics.per_mm_s)]
        self.home_direction, self.home_switch, self.home_mm_s, self.home_offset_mm = 2, 1, 1.0, 1.0
        self.switch_modes = 2, 2
        self.actuator = None
        self.own_backlash = 864
        self.streaming = True  # as an interrupted program leaves it
        self.junk = b""
        self.blocked_at_mm = None
        self.announces = True
        self.start_delay_s = 0.01
        self.received = []
        self.lowest_mm = self.highest_mm = position_mm
        self._motion = None  # target, the message that ends it, and when the motor starts
        self._unacknowledged = 0
        self._ticked = self._streamed = time.monotonic()
        super().__init__(path)
        self.setup = StageSetup("kdc101", port=self.port)

    def true_position_m(self):
        return self.table / self._scale / 1e3

    @property
    def moving(self):
        return self._motion is not None

    @property
    def ever_moved(self):
        return bool(MOTIONS.intersection(self.received))

    def turn_wheel(self, to_mm):
        with self.lock:
            self._motion = to_mm * self._scale, None, 0.0

    def press_stop(self):
        with self.lock:
            self._stop(0.15)

    def tick(self):
        now = time.monotonic()
        elapsed_s, self._ticked = now - self._ticked, now
        if self.streaming and now > self._streamed + 0.1:
            self._streamed = now
            self._report(0x0481 if self._stepper else 0x0491)
        if not self._motion or now < self._motion[2]:
            return
        target, ending, _ = self._motion
        end = min(max(target, -2), round(self.mechanics.travel_mm * self._scale) + 2)
        if self.blocked_at_mm is not None:
            end = min(end, self.blocked_at_mm * self._scale)
        reach = self._counts_per_s() * self.speedup * elapsed_s
        arrived = abs(end - self.screw) <= reach
        self.screw = end if arrived else self.screw + math.copysign(reach, end - self.screw)
        self.table = min(max(self.table, self.screw), self.screw + round(0.005 * self._scale))
        self.lowest_mm = min(self.lowest_mm, self.screw / self._scale)
        self.highest_mm = max(self.highest_mm, self.screw / self._scale)
        if not arrived:
            return
        self._motion = None
        if end != target and self.blocked_at_mm is not None:
            self.flags |= MOTION_ERROR
        elif end != target:
            self.flags |= 0x1 if end > 0 else 0x2
            self._report(0x0466)
        elif ending == 0x0444:
            self.zero, self.flags = target + 2, self.flags & ~0x3 | HOMED
            self._reply(struct.pack("<HBBBB", 0x0444, 1, 0, 1, 0x50))
        elif ending and self.announces:
            self._report(ending)

    def take(self, data):
        while len(data) >= 6:
            message, length, destination = struct.unpack_from("<HHB", data)
            length = length if destination & 0x80 else 0
            if len(data) < 6 + length:
                break
            if destination & 0x7F == 0x50:
                self.received.append(message)
                del self.received[:-2000]
                self._obey(message, data[2], data[3], data[6 : 6 + length])
            data = data[6 + length :]
        return data

    def _obey(self, message, first, second, body):
        match message:
            case 0x0005:
                serial = 26000000 if self.model == "KST101" else self.serial
                info = struct.pack(
                    "<l8sH4B60sHHH", serial, self.model.encode(), 16, 11, 2, 2, 0, b"", 1, 0, 1
                )
                self._answer(0x0006, info)
            case 0x0011 | 0x0012:
                self.streaming = message == 0x0011
            case 0x0210:
                self.flags = self.flags | ENABLED if second == 1 else self.flags & ~ENABLED
            case 0x0411:
                self._answer(0x0412, struct.pack("<Hl", 1, round(self.screw - self.zero)))
            case 0x0413:
                self.velocity = struct.unpack("<H3l", body)[1:]
            case 0x0414:
                self._answer(0x0415, struct.pack("<H3l", 1, *self.velocity))
            case 0x0429:
                self._answer(0x042A, struct.pack("<HL", 1, self._status_bits()))
            case 0x043A:
                self.own_backlash = struct.unpack("<Hl", body)[1]
            case 0x0424:
                self._answer(0x0425, struct.pack("<3HllH", 1, *self.switch_modes, 0, 0, 1))
            case 0x0441:
                velocity = round(self.home_mm_s * self.mechanics.per_mm_s)
                way, offset = (
                    (self.home_direction, self.home_switch),
                    round(self.home_offset_mm * self._scale),
                )
                self._answer(0x0442, struct.pack("<3Hll", 1, *way, velocity, offset))
            case 0x0443:
                self.flags &= ~HOMED
                self._begin(round((self.home_offset_mm - 1) * self._scale) - 2, 0x0444)
            case 0x04F1 if self.model == "KBD101":
                counts = round(self._scale), 0, round(self.mechanics.travel_mm * self._scale)
                self._answer(0x04F2, struct.pack("<3H16sLL5l24x", 1, 0, 0, b"DDS", 1, *counts, 0, 0, 0))
            case 0x04FE:
                self.actuator = first
            case 0x0480 if self._stepper:
                self._report(0x0481)
            case 0x0448 | 0x0453:
                target = struct.unpack("<Hl", body)[1] + (self.screw if message == 0x0448 else self.zero)
                self._begin(target + math.copysign(2, target - self.screw), 0x0464)
            case 0x0465:
                self._stop(0.15 if second == 1 else 0.8)
            case 0x0490 if not self._stepper:
                self._report(0x0491)
            case 0x0492:
                self._unacknowledged = 0

    def _counts_per_s(self):
        return self.velocity[2] / self.mechanics.per_mm_s * self._scale

    def _begin(self, target, ending):
        if self.flags & ENABLED and (self._stepper or self.flags & CONNECTED):
            self.flags &= ~(MOTION_ERROR | 0x3)
            self._motion = target, ending, time.monotonic() + self.start_delay_s

    def _stop(self, braking_s):
        if not self._motion:
            return self._report(0x0466)
        remaining = self._motion[0] - self.screw
        coast = math.copysign(min(abs(remaining), self._counts_per_s() * braking_s / 2), remaining)
        self._motion = self.screw + coast, 0x0466, 0.0
        return None

    def _status_bits(self):
        if not self._motion or time.monotonic() < self._motion[2]:
            return self.flags  # clear flags are no proof: the motor may not have started yet
        target, ending, _ = self._motion
        return self.flags | (0x10 if target > self.screw else 0x20) | (0x200 if ending == 0x0444 else 0)

    def _report(self, message):
        self._unacknowledged += 1
        if self._unacknowledged <= 50:
            status = struct.pack("<HlhHL", 1, round(self.screw - self.zero), 0, 0, self._status_bits())
            self._answer(message, status + bytes(14 * (self.model == "KST201")))

    def _answer(self, message, body):
        self._reply(struct.pack("<HHBB", message, len(body), 0x81, 0x50) + body)

    def _reply(self, data):
        self.send(self.junk + data[:4], self.latency_s / 2)
        self.send(data[4:], self.latency_s)
