"""Where the priors hold a map, as far as that follows from the hologram alone."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from recon.model.filters import blur
from recon.model.observation import Observation

# Beyond the frame nothing shows where the ground is. Without an arm, an object held there sinks within it.
_OUTSIDE, _FAR_OUTSIDE, _FAR_BEND = 0.03, 0.01, 0.1
_FAR_FRINGES = 2.0
_NEAR_CUT_FRINGES = 2.7
_FOOT_FRINGES = 0.45  # The hologram is astir about twice this far beyond an object's foot.


@dataclass(frozen=True, eq=False)
class Holds:
    """Weights from 0 to 1, on the canvas."""

    inside: Tensor
    calm: Tensor
    ground: Tensor
    bend: Tensor
    beside_cuts: Tensor
    """The ground near objects that the frame cuts.

    Without an arm, a hologram shows only a smooth map's Laplacian. What lies outside the frame can add any
    harmonic function, and only this ground tells how much.
    """


_known: WeakKeyDictionary[Observation, Holds] = WeakKeyDictionary()


def holds(seen: Observation) -> Holds:
    if seen not in _known:
        canvas, within = seen.canvas, seen.canvas.embed(torch.ones_like(seen.calm))
        far = (_beyond_px(seen) / (_FAR_FRINGES * seen.fresnel_px)).clamp_max_(1) * (not seen.rig.has_arm)
        inside = (within * (1 - _OUTSIDE) + _OUTSIDE) * _FAR_OUTSIDE**far
        calm, ground = (canvas.extend(weight) * inside for weight in (seen.calm, seen.ground))
        _known[seen] = Holds(inside, calm, ground, _FAR_BEND**far, canvas.embed(_beside_cuts(seen)))
    return _known[seen]


def _beyond_px(seen: Observation) -> Tensor:
    """Return each canvas pixel's distance from the frame."""
    canvas = seen.canvas
    y, x = (
        ((torch.arange(whole, device=seen.device) - first - (n - 1) / 2).abs() - (n - 1) / 2).clamp_min(0)
        for whole, first, n in zip(canvas.shape, canvas.corner, canvas.seen, strict=True)
    )
    return torch.hypot(y[:, None], x)


def _beside_cuts(seen: Observation) -> Tensor:
    if seen.rig.has_arm:
        return torch.zeros_like(seen.calm)
    stirred = seen.canvas.extend((seen.calm < 0.5).float())
    seen.canvas.crop(stirred).zero_()
    near = seen.canvas.crop(blur(stirred, _NEAR_CUT_FRINGES * seen.fresnel_px)).mul(4).clamp_max_(1)
    return near * (blur(seen.ground, _FOOT_FRINGES * seen.fresnel_px) > 0.04)
