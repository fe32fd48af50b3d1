"""Cultures, lens arrays and rough surfaces whose truth is known. Lengths are pixels, and thickness is metres.

Each is a function of the positions (y, x), so that it gives both a map and a sample for the simulated rig.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from drivers.setup import BenchSetup
from drivers.simulated import Bench
from recon.capture import Frame

INTERVAL_S = 600
DOUBLING_S = 12 * 3600
_POWER = 1.2


@dataclass(frozen=True)
class Cell:
    name: int
    x: float
    y: float
    volume: float
    """Optical, in metres times square pixels."""
    peak_m: float = 400e-9
    stretch: float = 1.0
    angle_rad: float = 0.0
    parent: int = 0
    grows: bool = True

    @property
    def radius(self):
        return math.sqrt(self.volume * (_POWER + 1) / (math.pi * self.peak_m))


def cell_of(radius, x, y, peak_m=400e-9, name=1, **fields):
    return Cell(name, x, y, math.pi * radius**2 * peak_m / (_POWER + 1), peak_m, **fields)


def cells_m(cells, y, x):
    """Elliptical domes, which add where they overlap. `y` and `x` are the two axes."""
    thickness_m = np.zeros((len(y), len(x)))
    for cell in cells:
        near_y, near_x = abs(y - cell.y) < 1.5 * cell.radius, abs(x - cell.x) < 1.5 * cell.radius
        turned = (x[near_x] - cell.x + 1j * (y[near_y, None] - cell.y)) * np.exp(-1j * cell.angle_rad)
        r2 = ((turned.real / cell.stretch) ** 2 + (turned.imag * cell.stretch) ** 2) / cell.radius**2
        thickness_m[np.ix_(near_y, near_x)] += cell.peak_m * (1 - r2).clip(0) ** _POWER
    return thickness_m


def _jostled(cells, side):
    """Push cells apart until they just overlap, and keep them in the frame."""
    places, radii = np.array([(one.x, one.y) for one in cells]), np.array([[one.radius] for one in cells])
    for _ in range(30):
        apart = places[:, None] - places
        distances = np.linalg.norm(apart, axis=-1) + 1e3 * np.eye(len(cells))
        overlaps = (0.95 * (radii + radii.T) - distances).clip(0)
        places += (apart * (overlaps / distances)[..., None]).sum(axis=1) / 2
        places = places.clip(1.2 * radii + 10, side - 1.2 * radii - 10)
    return [replace(one, x=x, y=y) for one, (x, y) in zip(cells, places.tolist(), strict=True)]


def culture(seed, frames=30, count=20, side=256):
    """Return each frame's cells. They wander and touch; a quarter keep their mass, and a quarter divide."""
    rng = np.random.default_rng(seed)
    cells = [
        cell_of(
            rng.uniform(12, 16), *rng.uniform(30, side - 30, 2), rng.uniform(150e-9, 250e-9), name,
            stretch=rng.uniform(1, 1.1), angle_rad=rng.uniform(0, np.pi), grows=name % 4 != 0,
        )
        for name in range(1, count + 1)
    ]  # fmt: skip
    divides_at = {name: rng.integers(3, frames - 3) for name in range(1, count + 1, 4)}
    series, drifts = [_jostled(cells, side)], rng.normal(0, 1, (3 * count, 2))
    for frame in range(1, frames):
        cells = []
        for cell in series[-1]:
            x, y = (cell.x, cell.y) + drifts[cell.name] + rng.normal(0, 1.5, 2)
            cell = replace(cell, x=x, y=y, volume=cell.volume * 2 ** (cell.grows * INTERVAL_S / DOUBLING_S))
            if divides_at.get(cell.name) != frame:
                cells.append(cell)
                continue
            half = replace(cell, volume=cell.volume / 2, peak_m=cell.peak_m * 0.8, parent=cell.name)
            dx, dy = half.radius * np.cos(cell.angle_rad), half.radius * np.sin(cell.angle_rad)
            cells.append(replace(half, name=count + cell.name, x=x + dx, y=y + dy))
            cells.append(replace(half, name=count + cell.name + 1, x=x - dx, y=y - dy))
        series.append(_jostled(cells, side))
    return series


@dataclass(frozen=True)
class Array:
    """Paraboloids on a turned lattice that runs past the frame. The middle one is `odd` as high."""

    side: int = 384
    pitch: float = 80.0
    radius: float = 35.0
    sag_m: float = 600e-9
    angle_rad: float = 0.06
    shift: complex = 7.3 - 4.6j
    odd: float = 1.0
    hexagonal: bool = False

    @property
    def centres(self):
        """x + iy, of every lens that shows; the odd one is the first."""
        steps = np.arange(-self.side // self.pitch, self.side // self.pitch + 2)
        lattice = (steps[:, None] * np.exp(1j * np.pi / (2 + self.hexagonal)) + steps).ravel() * self.pitch
        places = lattice[abs(lattice).argsort()] * np.exp(1j * self.angle_rad) + self.shift
        shown = np.maximum(abs(places.real), abs(places.imag)) < self.side / 2 + self.radius
        return places[shown] + (self.side - 1) / 2 * (1 + 1j)

    @property
    def whole(self):
        parts = np.array([self.centres.real, self.centres.imag])
        return self.centres[(abs(parts - (self.side - 1) / 2) + self.radius <= self.side / 2).all(axis=0)]

    def __call__(self, y, x):
        share = np.zeros((len(y), len(x)))
        for index, centre in enumerate(self.centres):
            near_y, near_x = abs(y - centre.imag) < self.radius, abs(x - centre.real) < self.radius
            dome = 1 - abs(x[near_x] + 1j * y[near_y, None] - centre) ** 2 / self.radius**2
            near = np.ix_(near_y, near_x)
            share[near] = np.maximum(share[near], dome * (1 if index else self.odd))
        return share * self.sag_m


def roughness_m(rms_m, sigma_px, side, seed):
    """A Gaussian random surface, as a map."""
    rough = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=(side, side)), sigma_px, mode="wrap"
    )
    return rough * (rms_m / rough.std())


def as_map(specimen, side):
    return specimen(np.arange(side, dtype=float), np.arange(side, dtype=float))


def captured(specimen, side, arm, seed):
    """Return the simulated rig's capture of a specimen, from 10 mm."""

    def sample(y, x, shape):
        return np.float32(specimen(y.ravel() + (side - 1) / 2, x.ravel() + (side - 1) / 2)), 1.0

    bench = Bench(BenchSetup(shape=(side, side), reference_ratio=(1.0, 1.0) * arm, seed=seed), sample)
    return bench.capture_of([Frame(bench.expose(bench.setup.distance_m), bench.setup.distance_m)])
