"""Pictures of a hologram and of a result, in the units that the operator reads."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.colours import Planes, laser_planes
from drivers.setup import laser_name
from recon.capture import Capture, Pixels, is_rgb
from recon.compute.default_device import default_device
from recon.result import Map, Result
from recon.rig import Rig
from recon.settings import Region

CENTRE_PX = 512
MAPS = {
    "thickness": "Optical thickness",
    "phase": "Phase",
    "intensity": "Intensity",
    "uncertainty": "Uncertainty",
}


@dataclass(frozen=True, eq=False)
class Picture:
    title: str
    values: NDArray[Any]
    """(y, x), in `unit`."""
    unit: str = ""
    pitch_m: float | None = None
    colours: str = "grey"
    levels: tuple[float, float] | None = None
    trusted: NDArray[np.bool_] | None = None
    origin: tuple[int, int] = (0, 0)
    """The x and y of the first value on the sensor."""
    binning: int = 1
    """Sensor pixels to a value, along each axis."""
    mosaic: bool = False
    """A Bayer mosaic shows its single pixels only at 1:1 and when zoomed far in."""


def inside(region: Region | None, shape: tuple[int, int]) -> Region | None:
    """Return the region if it fits a frame of (rows, columns), or else None."""
    fits = region and region.y + region.height <= shape[0] and region.x + region.width <= shape[1]
    return region if fits else None


def raw_picture(capture: Capture) -> Picture:
    pixels, rig = capture.frames[0].pixels, capture.rig
    title = "Raw"
    if is_rgb(pixels):
        title, pixels = "Raw, mean of R, G and B", pixels.mean(axis=2, dtype=np.float32)
    elif pixels.ndim == 3:
        title, pixels = f"Raw, {laser_name(rig.wavelengths_m[0])}", pixels[0]
    unit = "counts" if capture.frames[0].pixels.dtype.kind in "ui" else ""
    return Picture(title, pixels, unit, rig.sample_pitch_m, mosaic=bool(rig.bayer_pattern))


def laser_pictures(planes: Planes, rig: Rig, title: str = "") -> list[Picture]:
    """Picture the `laser_planes` of a camera's frame."""
    prefix, binning = f"{title}, " if title else "", 2 if rig.bayer_pattern else 1
    return [
        Picture(prefix + laser_name(wavelength_m), plane, "counts", rig.sample_pitch_m, binning=binning)
        for wavelength_m, plane in zip(rig.wavelengths_m, planes, strict=True)
    ]


def centre_planes(capture: Capture, region: Region | None) -> Planes:
    """Return each laser's light in the middle of a camera frame or of its region, for quick statistics."""
    x, y, width, height = region or Region(0, 0, *capture.shape[::-1])
    side = min(width, height, CENTRE_PX) // 2 * 2
    left, top = ((start + (length - side) // 2) // 2 * 2 for start, length in ((x, width), (y, height)))
    part = Region(left, top, side, side).slices
    dark = None if capture.dark is None else capture.dark[part]
    return laser_planes(capture.frames[0].pixels[part], capture.rig, dark)


def spectrum_pictures(capture: Capture, region: Region | None) -> list[Picture]:
    """Each laser's power spectrum, in decibels below its mean brightness; zero frequency is in the middle."""
    planes = centre_planes(capture, region)
    means = planes.mean(axis=(1, 2), keepdims=True)
    window = np.outer(*[np.hanning(planes.shape[1])] * 2).astype(np.float32)
    spectra = np.abs(np.fft.fft2((planes / np.maximum(means, 1e-6) - 1) * window)) / window.sum()
    decibels = 20 * np.log10(np.fft.fftshift(spectra, axes=(1, 2)) + 1e-9)
    return [
        Picture(f"Spectrum, {laser_name(wavelength_m)}", plane, "dB", colours="heat", levels=(-90, -20))
        for wavelength_m, plane in zip(capture.rig.wavelengths_m, decibels, strict=True)
    ]


class Refocuser:
    """Refocuses frames that share a capture's calibration. Making one loads torch."""

    def __init__(self, capture: Capture, region: Region | None) -> None:
        from recon.preview import Preview

        self._preview_on = lru_cache(maxsize=1)(partial(Preview, capture, region))
        self._preview_on(device=default_device())
        self._rig, self._origin = capture.rig, (region.x, region.y) if region else (0, 0)

    def pictures(self, pixels: Pixels, distance_m: float, *names: str) -> list[Picture]:
        """Return the `intensity`, the `phase` or both at the longest wavelength, with their twin image."""
        longest = int(np.argmax(self._rig.wavelengths_m))
        preview = self._preview_on(device=default_device())
        [field] = preview.field(pixels, distance_m, slice(longest, longest + 1))
        picture = partial(Picture, pitch_m=self._rig.sample_pitch_m, origin=self._origin)
        return [
            picture("Phase preview", np.angle(field), "rad", colours="viridis")
            if name == "phase"
            else picture("Intensity preview", np.abs(field) ** 2, "relative")
            for name in names
        ]


def _length_map_m(result: Result, name: str) -> Map:
    if name == "uncertainty":
        assert result.uncertainty_m is not None
        return result.uncertainty_m
    return result.optical_thickness_m if name == "thickness" else result.spread["optical_thickness_m"]


def has_map(result: Result, name: str) -> bool:
    """Whether `result_picture` can draw it."""
    optional = {"uncertainty": result.errors is not None, "spread": "optical_thickness_m" in result.spread}
    return optional.get(name, True)


def result_picture(
    result: Result, name: str, wavelength: int = 0, final: bool = True, levelled_m: Map | None = None
) -> Picture:
    """Return one of `MAPS`, or `spread`, the standard deviation of the thickness over seeds.

    A picture that is not `final` has not been judged yet, so it is not hatched, and its title says so.
    `levelled_m` takes the place of the result's own thickness or uncertainty.
    """
    pitch_m, trusted = result.rig.sample_pitch_m, result.trust_of(name) if final else None
    caveat = " so far" if not final else " preview" if result.is_preview else ""
    if not (caveat or result.quantitative or name in ("phase", "intensity")):
        caveat = ", not quantitative"
    title = MAPS.get(name, "Spread over seeds") + caveat
    if name in ("thickness", "uncertainty", "spread"):
        map_m = _length_map_m(result, name) if levelled_m is None else levelled_m
        colours = "viridis" if name == "thickness" else "heat"
        return Picture(title, map_m * np.float32(1e9), "nm", pitch_m, colours, trusted=trusted)
    wavelength = min(wavelength, len(result.rig.wavelengths_m) - 1)
    title = f"{title}, {laser_name(result.rig.wavelengths_m[wavelength])}"
    if name == "phase":
        return Picture(
            title, result.phase_rad[wavelength], "rad", pitch_m, "cyclic", (-np.pi, np.pi), trusted
        )
    return Picture(title, result.intensity[wavelength], "relative", pitch_m, trusted=trusted)


def in_place(picture: Picture, result: Result) -> Picture:
    """Put the picture of a region's result where that region lies on the sensor."""
    region = result.settings.region
    return replace(picture, origin=(region.x, region.y)) if region else picture
