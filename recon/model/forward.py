"""I = power · |U + R|², averaged over each pixel and mixed by the mosaic, with its exact gradient."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from recon.model.filters import polynomial_basis
from recon.model.observation import Observation
from recon.model.propagate import axial_per_m, frequencies, transfer_function

Loss = Callable[[Tensor], tuple[Tensor, Tensor]]
"""Takes predicted values, which it may overwrite; returns the loss and its derivative by them."""

BENCH_DEGREE = 2
BENCH_TERMS = 6
_PIXEL_SPREAD = 0.9**2 / 24  # Half the variance of a pixel's light-collecting square, 0.9 of the pitch wide.


class Bench(NamedTuple):
    """What the instrument adds to a frame, beyond its rig file. Polynomials follow `polynomial_basis`."""

    arm_rad: Tensor
    """(frame, wavelength, term): the reference arm's phase."""
    power: Tensor
    """(frame, wavelength, term): the logarithm of the illumination over its calibrated value."""
    placement: Tensor
    """(frame, 3): the relative error of the distance, then the shift in y and x in sensor pixels."""

    @classmethod
    def ideal(cls, observation: Observation) -> "Bench":
        frames, wavelengths = observation.planes.shape[:2]
        zeros = observation.planes.new_zeros
        return cls(
            zeros(frames, wavelengths, BENCH_TERMS), zeros(frames, wavelengths, BENCH_TERMS), zeros(frames, 3)
        )

    @classmethod
    def by_colour(cls, benches: Sequence["Bench"], choice: Sequence[int]) -> "Bench":
        """Take each colour's arm and power from the bench that `choice` gives it."""
        picks = [(benches[index], colour) for colour, index in enumerate(choice)]
        arm_rad = torch.stack([bench.arm_rad[:, colour] for bench, colour in picks], 1)
        power = torch.stack([bench.power[:, colour] for bench, colour in picks], 1)
        return cls(arm_rad, power, benches[0].placement)


class Gradient(NamedTuple):
    loss: Tensor
    fields: Tensor
    """d loss = Re Σ conj(fields) · d field, as in torch's autograd."""
    bench: dict[str, Tensor]


def squared_modulus(field: Tensor) -> Tensor:
    return torch.addcmul(field.real.square(), field.imag, field.imag)


def phasor(phase_rad: Tensor) -> Tensor:
    return torch.complex(phase_rad.cos(), phase_rad.sin())


def _average_over_pixels(intensity: Tensor) -> Tensor:
    """To second order a pixel's mean is its centre plus a share of the Laplacian. Self-adjoint."""
    mean = intensity.clone()
    for axis in (-2, -1):
        length = intensity.shape[axis] - 1
        rise = intensity.diff(dim=axis)
        mean.narrow(axis, 0, length).add_(rise, alpha=_PIXEL_SPREAD)
        mean.narrow(axis, 1, length).sub_(rise, alpha=_PIXEL_SPREAD)
    return mean


