"""From the field behind the sample to the recorded values, with the exact gradient."""

import copy
import math
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple, Self

import torch
from torch import Tensor

from recon.compute.waves import fft2, ifft2, phasor, squared_modulus
from recon.model.grid.filters import laplacian
from recon.model.grid.polynomials import legendre, pupil_powers
from recon.model.grid.propagate import axial_per_m, transfer_function
from recon.model.instrument.parameters import PUPIL_DEGREE, SURFACE_DEGREE, Parameters, Terms
from recon.model.instrument.parts import stated, tilts
from recon.model.instrument.zoom import Zoom
from recon.model.observation import Observation

Loss = Callable[[Tensor], tuple[Tensor, Tensor]]
"""Takes predicted values; returns the loss and its derivative by them."""


class Gradient(NamedTuple):
    loss: Tensor
    fields: Tensor
    """d loss = Re Σ conj(fields) · d field, as in torch's autograd."""
    terms: dict[str, Tensor]


class Microscope:
    """Fields are complex (wavelength, y, x) on the observation's canvas, and 1 where there is no sample.

    `predict` can be differentiated by autograd; `gradient` is a shortcut that a test holds to it.
    """

    def __init__(self, observation: Observation, parameters: Parameters | None = None) -> None:
        """Without parameters, the instrument is just as its rig file says."""
        self.observation = seen = observation
        self.canvas, self.parameters = seen.canvas, parameters or stated(seen)
        grid = self.canvas.shape, seen.pitch_m, seen.rig
        self._stated = torch.stack([transfer_function(*grid, z, seen.device) for z in seen.distances_m])
        self.rad_per_m = axial_per_m(*grid, seen.device).nan_to_num_().float() * (2 * math.pi)
        self.over_pupil = pupil_powers(self.canvas.shape, PUPIL_DEGREE, seen.device, seen.binning)
        self.over_frame = legendre(self.canvas.seen, SURFACE_DEGREE, seen.device, seen.extent)
        self.arm: Tensor | None = None
        """The part of the reference that interferes, as (frame, wavelength, y, x)."""
        self._zoom: Zoom | None = None
        self._tilts = tilts(seen.device)
        self._work_out(Terms._fields)

    @property
    def terms(self) -> Terms:
        return self.parameters.terms

    @property
    def distances_m(self) -> list[float]:
        """Each frame's, as fitted, at the longest wavelength and in the terms of `Observation`."""
        seen = self.observation
        longest = int(seen.wavenumbers.argmin())
        further_m = (self.terms.defocus_m - self.parameters.parts["distance scale"].nominal)[
            :, longest
        ].tolist()
        return [stated_m + more_m for stated_m, more_m in zip(seen.distances_m, further_m, strict=True)]

    def at(self, parameters: Parameters, changed: Collection[str] = Terms._fields) -> Self:
        """Return the microscope with other parameters, which differ only in the `changed` terms."""
        other = copy.copy(self)
        other.parameters = parameters
        other._work_out(changed)
        return other

    def with_values(self, values: dict[str, Tensor | float]) -> Self:
        return self.at(self.parameters.with_values(values), self.parameters.terms_of(values))

    def centred_on(self, values: dict[str, Tensor | float]) -> Self:
        return self.at(self.parameters.centred_on(values), self.parameters.terms_of(values))

    def with_deviations(self, deviations: Tensor, changed: Collection[str] = Terms._fields) -> Self:
        return self.at(replace(self.parameters, deviations=deviations), changed)

    def _work_out(self, changed: Collection[str]) -> None:
        terms, seen = self.terms, self.observation
        if "scale" in changed and any(part.term == "scale" for part in self.parameters.parts.values()):
            self._zoom = Zoom(seen, self.parameters)
            down, across = self._zoom.off_axis_px
            self._recentring = down * self._tilts[0] + across * self._tilts[1]
        if {"defocus_m", "pupil_rad", "scale"} & set(changed):
            pupil_rad = terms.pupil_rad
            if self._zoom:
                pupil_rad = pupil_rad + terms.scale[..., None, None] * self._recentring
            phase = self.over_pupil.surface(pupil_rad)
            self.transfer = phasor(phase.addcmul_(terms.defocus_m[..., None, None], self.rad_per_m))
            self.transfer = self.transfer * self._stated
            self._back = self.transfer.conj_physical()
        if seen.rig.has_arm and ("reference_rad" in changed or "coherent" in changed):
            self.arm = phasor(self.over_frame.surface(terms.reference_rad), terms.coherent[:, None, None])
        if "light" in changed:
            self.power = self.over_frame.surface(terms.light).exp_()
            self._response = self.power if seen.shares is None else self.power * seen.shares

    def at_sensor(self, fields: Tensor) -> Tensor:
        """Return the object wave plus `arm`, as (frame, wavelength, y, x)."""
        return self._lit(self._spectra(fields))

    def carried(self, fields: Tensor) -> Tensor:
        """Carry (..., wavelength, y, x) fields on any smaller periodic grid to the first frame's sensor."""
        cycles = (torch.fft.fftfreq(n, device=fields.device) for n in fields.shape[-2:])
        y, x = ((f * n).round().long() for f, n in zip(cycles, self.canvas.shape, strict=True))
        return ifft2(fft2(fields) * self.transfer[0][:, y[:, None], x])

    def to_sample(self, at_sensor: Tensor) -> Tensor:
        """Carry (frame, wavelength, y, x) back and sum over frames: the adjoint of propagation."""
        return self._summed(self._carried_back(self._by_spectra(at_sensor)))

    def intensities(self, total: Tensor) -> Tensor:
        """Turn `at_sensor` into each colour's intensity, before the illumination and the sensor act."""
        beat = squared_modulus(total)
        return beat if self.arm is None else beat + self.incoherent

    @property
    def incoherent(self) -> Tensor:
        """(wavelength, 1, 1): the reference's light that does not interfere."""
        return (self.terms.reference_power - self.terms.coherent**2)[:, None, None]

    def empty_planes(self) -> Tensor:
        """Return what `Observation.planes` would be without a sample."""
        return self.power if self.arm is None else self.power * self.intensities(1 + self.arm)

    def predict(self, fields: Tensor) -> Tensor:
        """Return what `Observation.values` would be."""
        blurred, _ = self._blurred(self.intensities(self.at_sensor(fields)))
        return self._recorded(self._mixed(blurred * self._response))[0]

    def gradient(self, fields: Tensor, loss: Loss, free: Collection[str] = ()) -> Gradient:
        """Return the loss and its gradient by the fields and by the terms named in `free`."""
        spectra = self._spectra(fields)
        total = self._lit(spectra)
        blurred, bend = self._blurred(self.intensities(total))
        light = self._mixed(blurred * self._response)
        predicted, excess = self._recorded(light)
        value, by_values = loss(predicted)
        by, beta = {}, self.terms.nonlinearity
        if "nonlinearity" in free:
            by["nonlinearity"] = -_dot(by_values, excess)
        by_blurred = by_values.mul_(torch.addcmul(1 + beta, light, -2 * beta)) * self._response
        if "light" in free:
            by["light"] = self.over_frame.moments(blurred.mul_(by_blurred))
        if "blur_px2" in free:
            by["blur_px2"] = _dot(by_blurred, bend) / (2 * self.observation.binning**2)
        by_intensity, _ = self._blurred(by_blurred)
        by_total = total * by_intensity.mul_(2)
        by_spectra = self._by_spectra(by_total)
        if "scale" in free:
            after = by_total * (total if self.arm is None else total - self.arm).conj()
        if self.arm is not None and {"reference_rad", "coherent", "reference_power"} & set(free):
            by_arm, coherent = by_total.mul_(self.arm.conj_physical()), self.terms.coherent
            by["reference_rad"] = self.over_frame.moments(by_arm.imag.contiguous())
            by["reference_power"] = by_intensity.sum((0, 2, 3)) / 2
            along = by_arm.sum((0, 2, 3)).real / (coherent + 1e-12)
            by["coherent"] = along - 2 * coherent * by["reference_power"]
        if {"defocus_m", "pupil_rad", "scale"} & set(free):
            turn = spectra.conj_physical_().mul_(by_spectra).imag / math.prod(self.canvas.shape)
            by["pupil_rad"] = self.over_pupil.moments(turn)
            by["defocus_m"] = turn.mul_(self.rad_per_m).sum((2, 3))
        by_fields = self._carried_back(by_spectra)
        if "scale" in free:
            assert self._zoom
            by["scale"] = self._zoom.gradient(by_fields * fields.conj(), after)
            by["scale"] += (by["pupil_rad"] * self._recentring).sum((2, 3))
        return Gradient(value, self._summed(by_fields), by)

    def _spectra(self, fields: Tensor) -> Tensor:
        return fft2(fields * self._zoom.before if self._zoom else fields) * self.transfer

    def _lit(self, spectra: Tensor) -> Tensor:
        field = self.canvas.crop(ifft2(spectra))
        field = field * self._zoom.after if self._zoom else field
        return field if self.arm is None else field + self.arm

    def _blurred(self, intensity: Tensor) -> tuple[Tensor, Tensor]:
        """To second order a blur adds a share of the Laplacian, which is returned too. Self-adjoint."""
        bend = laplacian(intensity)
        return torch.addcmul(intensity, bend, self.terms.blur_px2 / (2 * self.observation.binning**2)), bend

    def _mixed(self, light: Tensor) -> Tensor:
        return light if self.observation.shares is None else light[:, :1] + light[:, 1:]

    def _recorded(self, light: Tensor) -> tuple[Tensor, Tensor]:
        excess = (light - 1) * light
        return torch.addcmul(light, excess, -self.terms.nonlinearity), excess

    def _by_spectra(self, by_total: Tensor) -> Tensor:
        return fft2(self.canvas.embed(by_total * self._zoom.after.conj() if self._zoom else by_total))

    def _carried_back(self, spectra: Tensor) -> Tensor:
        """Overwrites `spectra`. Frames that share a scale are summed first, which saves their transforms."""
        spectra.mul_(self._back)
        if self._zoom:
            return ifft2(spectra).mul_(self._zoom.before.conj())
        return ifft2(self._summed(spectra))[None]

    @staticmethod
    def _summed(frames: Tensor) -> Tensor:
        return frames[0] if len(frames) == 1 else frames.sum(0)


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first.flatten() @ second.flatten())[None]
