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
from drivers.simulated.carriage import Carriage
from drivers.simulated.optics import FINE, Light, Scene, binned
from drivers.simulated.samples import SAMPLES, Grid, Sample, empty, from_map
from recon.capture import Capture, Frame
from recon.rig import Rig
from recon.settings import Region

CALIBRATION_FRAMES = 64
"""How many frames the ready-made dark, flat and background are the mean of."""


class Bench:
    """What an operator does by hand is an attribute or a method here, fit for any thread.

    The bench is found as if left ready: lasers on, stage homed and at the working distance.
    """

    def __init__(self, setup: BenchSetup = BenchSetup(), sample: Sample | None = None) -> None:  # noqa: B008
        self.setup = setup
        self.object_arm_open = True
        self.reference_arm_open = True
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
        self._light: Light | None = None
        self._responses: tuple[BenchSetup, list[Grid]] | None = None
        self._planes: tuple[object, list[Grid]] | None = None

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
        )

    def true_thickness_m(self) -> Grid:
        """Return the optical thickness in front of each pixel at this moment."""
        setup = self.setup
        return self._cropped(self._scene(setup).thickness_m(self._offset_px(setup)))

    def expose(self, distance_m: float | None = None) -> NDArray[np.uint16]:
        """Return one raw frame, by default from where the stage is."""
        with self._lock:
            setup = self.setup
            planes = self._hologram(setup, self.distance_m if distance_m is None else distance_m)
            return sensor.read_out(self._signal(setup, planes, self.exposure_s), self._gain, self._rng)

    def capture_of(self, frames: Sequence[Frame]) -> Capture:
        """Give frames from this bench their true rig and distances, and a ready-made calibration."""
        setup = self.setup
        frames = [replace(frame, distance_m=self._distance_of(frame)) for frame in frames]
        rng = np.random.default_rng([setup.seed, 1])

        def averaged(levels: Sequence[float]) -> Grid:
            signal = self._signal(setup, levels, frames[0].exposure_s or self.exposure_s)
            return sensor.mean_of_frames(signal, self._gain, rng, CALIBRATION_FRAMES)

        references = _references(setup)
        flat = averaged([1.0] * len(references))
        return Capture(
            self.true_rig(frames[0].distance_m),
            tuple(frames),
            dark=averaged([0.0] * len(references)),
            flat=flat,
            background=averaged([abs(1 + r) ** 2 for r in references]) if any(references) else flat,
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

    def _scene(self, setup: BenchSetup) -> Scene:
        sample = self._own_sample or SAMPLES[setup.sample]
        aperture = setup.numerical_aperture / setup.magnification
        return Scene(sample, setup.shape, setup.wavelengths_m, setup.sensor_pitch_m, aperture)

    def _offset_px(self, setup: BenchSetup) -> tuple[float, float]:
        y, x = setup.offset_px
        if radius_px := _orbit_px(setup):
            angle_rad = setup.speed_px_per_s * (time.monotonic() - self._started) / radius_px
            y, x = y + radius_px * math.sin(angle_rad), x + radius_px * math.cos(angle_rad)
        return round(y * FINE) / FINE, round(x * FINE) / FINE

    def _hologram(self, setup: BenchSetup, distance_m: float) -> Sequence[Grid | float]:
        """Return |U + R|² per wavelength."""
        references = [r * self.reference_arm_open for r in _references(setup)]
        scene, offset_px = self._scene(setup), self._offset_px(setup)
        if scene.sample is empty or not self.object_arm_open:
            return [abs(self.object_arm_open + r) ** 2 for r in references]
        key = (scene, distance_m, offset_px, references)
        if self._planes is None or self._planes[0] != key:
            margin_px = scene.margin_px(distance_m, max(map(abs, setup.offset_px)) + _orbit_px(setup))
            if self._light is None or self._light.scene != scene or self._light.margin_px < margin_px:
                self._light = Light(scene, margin_px)
            fields = zip(self._light.on_sensor(distance_m, offset_px), references, strict=True)
            self._planes = key, [binned((u.real + r.real) ** 2 + (u.imag + r.imag) ** 2) for u, r in fields]
        return self._planes[1]

    def _signal(self, setup: BenchSetup, planes: Sequence[Grid | float], exposure_s: float) -> Grid:
        known = self._responses
        if known is None or known[0] != setup:
            known = self._responses = setup, sensor.responses(setup)
        signal = np.zeros(setup.shape, np.float32)
        for response, plane, on, power_w in zip(known[1], planes, self.lasers_on, self.powers_w, strict=True):
            if on:
                dose = power_w / sensor.USUAL_POWER_W * exposure_s / sensor.USUAL_EXPOSURE_S
                signal += response * plane * dose
        return self._cropped(signal)


def _references(setup: BenchSetup) -> list[complex]:
    ratios = setup.reference_ratio or (0.0,) * len(setup.wavelengths_m)
    return [
        complex(r * np.exp(1j * phase)) for r, phase in zip(ratios, setup.reference_phase_rad, strict=False)
    ]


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
