"""Smoothing and resampling of maps whose last two axes are (y, x)."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from recon.compute.planes import made_by, suits_opencv
from recon.compute.waves import fft2, ifft2
from recon.model.grid.propagate import Shape, frequencies

_BORDERS = {"reflect": cv2.BORDER_REFLECT_101, "replicate": cv2.BORDER_REPLICATE, "circular": cv2.BORDER_WRAP}
_INTERPOLATIONS = {"bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}


def padded(maps: Tensor, margin: int, edges: str) -> Tensor:
    rows, columns = maps.shape[-2:]
    if suits_opencv(maps):
        how, shape = (*(margin,) * 4, _BORDERS[edges]), (rows + 2 * margin, columns + 2 * margin)
        return made_by(lambda old, new: cv2.copyMakeBorder(old, *how, new), maps, shape)
    wide = functional.pad(maps.reshape(1, -1, rows, columns), (margin,) * 4, mode=edges)
    return wide.reshape(*maps.shape[:-2], *wide.shape[-2:])


def convolve(maps: Tensor, taps: Sequence[float], edges: str = "reflect") -> Tensor:
    """Filter both axes with symmetric taps. Reflected edges keep a Bayer mosaic in step."""
    if suits_opencv(maps):
        kernel, border = np.array(taps, np.float32), _BORDERS[edges]
        return made_by(
            lambda old, new: cv2.sepFilter2D(old, -1, kernel, kernel, new, borderType=border), maps
        )
    wide = padded(maps, len(taps) // 2, edges)
    for axis in (-2, -1):
        length = maps.shape[axis]
        total = wide.narrow(axis, 0, length) * taps[0]
        for offset, tap in enumerate(taps[1:], 1):
            if tap:
                total.add_(wide.narrow(axis, offset, length), alpha=tap)
        wide = total
    return wide


def resize(maps: Tensor, shape: Shape, mode: str = "bilinear") -> Tensor:
    if maps.shape[-2:] == shape:
        return maps
    if suits_opencv(maps) and mode in _INTERPOLATIONS:
        how = _INTERPOLATIONS[mode]
        return made_by(lambda old, new: cv2.resize(old, shape[::-1], new, interpolation=how), maps, shape)
    if maps.is_complex():
        return torch.complex(resize(maps.real, shape, mode), resize(maps.imag, shape, mode))
    planes = functional.interpolate(maps.reshape(-1, 1, *maps.shape[-2:]), shape, mode=mode)
    return planes.reshape(*maps.shape[:-2], *shape)


def block_mean(maps: Tensor, factor: int, whole_blocks: bool = True) -> Tensor:
    rows, columns = maps.shape[-2:]
    if factor == 2 and not (rows % 2 or columns % 2):
        return resize(maps, (rows // 2, columns // 2))  # the same, and quicker
    planes = functional.avg_pool2d(maps.reshape(-1, 1, rows, columns), factor, ceil_mode=not whole_blocks)
    return planes.reshape(*maps.shape[:-2], *planes.shape[-2:])


def blur(maps: Tensor, sigma_px: float) -> Tensor:
    """Return a Gaussian blur. Wide ones are taken on a coarser grid, so all cost about the same."""
    if maps.is_complex():
        return torch.complex(blur(maps.real, sigma_px), blur(maps.imag, sigma_px))
    rows, columns = maps.shape[-2:]
    factor = min(int(sigma_px / 1.5), min(rows, columns) // 4)
    if factor > 1:
        coarse = blur(block_mean(maps, factor, False), math.sqrt((sigma_px / factor) ** 2 - 0.25))
        fine = resize(coarse, (coarse.shape[-2] * factor, coarse.shape[-1] * factor))
        return fine[..., :rows, :columns]
    half = min(math.ceil(2.5 * sigma_px), rows - 1, columns - 1)
    taps = [math.exp(-0.5 * (offset / sigma_px) ** 2) for offset in range(-half, half + 1)]
    return convolve(maps, [tap / sum(taps) for tap in taps])


def decimate(maps: Tensor, factor: int) -> Tensor:
    """Sample at the centres of `factor`-wide blocks, keeping intact all the detail that they can hold."""
    rows, columns = (n // factor for n in maps.shape[-2:])
    margin = min(8, rows - 1, columns - 1)
    wide = padded(maps[..., : rows * factor, : columns * factor], margin * factor, "reflect")
    for axis, length in ((-1, columns), (-2, rows)):
        kept = length + 2 * margin
        spectrum = torch.fft.rfft(wide.movedim(axis, -1))[..., : kept // 2 + 1]
        to_centre = torch.arange(kept // 2 + 1, device=maps.device) * math.pi * (1 - 1 / factor) / kept
        line = torch.fft.irfft(spectrum * torch.exp(1j * to_centre), kept) / factor
        wide = line[..., margin : margin + length].movedim(-1, axis)
    return wide.contiguous()


def laplacian(maps: Tensor) -> Tensor:
    """Return the five-point Laplacian, with no flow across the edges, so that it is self-adjoint."""
    if suits_opencv(maps):
        return made_by(lambda old, new: cv2.Laplacian(old, -1, new, borderType=cv2.BORDER_REPLICATE), maps)
    wide = padded(maps, 1, "replicate")
    return wide[..., 2:, 1:-1] + wide[..., :-2, 1:-1] + wide[..., 1:-1, 2:] + wide[..., 1:-1, :-2] - 4 * maps


def grown(mask: Tensor, radius_px: float) -> Tensor:
    """Return a mask widened by about `radius_px`."""
    return blur(mask.float(), radius_px / 1.5) > 0.04


def unbent(bend: Tensor) -> Tensor:
    """Return the periodic map of mean zero whose five-point Laplacian is minus `bend`."""
    fy, fx = (f.float() for f in frequencies((bend.shape[-2], bend.shape[-1]), bend.device))
    gain = 4 * ((math.pi * fy).sin() ** 2 + (math.pi * fx).sin() ** 2)
    return ifft2(fft2(bend + 0j) * torch.where(gain > 0, 1 / gain, 0)).real
