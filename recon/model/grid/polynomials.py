"""Smooth surfaces that separate into a function of y and one of x."""

import numpy as np
import torch
from numpy.polynomial.legendre import legvander
from torch import Tensor

from recon.model.grid.propagate import Shape, frequencies

Extent = tuple[tuple[float, float], tuple[float, float]]
"""The first and last edge of a part of the frame in y and in x, where the whole runs from −1 to 1."""
WHOLE: Extent = ((-1, 1), (-1, 1))


class Surfaces:
    """surface = Σ coefficients[j, i] · down[:, j] · across[:, i]."""

    def __init__(self, down: Tensor, across: Tensor) -> None:
        self.down, self.across = down, across

    def surface(self, coefficients: Tensor) -> Tensor:
        """Turn (..., j, i) into (..., y, x)."""
        return self.down @ coefficients @ self.across.T

    def moments(self, maps: Tensor) -> Tensor:
        """The adjoint of `surface`."""
        return self.down.T @ maps @ self.across

    def sampled(self, first: int, stride: int) -> "Surfaces":
        return Surfaces(self.down[first::stride], self.across[first::stride])


def legendre(shape: Shape, degree: int, device: torch.device, extent: Extent = WHOLE) -> Surfaces:
    axes = (
        first + (last - first) * (np.arange(n) + 0.5) / n
        for n, (first, last) in zip(shape, extent, strict=True)
    )
    down, across = (
        torch.tensor(legvander(axis, degree), dtype=torch.float32, device=device) for axis in axes
    )
    return Surfaces(down, across)


def pupil_powers(shape: Shape, degree: int, device: torch.device, binning: int = 1) -> Surfaces:
    """Return the powers of the frequency in cycles per sensor pixel, in FFT order."""
    powers = torch.arange(degree + 1, device=device)
    down, across = (f.float().view(-1, 1) / binning for f in frequencies(shape, device))
    return Surfaces(down**powers, across**powers)


def single_terms(terms: list[tuple[int, int]], degree: int, device: torch.device) -> Tensor:
    """Return (term, j, i) coefficients, each with one term set to 1."""
    units = torch.eye((degree + 1) ** 2, device=device).unflatten(1, (degree + 1, degree + 1))
    return torch.stack([units[j * (degree + 1) + i] for j, i in terms])
