"""The arithmetic of complex fields that solvers spend their time on, each by the quickest library call."""

import cv2
import numpy as np
import torch
from torch import Tensor

from recon.compute.planes import Plane, each_plane, made_by, suits_opencv


def fft2(fields: Tensor) -> Tensor:
    if suits_opencv(fields) and fields.is_complex():
        return made_by(cv2.dft, fields)
    spectra: Tensor = torch.fft.fft2(fields)
    return spectra


def ifft2(spectra: Tensor) -> Tensor:
    if suits_opencv(spectra):
        return made_by(lambda old, new: cv2.idft(old, new, cv2.DFT_SCALE), spectra)
    fields: Tensor = torch.fft.ifft2(spectra)
    return fields


def roomy_fields(count: int, shape: tuple[int, int], device: torch.device) -> Tensor:
    """Return blank fields for `filter_in_place`. Rows a power of two apart would share their cache lines."""
    rows, columns = shape
    stride = columns + 8 * (device.type == "cpu")
    return torch.empty_strided(
        (count, *shape), (rows * stride, stride, 1), dtype=torch.complex64, device=device
    )


def filter_in_place(fields: Tensor, transfer: Tensor) -> Tensor:
    """Multiply the fields' spectra by a `transfer` of the same shape, and return the fields."""
    if not suits_opencv(fields):
        return fields.copy_(ifft2(fft2(fields).mul_(transfer)))

    def work(plane: Plane, gain: Plane) -> None:
        cv2.dft(plane, plane)
        spectrum = plane.view(np.complex64)
        spectrum *= gain.view(np.complex64)
        cv2.idft(plane, plane, cv2.DFT_SCALE)

    each_plane(work, fields, transfer)
    return fields


def phasor(phase_rad: Tensor, size: Tensor | None = None) -> Tensor:
    """Return size · exp(i·phase). The size broadcasts to the phase's shape."""
    if size is None:
        size = phase_rad.new_ones(())
    if not suits_opencv(phase_rad) or phase_rad.ndim < 2:
        return torch.complex(phase_rad.cos() * size, phase_rad.sin() * size)

    def fill(sizes: Plane, phases: Plane, field: Plane) -> None:
        cv2.merge(cv2.polarToCart(sizes, phases), field)

    fields = phase_rad.new_empty(phase_rad.shape, dtype=torch.complex64)
    each_plane(fill, size.expand_as(phase_rad).contiguous(), phase_rad, fields)
    return fields


def modulus(fields: Tensor) -> Tensor:
    return torch.as_tensor(np.abs(fields.resolve_conj().numpy())) if suits_opencv(fields) else fields.abs()


def squared_modulus(fields: Tensor) -> Tensor:
    if suits_opencv(fields):
        return modulus(fields).square_()
    return torch.addcmul(fields.real.square(), fields.imag, fields.imag)


def angle(fields: Tensor) -> Tensor:
    return torch.atan2(fields.imag.contiguous(), fields.real.contiguous())
