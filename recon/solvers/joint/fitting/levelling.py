"""Taking out the broad relief that a hologram without an arm does not show, and descent hardly moves."""

import math

import numpy as np
from scipy import sparse
from torch.nn import functional

from recon.model.grid.cells import Cells, factored
from recon.model.grid.filters import blur, resize
from recon.model.specimen.edges import Edges
from recon.model.specimen.substrate import substrate_level, uncurved
from recon.solvers.joint.candidate import Candidate

_MOST_CELLS = 72
_WIDTHS_RAD = (3.0, 1.0, 0.3)
_CONTRAST, _OUTER_CONTRAST = (
    0.1,
    30.0,
)  # How far the correction may change the hologram, in and beyond the frame.


def levelled_on_substrate(candidate: Candidate) -> Candidate:
    """Bring the places without curvature to zero, by a surface that is harmonic but for a bowl.

    Light from beyond the frame can add any harmonic function to a map, and a wrong power adds a bowl. Flat
    places that no such surface brings down, such as the top of a mesa, drop out of the fit.
    """
    seen, canvas = candidate.observation, candidate.model.canvas
    flat = canvas.crop(
        uncurved(candidate.phase, (~Edges.of(candidate.phase).cuts).float(), seen, loosely=True)
    )
    cells, phase = Cells(canvas.seen, seen.fresnel_px, _MOST_CELLS), canvas.crop(candidate.phase)
    flat = blur(flat, seen.fresnel_px / 6) ** 4
    share = cells.vector(cells.means(flat))
    level = cells.vector(cells.means(flat * phase)) / (share + 1e-9)
    if share.sum() < 0.02 * len(cells.inner):
        return candidate
    inside = cells.vector(np.ones(cells.shape))
    stiffness = (cells.contrast / np.where(inside, _CONTRAST, _OUTER_CONTRAST)) ** 2
    bending = cells.curvature @ sparse.diags_array(stiffness) @ cells.curvature
    by_bowl = cells.curvature @ (stiffness * inside)
    change = np.full_like(level, -substrate_level(phase, flat))
    for width_rad in _WIDTHS_RAD:
        weights = share / width_rad**2 / (1 + ((level + change) / width_rad) ** 2) ** 2
        factor = factored(bending + sparse.diags_array(weights + 1e-8))
        direct, bowl = factor.solve(np.stack([-weights * level, by_bowl], 1)).T
        depth = by_bowl @ direct / (stiffness @ inside - by_bowl @ bowl + (cells.contrast / 0.5) ** 2)
        change = direct + depth * bowl
    # The cells' margin is carried out to the canvas's edge, and fades there, since the canvas is periodic.
    margins = [round(cells.margin * n / count) for n, count in zip(canvas.seen, cells.shape, strict=True)]
    wide = resize(
        phase.new_tensor(change).view(cells.whole),
        (canvas.seen[0] + 2 * margins[0], canvas.seen[1] + 2 * margins[1]),
        "bicubic",
    )
    more = [own - margins[index < 2] for index, own in enumerate(canvas.margins)]
    wide = blur(functional.pad(wide[None], more, mode="replicate")[0], cells.px / 2)
    fade = (-((canvas.beyond_px(seen.device) / (2 * seen.fresnel_px)) ** 4)).exp()
    mean = float(change[cells.inner].mean())
    dimmer = depth * cells.contrast * math.copysign(1, seen.distances_m[0])
    moved = candidate.with_phase(candidate.phase + mean + (wide - mean) * fade)
    return moved.with_values({"power": candidate.model.parameters["power"] - float(dimmer)})
