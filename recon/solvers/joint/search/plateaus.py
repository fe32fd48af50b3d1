"""A start that cuts the fields along their edges, and tries every height for each piece."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from skimage.segmentation import watershed
from torch import Tensor

from recon.compute.waves import squared_modulus
from recon.model.grid.propagate import fast_length
from recon.model.specimen.transmission import transmission
from recon.solvers.fields import steepness
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate
from recon.solvers.steps import Work

_SMALLEST_PX = 24
_MOST_PER_MEGAPIXEL = 1500
_HEIGHTS = 200
_ANOTHER_ORDER_RAD = 2.0
_MODULI = (1.0, 0.9, 0.8, 0.7, 0.55)


def plateau_start(
    labelled: Candidate, absorbs: bool, outline: float, unlike: Tensor | None = None
) -> Work[Candidate]:
    """The outlines of a `labelled` start are reliable even where the levels within them are not.

    The loss is a quadratic form in a piece's complex transmission and its squared modulus, so every height in
    the range can be tried. With `unlike`, each piece takes its best height on another fringe order.
    """
    model, seen = labelled.model, labelled.observation
    pieces = _pieces(labelled.fields, outline)
    heights = torch.linspace(*seen.rig.step_range_rad, _HEIGHTS, device=seen.device)
    tried = (
        transmission(heights[None], model.terms).sgn()
        * heights.new_tensor(_MODULI[: None if absorbs else 1])[:, None]
    )
    powers = torch.stack([torch.ones_like(tried.real), squared_modulus(tried), tried.real, tried.imag], -1)
    index = torch.from_numpy(pieces).to(seen.device)
    phase, fields = torch.zeros_like(labelled.phase), torch.where(index == 0, 1, labelled.fields)
    total = model.canvas.embed(model.at_sensor(fields)[0])
    measured = model.canvas.embed(seen.planes[0] / model.power[0] - model.incoherent)
    weights = model.canvas.embed(seen.per_wavelength(seen.tolerant(tuning.ROUGH))[0])
    for label, box in (2 if unlike is None else 1) * list(enumerate(ndimage.find_objects(pieces), 1)):
        margin = 2 * seen.fresnel_px + 4
        window = ..., _widened(box[0], phase.shape[0], margin), _widened(box[1], phase.shape[1], margin)
        inside = index[window] == label
        own, unit = model.carried(torch.stack([fields[window], torch.ones_like(fields[window])]) * inside)
        rest = total[window] - own
        cross = 2 * rest * unit.conj()
        terms = torch.stack(
            [squared_modulus(rest) - measured[window], squared_modulus(unit), cross.real, cross.imag], 1
        ).flatten(2)
        form = (terms * weights[window].flatten(1)[:, None]) @ terms.mT
        losses, modulus = ((powers @ form[:, None]) * powers).sum(-1).min(1)
        losses = losses.sum(0)
        if unlike is not None:
            losses.masked_fill_(
                (heights - unlike[window][inside].median()).abs() < _ANOTHER_ORDER_RAD, torch.inf
            )
        best = losses.argmin()
        level = tried[torch.arange(len(tried)), modulus[:, best], best][:, None, None]
        if unlike is None:
            total[window] = rest + level * unit
            fields[window] = torch.where(inside, level, fields[window])
        phase[window] = torch.where(inside, heights[best], phase[window])
        yield labelled.with_phase(phase).estimate
    return labelled.with_phase(phase)


def _widened(span: slice, length: int, margin: float) -> slice:
    size = min(fast_length(span.stop - span.start + 2 * math.ceil(margin)), length)
    start = min(max((span.start + span.stop - size) // 2, 0), length - size)
    return slice(start, start + size)


def _pieces(fields: Tensor, outline: float) -> NDArray[np.int32]:
    """Number the regions that edges enclose from 1, with 0 for the widest one whose phase is zero."""
    parts = torch.cat([fields.real, fields.imag])
    rough = ((steepness(parts) + steepness(parts.flip(1, 2)).flip(0, 1)) / 2).cpu().numpy()
    cores, _ = ndimage.label(ndimage.gaussian_filter(rough, 0.8) < outline)
    areas = np.bincount(cores.ravel())
    areas[0] = 0
    order = np.argsort(-areas)[: 2 + _MOST_PER_MEGAPIXEL * cores.size // 10**6]
    order = order[areas[order] >= _SMALLEST_PX]
    if len(order) < 2:
        return np.zeros(cores.shape, np.int32)
    level = np.bincount(cores.ravel(), fields.sgn().real.mean(0).cpu().numpy().ravel())[order] / areas[order]
    numbers = np.zeros(len(areas), np.int32)
    numbers[np.roll(order, -np.argmax(level > min(0.8, level.max() - 0.01)))] = np.arange(1, len(order) + 1)
    pieces: NDArray[np.int32] = watershed(rough, numbers[cores]) - 1
    return pieces
