"""Angular-spectrum propagation on a padded canvas."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from recon.compute.waves import fft2, ifft2, phasor
from recon.rig import Rig

Shape = tuple[int, int]
_STEEPEST_SINE = 0.87  # Rays beyond 60° carry too little light to pad for.


def pupil_per_m(rig: Rig, wavelength_m: float) -> float:
    """Return the highest spatial frequency that reaches the sensor."""
    sine = rig.medium_index
    if rig.numerical_aperture is not None:
        sine = min(sine, rig.numerical_aperture / rig.total_magnification)
    return sine / wavelength_m


def _steepening(rig: Rig) -> float:
    """Return the sine of a ray where it covers the distance, over that at the sensor."""
    return rig.magnification if rig.sample_defocused else 1.0


def reach_px(rig: Rig, pitch_m: float, distance_m: float) -> float:
    """Return how far sideways the steepest ray that the sensor resolves travels."""
    longest_m = max(rig.wavelengths_m)
    frequency = min(pupil_per_m(rig, longest_m), 0.5 / pitch_m)
    sine = min(frequency * longest_m / rig.medium_index * _steepening(rig), _STEEPEST_SINE)
    return abs(distance_m) * math.tan(math.asin(sine)) / _steepening(rig) / pitch_m


def fresnel_px(rig: Rig, pitch_m: float, distance_m: float) -> float:
    """Return sqrt(λz), the width of the first fringe."""
    return math.sqrt(max(rig.wavelengths_m) / rig.medium_index * abs(distance_m)) / pitch_m


def fast_length(least: int) -> int:
    """Return the next multiple of 16 with no prime factor above 5."""
    length = -(-least // 16) * 16
    while 30 ** length.bit_length() % length:
        length += 16
    return length


@dataclass(frozen=True)
class Canvas:
    """The periodic grid that a sample is solved on. The sensor sees a window of it; the rest is unknown."""

    shape: Shape
    seen: Shape
    corner: Shape

    @classmethod
    def around(cls, seen: Shape, reach: float) -> "Canvas":
        """Pad so that no ray wraps round into the window, and objects just outside it have room."""
        reach = min(reach, max(seen))
        rows, columns = (fast_length(n + math.ceil(reach + min(max(reach, 16), 64))) for n in seen)
        return cls((rows, columns), seen, ((rows - seen[0]) // 8 * 4, (columns - seen[1]) // 8 * 4))

    def binned(self, factor: int) -> "Canvas":
        """Return the same canvas with pixels 2 or 4 times as wide; the window loses any part pixel."""
        shape, seen, corner = ((a // factor, b // factor) for a, b in (self.shape, self.seen, self.corner))
        return Canvas(shape, seen, corner)

    def crop(self, maps: Tensor) -> Tensor:
        (top, left), (rows, columns) = self.corner, self.seen
        return maps[..., top : top + rows, left : left + columns]

    @property
    def margins(self) -> tuple[int, int, int, int]:
        """Left, right, top and bottom, as `torch.nn.functional.pad` takes them."""
        (top, left), (rows, columns) = self.corner, self.seen
        return left, self.shape[1] - columns - left, top, self.shape[0] - rows - top

    def beyond_px(self, device: torch.device) -> Tensor:
        """Return each pixel's distance from the window."""
        y, x = (
            ((torch.arange(whole, device=device) - first - (n - 1) / 2).abs() - (n - 1) / 2).clamp_min(0)
            for whole, first, n in zip(self.shape, self.corner, self.seen, strict=True)
        )
        return torch.hypot(y[:, None], x)

    def embed(self, maps: Tensor) -> Tensor:
        """Surround the window with zeros."""
        return torch.nn.functional.pad(maps, self.margins)

    def extend(self, maps: Tensor) -> Tensor:
        """Surround the window with copies of its edge."""
        planes = maps.reshape(1, -1, *self.seen)
        wide = torch.nn.functional.pad(planes, self.margins, mode="replicate")
        return wide.reshape(*maps.shape[:-2], *self.shape)


def frequencies(shape: Shape, device: torch.device | None = None) -> tuple[Tensor, Tensor]:
    """Return cycles per pixel in FFT order and float64, as a column for y and a row for x."""
    fy, fx = (torch.fft.fftfreq(n, dtype=torch.float64, device=device) for n in shape)
    return fy[:, None], fx[None, :]


def axial_per_m(shape: Shape, pitch_m: float, rig: Rig, device: torch.device | None = None) -> Tensor:
    """Return sqrt(n²/λ² − f²) − n/λ in float64, as (wavelength, y, x); NaN beyond the pupil."""
    fy, fx = frequencies(shape, device)
    f2 = (fy**2 + fx**2) / pitch_m**2
    planes, steeper = [], _steepening(rig) ** 2
    for wavelength_m in rig.wavelengths_m:
        on_axis = rig.medium_index / wavelength_m
        axial = ((on_axis**2 - f2 * steeper).sqrt() - on_axis) / steeper
        planes.append(axial.masked_fill(f2 > pupil_per_m(rig, wavelength_m) ** 2, math.nan))
    return torch.stack(planes)


def transfer_function(
    shape: Shape, pitch_m: float, rig: Rig, distance_m: float, device: torch.device | None = None
) -> Tensor:
    """Return H as complex64 (wavelength, y, x) in FFT order, without the plane-wave term.

    It is zero beyond the pupil, and for rays that would cross half the grid, where it would alias.
    """
    axial = axial_per_m(shape, pitch_m, rig, device)
    on_axis = axial.new_tensor([rig.medium_index / w for w in rig.wavelengths_m])[:, None, None]
    fy, fx = frequencies(shape, device)
    widest = torch.maximum(fy.abs() / shape[0], fx.abs() / shape[1])
    passed = (
        widest * (2 * abs(distance_m) / pitch_m**2) <= axial * _steepening(rig) ** 2 + on_axis
    )  # False for NaN
    phase = (2 * math.pi * (distance_m * axial).frac()).float().nan_to_num()
    return phasor(phase, passed.float())


def propagate(fields: Tensor, transfer: Tensor) -> Tensor:
    """Return the fields after `transfer`; its conjugate carries them back."""
    return ifft2(fft2(fields) * transfer)
