"""The reference's wavefront, from the fringes that it makes over an empty field."""

import itertools
from typing import NamedTuple

import torch
from torch import Tensor

from recon.model.grid.polynomials import WHOLE, Extent, legendre, single_terms
from recon.model.instrument.parameters import SURFACE_DEGREE
from recon.model.observation import Observation
from recon.optics import orders

CELLS = (20, 20)
_TERMS = orders(0, SURFACE_DEGREE)
WIDTHS_RAD = tuple((10.0, 2.0, 0.3, 0.2, 0.12, 0.07, 0.04)[j + i] for j, i in _TERMS)
"""Those of each term, for a wavefront that is gently uneven."""
_VISIBILITY_WIDTH = 0.1
_FIRST_ERROR, _LEAST_ERROR = 0.02, 0.002  # of cos θ in one cell
_DRIFTED_ERROR = 0.08  # the same in a hologram, whose power and tilt have drifted too
_SHARED_CELLS = 16  # Dust and stray fringes spread their error over about this many cells.
_STARTS = tuple(itertools.product((0.3, 1.1, 2.0, 2.8), (0.0, 1.0, 3.0), (-3.0, -1.0, 0.0, 1.0, 3.0)))
_CHANGED = 0.06  # A calibrated wavefront that leaves this RMS of cos θ no longer holds.
_MOST_COST = 10.0
_PLANE_TERMS, _CURVED_TERMS = 3, 6


class Wavefront(NamedTuple):
    phase_rad: Tensor
    """(j, i), as in `Terms.reference_rad`. Its mirror, −θ, makes the same fringes."""
    modes_rad: Tensor
    """(mode, j, i): independent errors, each of one standard deviation."""
    visibility: float = 1.0
    cost: float = 0.0
    """Half χ² above that of the best fit."""


def wavefront_basis(shape: tuple[int, int], device: torch.device, extent: Extent = WHOLE) -> Tensor:
    """Return each term as a flattened map of this part of the frame."""
    units = single_terms(_TERMS, SURFACE_DEGREE, device)
    return legendre(shape, SURFACE_DEGREE, device, extent).surface(units).flatten(1)


def unknown_wavefront(device: torch.device) -> Wavefront:
    """Return one that is taken to be flat, or gently curved at most."""
    units = single_terms(_TERMS, SURFACE_DEGREE, device)
    return Wavefront(0 * units[0], 0.1 * units[_PLANE_TERMS:_CURVED_TERMS])


class View(NamedTuple):
    """The flattened `CELLS` of one frame."""

    cosines: Tensor
    """Visibility · cos θ, where there is no sample."""
    usable: Tensor
    """From 0 to 1."""


def measured_wavefront(seen: Observation, colour: int) -> Wavefront | None:
    """Return the calibration's, for the part of the frame that `seen` was read from."""
    optics, place = seen.optics, seen.by_wavelength.index(colour)
    if not (optics.wavefront_rad and optics.frame_px):
        return None
    values, uncertainty = optics.wavefront_rad
    down, across = (
        (-2 * axis / whole, 2 * (n * seen.binning - axis) / whole)
        for axis, whole, n in zip(seen.axis_px, optics.frame_px, seen.canvas.seen, strict=True)
    )
    there = wavefront_basis(CELLS, seen.device, (down, across))
    own = wavefront_basis(CELLS, seen.device, seen.extent)
    surface = there.new_tensor(values).view(-1, len(_TERMS))[place] @ there
    terms = torch.linalg.solve(own @ own.T, own @ surface)
    units = single_terms(_TERMS, SURFACE_DEGREE, seen.device)
    visibility = optics.visibility.values[place] if optics.visibility else 1.0
    return Wavefront(torch.tensordot(terms, units, 1), uncertainty * units[_PLANE_TERMS:], visibility)


def as_in_view(measured: Wavefront, empty: View) -> Wavefront | None:
    """Give a calibrated wavefront the piston and tilt of an `empty` view; None if the arm has changed."""
    units = single_terms(_TERMS, SURFACE_DEGREE, empty.cosines.device)
    basis = wavefront_basis(CELLS, units.device)
    shape = (units * measured.phase_rad).sum((1, 2)) @ basis
    starts = basis.new_tensor([(piston, 0, 0, measured.visibility - 1, 0) for piston in range(-2, 4)])
    fits = _descend(starts, basis, (empty.cosines, empty.usable / _FIRST_ERROR**2), known=shape)
    best = int(fits.costs.argmin())
    if float(fits.errors[best].square().mean().sqrt()) > _CHANGED:
        return None
    plane = torch.tensordot(fits.found[best, :-2], units[:_PLANE_TERMS], 1)
    return measured._replace(phase_rad=measured.phase_rad + plane)


