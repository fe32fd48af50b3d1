"""Raw frames of one scene, with everything needed to reconstruct them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from numpy.typing import NDArray

from recon.rig import Rig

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

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of the sensor."""
        return sensor_shape(self.frames[0].pixels)

    @property
    def distances_m(self) -> tuple[float, ...]:
        return tuple(self.rig.distance_m if f.distance_m is None else f.distance_m for f in self.frames)


def is_rgb(pixels: Pixels) -> bool:
    return pixels.ndim == 3 and pixels.shape[-1] == 3


def sensor_shape(pixels: Pixels) -> tuple[int, int]:
    rows, columns = pixels.shape[:2] if is_rgb(pixels) else pixels.shape[-2:]
    return rows, columns
