"""The state of the simulated microscope, which its camera, stage and lasers share."""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.setup import BenchSetup
from drivers.simulated import sensor
from drivers.simulated.beams import Beams, ObjectBeam
from drivers.simulated.carriage import Carriage
from drivers.simulated.flaws import Drift, flaws_of
from drivers.simulated.optics import FINE
from drivers.simulated.samples import SAMPLES, Grid, Sample, empty, from_map
from recon.capture import Capture, Frame
from recon.rig import Rig
from recon.settings import Region

CALIBRATION_FRAMES = 64
"""How many frames the ready-made dark, flat and background are the mean of."""
CALIBRATED_AT_FRAME = -700
"""They were taken this long before the first frame, and things have drifted since."""
TOUCH_RAD = 0.3
"""How far the arm's phase moves from frame to frame while a finger rests on it."""


class Bench:
    """What an operator does by hand is an attribute or a method here, fit for any thread.

    The bench is found as if left ready: lasers on, stage homed and at the working distance.
    """

    def __init__(self, setup: BenchSetup = BenchSetup(), sample: Sample | None = None) -> None:  # noqa: B008
        self.setup = setup
        self.object_arm_open = True
        self.reference_arm_open = True
        self.arm_touched = False
        self.lasers_on = [True] * len(setup.wavelengths_m)
        self.powers_w = [sensor.USUAL_POWER_W] * len(setup.wavelengths_m)
        self.unplugged: set[str] = set()
        """Holds "camera", "stage" or "lasers" while that cable is pulled."""
        self.carriage = Carriage(self.position_for_m(setup.distance_m), setup.homed)
        self.exposure_s = sensor.USUAL_EXPOSURE_S
        self.gain_db = 0.0
        self.region: Region | None = None
        self._own_sample = sample
        self._started = time.monotonic()
        self._rng = np.random.default_rng(setup.seed)
        self._lock = threading.Lock()
        self._frames = 0
        self._parts: tuple[Beams, sensor.Sensor] | None = None

    def change(self, **fields: Any) -> None:
        """Change fields of the setup, as in `change(sample="empty")`."""
        self.setup = replace(self.setup, **fields)

    def position_for_m(self, distance_m: float) -> float:
        return self.setup.focus_position_m + self.setup.stage_direction * distance_m

    def distance_at_m(self, position_m: float) -> float:
        return self.setup.stage_direction * (position_m - self.setup.focus_position_m)

    @property
    def distance_m(self) -> float:
        """Where the sensor really is, backlash included."""
        return self.distance_at_m(self.carriage.true_position_m())

    def true_rig(self, distance_m: float | None = None) -> Rig:
        setup = self.setup
        return Rig(
            wavelengths_m=setup.wavelengths_m,
            sensor_pitch_m=setup.sensor_pitch_m,
            distance_m=round(self.distance_m, 12) if distance_m is None else distance_m,
            magnification=setup.magnification,
            numerical_aperture=setup.numerical_aperture,
            reference_ratio=setup.reference_ratio,
            bayer_pattern=setup.bayer_pattern or None,
            bit_depth=sensor.BIT_DEPTH,
            crosstalk=setup.crosstalk[: len(setup.wavelengths_m)] if setup.bayer_pattern else None,
            optics=flaws_of(setup).as_calibrated(setup.shape, any(setup.reference_ratio)),
        )

    def true_thickness_m(self) -> Grid:
        """Return the optical thickness in front of each pixel at this moment."""
        setup = self.setup
        scene = self._parts_of(setup)[0].scene(self._sample(setup))
        return self._cropped(scene.thickness_m(self._offset_px(setup)))

    def expose(self, distance_m: float | None = None) -> NDArray[np.uint16]:
        """Return one raw frame, by default from where the stage is."""
        with self._lock:
            setup = self.setup
            self._frames += 1
            drifts = self._drifts(setup, self._frames, self.arm_touched)
            planes = self._hologram(setup, self.distance_m if distance_m is None else distance_m, drifts)
            return sensor.read_out(
                self._signal(setup, planes, drifts, self.exposure_s), self._gain, self._rng
            )

    def capture_of(self, frames: Sequence[Frame]) -> Capture:
        """Give frames from this bench their true rig and distances, and a ready-made calibration."""
        setup = self.setup
        frames = [replace(frame, distance_m=self._distance_of(frame)) for frame in frames]
        rng = np.random.default_rng([setup.seed, 1])

        rig, drifts = self.true_rig(frames[0].distance_m), self._drifts(setup, CALIBRATED_AT_FRAME)
        with self._lock:
            beams = self._parts_of(setup)[0]
            bare = beams.object_beams(empty, rig.distance_m)

        def averaged(planes: Sequence[Grid | float]) -> Grid:
            signal = self._signal(setup, planes, drifts, frames[0].exposure_s or self.exposure_s)
            return sensor.mean_of_frames(signal, self._gain, rng, CALIBRATION_FRAMES)

        flat = averaged([beam.intensity for beam in bare])
        return Capture(
            rig,
            tuple(frames),
            dark=averaged([0.0] * len(bare)),
            flat=flat,
            background=averaged(beams.interfering(bare, drifts)) if rig.has_arm else flat,
            name=f"Simulated {'sample' if self._own_sample else setup.sample}",
            simulated=True,
        )

    def _distance_of(self, frame: Frame) -> float:
        if frame.distance_m is not None:
            return frame.distance_m
        position_m = frame.stage_position_m
        return round(self.distance_m if position_m is None else self.distance_at_m(position_m), 12)

    @property
    def _gain(self) -> float:
        return math.pow(10, self.gain_db / 20)

    def _cropped(self, plane: Grid) -> Grid:
        region = self.region
        return plane if region is None else plane[region.slices]

    def _sample(self, setup: BenchSetup) -> Sample:
        return self._own_sample or SAMPLES[setup.sample]

    def _parts_of(self, setup: BenchSetup) -> tuple[Beams, sensor.Sensor]:
        parts, built = self._parts, setup.without_sample()
        if parts is None or parts[0].setup != built:
            parts = self._parts = Beams(built), sensor.Sensor(built)
        return parts

    def _drifts(self, setup: BenchSetup, frame: int, touched: bool = False) -> list[Drift]:
        arm_rad = frame * (setup.arm_drift_rad * ("arm" in setup.flaws) + TOUCH_RAD * touched)
        return [flaws_of(setup).drift(laser, frame, arm_rad) for laser in range(len(setup.wavelengths_m))]

    def _offset_px(self, setup: BenchSetup) -> tuple[float, float]:
        y, x = setup.offset_px
        if radius_px := _orbit_px(setup):
            angle_rad = setup.speed_px_per_s * (time.monotonic() - self._started) / radius_px
            y, x = y + radius_px * math.sin(angle_rad), x + radius_px * math.cos(angle_rad)
        return round(y * FINE) / FINE, round(x * FINE) / FINE

    def _hologram(self, setup: BenchSetup, distance_m: float, drifts: list[Drift]) -> list[Grid | float]:
        """Return each wavelength's intensity."""
        beams, lit = self._parts_of(setup)[0], [ObjectBeam(0.0, 0.0)] * len(drifts)
        if self.object_arm_open:
            reach_px = max(map(abs, setup.offset_px)) + _orbit_px(setup)
            lit = beams.object_beams(self._sample(setup), distance_m, self._offset_px(setup), reach_px)
        return beams.interfering(lit, drifts) if self.reference_arm_open else [beam.intensity for beam in lit]

    def _signal(
        self, setup: BenchSetup, planes: Sequence[Grid | float], drifts: list[Drift], exposure_s: float
    ) -> Grid:
        chip, counts = self._parts_of(setup)[1], []
        for laser, (plane, drift) in enumerate(zip(planes, drifts, strict=True)):
            if self.lasers_on[laser]:
                dose = self.powers_w[laser] / sensor.USUAL_POWER_W * exposure_s / sensor.USUAL_EXPOSURE_S
                counts.append(chip.counts(laser, plane, drift) * (dose * drift.power))
        return self._cropped(chip.signal(counts, exposure_s, self._gain))


