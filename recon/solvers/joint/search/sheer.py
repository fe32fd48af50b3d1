"""Starts for objects with sheer edges, from the complex field of each colour."""

import math

import numpy as np
import torch
from scipy import ndimage
from skimage.segmentation import watershed
from torch import Tensor

from recon.compute.waves import squared_modulus
from recon.model.propagate import fast_length, propagate, transfer_function
from recon.solvers.estimate import Work
from recon.solvers.fields import steepness
from recon.solvers.joint.fitting.descent import ROUGH_TOLERANCE
from recon.solvers.joint.fitting.sample import Sample, clear_fields, wavenumbers
from recon.solvers.thickness import range_rad

_EDGE = 0.16  # A field that changes by this much from one pixel to the next has an edge.
_SMALLEST_PX = 24
_MOST_PLATEAUS_PER_MEGAPIXEL = 1500


def plateau_start(empty: Sample, fields: Tensor) -> Work[Sample]:
    """Cut the fields along their edges, and give each piece the one height that best explains the hologram.

    The outlines are reliable even where the levels within them are not. The loss is a quadratic form in a
    piece's complex transmission and its squared modulus, so every height in the range can be tried.
    """
    model, seen = empty.model, empty.observation
    pieces = _pieces(fields)
    heights = torch.linspace(*range_rad(seen.rig), 200, device=seen.device)
    moduli = heights.new_tensor([1.0] if empty.stain is None else [1.0, 0.9, 0.8, 0.7, 0.55])
    tried = clear_fields(heights[None], wavenumbers(seen, empty.dispersion), None) * moduli[:, None]
    powers = torch.stack([torch.ones_like(tried.real), squared_modulus(tried), tried.real, tried.imag], -1)
    index = torch.from_numpy(pieces).to(seen.device)
    phase, fields = torch.zeros_like(empty.phase), torch.where(index == 0, 1, fields)
    total = model.canvas.embed(model.at_sensor(fields)[0])
    measured = model.canvas.embed(seen.planes[0] / model.power[0])
    weights = model.canvas.embed(seen.per_wavelength(seen.tolerant(ROUGH_TOLERANCE))[0])
    distance_m = seen.distances_m[0] * (1 + float(empty.bench.placement[0, 0]))
    transfers: dict[tuple[int, int], Tensor] = {}
    for label, box in 2 * list(enumerate(ndimage.find_objects(pieces), 1)):
        margin = 2 * seen.fresnel_px + 4
        window = ..., _widened(box[0], phase.shape[0], margin), _widened(box[1], phase.shape[1], margin)
        inside = index[window] == label
        shape = inside.shape[0], inside.shape[1]
        if shape not in transfers:
            transfers[shape] = transfer_function(shape, seen.pitch_m, seen.rig, distance_m, seen.device)
        own, unit = propagate(
            torch.stack([fields[window], torch.ones_like(fields[window])]) * inside, transfers[shape]
        )
        rest = total[window] - own
        cross = 2 * rest * unit.conj()
        terms = torch.stack(
            [squared_modulus(rest) - measured[window], squared_modulus(unit), cross.real, cross.imag], 1
        ).flatten(2)
        form = (terms * weights[window].flatten(1)[:, None]) @ terms.mT
        losses, modulus = ((powers @ form[:, None]) * powers).sum(-1).min(1)
        best = losses.sum(0).argmin()
        level = tried[torch.arange(len(tried)), modulus[:, best], best][:, None, None]
        total[window] = rest + level * unit
        fields[window] = torch.where(inside, level, fields[window])
        phase[window] = torch.where(inside, heights[best], phase[window])
        yield empty.with_phase(phase).estimate
    return empty.with_phase(phase)


def _widened(span: slice, length: int, margin: float) -> slice:
    size = min(fast_length(span.stop - span.start + 2 * math.ceil(margin)), length)
    start = min(max((span.start + span.stop - size) // 2, 0), length - size)
    return slice(start, start + size)


def _pieces(fields: Tensor) -> np.typing.NDArray[np.int32]:
    """Number the regions that edges enclose from 1, with 0 for the ground."""
    parts = torch.cat([fields.real, fields.imag])
    rough = ((steepness(parts) + steepness(parts.flip(1, 2)).flip(0, 1)) / 2).cpu().numpy()
    cores, _ = ndimage.label(ndimage.gaussian_filter(rough, 0.8) < _EDGE)
    areas = np.bincount(cores.ravel())
    areas[0] = 0
    order = np.argsort(-areas)[: 2 + _MOST_PLATEAUS_PER_MEGAPIXEL * cores.size // 10**6]
    order = order[areas[order] >= _SMALLEST_PX]
    if len(order) < 2:
        return np.zeros(cores.shape, np.int32)
    numbers = np.zeros(len(areas), np.int32)
    numbers[order] = np.arange(1, len(order) + 1)
    pieces: np.typing.NDArray[np.int32] = watershed(rough, numbers[cores]) - 1
    return pieces
