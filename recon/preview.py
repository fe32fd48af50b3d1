"""The direct preview: unmixed and refocused, fast enough to follow the camera. It is not quantitative."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from recon.capture import Capture, Pixels
from recon.compute.device import as_array, pick_device
from recon.compute.waves import filter_in_place, roomy_fields
from recon.model.camera.sensor import Sensor
from recon.model.grid.propagate import Canvas, fast_length, transfer_function
from recon.model.observation import surroundings
from recon.settings import Region

_ALL = slice(None)


class Preview:
    """Holds a capture's calibration, and applies it to any later frame of the same shape."""

    def __init__(self, capture: Capture, region: Region | None = None, device: str | None = None) -> None:
        surroundings(capture, region)  # refuses a region beyond the frame
        region = region or Region(0, 0, *capture.shape[::-1])
        self._rig, self._device = capture.rig, pick_device(device)
        self._sensor = Sensor(capture, region, self._device)
        # Speed comes first here: the frame is padded only to a size that transforms quickly.
        seen = region.height, region.width
        self._canvas = Canvas((fast_length(seen[0]), fast_length(seen[1])), seen, (0, 0))
        self._back: tuple[float, Tensor] | None = None

    def planes(self, pixels: Pixels) -> NDArray[np.float32]:
        """Return the (wavelength, y, x) holograms, relative to the illumination."""
        return as_array(self._planes(pixels))

    def field(self, pixels: Pixels, distance_m: float, colours: slice = _ALL) -> NDArray[np.complex64]:
        """Return the (wavelength, y, x) fields at the sample, near 1 where it is bare, twin image and all."""
        canvas = self._canvas
        if self._back is None or self._back[0] != distance_m:
            pitch_m = self._rig.sensor_pitch_m
            self._back = (
                distance_m,
                transfer_function(canvas.shape, pitch_m, self._rig, -distance_m, self._device),
            )
        planes = self._planes(pixels)[colours]
        planes /= planes.mean((1, 2), keepdim=True).clamp_min_(1e-6)
        fields = roomy_fields(len(planes), canvas.shape, self._device)
        seen = fields
        if canvas.shape != canvas.seen:
            rows, columns = canvas.seen
            fields[:, rows:] = fields[:, :, columns:] = 1
            seen = canvas.crop(fields)
        seen.copy_(planes)
        filter_in_place(fields, self._back[1][colours])
        return as_array(seen)

    def _planes(self, pixels: Pixels) -> Tensor:
        return self._sensor.planes(self._sensor.values(pixels))
