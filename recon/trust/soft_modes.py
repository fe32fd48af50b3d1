"""The broad errors of a thickness map, from a linear model of the hologram on a coarse grid.

Over more than a fringe, a change of the map brightens the hologram in proportion to its curvature (transport
of intensity) and, with an arm, to the change itself. That model is small enough to solve exactly, with the
power, the extinction and the arm's phase as further unknowns. Descent hardly moves these softest modes, so
perturbed solves would miss them.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage, sparse
from torch import Tensor

from recon.compute.device import as_array
from recon.model.alignment.levels import unevenness
from recon.model.grid.cells import Array, Cells, factored
from recon.model.grid.filters import blur
from recon.model.instrument.sensitivity import every, sensor_rates
from recon.model.specimen.substrate import substrate_rad
from recon.trust.survey import Survey

_MOST_CELLS, _DRAWS = 56, 32
_PARTS = ("power", "beam", "extinction", "visibility", "reference phase", "reference tilt", "wavefront")
_SUBSTRATE_PRECISION = 40.0  # per pixel and rad²: 1.5 nm rough over about 100 pixels
_FLAT_PRECISION = 100.0
_COHERENT = 5.0  # At broad scales, dust and stray fringes equal white noise of this many times the ripple.
_LEAST_NOISE = (
    0.08  # The search follows no frame more closely at broad scales, and the polish hardly moves them.
)
_ROUGH_NOISE = 0.6  # Without an arm, relief from beyond the frame is settled in the rough start.
_UNSEEN_EXTINCTION = 0.003  # per radian: what unstained cells and resists may lose
_RIM = 0.3  # The outermost cells also get light from beyond the frame.


class SoftModes(NamedTuple):
    """(draw, rows, columns) errors in radians over cells that span the frame, each levelled on the substrate.

    The squares of all the draws sum to the variance.
    """

    measured: Array
    """From the noise in the hologram."""
    guessed: Array
    """From what the frame does not show."""


def soft_modes(survey: Survey) -> SoftModes:
    cells, rng = Cells(survey.seen.canvas.seen, survey.fringe_px, _MOST_CELLS), np.random.default_rng(0)
    known, unknown = _priors(survey, cells)
    priors = known.T @ known + unknown.T @ unknown
    by_map, by_parameters, noise = _data(survey, cells, rng, _LEAST_NOISE)
    pull = by_map.T @ noise + known.T @ rng.normal(size=(known.shape[0], _DRAWS))
    forces = by_parameters.T @ noise + rng.normal(size=(by_parameters.shape[1], _DRAWS))
    measured = _response(by_map, by_parameters, priors, pull, forces)
    if not survey.seen.rig.has_arm:
        by_map, by_parameters, _ = _data(survey, cells, rng, _ROUGH_NOISE)
    pull = unknown.T @ rng.normal(size=(unknown.shape[0], _DRAWS))
    draws = np.hstack([measured, _response(by_map, by_parameters, priors, pull, 0 * forces)])[cells.inner]
    plane = np.stack([np.ones(cells.shape), *np.indices(cells.shape)]).reshape(3, -1).T
    weight = np.sqrt(cells.means(survey.substrate + survey.valleys * cells.px**2).reshape(-1, 1) + 1e-3)
    draws -= plane @ np.linalg.lstsq(plane * weight, draws * weight)[0]
    return SoftModes(*draws.T.reshape(2, _DRAWS, *cells.shape) / math.sqrt(_DRAWS))


def _response(
    by_map: sparse.csr_array, by_parameters: Array, priors: sparse.csr_array, pull: Array, forces: Array
) -> Array:
    """Return how the map moves under a `pull` on itself and `forces` on the parameters, which move too."""
    coupling = by_map.T @ by_parameters
    solved = factored(by_map.T @ by_map + priors).solve(np.hstack([coupling, pull]))
    following, direct = np.split(solved, [coupling.shape[1]], 1)
    schur = by_parameters.T @ by_parameters - coupling.T @ following + np.eye(coupling.shape[1])
    return np.asarray(direct - following @ np.linalg.solve(schur, forces - coupling.T @ direct))


def _data(
    survey: Survey, cells: Cells, rng: np.random.Generator, least_noise: float
) -> tuple[sparse.csr_array, Array, Array]:
    """Return how the map and the parameters change each cell's brightness, and draws of the noise in that.

    All are in units of the cell's noise. Rates are taken at each cell's middle, since the arm's fringes would
    average out over it.
    """
    model, seen, estimate = survey.model, survey.seen, survey.estimate

    def at_cells(maps: Tensor) -> Array:
        return maps[..., : cells.shape[0], : cells.shape[1]].double().cpu().numpy()

    few, terms, parameters = every(cells.px), model.terms, model.parameters
    total = model.at_sensor(estimate.fields)
    beat = torch.zeros_like(total) if model.arm is None else (total - model.arm) * model.arm.conj()
    bent = (1 + beat.real)[few]
    direct = -2 * (terms.extinction[:, None, None] * bent + terms.delay[:, None, None] * beat[few].imag)
    bent = bent * bent.new_tensor([z / abs(seen.distances_m[0]) for z in seen.distances_m]).view(-1, 1, 1, 1)
    widths = parameters.chosen(_PARTS)
    if "extinction" not in estimate.fitted:
        widths -= parameters.chosen(["extinction"]) * (
            1 - _UNSEEN_EXTINCTION / parameters.parts["extinction"].width
        )
    chosen = widths.nonzero()[:, 0]
    # Without an arm, rays shift the fringes but each cell keeps about the light that it was given.
    lit = torch.ones_like(total) if model.arm is None else total
    rates = sensor_rates(model, lit, blur(survey.phase, cells.px / 3), chosen, cells.px)
    rates *= widths[chosen].view(-1, 1, 1, 1, 1)

    coherent, uneven = _coherent_noise(survey)
    weights = blur(seen.per_wavelength(seen.weights) * model.power.square(), cells.px / 3)
    if estimate.freed is not None:
        weights *= ~survey.crop(estimate.freed)
    scale = (
        at_cells((weights / (1 + weights * max(coherent, least_noise / seen.binning) ** 2)).sqrt()[few])
        * cells.px
    )
    scale *= np.pad(np.ones([n - 2 for n in cells.shape]), 1, constant_values=_RIM)
    waves = ndimage.gaussian_filter(
        rng.normal(size=(*cells.shape, _DRAWS)), 2 * survey.fringe_px / cells.px, axes=(0, 1)
    )
    noise = rng.normal(size=(*scale.shape, _DRAWS)) + scale[..., None] * waves * (uneven / waves.std())
    planes = (
        each.reshape(-1, len(cells.inner))
        for each in (scale * at_cells(bent) * cells.contrast, scale * at_cells(direct))
    )
    curvature, each = cells.curvature[cells.inner], cells.each[cells.inner]
    by_map = sparse.vstack(
        [
            sparse.diags_array(b) @ curvature + sparse.diags_array(d) @ each
            for b, d in zip(*planes, strict=True)
        ]
    )
    return by_map.tocsr(), (at_cells(rates) * scale).reshape(len(chosen), -1).T, noise.reshape(-1, _DRAWS)


def _coherent_noise(survey: Survey) -> tuple[float, float]:
    """Return the white noise per pixel that equals it over a fringe, and its RMS over several fringes.

    Both are read where the substrate is bare, since elsewhere the map has taken them up.
    """
    seen, fringe_px = survey.seen, survey.fringe_px
    residual, bare = (
        (survey.residual / survey.model.power.mean(1, keepdim=True)).mean((0, 1)),
        survey.substrate + 1e-4,
    )
    rings = blur(residual * bare - blur(residual * bare, 3 * fringe_px), fringe_px)
    measured = math.sqrt(float((rings.square() * bare).sum() / bare.sum()) * 4 * math.pi) * fringe_px
    expected = (
        _COHERENT * seen.ripple * math.sqrt(float((seen.planes / survey.model.power).mean().clamp_min(0)))
    )
    return max(measured, expected / seen.binning), unevenness(residual, bare, fringe_px)


def _priors(survey: Survey, cells: Cells) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return, as rows of unit variance, what the map shows to be flat and what is guessed of the rest."""
    area = min((cells.px * survey.seen.binning) ** 2, 400)
    substrate, flat = (cells.vector(cells.means(each)) for each in (survey.substrate, survey.flat))
    known = [
        sparse.diags_array(math.sqrt(_SUBSTRATE_PRECISION * area) * substrate**2),
        sparse.diags_array(math.sqrt(_FLAT_PRECISION) * (abs(cells.rises) @ flat / 2) ** 4) @ cells.rises,
    ]
    if bool(survey.valleys.any()):  # They are as sure a zero as they agree with one another.
        places, levels = survey.valleys.nonzero().cpu().numpy(), as_array(survey.phase[survey.valleys])
        plane = np.c_[places, np.ones(len(places))]
        scatter = (levels - plane @ np.linalg.lstsq(plane, levels)[0]).std(ddof=3)
        there = cells.vector(cells.means(survey.valleys.float())) > 0
        known.append(sparse.diags_array(there / math.hypot(scatter, substrate_rad(survey.seen))))
    # Beyond the frame the sample may bend about as much as it does at the edge.
    busy = (
        cells.means(blur(blur(survey.curvature, cells.px / 2).square(), survey.fringe_px).sqrt())
        * cells.px**2
    )
    bend = 2 * cells.vector(busy, 1) + 0.05 / cells.contrast
    bend[cells.inner] += 1 / cells.contrast
    return sparse.vstack(known).tocsr(), sparse.vstack(
        [sparse.diags_array(1 / bend) @ cells.curvature, 0.01 * cells.each]
    ).tocsr()
