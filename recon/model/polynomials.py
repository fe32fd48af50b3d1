"""Polynomial surfaces over a frame."""

import torch
from torch import Tensor

from recon.model.propagate import Shape


class Polynomials:
    """The terms are monomials over −1 to 1, lowest degree first, starting with the constant."""

    def __init__(self, shape: Shape, degree: int, device: torch.device) -> None:
        y, x = ((2 * torch.arange(n, device=device) + 1) / n - 1 for n in shape)
        powers = [(j, total - j) for total in range(degree + 1) for j in range(total + 1)]
        self._down = torch.stack([y**j for j, _ in powers], 1)
        self._across = torch.stack([x**i for _, i in powers])

    def basis(self, stride: int = 1) -> Tensor:
        """Return (term, y, x), at every `stride`-th pixel."""
        return self._down.T[:, ::stride, None] * self._across[:, None, ::stride]

    def surface(self, terms: Tensor) -> Tensor:
        """Turn (..., term) into (..., y, x)."""
        return (self._down * terms[..., None, :]) @ self._across

    def moments(self, maps: Tensor) -> Tensor:
        """The adjoint of `surface`."""
        return ((self._down.T @ maps) * self._across).sum(-1)
