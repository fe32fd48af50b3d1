"""Starts for objects with step edges, from the complex field of each colour."""

from dataclasses import replace

import numpy as np
import torch
from scipy import ndimage
from scipy.sparse import coo_array, csgraph
from skimage.segmentation import watershed
from torch import Tensor

from recon.compute.waves import angle, phasor, squared_modulus
from recon.model.estimate import Estimate
from recon.model.grid.filters import blur, unbent
from recon.model.instrument.microscope import Microscope
from recon.model.observation import Observation
from recon.model.specimen.edges import AXES, gathered
from recon.solvers.fields import steepness
from recon.solvers.joint.candidate import Candidate
from recon.solvers.steps import Work
from recon.solvers.thickness import common_levels, labelled_phase, levelled

_DARK_LINE = 0.6
_EDGE = 0.3
_EMPTY = 0.2


def nodal_fields(model: Microscope) -> Tensor:
    """Return fields whose sign turns across each of the hologram's dark lines.

    Close-set steps of about half a wave leave no unscattered light, so descent from an empty field cannot
    find them. Each casts a dark line.
    """
    seen = model.observation
    planes = blur(seen.planes[0] / model.power[0], 0.15 * seen.fresnel_px).cpu().numpy()
    darkest = planes[np.quantile(planes, 0.25, (1, 2)).argmin()]
    cores, count = ndimage.label(darkest > _DARK_LINE)
    parts = watershed(-darkest, cores)
    pairs = np.hstack(
        [np.stack([rows[1:], rows[:-1]])[:, rows[1:] != rows[:-1]] for rows in (parts, parts.T)]
    )
    borders = coo_array((np.ones(pairs.shape[1]), tuple(np.sort(pairs, 0))), (count + 1,) * 2).tocsr()
    borders.data = 1 / borders.data  # The longest borders decide.
    tree = csgraph.minimum_spanning_tree(borders)
    steps = csgraph.shortest_path(tree, directed=False, unweighted=True, indices=count)
    signs = seen.planes.new_tensor(1 - 2 * (np.nan_to_num(steps, posinf=0)[parts] % 2))
    return (blur(seen.canvas.extend(signs), 1) + 0j).expand_as(model.transfer[0])


def labelled_start(empty: Candidate, fields: Tensor) -> Work[Candidate]:
    """Give each pixel the thickness that its phases agree on, counted from the lower of the common levels."""
    seen, found = empty.observation, []
    if not bool(empty.bare.any()):
        fields = fields * phasor(-drift(fields, seen))
    for level in common_levels(seen.canvas.crop(fields)):
        turned = levelled(Estimate(empty.model, fields, empty.phase), level)
        phase = yield from labelled_phase(turned.fields, seen)
        found.append(replace(empty, model=turned.model, phase=phase, mixed=turned.fields))
    # Counted from the upper level, a groove would fall out of the range and come back as a high ridge.
    return min(
        found,
        key=lambda one: float(seen.canvas.crop(steepness(one.phase[None]) + (one.phase < -0.3) / 100).sum()),
    )


def substrate_between(fields: Tensor, model: Microscope) -> Tensor:
    """Return where the fields are empty, if that is most of the frame and strong objects make the fringes.

    The fringes of small, scattered objects cover a hologram although the substrate is mostly bare. Without
    a flat, uneven light there would pass for relief.
    """
    seen = model.observation
    if seen.has_flat:
        return torch.zeros_like(fields[0].real)
    width_px = max(seen.fresnel_px / 5, 1)
    level = blur(fields, 1.5 * seen.fresnel_px).sgn()
    away = blur(squared_modulus(fields - level).amax(0), width_px)
    empty = 1 - blur(away.new_tensor(ndimage.binary_fill_holes((away > _EMPTY**2).cpu().numpy())), 1)
    # The fields leave a wide, smooth object hollow, but then the rest of them does not explain the hologram.
    alone = 1 + (1 - empty) * (fields * level.conj() - 1)
    with_objects, without = ((model.predict(own) - seen.values) for own in (alone, torch.ones_like(fields)))
    left, whole = (float(blur(errors, width_px / 2).square().mean()) for errors in (with_objects, without))
    broad = blur(blur(with_objects, seen.fresnel_px / 2).square_().mean((0, 1)), seen.fresnel_px).sqrt_()
    empty *= seen.canvas.extend(broad) < _EMPTY / 2
    return empty * (left < 0.3 * whole and float(seen.canvas.crop(empty).mean()) > 0.5)


def drift(fields: Tensor, seen: Observation) -> Tensor:
    """Return each colour's phase that is left when the jumps at edges are taken out."""
    gentle = steepness(torch.cat([fields.real, fields.imag]), 0.7) < _EDGE
    gentle = (gentle & (seen.canvas.beyond_px(seen.device) == 0)).float()
    turns = [angle(fields.roll(-1, axis) * fields.conj()) * gentle for axis in AXES]
    share = blur(gentle, seen.fresnel_px) + 0.05
    return unbent(gathered([blur(turn, seen.fresnel_px) / share for turn in turns]))
