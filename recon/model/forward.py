"""I = power · |U + R|², averaged over each pixel and mixed by the mosaic, with its exact gradient."""

import copy
import math
from collections.abc import Callable
from typing import NamedTuple, Self

import torch
from torch import Tensor

from recon.compute.waves import fft2, ifft2, phasor, squared_modulus
from recon.model.bench import BENCH_DEGREE, Bench
from recon.model.filters import convolve
from recon.model.observation import Observation
from recon.model.polynomials import Polynomials
from recon.model.propagate import axial_per_m, frequencies, transfer_function

Loss = Callable[[Tensor], tuple[Tensor, Tensor]]
"""Takes predicted values, which it may overwrite; returns the loss and its derivative by them."""

_PIXEL_SPREAD = 0.9**2 / 24  # Half the variance of a pixel's light-collecting square, 0.9 of the pitch wide.


class Gradient(NamedTuple):
    loss: Tensor
    fields: Tensor
    """d loss = Re Σ conj(fields) · d field, as in torch's autograd."""
    bench: dict[str, Tensor]


class _Placement:
    """How each frame's distance and sideways shift turn the phase of its transfer function."""

    def __init__(self, seen: Observation) -> None:
        shape = seen.canvas.shape
        axial = axial_per_m(shape, seen.pitch_m, seen.rig, seen.device).nan_to_num_().float()
        self._axial = torch.stack([axial * (2 * math.pi * z) for z in seen.distances_m])
        self._down, self._across = (
            f.float() * (-2 * math.pi / seen.binning) for f in frequencies(shape, seen.device)
        )

    def turn(self, placement: Tensor) -> Tensor:
        further, down, across = placement.T[..., None, None, None]
        return phasor(torch.addcmul(down * self._down, further, self._axial).add_(across * self._across))

    def sums(self, maps: Tensor, power: int = 1) -> Tensor:
        """Weigh (frame, wavelength, y, x) by this power of each of the three rates; return (frame, 3)."""
        return torch.stack(
            [
                (maps * (self._axial if power == 1 else self._axial**power)).sum((1, 2, 3)),
                maps.sum(3).sum(1) @ self._down[:, 0] ** power,
                maps.sum(2).sum(1) @ self._across[0] ** power,
            ],
            1,
        )


class ForwardModel:
    """Fields are complex (wavelength, y, x) on the observation's canvas, and 1 where there is no sample."""

    def __init__(self, observation: Observation, bench: Bench | None = None) -> None:
        """Without a bench, the instrument is just as its rig file says."""
        self.observation = seen = observation
        self.canvas = seen.canvas
        self.polynomials = Polynomials(self.canvas.seen, BENCH_DEGREE, seen.device)
        self.bench = bench or Bench.ideal(seen)
        grid = self.canvas.shape, seen.pitch_m, seen.rig
        self._stated = torch.stack([transfer_function(*grid, z, seen.device) for z in seen.distances_m])
        self._placement = _Placement(seen)
        self._ratio = (
            seen.planes.new_tensor(seen.rig.reference_ratio)[:, None, None] if seen.rig.has_arm else None
        )
        self.arm: Tensor | None = None
        self._work_out(None)

    def at(self, bench: Bench) -> Self:
        """Return the model on another bench. Only the parts that are new objects are worked out again."""
        other = copy.copy(self)
        other.bench = bench
        other._work_out(self.bench)
        return other

    def _work_out(self, old: Bench | None) -> None:
        bench, shares = self.bench, self.observation.shares
        if self._ratio is not None and (old is None or bench.arm_rad is not old.arm_rad):
            self.arm = phasor(self.polynomials.surface(bench.arm_rad), self._ratio)
        if old is None or bench.power is not old.power:
            self.power = self.polynomials.surface(bench.power).exp_()
            self._response = self.power if shares is None else self.power * shares
        if old is None or bench.placement is not old.placement:
            self.transfer = self._placement.turn(bench.placement).mul_(self._stated)
            self._back = self.transfer.conj_physical()

    def placement_curvature(self, fields: Tensor) -> Tensor:
        """Return Σ |dU / d placement|² over the canvas, as (frame, 3)."""
        power = squared_modulus(self._spectra(fields))
        return self._placement.sums(power, 2) / math.prod(self.canvas.shape) + 1e-3

    def at_sensor(self, fields: Tensor) -> Tensor:
        """Return U + R as (frame, wavelength, y, x)."""
        return self._lit(self._spectra(fields))

    def to_sample(self, at_sensor: Tensor) -> Tensor:
        """Carry (frame, wavelength, y, x) back and sum over frames: the adjoint of propagation."""
        return self._back_from(fft2(self.canvas.embed(at_sensor)))

    def predict(self, fields: Tensor) -> Tensor:
        """Return what `Observation.values` would be."""
        return self._mixed(self._recorded(self.at_sensor(fields)))

    def gradient(self, fields: Tensor, loss: Loss, free: tuple[str, ...] = ()) -> Gradient:
        """Return the loss and its gradient by the fields and by the parts of the bench named in `free`."""
        spectra = self._spectra(fields)
        total = self._lit(spectra)
        recorded = self._recorded(total)
        predicted = self._mixed(recorded)
        value, by_values = loss(recorded.clone() if predicted is recorded and "power" in free else predicted)
        by_total = total * self._over_pixels(2 * by_values * self._response)
        by_spectra = fft2(self.canvas.embed(by_total))
        bench = {}
        if "power" in free:
            bench["power"] = self.polynomials.moments(recorded.mul_(by_values))
        if "arm_rad" in free:
            assert self.arm is not None
            bench["arm_rad"] = self.polynomials.moments(by_total.mul_(self.arm.conj()).imag.contiguous())
        if "placement" in free:
            turn = spectra.conj_physical_().mul_(by_spectra).imag.contiguous()
            bench["placement"] = self._placement.sums(turn) / math.prod(self.canvas.shape)
        return Gradient(value, self._back_from(by_spectra), bench)

    def _spectra(self, fields: Tensor) -> Tensor:
        spectra = fft2(fields)[None]
        return spectra.mul_(self.transfer) if len(self.transfer) == 1 else spectra * self.transfer

    def _lit(self, spectra: Tensor) -> Tensor:
        field = self.canvas.crop(ifft2(spectra))
        return field if self.arm is None else field + self.arm

    def _over_pixels(self, intensity: Tensor) -> Tensor:
        """To second order a pixel's mean is its centre plus a share of the Laplacian. Self-adjoint."""
        if self.observation.binning > 1:
            return intensity
        return convolve(intensity, (_PIXEL_SPREAD, 1 - 2 * _PIXEL_SPREAD, _PIXEL_SPREAD), "replicate")

    def _recorded(self, total: Tensor) -> Tensor:
        return self._over_pixels(squared_modulus(total)).mul_(self._response)

    def _mixed(self, recorded: Tensor) -> Tensor:
        return recorded if self.observation.shares is None else recorded[:, :1] + recorded[:, 1:]

    def _back_from(self, spectra: Tensor) -> Tensor:
        spectra.mul_(self._back)
        return ifft2(spectra[0] if len(spectra) == 1 else spectra.sum(0))
