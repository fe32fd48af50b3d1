"""A capture as the solvers see it: normalised, weighted by its noise, and placed on a canvas."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from recon.capture import Capture
from recon.errors import InputError
from recon.model.camera.defects import repaired, shadows
from recon.model.camera.noise import coherent_ripple, noise_variance
from recon.model.camera.sensor import Sensor
from recon.model.grid.filters import block_mean, blur, decimate, resize
from recon.model.grid.polynomials import WHOLE, Extent
from recon.model.grid.propagate import Canvas, fresnel_px, pupil_per_m, reach_px
from recon.optics import Optics
from recon.rig import Rig
from recon.settings import Region


class Tolerance(NamedTuple):
    """The error that a model is allowed, beyond the noise."""

    fringes: float
    """As a share of the fringes' local strength."""
    noise: float = 0.0
    """As further noise on each sensor pixel, at an intensity of 1."""
    coherent: float = 0.0
    """The same for dust and stray fringes, beyond half a fringe wide, in units of `Observation.ripple`."""


@dataclass(frozen=True, eq=False)
class Observation:
    rig: Rig
    """With the first frame's distance."""
    distances_m: tuple[float, ...]
    """For a diverging beam, those of a collimated one with the first frame's magnification."""
    canvas: Canvas
    values: Tensor
    """(frame, channel, y, x); see `Sensor`."""
    weights: Tensor
    """One over each value's variance; zero for clipped, dead and NaN pixels."""
    shares: Tensor | None
    """(wavelength, y, x) for a two-colour mosaic."""
    planes: Tensor
    """(frame, wavelength, y, x), unmixed."""
    background: Tensor | None
    """(wavelength, y, x) of the empty field with both arms open, where it and the flat were recorded."""
    has_flat: bool
    """Whether the illumination was recorded, and not estimated from the hologram."""
    has_dark: bool
    ripple: float
    """The RMS of dust rings and stray fringes, as a share of the illumination; see `coherent_ripple`."""
    optics: Optics
    """What holds of the rig's calibration for frames of this shape."""
    axis_px: tuple[float, float]
    """The middle of the sensor, in its own pixels from the first corner of `values`."""
    widenings: tuple[float, ...] = ()
    """For a diverging beam, each frame's magnification over the first's."""
    binning: int = 1
    extent: Extent = WHOLE

    @property
    def pitch_m(self) -> float:
        return self.rig.sensor_pitch_m * self.binning

    @property
    def device(self) -> torch.device:
        return self.values.device

    @property
    def pupil_per_px(self) -> float:
        return pupil_per_m(self.rig, min(self.rig.wavelengths_m)) * self.pitch_m

    @property
    def spare_binning(self) -> int:
        """The further binning, up to 4 in all, that loses nothing because the optics pass no finer detail."""
        allowed = (b for b in (2, 4) if b * self.binning <= 4 and min(self.canvas.seen) >= 32 * b)
        return max((b for b in allowed if b * self.pupil_per_px <= 0.45), default=1)

    @property
    def fresnel_px(self) -> float:
        return fresnel_px(self.rig, self.pitch_m, self.distances_m[0])

    @cached_property
    def wavenumbers(self) -> Tensor:
        """(wavelength, 1, 1), relative to that of the longest wavelength."""
        wavelengths_m = self.rig.wavelengths_m
        return self.values.new_tensor([max(wavelengths_m) / w for w in wavelengths_m])[:, None, None]

    @property
    def by_wavelength(self) -> list[int]:
        """The colours from the longest wavelength to the shortest, as `Optics` lists them."""
        wavelengths_m = self.rig.wavelengths_m
        return sorted(range(len(wavelengths_m)), key=wavelengths_m.__getitem__, reverse=True)

    @property
    def is_noisy(self) -> bool:
        """Whether a sensor pixel's noise exceeds a tenth of the illumination."""
        return float((1 / self.weights.mean((2, 3))).mean().sqrt()) * self.binning > 0.1

    @cached_property
    def contrast(self) -> Tensor:
        """The local variance of the values that is not noise: the strength of the fringes."""
        width_px = max(0.4 * self.fresnel_px, 2)
        smooth = blur(self.planes, 0.7)
        variance = blur((smooth - blur(smooth, width_px)).square(), width_px)
        if self.shares is not None:
            variance = (variance * self.shares).sum(1, keepdim=True)
        return (variance - 0.15 / self.weights.mean((2, 3), keepdim=True)).clamp_min(0)

    @cached_property
    def strength(self) -> float:
        """The RMS contrast of the fringes, where there are any."""
        return float((self.contrast.square().sum() / (self.contrast.sum() + 1e-9)).sqrt())

    def tolerant(self, tolerance: Tolerance) -> Tensor:
        """Return weights that also allow for an imperfect model."""
        even = (tolerance.noise * min(1, self.strength / 0.25 + 0.05) / self.binning) ** 2 * self.values.mean(
            (2, 3), keepdim=True
        )
        return self.weights / (1 + self.weights * (tolerance.fringes**2 * self.contrast + even))

    def per_wavelength(self, weights: Tensor) -> Tensor:
        """Turn weights of values into those of each wavelength's intensity."""
        return weights if self.shares is None else weights * self.shares**2

    def binned(self, factor: int) -> "Observation":
        """Return the unmixed planes on pixels 2 or 4 times as wide."""
        if factor == 1:
            return self
        planes = decimate(self.planes, factor)
        weights = block_mean(self.per_wavelength(self.weights), factor) * factor**2
        # Fringes too fine for the wider pixels count as noise there.
        rows, columns = (n * factor for n in planes.shape[-2:])
        kept = resize(planes, (rows, columns), "bicubic")
        if self.shares is not None:
            kept = (kept * self.shares[:, :rows, :columns]).sum(1, keepdim=True)
        lost = blur(block_mean((self.values[..., :rows, :columns] - kept).square_(), factor), 2)
        lost = (lost - 1.2 / block_mean(self.weights, factor).clamp_min(1e-6)).clamp_min_(0)
        return replace(
            self,
            canvas=self.canvas.binned(factor),
            values=planes,
            weights=weights / (1 + weights * lost / 2),
            shares=None,
            planes=planes,
            background=None if self.background is None else block_mean(self.background, factor),
            binning=self.binning * factor,
        )


