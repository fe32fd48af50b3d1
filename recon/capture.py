"""Raw frames of one scene, with everything needed to reconstruct them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recon.errors import InputError
from recon.model.camera.mosaic import clipped
from recon.rig import Rig

MOST_FRAMES = 64
SMALLEST_PX = 16

Pixels = NDArray[Any]
"""Unaltered pixels: (y, x) mono or raw Bayer, (y, x, 3) RGB, or (wavelength, y, x) in the rig's order."""


@dataclass(frozen=True, eq=False)
class Frame:
    pixels: Pixels
    distance_m: float | None = None
    """None stands for the rig's distance."""
    number: int | None = None
    time: datetime | None = None
    exposure_s: float | None = None
    stage_position_m: float | None = None


class Labels(NamedTuple):
    """What the operator says of a capture, to find it by and for its report."""

    sample: str = ""
    lot: str = ""
    operator: str = ""


@dataclass(frozen=True, eq=False)
class Capture:
    """The first frame is the hologram; any others show the same scene from other distances."""

    rig: Rig
    frames: tuple[Frame, ...]
    dark: Pixels | None = None
    flat: Pixels | None = None
    """No sample, reference arm blocked."""
    background: Pixels | None = None
    """No sample, both arms open. Without an arm it is the same thing as `flat`."""
    name: str = ""
    notes: str = ""
    simulated: bool = False
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """JSON values, such as the calibration's record and the devices' serial numbers."""
    labels: Labels = field(default_factory=Labels)

    def __post_init__(self) -> None:
        if not 1 <= len(self.frames) <= MOST_FRAMES:
            raise InputError(f"A capture holds 1 to {MOST_FRAMES} frames, not {len(self.frames)}.")
        hologram = self.frames[0].pixels
        if hologram.ndim not in (2, 3) or min(self.shape) < SMALLEST_PX:
            least = f"{SMALLEST_PX} × {SMALLEST_PX}"
            raise InputError(f"The hologram is {_size(hologram)}, but must be a picture of {least} or more.")
        others = {"dark frame": self.dark, "flat frame": self.flat, "background": self.background}
        others |= {f"frame {number}": frame.pixels for number, frame in enumerate(self.frames[1:], 2)}
        for name, pixels in others.items():
            if pixels is not None and pixels.shape != hologram.shape:
                raise InputError(f"The {name} is {_size(pixels)}, but the hologram is {_size(hologram)}.")

    def require_signal(self) -> None:
        """Refuse to reconstruct frames that hold no picture. They can still be stored and looked at."""
        for frame in self.frames:
            finite = (
                frame.pixels[np.isfinite(frame.pixels)] if frame.pixels.dtype.kind == "f" else frame.pixels
            )
            if not finite.size:
                raise InputError("The hologram holds no numbers: every pixel is NaN.")
            if finite.max() <= 0:
                raise InputError("The hologram is all black; check the lasers and the exposure.")
            if clipped(finite, self.rig.bit_depth).mean() > 0.95:
                raise InputError("The hologram is all clipped; shorten the exposure.")

    def with_pixels(self, change: Callable[[Pixels], Pixels]) -> "Capture":
        """Return the capture with every frame changed, the dark, the flat and the background too."""
        frames = tuple(replace(frame, pixels=change(frame.pixels)) for frame in self.frames)
        others = self.dark, self.flat, self.background
        dark, flat, background = (None if pixels is None else change(pixels) for pixels in others)
        return replace(self, frames=frames, dark=dark, flat=flat, background=background)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of the sensor."""
        return sensor_shape(self.frames[0].pixels)

    @property
    def distances_m(self) -> tuple[float, ...]:
        return tuple(self.rig.distance_m if f.distance_m is None else f.distance_m for f in self.frames)

    @property
    def first_rig(self) -> Rig:
        """The rig at the hologram's own distance."""
        return replace(self.rig, distance_m=self.distances_m[0])

    @property
    def collimated_m(self) -> tuple[float, ...]:
        """The distances over which a collimated beam, at the hologram's scale, makes the same fringes."""
        widening = self.rig.beam_magnification(self.distances_m[0])
        return tuple(distance_m * widening for distance_m in self.distances_m)


def _size(pixels: Pixels) -> str:
    if pixels.ndim not in (2, 3):
        return f"an array of {pixels.ndim} dimension(s)"
    rows, columns = sensor_shape(pixels)
    layers = " in RGB" if is_rgb(pixels) else f" in {len(pixels)} plane(s)" if pixels.ndim == 3 else ""
    return f"{columns} × {rows} pixels{layers}"


def is_rgb(pixels: Pixels) -> bool:
    return pixels.ndim == 3 and pixels.shape[-1] == 3


def sensor_shape(pixels: Pixels) -> tuple[int, int]:
    rows, columns = pixels.shape[:2] if is_rgb(pixels) else pixels.shape[-2:]
    return rows, columns
