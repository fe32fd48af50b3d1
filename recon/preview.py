"""The direct preview: unmixed and refocused, fast enough to follow the camera. It is not quantitative."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from recon.capture import Capture, Pixels
from recon.compute.device import as_array, pick_device
from recon.compute.waves import filter_in_place, phasor, roomy_fields
from recon.model.camera.sensor import Sensor
from recon.model.grid.polynomials import pupil_powers
from recon.model.grid.propagate import Canvas, fast_length, transfer_function
from recon.model.instrument.parameters import PUPIL_DEGREE
from recon.model.instrument.parts import aberration_patterns
from recon.model.observation import surroundings
from recon.optics import Optics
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
        self._optics = (capture.rig.optics or Optics()).on_frame(capture.shape)
        self._axis_px = capture.shape[0] / 2 - region.y, capture.shape[1] / 2 - region.x
        self._back: tuple[float, Tensor] | None = None

    def planes(self, pixels: Pixels) -> NDArray[np.float32]:
        """Return the (wavelength, y, x) holograms, relative to the illumination."""
        return as_array(self._planes(pixels))

    def field(self, pixels: Pixels, distance_m: float, colours: slice = _ALL) -> NDArray[np.complex64]:
        """Return the (wavelength, y, x) fields at the sample, near 1 where it is bare, twin image and all."""
        canvas = self._canvas
        if self._back is None or self._back[0] != distance_m:
            self._back = distance_m, self._back_from(distance_m)
        planes = self._in_register(self._planes(pixels), colours)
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

    def _back_from(self, distance_m: float) -> Tensor:
        """Return the transfer function that undoes the distance, each colour's focus and the aberrations."""
        rig, optics, shape = replace(self._rig, distance_m=distance_m), self._optics, self._canvas.shape
        grid, distance_m = (shape, rig.sensor_pitch_m, rig), rig.collimated_m(distance_m)
        back = transfer_function(*grid, -distance_m, self._device)
        shorter = int(np.argmin(rig.wavelengths_m))
        if optics.colour_focus_m:
            further_m = distance_m + optics.colour_focus_m.values[0]
            back[shorter] = transfer_function(*grid, -further_m, self._device)[shorter]
        if optics.aberrations_waves and rig.numerical_aperture is not None:
            terms = torch.tensordot(
                torch.tensor(optics.aberrations_waves.values), aberration_patterns(rig), 1
            )
            back *= phasor(
                -pupil_powers(shape, PUPIL_DEGREE, self._device).surface(terms[0].to(self._device))
            )
        return back

    def _in_register(self, planes: Tensor, colours: slice) -> Tensor:
        """Return these colours, with the shorter wavelength's picture laid on the longer one's."""
        shift, scale = self._optics.colour_shift_px, self._optics.colour_scale
        shorter = int(np.argmin(self._rig.wavelengths_m))
        if shift and shorter in range(len(planes))[colours]:
            wider = scale.values[0] if scale else 0.0
            down, across = (
                2 * (moved + wider * (n / 2 - axis)) / n
                for moved, n, axis in zip(shift.values, self._canvas.seen, self._axis_px, strict=True)
            )
            window = planes.new_tensor([[[1 + wider, 0, across], [0, 1 + wider, down]]])
            places = functional.affine_grid(window, [1, 1, *self._canvas.seen], align_corners=False)
            planes[shorter] = functional.grid_sample(
                planes[None, None, shorter], places, "bicubic", "border", align_corners=False
            )[0, 0]
        return planes[colours]
