"""The direct preview: unmixed and refocused, fast enough to follow the camera. It is not quantitative."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from recon.capture import Capture, Pixels
from recon.compute.device import pick_device
from recon.model.camera.sensor import Sensor
from recon.model.observation import surroundings
from recon.model.propagate import Canvas, fast_length, transfer_function
from recon.settings import Region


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
        return self._planes(pixels).cpu().numpy()

    def field(self, pixels: Pixels, distance_m: float) -> NDArray[np.complex64]:
        """Return the (wavelength, y, x) fields at the sample, near 1 on the ground, with their twin image."""
        if self._back is None or self._back[0] != distance_m:
            shape, pitch_m = self._canvas.shape, self._rig.sensor_pitch_m
            self._back = distance_m, transfer_function(shape, pitch_m, self._rig, -distance_m, self._device)
        planes = self._planes(pixels)
        # The inverse transform's 1/N rides along with the normalisation, which saves a pass.
        unit = 1 / math.prod(self._canvas.shape)
        planes *= unit / planes.mean((1, 2), keepdim=True).clamp_min(1e-6)
        if self._canvas.shape != self._canvas.seen:
            planes = functional.pad(planes, self._canvas.margins, value=unit)
        field = torch.fft.ifft2(torch.fft.fft2(planes).mul_(self._back[1]), norm="forward")
        return self._canvas.crop(field).cpu().numpy()

    def _planes(self, pixels: Pixels) -> Tensor:
        return self._sensor.planes(self._sensor.values(pixels))
