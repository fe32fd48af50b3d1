"""The simulated bench behind the protocols of real devices."""

import time
from datetime import UTC, datetime

from drivers.common.limits import covering_region, within
from drivers.common.stage import Reading
from drivers.errors import DeviceError, DeviceLost, Stopped
from drivers.protocols import CameraInfo, Homing, LaserInfo, LaserStatus, ShouldStop, never
from drivers.setup import LaserSetup, laser_name
from drivers.simulated.bench import Bench
from drivers.simulated.sensor import BIT_DEPTH
from recon.capture import Frame
from recon.settings import Region

EXPOSURE_RANGE_S = (40e-6, 0.5)
GAIN_RANGE_DB = (0.0, 12.0)
POWER_RANGE_W = (1e-3, 100e-3)


class _Cable:
    """Once pulled or closed, it stays dead, as a real device's handle does."""

    def __init__(self, bench: Bench, name: str) -> None:
        self._bench, self._name, self.alive = bench, name, True
        self.check()

    def check(self) -> None:
        self.alive &= self._name not in self._bench.unplugged
        if not self.alive:
            raise DeviceLost(f"The cable to the simulated {self._name} is unplugged.")


class SimulatedCamera:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._cable = bench, _Cable(bench, "camera")
        self._number = 0
        self._last_start = 0.0

    @property
    def info(self) -> CameraInfo:
        bench, setup = self._bench, self._bench.setup
        return CameraInfo(
            model="Simulated camera",
            serial="simulated",
            sensor_shape=setup.shape,
            region=bench.region or covering_region(None, setup.shape),
            bit_depth=BIT_DEPTH,
            bayer_pattern=setup.claimed_pattern or setup.bayer_pattern or None,
            exposure_s=bench.exposure_s,
            exposure_range_s=EXPOSURE_RANGE_S,
            gain_db=bench.gain_db,
            gain_range_db=GAIN_RANGE_DB,
            pitch_m=setup.sensor_pitch_m,
        )

    def set_exposure(self, exposure_s: float) -> None:
        self._cable.check()
        self._bench.exposure_s = within("exposure", exposure_s, EXPOSURE_RANGE_S, "ms")

    def set_gain(self, gain_db: float) -> None:
        self._cable.check()
        self._bench.gain_db = within("gain", gain_db, GAIN_RANGE_DB, "dB")

    def set_region(self, region: Region | None) -> None:
        self._cable.check()
        self._bench.region = region and covering_region(region, self._bench.setup.shape)

    def grab(self, *, fresh: bool = False) -> Frame:
        self._cable.check()
        bench = self._bench
        if not fresh:
            time.sleep(max(0.0, self._last_start + 1 / bench.setup.frame_rate_hz - time.monotonic()))
        self._last_start, started = time.monotonic(), datetime.now(UTC)
        pixels = bench.expose()
        time.sleep(max(0.0, self._last_start + bench.exposure_s - time.monotonic()))
        self._number += 1
        return Frame(pixels, number=self._number, time=started, exposure_s=bench.exposure_s)

    def close(self) -> None:
        self._cable.alive = False


class SimulatedMotor:
    model = "Simulated stage"
    serial = "simulated"

    def __init__(self, bench: Bench) -> None:
        self._bench, self._carriage, self._cable = bench, bench.carriage, _Cable(bench, "stage")
        self._velocity_m_per_s = 0.0

    def read(self) -> Reading:
        self._cable.check()
        carriage = self._carriage
        carriage.position_m()
        moving, arrived = carriage.moving, carriage.arrived  # before the position, which can only get nearer
        return Reading(carriage.position_m(), carriage.homed, moving and not arrived, arrived)

    def homing(self) -> Homing:
        return Homing()

    def start_move(self, position_m: float, *, relative: bool) -> None:
        self._start(position_m + (self._carriage.position_m() if relative else 0.0), homing=False)

    def start_home(self) -> None:
        self._start(0.0, homing=True)

    def _start(self, target_m: float, *, homing: bool) -> None:
        self._cable.check()
        self._carriage.start(
            target_m, self._velocity_m_per_s * self._bench.setup.stage_speedup, homing=homing
        )

    def set_velocity(self, velocity_m_per_s: float) -> None:
        self._cable.check()
        self._velocity_m_per_s = velocity_m_per_s

    def halt(self) -> None:
        self._carriage.halt()

    def close(self) -> None:
        self._cable.alive = False


class SimulatedLaser:
    def __init__(self, bench: Bench, setup: LaserSetup) -> None:
        self._bench, self._cable = bench, _Cable(bench, "lasers")
        names = [laser_name(wavelength_m) for wavelength_m in bench.setup.wavelengths_m]
        if (wanted := laser_name(setup.wavelength_m)) not in names:
            raise DeviceError(f"The simulated rig has no {wanted} laser.")
        self._index = names.index(wanted)
        self._ours = False
        self.info = LaserInfo("Simulated laser", "simulated", setup.wavelength_m, POWER_RANGE_W)

    def status(self) -> LaserStatus:
        self._cable.check()
        on, power_w = self._bench.lasers_on[self._index], self._bench.powers_w[self._index]
        return LaserStatus(on, power_w, power_w if on else 0.0)

    def set_power(self, power_w: float, should_stop: ShouldStop = never) -> None:
        self._cable.check()
        self._bench.powers_w[self._index] = within("power", power_w, POWER_RANGE_W, "mW")

    def switch_on(self, should_stop: ShouldStop = never) -> None:
        if should_stop():
            raise Stopped("The laser was stopped before it lit.")
        self._ours |= not self.status().on
        self._bench.lasers_on[self._index] = True

    def switch_off(self) -> None:
        self._cable.check()
        self._bench.lasers_on[self._index] = False

    def reopen(self) -> None:
        self._cable = _Cable(self._bench, "lasers")

    def close(self) -> None:
        ours, self._ours = self._ours, False
        try:
            if ours:
                self.reopen()
                self.switch_off()
        finally:
            self._cable.alive = False