def surroundings(capture: Capture, region: Region | None) -> tuple[Region, Region]:
    """Return the part of the frame that a region's light falls on, and the region's place within that."""
    rows, columns = capture.shape
    x, y, width, height = region or Region(0, 0, columns, rows)
    if x + width > columns or y + height > rows:
        raise InputError(f"The region {x},{y},{width},{height} reaches beyond the {columns} × {rows} frame.")
    margin = round(_reach_px(capture))
    left, top = max(x - margin, 0), max(y - margin, 0)
    right, bottom = min(x + width + margin, columns), min(y + height + margin, rows)
    return Region(left, top, right - left, bottom - top), Region(x - left, y - top, width, height)


def _reach_px(capture: Capture) -> float:
    return reach_px(capture.first_rig, capture.rig.sensor_pitch_m, max(map(abs, capture.collimated_m)))


def _widenings(capture: Capture, region: Region) -> tuple[float, ...]:
    first, *later = map(capture.rig.beam_magnification, capture.distances_m)
    widenings = (1.0, *(each / first for each in later))
    moved_px = max(abs(each - 1) for each in widenings) * max(region.height, region.width) / 2
    if moved_px > min(_reach_px(capture), 32):
        raise InputError(
            f"The diverging beam moves the frames' edges by {moved_px:.0f} pixels against each other; "
            "combine frames that are closer together, or solve a smaller region."
        )
    return widenings if moved_px else ()


def observe(capture: Capture, region: Region, device: torch.device) -> Observation:
    capture.require_signal()
    sensor = Sensor(capture, region, device)
    values = torch.stack([sensor.values(frame.pixels) for frame in capture.frames])
    valid = torch.stack([sensor.valid(frame.pixels) for frame in capture.frames])
    if bool((valid.float().mean((2, 3)) < 0.05).any()):
        raise InputError("Nearly every pixel of the hologram is clipped, unlit or not a number.")
    stride = 2 if capture.rig.bayer_pattern and capture.frames[0].pixels.ndim == 2 else 1
    values, valid = repaired(values, valid, stride)
    planes = sensor.planes(values)
    # A pixel's own noise must not set its weight, so the expected value is a local mean.
    expected = blur(planes, 0.8)
    if sensor.shares is not None:
        expected = (expected * sensor.shares).sum(1, keepdim=True)
    # Noise is taken in counts, where it is alike for all pixels.
    light = sensor.illumination.clamp_min(0) / sensor.illumination.mean((1, 2), keepdim=True)
    maps = (m.flatten(0, 1) for m in (values * light, expected * light, valid))
    variance = torch.stack([noise_variance(v, e, ok, stride) for v, e, ok in zip(*maps, strict=True)])
    background = None
    if capture.rig.has_arm and capture.flat is not None and capture.background is not None:
        background = sensor.planes(sensor.values(capture.background))
    has_flat = capture.flat is not None or (capture.background is not None and not capture.rig.has_arm)
    if has_flat:
        valid &= ~shadows(sensor.beams)
    weights = valid * light**2 / variance.reshape(values.shape)
    fringe_px = fresnel_px(capture.rig, capture.rig.sensor_pitch_m, capture.collimated_m[0])
    pixel_variance = float(1 / weights.mean())
    ripple = coherent_ripple(planes[0], fringe_px, pixel_variance * (1 if sensor.shares is None else 3), 0.15)
    if has_flat:  # Where the sample leaves no quiet place, the flat still shows how clean the bench is.
        flat = sensor.beams / sensor.beams.mean((1, 2), keepdim=True)
        ripple = min(ripple, coherent_ripple(flat, fringe_px, 0, 0.5))
    else:
        ripple = min(ripple, 0.02)
    return Observation(
        rig=capture.first_rig,
        distances_m=capture.collimated_m,
        canvas=Canvas.around((region.height, region.width), _reach_px(capture)),
        values=values,
        weights=weights,
        shares=sensor.shares,
        planes=planes,
        background=background,
        has_flat=has_flat,
        ripple=ripple,
        has_dark=capture.dark is not None,
        optics=(capture.rig.optics or Optics()).on_frame(capture.shape),
        axis_px=(capture.shape[0] / 2 - region.y, capture.shape[1] / 2 - region.x),
        widenings=_widenings(capture, region),
    )
