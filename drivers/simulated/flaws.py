"""What is wrong with the simulated microscope: one seed's draw of the faults of an ordinary bench."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from drivers.setup import BenchSetup
from recon.optics import WAVEFRONT_DEGREE, Measured, Optics, orders

WANDER_FRAMES = 3000
"""The period of the slow drifts. Time is counted in frames, so that a seed repeats a whole sitting."""
RIPPLES = 5

Pair = tuple[float, float]
Values = NDArray[np.float64]


@dataclass(frozen=True)
class Lens:
    """How one wavelength's picture departs from an ideal one. Pairs are down and across."""

    focus_m: float = 0.0
    shift_px: Pair = (0.0, 0.0)
    scale: float = 0.0
    aberrations_waves: tuple[float, ...] = (0.0,) * 5

    def path_m(self, down: Values, across: Values) -> Values:
        """Return the wave aberration at places in the pupil, whose radius is 1.

        Each term is the leading one of Zernike's polynomial of unit RMS, so coarse detail stays where it is.
        """
        radial = down**2 + across**2
        terms = (
            6 * math.sqrt(5) * radial**2,
            math.sqrt(6) * (across**2 - down**2),
            math.sqrt(24) * across * down,
            math.sqrt(72) * radial * across,
            math.sqrt(72) * radial * down,
        )
        return np.tensordot(550e-9 * np.array(self.aberrations_waves), terms, 1)


@dataclass(frozen=True)
class Drift:
    """The slowly changing state of one laser's light."""

    power: float
    cover_glass_rad: float
    arm_rad: float
    arm_tilt_rad: Pair
    """From edge to edge of the frame."""


class Flaws:
    """Values for each laser follow the setup's wavelengths. A flaw that is switched off is zero."""

    def __init__(self, names: tuple[str, ...], seed: int, wavelengths_m: tuple[float, ...]) -> None:
        self.names, self._seed, self._wavelengths_m = names, seed, wavelengths_m
        rng, lasers = self.rng("sizes"), len(wavelengths_m)

        def sized(name: str, usual: float, count: int) -> list[float]:
            values = usual * rng.uniform(0.6, 1.2, count) * rng.choice([-1, 1], count)
            return [value if name in names else 0.0 for value in values.tolist()]

        aberrations = (*sized("pupil", 0.04, 1), *sized("pupil", 0.03, 4))
        focus_m, down_px, across_px, scale = (sized("colour", x, 1)[0] for x in (600e-6, 0.3, 0.3, 1.5e-3))
        shorter = Lens(focus_m, (down_px, across_px), scale, aberrations)
        longest = Lens(aberrations_waves=aberrations)
        self.lenses = tuple(longest if one == max(wavelengths_m) else shorter for one in wavelengths_m)
        self.walk_px_per_m = tuple(sized("walk", 110.0, 2))
        self.blur_px2 = abs(sized("blur", 0.2, 1)[0])
        self.nonlinearity = abs(sized("sensor", 0.06, 1)[0])
        self.visibility = tuple(1 - abs(loss) for loss in sized("arm", 0.15, 2))[:lasers]
        self.cover_glass_depth = abs(sized("dust", 0.025, 1)[0])
        self._power_swing = sized("power", 0.015, 2)
        self._tilt_rad = np.reshape(sized("arm", 2.4, 4), (2, 2))
        self._ripples_rad = np.reshape(sized("arm", 0.17, 2 * RIPPLES), (2, RIPPLES))
        self._ripple_waves = rng.uniform(-1, 1, (2, RIPPLES, 3)) * (5, 5, np.pi)
        self._starts_rad = rng.uniform(0, 2 * np.pi, (2, 4))

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self._seed, *purpose.encode()])

    def wavefront_rad(self, laser: int, y: Values, x: Values) -> Values:
        """Return the reference's unevenness on a grid whose axes run from -0.5 to 0.5 over the frame."""
        down, across = self._tilt_rad[laser]
        ky, kx, start = self._ripple_waves[laser].T
        ripples = (self._ripples_rad[laser] * np.exp(1j * (y[:, None] * ky + start))) @ np.exp(
            1j * kx[:, None] * x
        )
        return np.asarray(down * y[:, None] + across * x + ripples.real)

    def drift(self, laser: int, frame: int, arm_rad: float) -> Drift:
        """`arm_rad` is how far the arm's path has moved, in radians of the longest wavelength."""
        power, glass, down, across = np.sin(
            2 * np.pi * frame / WANDER_FRAMES + self._starts_rad[laser]
        ).tolist()
        tilt_rad = 0.08 * ("arm" in self.names)
        return Drift(
            1 + self._power_swing[laser] * power,
            0.3 * glass,
            arm_rad * max(self._wavelengths_m) / self._wavelengths_m[laser],
            (tilt_rad * down, tilt_rad * across),
        )

    def as_calibrated(self, shape: tuple[int, int], has_arm: bool) -> Optics | None:
        """Return the truth, with the uncertainties that a good calibration reaches."""
        if not self.names:
            return None
        order = np.argsort(self._wavelengths_m)[::-1].tolist()
        shorter, two = self.lenses[order[-1]], len(order) == 2
        wavefronts = tuple(term for laser in order for term in self._wavefront_terms(laser))
        return Optics(
            colour_focus_m=Measured((shorter.focus_m,), 15e-6) if two else None,
            colour_shift_px=Measured(shorter.shift_px, 0.015) if two else None,
            colour_scale=Measured((shorter.scale,), 2e-4) if two else None,
            distance_scale=Measured((0.0,) * len(order), 2e-3),
            aberrations_waves=Measured(shorter.aberrations_waves, 0.002),
            blur_px2=Measured((self.blur_px2,), 0.02),
            walk_px_per_m=Measured(self.walk_px_per_m, 3.0),
            nonlinearity=Measured((self.nonlinearity,), 0.002),
            visibility=Measured(tuple(self.visibility[laser] for laser in order), 0.005) if has_arm else None,
            wavefront_rad=Measured(wavefronts, 0.005) if has_arm else None,
            frame_px=shape,
        )

    def _wavefront_terms(self, laser: int) -> list[float]:
        nodes, _ = legendre.leggauss(2 * WAVEFRONT_DEGREE)
        project = np.linalg.pinv(legendre.legvander(nodes, WAVEFRONT_DEGREE))
        terms = project @ self.wavefront_rad(laser, nodes / 2, nodes / 2) @ project.T
        return [round(float(terms[order]), 6) for order in orders(0, WAVEFRONT_DEGREE)]


_drawn = lru_cache(maxsize=8)(Flaws)


def flaws_of(setup: BenchSetup) -> Flaws:
    return _drawn(setup.flaws, setup.flaw_seed, setup.wavelengths_m)