def _orbit_px(setup: BenchSetup) -> float:
    return min(setup.shape) / 8 if setup.speed_px_per_s else 0.0


def simulate_capture(
    sample: str | NDArray[np.floating] = "lens",
    *,
    amplitude: NDArray[np.floating] | None = None,
    also_at_m: Sequence[float] = (),
    **fields: Any,
) -> Capture:
    """Return a calibrated capture of a named sample, or of a map of optical thickness in metres.

    `amplitude` goes with a map. `also_at_m` adds frames at other distances. `fields` are `BenchSetup`'s.
    """
    if isinstance(sample, str):
        bench = Bench(BenchSetup(sample=sample, **fields))
    else:
        bench = Bench(
            BenchSetup(shape=(sample.shape[0], sample.shape[1]), **fields), from_map(sample, amplitude)
        )
    distances_m = (bench.setup.distance_m, *also_at_m)
    return bench.capture_of(
        [
            Frame(bench.expose(z), z, number, exposure_s=bench.exposure_s)
            for number, z in enumerate(distances_m, 1)
        ]
    )


def true_thickness_m(sample: str = "lens", **fields: Any) -> Grid:
    """Return the optical thickness of what `simulate_capture` shows with the same arguments."""
    return Bench(BenchSetup(sample=sample, **fields)).true_thickness_m()
