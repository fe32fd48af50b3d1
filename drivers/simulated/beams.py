"""The object beam and the reference beam where they meet, on the sensor's pixels."""

from dataclasses import dataclass

import numpy as np

from drivers.setup import BenchSetup
from drivers.simulated.dust import Dust, Field
from drivers.simulated.flaws import Drift, flaws_of
from drivers.simulated.optics import Light, Scene, binned, blurred, pixel_axes
from drivers.simulated.samples import Grid, Sample, empty


@dataclass(frozen=True, eq=False)
class ObjectBeam:
    """One wavelength, averaged over each pixel."""

    intensity: Grid | float
    beat: Field | complex
    """The field, turned back by the reference's wavefront. Without an arm it is not worked out."""


class Beams:
    """Those of one setup's optics. What drifts is cheap; the rest is kept until something moves."""

    def __init__(self, setup: BenchSetup) -> None:
        self.setup, self._flaws = setup, flaws_of(setup)
        self._axes = pixel_axes(setup.shape)
        self._across_frame = [axis / side for axis, side in zip(self._axes, setup.shape, strict=True)]
        self._on_lens = self._on_slide = Dust()
        if "dust" in setup.flaws:
            self._on_lens = Dust.scattered(self._flaws.rng("lens"), setup.shape, 45, 80e-3)
            self._on_slide = Dust.scattered(self._flaws.rng("slide"), setup.shape, 30, 45e-3)
        self._wavefronts: list[Field | complex] = [1.0] * len(setup.wavelengths_m)
        if "arm" in setup.flaws and any(setup.reference_ratio):
            y, x = (axis.astype(float) for axis in self._across_frame)
            self._wavefronts = [
                np.exp(np.complex64(-1j) * self._flaws.wavefront_rad(laser, y, x).astype(np.float32))
                for laser in range(len(setup.wavelengths_m))
            ]
        self._light: Light | None = None
        self._last: tuple[object, list[ObjectBeam]] | None = None

    def scene(self, sample: Sample) -> Scene:
        setup = self.setup
        aperture = setup.numerical_aperture / setup.magnification
        optics = setup.wavelengths_m, setup.sensor_pitch_m, aperture, self._flaws.lenses
        return Scene(sample, setup.shape, *optics, self._on_slide)

    def object_beams(
        self, sample: Sample, distance_m: float, offset_px: tuple[float, float] = (0, 0), reach_px: float = 0
    ) -> list[ObjectBeam]:
        """`reach_px` is how far the sample's offset may go."""
        key = sample, distance_m, offset_px
        if self._last is None or self._last[0] != key:
            if sample is empty:
                beams = [ObjectBeam(1.0, 1.0)] * len(self.setup.wavelengths_m)
            else:
                beams = [self._on_pixels(u) for u in self._fields(sample, distance_m, offset_px, reach_px)]
            self._last = key, [self._past_dust(beam, n, distance_m) for n, beam in enumerate(beams)]
        return self._last[1]

    def interfering(self, beams: list[ObjectBeam], drifts: list[Drift]) -> list[Grid | float]:
        """Return each wavelength's |U + R|², less the share of the beat that the visibility takes."""
        if not any(self.setup.reference_ratio):
            return [beam.intensity for beam in beams]
        return [self._with_reference(laser, beam, drifts[laser]) for laser, beam in enumerate(beams)]

    def _with_reference(self, laser: int, beam: ObjectBeam, drift: Drift) -> Grid:
        ratio = self.setup.reference_ratio[laser]
        phase_rad = self.setup.reference_phase_rad[laser] + drift.arm_rad
        weight = np.complex64(2 * ratio * self._flaws.visibility[laser] * np.exp(-1j * phase_rad))
        down, across = (
            np.exp(np.complex64(-1j * tilt_rad) * axis)
            for tilt_rad, axis in zip(drift.arm_tilt_rad, self._across_frame, strict=True)
        )
        beat = np.outer(weight * down, across)
        beat *= beam.beat
        return np.asarray(beat.real + beam.intensity + ratio**2, np.float32)

    def _fields(
        self, sample: Sample, distance_m: float, offset_px: tuple[float, float], reach_px: float
    ) -> list[Field]:
        scene = self.scene(sample)
        margin_px = scene.margin_px(distance_m, reach_px)
        if self._light is None or self._light.scene != scene or self._light.margin_px < margin_px:
            self._light = Light(scene, margin_px)
        down, across = (per_m * (distance_m - self.setup.distance_m) for per_m in self._flaws.walk_px_per_m)
        return self._light.on_sensor(distance_m, offset_px, (down, across))

    def _on_pixels(self, fine: Field) -> ObjectBeam:
        def averaged(values: Grid) -> Grid:
            return binned(blurred(values, self._flaws.blur_px2))

        intensity = averaged(fine.real**2 + fine.imag**2)
        if not any(self.setup.reference_ratio):
            return ObjectBeam(intensity, 0.0)
        return ObjectBeam(intensity, (averaged(fine.real) + 1j * averaged(fine.imag)).astype(np.complex64))

    def _past_dust(self, beam: ObjectBeam, laser: int, distance_m: float) -> ObjectBeam:
        intensity, beat = beam.intensity, beam.beat * self._wavefronts[laser]
        if not self._on_lens.specks_px:
            return ObjectBeam(intensity, beat)
        y, x = self._axes
        rings = self._on_lens.field(
            y, x, self.setup.wavelengths_m[laser], self.setup.sensor_pitch_m, distance_m
        )
        return ObjectBeam(intensity * (rings.real**2 + rings.imag**2), beat * rings)
