"""Declared parameters: each has a value, a prior width, and is fixed or fitted."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from recon.optics import WAVEFRONT_DEGREE

SURFACE_DEGREE = WAVEFRONT_DEGREE
PUPIL_DEGREE = 4
MOST_WIDTHS = 5.0
"""No fit takes a parameter further from its prior's centre. A wrong map would gladly bend it that far."""


class Terms(NamedTuple):
    """The places where a part can act on the light. Each is a sum over parts."""

    delay: Tensor
    """(wavelength,): the phase per radian of the thickness map."""
    extinction: Tensor
    """(wavelength,): the logarithmic loss of amplitude per radian of the map."""
    defocus_m: Tensor
    """(frame, wavelength): what is added to the stated distance."""
    pupil_rad: Tensor
    """(frame, wavelength, j, i): the phase Σ fy^j · fx^i, with f in cycles per sensor pixel."""
    scale: Tensor
    """(frame, wavelength): the picture's magnification about the middle of the sensor, less 1."""
    reference_rad: Tensor
    """(frame, wavelength, j, i): the reference arm's phase, in Legendre polynomials over the frame."""
    coherent: Tensor
    """(wavelength,): the reference's amplitude times the visibility."""
    reference_power: Tensor
    """(wavelength,): the reference's intensity."""
    light: Tensor
    """(frame, wavelength, j, i): the logarithm of the illumination over the flat's, as `reference_rad`."""
    blur_px2: Tensor
    """(1,): the variance of the blur on the sensor."""
    nonlinearity: Tensor
    """(1,): β in recorded = I − β·I·(I − 1)."""


def term_shapes(frames: int, wavelengths: int) -> dict[str, tuple[int, ...]]:
    surface = frames, wavelengths, SURFACE_DEGREE + 1, SURFACE_DEGREE + 1
    special = {
        "defocus_m": (frames, wavelengths),
        "scale": (frames, wavelengths),
        "pupil_rad": (frames, wavelengths, PUPIL_DEGREE + 1, PUPIL_DEGREE + 1),
        "reference_rad": surface,
        "light": surface,
        "blur_px2": (1,),
        "nonlinearity": (1,),
    }
    return {name: special.get(name, (wavelengths,)) for name in Terms._fields}


@dataclass(frozen=True, eq=False)
class Part:
    """Adds nominal + Σ value · pattern to one term. Each value has a Gaussian prior about zero."""

    term: str
    patterns: Tensor
    """(value, ...); the further axes broadcast to the term's."""
    width: float
    """The standard deviation of each value before the frame is seen."""
    nominal: Tensor | float = 0.0
    sign: int = 0
    """1 where physics rules out negative values, and −1 where it rules out positive ones."""
    centre: Tensor | float = 0.0
    """The values that `nominal` already holds."""

    def moved(self, values: Tensor) -> "Part":
        """Return the part with its prior centred this much further on."""
        nominal = self.nominal + torch.tensordot(values, self.patterns, 1)
        return replace(self, nominal=nominal, centre=self.centre + values)


class _Layout:
    """All parts as one matrix, from values in units of their widths to the flattened terms."""

    def __init__(self, parts: Mapping[str, Part], shapes: dict[str, tuple[int, ...]]) -> None:
        self.parts, self.shapes = parts, shapes
        self.sizes = [torch.Size(shape).numel() for shape in shapes.values()]
        self.places: dict[str, slice] = {}
        count = 0
        for name, part in parts.items():
            self.places[name] = slice(count, count := count + len(part.patterns))
        like = next(iter(parts.values())).patterns
        self.nominal, self.patterns = like.new_zeros(sum(self.sizes)), like.new_zeros(count, sum(self.sizes))
        nominal, patterns = self.split(self.nominal), self.split(self.patterns)
        self.bounds = like.new_zeros(2, count)
        for name, part in parts.items():
            self.bounds[0, self.places[name]] = -MOST_WIDTHS * (part.sign <= 0)
            self.bounds[1, self.places[name]] = MOST_WIDTHS * (part.sign >= 0)
            getattr(nominal, part.term).add_(part.nominal)
            getattr(patterns, part.term)[self.places[name]] = part.patterns * part.width

    def split(self, flat: Tensor) -> Terms:
        pieces = zip(flat.split(self.sizes, -1), self.shapes.values(), strict=True)
        return Terms(*(piece.unflatten(-1, shape) for piece, shape in pieces))


@dataclass(frozen=True, eq=False)
class Parameters:
    _layout: _Layout
    deviations: Tensor
    """Every part's values, in units of their prior widths."""

    @classmethod
    def of(cls, parts: Mapping[str, Part], frames: int, wavelengths: int) -> "Parameters":
        layout = _Layout(parts, term_shapes(frames, wavelengths))
        return cls(layout, layout.patterns.new_zeros(len(layout.patterns)))

    @property
    def parts(self) -> Mapping[str, Part]:
        return self._layout.parts

    @cached_property
    def terms(self) -> Terms:
        return self._layout.split(self._layout.nominal + self.deviations @ self._layout.patterns)

    @property
    def nominal(self) -> Terms:
        """The terms with every parameter at its prior's centre."""
        return self._layout.split(self._layout.nominal)

    @property
    def patterns(self) -> Terms:
        """What one prior width of each parameter adds to each term, with the parameter as a first axis."""
        return self._layout.split(self._layout.patterns)

    def __getitem__(self, name: str) -> Tensor:
        return self.deviations[self._layout.places[name]] * self.parts[name].width

    def total(self, name: str) -> Tensor:
        """Return a part's values, counted from zero and not from its prior's centre."""
        return self[name] + self.parts[name].centre

    def with_values(self, values: Mapping[str, Tensor | float]) -> "Parameters":
        deviations = self.deviations.clone()
        for name, value in values.items():
            deviations[self._layout.places[name]] = value / self.parts[name].width
        return replace(self, deviations=deviations)

    def with_parts(self, parts: Mapping[str, Part]) -> "Parameters":
        """Add or exchange parts. These start at zero, and the others keep their values."""
        other = Parameters.of({**self.parts, **parts}, *self.terms.defocus_m.shape)
        return other.with_values({name: self[name] for name in self.parts if name not in parts})

    def centred_on(self, values: Mapping[str, Tensor | float]) -> "Parameters":
        """Move the priors of these parts by these values, and start from there."""
        given = self.with_values(values)
        return self.with_parts({name: self.parts[name].moved(given[name]) for name in values})

    def bounded(self, deviations: Tensor) -> Tensor:
        return deviations.clamp(*self._layout.bounds)

    def blocked(self, gradient: Tensor) -> Tensor:
        """Mark the parameters that stand at a bound, with the gradient pressing against it."""
        return self.bounded(self.deviations - 1e-3 * gradient.sign()) == self.deviations

    def chosen(self, names: Collection[str]) -> Tensor:
        """Return 1 for each parameter of the named parts, and 0 for the rest."""
        mask = torch.zeros_like(self.deviations)
        for name in self.parts.keys() & set(names):
            mask[self._layout.places[name]] = 1
        return mask

    def terms_of(self, names: Collection[str]) -> frozenset[str]:
        return frozenset(part.term for name, part in self.parts.items() if name in names)

    def gradient(self, by_terms: Mapping[str, Tensor]) -> Tensor:
        """Turn a gradient by some of the terms into one by `deviations`."""
        flat = [by_terms.get(name, term * 0).flatten() for name, term in self.terms._asdict().items()]
        return self._layout.patterns @ torch.cat(flat)
