"""Pictures of a hologram and of a result, in the units that the operator reads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from app.colours import Planes, laser_planes
from drivers.setup import laser_name
from recon.capture import Capture, Pixels, is_rgb
from recon.colour_scales import levels_for
from recon.compute.default_device import default_device
from recon.measure.study import Study
from recon.model.camera.mosaic import clipped
from recon.result import Result
from recon.rig import Rig
from recon.settings import Region
from recon.status import why_untrusted

CENTRE_PX = 512
MAPS = {
    "thickness": "Optical thickness",
    "height": "Height",
    "uncertainty": "Uncertainty",
    "phase": "Phase",
    "intensity": "Intensity",
    "spread": "Spread over seeds",
}
FIELD_MAPS = ("phase", "intensity")
"""Those that each wavelength has."""
_COLOURS = {"thickness": "viridis", "height": "viridis", "phase": "cyclic", "intensity": "grey"}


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
    why: Callable[[int, int], str] | None = None
    """Says why the value at (y, x) is untrusted."""
    clipped: NDArray[np.bool_] | None = None
    """Where the camera is at full scale. It spans the picture, on a grid of its own."""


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


def clipped_places(capture: Capture) -> NDArray[np.bool_] | None:
    """Return where a frame is clipped, on a grid so coarse that one such pixel shows; None if nowhere."""
    pixels = capture.frames[0].pixels
    marked = clipped(pixels, capture.rig.bit_depth)
    if not marked.any():
        return None
    if marked.ndim == 3:
        marked = np.asarray(marked.any(axis=2 if is_rgb(pixels) else 0))
    cell = max(2, max(marked.shape) // 256)
    spread = cv2.dilate(marked.view(np.uint8), np.ones((cell, cell), np.uint8), anchor=(0, 0))
    return np.asarray(spread[::cell, ::cell] > 0)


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


def maps_of(study: Study) -> list[str]:
    """Return the `MAPS` that it has, the most useful first."""
    result = study.result
    optional = {
        "height": study.plan.material.index_step is not None,
        "uncertainty": result.errors is not None,
        "spread": "optical_thickness_m" in result.spread,
    }
    no_thickness = not result.trusted.any() and result.trust_of("intensity").any()
    absorbs = no_thickness or result.settings.sample == "absorbing"
    first = ["intensity", "phase"] if absorbs else ["thickness", "phase", "intensity"]
    return [name for name in dict.fromkeys([*first, *MAPS]) if optional.get(name, True)]


def _length_map_nm(study: Study, name: str) -> NDArray[np.float32]:
    if name == "spread":
        return study.result.spread["optical_thickness_m"] * np.float32(1e9)
    map_m = study.uncertainty_m if name == "uncertainty" else study.levelled_m
    step = study.plan.material.index_step if name == "height" else 1.0
    assert map_m is not None and step is not None
    return map_m * np.float32(1e9 / step)


def result_picture(study: Study, name: str, wavelength: int = 0, final: bool = True) -> Picture:
    """Return one of the `maps_of` a study, as levelled.

    A picture that is not `final` has not been judged yet, so it is not hatched, and its title says so.
    """
    result = study.result
    trusted = result.trust_of(name) if final else None
    caveat = " so far" if not final else " preview" if result.is_preview else ""
    if not (caveat or result.quantitative or name in FIELD_MAPS):
        caveat = ", not quantitative"
    title = MAPS[name] + caveat
    if name in FIELD_MAPS:
        wavelength = min(wavelength, len(result.rig.wavelengths_m) - 1)
        title = f"{title}, {laser_name(result.rig.wavelengths_m[wavelength])}"
        planes, unit = (result.phase_rad, "rad") if name == "phase" else (result.intensity, "relative")
        values = planes[wavelength]
    else:
        values, unit = _length_map_nm(study, name), "nm"
    colours, levels = _COLOURS.get(name, "heat"), levels_for(name, values, trusted)
    why = partial(why_untrusted, result, name)
    return Picture(title, values, unit, result.rig.sample_pitch_m, colours, levels, trusted, why=why)


def in_place(picture: Picture, result: Result) -> Picture:
    """Put the picture of a region's result where that region lies on the sensor."""
    region = result.settings.region
    return replace(picture, origin=(region.x, region.y)) if region else picture
