"""A change of scale on the way to the sensor, made as a diverging beam makes it.

A curved wavefront before the propagation widens the picture (Fresnel scaling), so nothing is resampled.
"""

import math

import torch
from torch import Tensor

from recon.compute.waves import phasor
from recon.model.instrument.parameters import Parameters
from recon.model.observation import Observation


class Zoom:
    """Maps are (frame, wavelength, y, x). The scale grows about the middle of the canvas."""

    def __init__(self, seen: Observation, parameters: Parameters) -> None:
        canvas, scale = seen.canvas, parameters.terms.scale[..., None, None]
        distances_m = scale.new_tensor(seen.distances_m)[:, None] + parameters.nominal.defocus_m
        wavelengths_m = scale.new_tensor(seen.rig.wavelengths_m) / seen.rig.medium_index
        self._rate = (math.pi * seen.pitch_m**2 / (wavelengths_m * distances_m))[..., None, None]
        y, x = ((torch.arange(n, device=seen.device) - (n - 1) / 2).square() for n in canvas.shape)
        self._squares, self._widening = y[:, None] + x, 1 + scale
        self._within = canvas.crop(self._squares)
        self.before = phasor(self._squares * (self._rate * scale))
        """On the canvas."""
        self.after = phasor(self._within * (-self._rate * scale / self._widening), self._widening)
        """In the frame: it flattens the wavefront again, and restores the brightness."""
        self.off_axis_px = [
            (whole / 2 - corner) * seen.binning - axis
            for whole, corner, axis in zip(canvas.shape, canvas.corner, seen.axis_px, strict=True)
        ]
        """Where the middle of the canvas lies from that of the sensor."""

    def gradient(self, before: Tensor, after: Tensor) -> Tensor:
        """Return the gradient by the scale, from each plane's gradient times its conjugate field."""
        curved = (before.imag * self._squares).sum((2, 3), keepdim=True)
        flattened = (after.imag * self._within).sum((2, 3), keepdim=True) / self._widening**2
        brighter = after.real.sum((2, 3), keepdim=True) / self._widening
        return (self._rate * (curved - flattened) + brighter)[..., 0, 0]
