"""The mechanics of the simulated stage: steady motion between end stops, with backlash."""

import math
import threading
import time

from drivers.setup import TRAVEL_M

BACKLASH_M = 5e-6


class Carriage:
    def __init__(self, position_m: float, homed: bool) -> None:
        self.homed = homed
        self.arrived = False
        """The last motion reached its target."""
        self.moving = False
        self._lock = threading.RLock()
        self._screw_m = self._table_m = self._target_m = min(max(position_m, 0.0), TRAVEL_M)
        self._velocity_m_per_s = 0.0
        self._homing = False
        self._updated = time.monotonic()

    def start(self, target_m: float, velocity_m_per_s: float, *, homing: bool = False) -> None:
        with self._lock:
            self.position_m()
            self._target_m, self._velocity_m_per_s, self._homing = target_m, velocity_m_per_s, homing
            self.moving, self.arrived = True, False
            self.homed &= not homing

    def halt(self) -> None:
        with self._lock:
            self.position_m()
            self.moving = False

    def position_m(self) -> float:
        """Bring the motion up to date, and return what the encoder on the motor reads."""
        with self._lock:
            now = time.monotonic()
            reach_m, self._updated = self._velocity_m_per_s * (now - self._updated), now
            if self.moving:
                end_m = min(max(self._target_m, 0.0), TRAVEL_M)
                if abs(end_m - self._screw_m) <= reach_m:
                    self._screw_m, self.moving, self.arrived = end_m, False, True
                    self.homed |= self._homing
                else:
                    self._screw_m += math.copysign(reach_m, end_m - self._screw_m)
                self._table_m = min(max(self._table_m, self._screw_m), self._screw_m + BACKLASH_M)
            return self._screw_m

    def true_position_m(self) -> float:
        """Return where the camera is: at the encoder's reading after a move up, above it after one down."""
        with self._lock:
            self.position_m()
            return self._table_m
