"""Gaussian priors whose variance follows the map itself, so that objects are smoothed but not shrunk."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from recon.model.filters import blur
from recon.solvers.joint.fitting.edges import AXES, rises


def _gathered(flows: list[Tensor]) -> Tensor:
    """The adjoint of `rises`."""
    down, across = flows
    return down.roll(1, AXES[0]).sub_(down).add_(across.roll(1, AXES[1])).sub_(across)


@dataclass(frozen=True, eq=False)
class Smoothness:
    """½ Σ value·map² + slope·|∇map|² + bend·(∇²map)², leaving out the links that `linked` zeroes."""

    value: Tensor
    slope: Tensor
    bend: Tensor
    linked: Tensor

    def gradient(self, maps: Tensor) -> Tensor:
        """The penalty itself is half this gradient's product with the maps."""
        slopes = _linked_rises(maps, self.linked)
        flows = rises(_gathered(slopes).mul_(self.bend))
        for flow, slope, linked in zip(flows, slopes, self.linked, strict=True):
            flow.mul_(linked).addcmul_(slope, self.slope)
        return _gathered(flows).addcmul_(maps, self.value)


def _linked_rises(maps: Tensor, linked: Tensor) -> list[Tensor]:
    return [rise.mul_(kept) for rise, kept in zip(rises(maps), linked, strict=True)]


def energies(maps: Tensor, linked: Tensor, binning: int) -> Tensor:
    """Return the local mean squares of value, gradient and Laplacian, per sensor pixel, as (3, ..., y, x)."""
    down, across = slopes = _linked_rises(maps, linked)
    steepness = down.square().addcmul_(across, across) / binning**2
    squares = torch.stack([maps.square(), steepness, _gathered(slopes).square_() / binning**4])
    return blur(squares, 3 / binning)


def bend_weight(bending: Tensor, information: float) -> Tensor:
    """Return the weight of (∇²map)² that the evidence favours, given its local mean and the data's curvature.

    The map's degrees of freedom per pixel are sqrt(information / weight) / 8, and the best weight is that
    over the mean square (MacKay's rule). Half as much again lets pure noise settle to smooth.
    """
    return (bending * (8 / math.sqrt(information))).pow(-2 / 3) * 1.5


def bend_cost(bending: Tensor, information: float) -> Tensor:
    """Return the penalty per sensor pixel whose derivative `bend_weight` is."""
    return 1.5 * bend_weight(bending, information) * bending


def letting_go(square: Tensor, size: float) -> Tensor:
    """Return a weight that holds values well under `size` at zero, and has no pull on those well over."""
    return (size / (size**2 + square)) ** 2
