"""Without an arm, the height of a smooth object at the frame's edge rests on light that fell outside."""

import numpy as np
from scipy import ndimage

from recon.model.filters import blur
from recon.solvers.estimate import Estimate
from recon.trust.objects import Mask, Objects, distances_px, widened

_SUNK_RAD, _DEEPLY_SUNK_RAD = 0.045, 0.3
_BESIDE_FRINGES = 1.7


def cut_by_the_frame(estimate: Estimate, objects: Objects, unexplained: Mask) -> Mask:
    """Doubt a strip along each cut, and the whole object where there is reason to.

    An object that reads too thin drags the ground beside it down. So one whose summit lies outside is kept
    only if a clean frame shows that ground to be level. Of a sliver, not even the sign is sure.
    """
    seen, numbers = estimate.model.observation, objects.numbers
    phase, fringe_px = seen.canvas.crop(estimate.phase), seen.fresnel_px
    relief = phase.abs().cpu().numpy()
    rim = np.ones(numbers.shape, bool)
    rim[1:-1, 1:-1] = False
    lengths, sizes = objects.means(rim) * objects.areas, np.sqrt(objects.areas)
    along = (lengths > sizes) | (objects.means(widened(rim, fringe_px) & (phase < 0).cpu().numpy()) > 0.5)
    slivers = widened(objects.whole(along & (sizes < 2 * fringe_px)), fringe_px / 2)
    cut = rim & (relief > 0.6)
    if not cut.any():
        return slivers

    def beside(marks: Mask, fringes: float = _BESIDE_FRINGES, share: float = 0) -> Mask:
        return objects.means(widened(marks, fringes * fringe_px)) > share

    smooth = blur(phase, 3 / seen.binning).cpu().numpy()
    at_cut, summits = objects.greatest(relief * cut), objects.greatest(relief)
    mostly_outside = (lengths > 1.4 * sizes) & (at_cut > np.maximum(0.75 * summits, 4))
    level = beside(numbers == 0) & ~beside(smooth < -_SUNK_RAD) & (not seen.is_noisy)
    wide_misfit = ndimage.uniform_filter(unexplained.astype(np.float32), round(3 * fringe_px) + 1) > 0.5
    moats = (smooth < -_DEEPLY_SUNK_RAD) & widened(cut & (smooth > 0), 3 * fringe_px)
    spoilt = (mostly_outside & ~level) | ((at_cut > 0) & (beside(wide_misfit, 3, 0.1) | beside(moats)))
    depth_px = np.minimum(0.16 * objects.areas / np.maximum(lengths, sizes), lengths / 6)
    strip: Mask = (distances_px(cut) < depth_px[numbers]) & (numbers > 0)
    return slivers | strip | widened(objects.whole(spoilt) | moats, 4 / seen.binning)
