"""From raw pixels to intensities relative to the illumination."""

import math

import numpy as np
import torch
from torch import Tensor

from recon.capture import Capture, Pixels, is_rgb
from recon.errors import InputError
from recon.model.camera.illumination import substrate_light
from recon.model.camera.mosaic import clipped, colour_index, full_scale
from recon.model.camera.unmix import MosaicUnmixer, unmix_rgb
from recon.model.grid.filters import blur
from recon.settings import Region

_ILLUMINATION_DEGREE = 3
_DIMMEST = 0.02  # A pixel with less than this share of the usual illumination is dead.


class Sensor:
    """A capture's dark, flat, crosstalk and mosaic, over one region.

    Values are (channel, y, x), and 1 where the object arm alone lights an empty field. A two-colour mosaic
    has one channel, in which value = Σ shares · intensity. Otherwise each wavelength is a channel.
    With a reference arm and no flat, they are 1 on the bare substrate instead.
    """

    def __init__(self, capture: Capture, region: Region, device: torch.device) -> None:
        self._rig, self._region, self._device = capture.rig, region, device
        hologram = capture.frames[0].pixels
        self._is_rgb = is_rgb(hologram)
        self._dark = 0.0 if capture.dark is None else self._tensor(capture.dark).nan_to_num()
        empty = capture.background if capture.flat is None else capture.flat
        lit = hologram if empty is None else empty
        self._bend = 0.0
        if self._rig.optics and self._rig.optics.nonlinearity and self._rig.bit_depth:
            self._bend = self._rig.optics.nonlinearity.values[0] / full_scale(lit, self._rig.bit_depth)
        response = self._mosaic_response(lit) if self._rig.bayer_pattern and lit.ndim == 2 else None
        counts = self._counts(lit)
        counts = counts.nan_to_num(*(float(counts.nanmedian()),) * 3)
        if response is None and len(counts) != len(self._rig.wavelengths_m):
            raise InputError(
                f"The hologram has {len(counts)} plane(s) but the rig has {len(self._rig.wavelengths_m)} "
                "wavelength(s); a raw colour frame needs bayer_pattern in the rig."
            )
        beams = counts if response is None else self._unmixed_beams(counts, response)
        if bool((beams.mean((1, 2)) <= 0).any()):
            what = "hologram" if empty is None else "flat or background"
            raise InputError(f"The {what} holds no light above the dark level at one of the wavelengths.")
        if empty is None:
            beams = torch.stack([substrate_light(plane, _ILLUMINATION_DEGREE) for plane in beams])
        self.beams = beams
        """(wavelength, y, x): each laser's light without a sample, in counts."""
        self.shares: Tensor | None = None
        self._unmixer: MosaicUnmixer | None = None
        if response is not None:
            parts = response * blur(beams, 8).clamp_min(1e-6 * float(beams.max()))
            beams = parts.sum(0, keepdim=True)
            if len(parts) == 2:
                self.shares = parts / beams.clamp_min(1e-20)
                self._unmixer = MosaicUnmixer(self.shares)
        self.illumination = beams if empty is None else counts
        usual = self.illumination.mean((1, 2), keepdim=True)
        self._alive = (self.illumination > _DIMMEST * usual) & (beams > 0)
        self._gain = torch.where(self._alive, 1 / self.illumination, 0)
        self._offset = (~self._alive).float()
        if empty is not None:
            sound = self._sound(empty)
            if float(sound.float().mean()) < 0.5:
                raise InputError(
                    "Most of the flat or background is clipped; record it with a shorter exposure."
                )
            self._alive &= sound

    def values(self, pixels: Pixels) -> Tensor:
        """Clipped pixels keep their value, as the nearest guess; dead ones and NaN read 1."""
        values = torch.addcmul(self._offset, self._counts(pixels), self._gain)
        sound = pixels.dtype.kind != "f" or math.isfinite(values.sum())
        return values if sound else values.nan_to_num_(1, 1, 1)

    def valid(self, pixels: Pixels) -> Tensor:
        """False for pixels that are clipped, NaN or dead."""
        return self._alive & self._sound(pixels)

    def planes(self, values: Tensor) -> Tensor:
        """Unmix (..., channel, y, x) into (..., wavelength, y, x)."""
        return values if self._unmixer is None else self._unmixer(values)

    def _cropped(self, pixels: Pixels) -> Pixels:
        return pixels[self._region.slices] if is_rgb(pixels) else pixels[(..., *self._region.slices)]

    def _tensor(self, pixels: Pixels) -> Tensor:
        """This may share the pixels' memory. A camera's counts go to a GPU as they are, in fewer bytes."""
        kept = self._device.type != "cpu" and pixels.dtype in (np.uint8, np.uint16)
        pixels = np.require(self._cropped(pixels), pixels.dtype if kept else np.float32, ["C", "W"])
        return torch.from_numpy(pixels).to(self._device).float()

    def _sound(self, pixels: Pixels) -> Tensor:
        sound = self._cropped(np.isfinite(pixels) & ~clipped(pixels, self._rig.bit_depth))
        return torch.from_numpy(sound.all(-1) if is_rgb(pixels) else sound).to(self._device)

    def _counts(self, pixels: Pixels) -> Tensor:
        """Return the counts above the dark that a linear sensor would give."""
        counts = self._tensor(pixels) - self._dark
        if self._bend:
            counts = 2 * counts / (counts * (-4 * self._bend)).add_(1).clamp_min_(0).sqrt_().add_(1)
        return self._channels(counts)

    def _channels(self, counts: Tensor) -> Tensor:
        return (
            unmix_rgb(counts, self._crosstalk()) if self._is_rgb else counts.reshape(-1, *counts.shape[-2:])
        )

    def _crosstalk(self) -> Tensor:
        """Uncalibrated, the longer wavelength is read from red and the shorter from blue, with no leak."""
        wavelengths_m = self._rig.wavelengths_m
        if len(wavelengths_m) == 1:
            assumed = [(1.0, 1.0, 1.0)]
        else:
            assumed = [(1.0, 0.0, 0.0) if w == max(wavelengths_m) else (0.0, 0.0, 1.0) for w in wavelengths_m]
        return torch.tensor(self._rig.crosstalk or assumed, dtype=torch.float32, device=self._device)

    def _mosaic_response(self, lit: Pixels) -> Tensor:
        """Return each pixel's response to each laser. With one laser, the frame itself shows it."""
        assert self._rig.bayer_pattern is not None
        colours = self._cropped(colour_index(self._rig.bayer_pattern, (lit.shape[0], lit.shape[1])))
        index = torch.from_numpy(colours).to(self._device)
        if len(self._rig.wavelengths_m) == 2:
            return self._crosstalk()[:, index]
        counts = self._counts(lit)[0]
        return torch.stack([counts[index == colour].nanmean() for colour in range(3)]).clamp_min(0)[index][
            None
        ]

    @staticmethod
    def _unmixed_beams(counts: Tensor, response: Tensor) -> Tensor:
        if len(response) == 2:
            return MosaicUnmixer(response)(counts)
        return blur(counts * response, 1) / blur(response**2, 1).clamp_min(1e-20)