class ForwardModel:
    """Fields are complex (wavelength, y, x) on the observation's canvas, and 1 where there is no sample."""

    def __init__(self, observation: Observation, bench: Bench) -> None:
        self.observation = observation
        self.canvas = observation.canvas
        self.basis = polynomial_basis(self.canvas.seen, BENCH_DEGREE, observation.device)
        self._stated: Tensor | None = None
        self._placement_rates: Tensor | None = None
        self._bench: Bench | None = None
        self.arm: Tensor | None = None
        self.bench = bench

    @property
    def bench(self) -> Bench:
        assert self._bench is not None
        return self._bench

    @bench.setter
    def bench(self, bench: Bench) -> None:
        """Only the parts that are new objects are worked out again."""
        old, self._bench = self._bench, bench
        seen, rig = self.observation, self.observation.rig
        if rig.has_arm and (old is None or bench.arm_rad is not old.arm_rad):
            ratio = seen.planes.new_tensor(rig.reference_ratio)[:, None, None]
            phase = torch.tensordot(bench.arm_rad, self.basis, 1)
            self.arm = torch.complex(phase.cos().mul_(ratio), phase.sin().mul_(ratio))
        if old is None or bench.power is not old.power:
            self.power = torch.tensordot(bench.power, self.basis, 1).exp_()
            self._response = self.power if seen.shares is None else self.power * seen.shares
        if old is None or bench.placement is not old.placement:
            if self._stated is None:
                grid = self.canvas.shape, seen.pitch_m, rig
                self._stated = torch.stack(
                    [transfer_function(*grid, z, seen.device) for z in seen.distances_m]
                )
            self.transfer = self._stated
            if bool(bench.placement.any()):
                self.transfer = self._stated * phasor(
                    torch.einsum("fp,fpwyx->fwyx", bench.placement, self._rates)
                )
            self._back = self.transfer.conj_physical()

    @property
    def _rates(self) -> Tensor:
        """(frame, 3, wavelength, y, x): how the transfer function's phase changes with the placement."""
        if self._placement_rates is None:
            seen, shape = self.observation, self.canvas.shape
            axial = axial_per_m(shape, seen.pitch_m, seen.rig, seen.device).nan_to_num()
            sideways = [(-f / seen.binning).expand_as(axial) for f in frequencies(shape, seen.device)]
            rates = torch.stack([torch.stack([axial * z, *sideways]) for z in seen.distances_m])
            self._placement_rates = (2 * math.pi * rates).float()
        return self._placement_rates

    def placement_curvature(self, fields: Tensor) -> Tensor:
        """Return Σ |dU / d placement|² over the canvas, as (frame, 3)."""
        power = squared_modulus(torch.fft.fft2(fields, norm="ortho") * self.transfer)
        return (self._rates.flatten(2).square() @ power.flatten(1)[..., None])[..., 0] + 1e-3

    def at_sensor(self, fields: Tensor) -> Tensor:
        """Return U + R as (frame, wavelength, y, x)."""
        return self._lit(torch.fft.fft2(fields) * self.transfer)

    def to_sample(self, at_sensor: Tensor) -> Tensor:
        """Carry (frame, wavelength, y, x) back and sum over frames: the adjoint of propagation."""
        return self._back_from(torch.fft.fft2(self.canvas.embed(at_sensor)))

    def predict(self, fields: Tensor) -> Tensor:
        """Return what `Observation.values` would be."""
        return self._mixed(self._intensity(self.at_sensor(fields)) * self._response)

    def gradient(self, fields: Tensor, loss: Loss, free: tuple[str, ...] = ()) -> Gradient:
        """Return the loss and its gradient by the fields and by the parts of the bench named in `free`."""
        spectrum = torch.fft.fft2(fields) * self.transfer
        total = self._lit(spectrum)
        recorded = self._intensity(total).mul_(self._response)
        value, by_values = loss(self._mixed(recorded.clone() if "power" in free else recorded))
        by_intensity = by_values * self._response
        if self.observation.binning == 1:
            by_intensity = _average_over_pixels(by_intensity)
        by_total = total * by_intensity.mul_(2)
        by_spectrum = torch.fft.fft2(self.canvas.embed(by_total))
        bench = {}
        if "power" in free:
            bench["power"] = self._terms(recorded.mul_(by_values))
        if "arm_rad" in free:
            assert self.arm is not None
            bench["arm_rad"] = self._terms((by_total * self.arm.conj()).imag)
        if "placement" in free:
            turn = (by_spectrum * spectrum.conj()).imag / math.prod(self.canvas.shape)
            bench["placement"] = (self._rates.flatten(2) @ turn.flatten(1)[..., None])[..., 0]
        return Gradient(value, self._back_from(by_spectrum), bench)

    def _lit(self, spectrum: Tensor) -> Tensor:
        field = self.canvas.crop(torch.fft.ifft2(spectrum))
        return field if self.arm is None else field + self.arm

    def _intensity(self, total: Tensor) -> Tensor:
        intensity = squared_modulus(total)
        return _average_over_pixels(intensity) if self.observation.binning == 1 else intensity

    def _mixed(self, recorded: Tensor) -> Tensor:
        return recorded if self.observation.shares is None else recorded[:, :1] + recorded[:, 1:]

    def _back_from(self, spectrum: Tensor) -> Tensor:
        spectrum.mul_(self._back)
        fields: Tensor = torch.fft.ifft2(spectrum[0] if len(spectrum) == 1 else spectrum.sum(0))
        return fields

    def _terms(self, maps: Tensor) -> Tensor:
        return maps.flatten(2) @ self.basis.flatten(1).T
