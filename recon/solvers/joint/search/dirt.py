"""Finding places that absorb in a way of their own, such as dirt or the bars of a target."""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from recon.compute.waves import squared_modulus
from recon.model.grid.filters import blur, grown
from recon.model.specimen.edges import Edges
from recon.solvers.fields import fit_fields
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate, Patches
from recon.solvers.joint.search.fusion import local_misfit, unexplained
from recon.solvers.steps import Work
from recon.solvers.thickness import common_levels


def dark_patches(smooth: Candidate, fields: Tensor) -> Work[Patches | None]:
    """Return the places that really pass little light.

    Fields with a free modulus also go dark at the foot of a lens, and where the phase is too steep for them.
    But the `smooth` start explains the first, and in the second the fields do not fit.
    """
    seen, crop = smooth.observation, smooth.model.canvas.crop
    failed = unexplained(smooth)
    at_a_loss = grown(failed | (smooth.phase < -tuning.MOAT_RAD), seen.fresnel_px / 2)
    if not seen.rig.has_arm:  # A dome that fits but for its summit has only gathered the light.
        domes = blur(smooth.phase, seen.fresnel_px / 2) > math.pi
        at_a_loss &= ~grown(domes & (blur(failed.float(), 2 * seen.fresnel_px) < 0.4), seen.fresnel_px)
    dim = blur(squared_modulus(fields).amax(0), seen.fresnel_px / 4) < tuning.DIM
    if not bool(crop(at_a_loss & dim).any()):
        return None
    fields = yield from fit_fields(smooth.model, tuning.ABSORBING_FIELDS, fields)
    level = common_levels(crop(fields))[0]
    brightness = blur(squared_modulus(fields).amax(0), max(seen.fresnel_px / 6, 1))
    fit = local_misfit(smooth.with_phase(smooth.phase, fields), tuning.AGREEING) < 0.7
    cores = (brightness < tuning.DARK) & at_a_loss & fit & (seen.canvas.beyond_px(seen.device) == 0)
    if float(cores.sum()) < seen.fresnel_px**2:
        return None
    parts, _ = ndimage.label((brightness < (1 + tuning.DARK) / 2).cpu().numpy())
    dark = torch.from_numpy(np.isin(parts, parts[cores.cpu().numpy()])).to(seen.device)
    return Patches(
        grown(dark, max(seen.fresnel_px / 4, 1)).float(), fields * (1 if seen.rig.has_arm else level.conj())
    )


def with_dirt(best: Candidate, dark: Patches) -> Candidate:
    """Keep the patches that the map has walled in. With an arm, free fields also go dark on a steep dome."""
    walls = grown(Edges.of(best.phase).cuts.any(0), best.observation.fresnel_px / 2).cpu().numpy()
    if not bool(best.bare.any()):  # They were then found with a mere guess at the arm's phase.
        walls &= grown(unexplained(best), best.observation.fresnel_px).cpu().numpy()
    parts, count = ndimage.label(dark.where.cpu().numpy())
    rims = np.where(ndimage.binary_erosion(parts), 0, parts)
    walled = 1 + np.flatnonzero(ndimage.mean(walls, rims, range(1, count + 1)) > 0.5)
    if not len(walled):
        return best
    where = dark.where.new_tensor(np.isin(parts, walled))
    return replace(best, phase=best.phase * (1 - where), mixed=None, patches=dark._replace(where=where))