def fit_wavefronts(empty: View, drifted: View | None = None) -> list[Wavefront]:
    """Return the wavefronts that fit the `empty` view, the best first.

    Where cos θ turns, θ may go on or turn back, so one view can leave several. A second, between which the
    phase has `drifted`, turns elsewhere; it serves to find starts that the first alone would miss.
    """
    units = single_terms(_TERMS, SURFACE_DEGREE, empty.cosines.device)
    basis = wavefront_basis(CELLS, units.device)

    def distinct(fits: _Fits, most: int) -> Tensor:
        order = fits.costs.argsort()
        sines = (fits.found[order, :-2] @ basis[: fits.found.shape[1] - 2]).sin()
        apart = torch.minimum(torch.cdist(sines, sines), torch.cdist(sines, -sines)) / basis.shape[1] ** 0.5
        return order[~(apart < 0.07).triu(1).any(0)][:most]

    def best(drifts: tuple[float, ...], *views: tuple[Tensor, Tensor]) -> Tensor:
        starts = basis.new_tensor([(*plane, 0, 0, 0, -0.05, drift) for plane in _STARTS for drift in drifts])
        fits = _descend(starts, basis, *views)
        found = fits.found[distinct(fits, 4)]
        higher = found.new_zeros(len(found), len(_TERMS) - _CURVED_TERMS)
        fits = _descend(torch.cat([found[:, :-2], higher, found[:, -2:]], 1), basis, *views)
        return fits.found[distinct(fits, 2)]

    first = empty.cosines, empty.usable / _FIRST_ERROR**2
    found = best((0.0,), first)
    if drifted:
        both = best((-2.1, 0.0, 2.1), first, (drifted.cosines, drifted.usable / _DRIFTED_ERROR**2))
        found = torch.cat([found, both])
    fits = _descend(found, basis, first)
    variance = _SHARED_CELLS * fits.errors[fits.costs.argmin()].square() @ empty.usable / empty.usable.sum()
    fits = _descend(fits.found, basis, (empty.cosines, empty.usable / (variance + _LEAST_ERROR**2)))
    # The piston is left out, since each frame has its own.
    variances, axes = torch.linalg.eigh(fits.hessians.double().inverse()[:, 1:-2, 1:-2])
    modes = (axes * variances.abs().sqrt()[:, None]).mT.float()
    return [
        Wavefront(
            torch.tensordot(fits.found[index, :-2], units, 1),
            torch.tensordot(modes[index], units[1:], 1),
            1 + float(fits.found[index, -2]),
            cost,
        )
        for index in distinct(fits, 4).tolist()
        if (cost := float(fits.costs[index] - fits.costs.min())) < _MOST_COST
    ]


class _Fits(NamedTuple):
    found: Tensor
    """Rows of coefficients, each ending in the visibility less 1 and the second view's drift."""
    costs: Tensor
    hessians: Tensor
    errors: Tensor
    """In the first view."""


def _descend(found: Tensor, basis: Tensor, *views: tuple[Tensor, Tensor], known: Tensor | float = 0) -> _Fits:
    """Damped Gauss-Newton on all rows at once. A view is cosines and weights; a second may hold outliers."""
    basis = basis[: found.shape[1] - 2].repeat(1, len(views))
    cosines, weights = (torch.cat(parts) for parts in zip(*views, strict=True))
    later = (torch.arange(len(cosines), device=found.device) >= len(views[0][0])).float()
    precision = found.new_tensor([*WIDTHS_RAD[: len(basis)], _VISIBILITY_WIDTH, 10.0]) ** -2
    stiffness = weights.sum() * torch.eye(len(precision), device=found.device)
    for damping in torch.logspace(-1, -5, 14).tolist():
        phase, visibility = known + found[:, :-2] @ basis + found[:, -1:] * later, 1 + found[:, -2:-1]
        along, errors = phase.cos(), cosines - visibility * phase.cos()
        doubt = 1 + later * (errors / _DRIFTED_ERROR).square()
        turn, trusted = -visibility * phase.sin(), weights / doubt
        # The visibility cannot exceed 1, so there it stays put while the errors push it up.
        along *= (visibility < 1) | ((errors * along * trusted).sum(1, keepdim=True) < 0)
        slopes = torch.cat([turn[:, None] * basis, along[:, None], (turn * later)[:, None]], 1)
        hessians = (slopes * trusted[:, None]) @ slopes.mT + precision.diag()
        pull = (slopes @ (trusted * errors)[..., None])[..., 0] - precision * found
        found = found + torch.linalg.solve(hessians + damping * stiffness, pull)
        found[:, -2].clamp_max_(0)
    squares = errors.square() * (1 - later) + doubt.log() * _DRIFTED_ERROR**2
    return _Fits(found, (squares @ weights + found.square() @ precision) / 2, hessians, errors[:, later == 0])
