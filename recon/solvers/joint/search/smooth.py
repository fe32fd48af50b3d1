"""Starts for smooth objects, however thick."""

from dataclasses import replace

import torch
from scipy import ndimage
from torch import Tensor

from recon.compute.waves import squared_modulus
from recon.model.filters import blur
from recon.solvers.estimate import Work
from recon.solvers.joint.fitting.descent import RoughRound, descend_roughly
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.labels import semi_global

PYRAMID = (
    RoughRound(15, 16, 16),
    RoughRound(20, 8, 8),
    RoughRound(20, 4, 8),
    RoughRound(16, 2, 4),
    RoughRound(8, 0, 2),
)
SHARPENING = (RoughRound(12, 4, 8), RoughRound(12, 2, 4), RoughRound(8, 0, 2))
_CONE_RAD_PER_PX = 0.2
_PATH_STEP_RAD = 0.35
_FIRST_STAIN = 0.03
_PATH_ERROR, _PATH_MODULUS = 0.25, 0.3


def smooth_start(empty: Sample) -> Work[Sample]:
    """Without an arm, blurred holograms obey ray optics and have one minimum, from which the fringes follow.

    With an arm, the path of the light at the sensor is close to the thickness.
    """
    has_arm = empty.observation.rig.has_arm
    sample = (yield from path_start(empty)) if has_arm else _stained(empty)
    for plan in SHARPENING if has_arm else PYRAMID:
        # While the map is still flat, a free stain would grow until it alone explained the missing light.
        sample = yield from descend_roughly(sample, plan, () if plan is PYRAMID[0] else empty.first_unknowns)
    return sample


def unfolded_start(empty: Sample, first: Sample) -> Work[Sample]:
    """With an arm, read the path again as a correction to a cone on each object of the `first` start.

    About some heights both colours' fringes nearly mirror, so that a summit fits almost as well as a crater.
    """
    seen = empty.observation
    raised = ndimage.binary_fill_holes((first.phase > 1).cpu().numpy())
    depth_px = first.phase.new_tensor(ndimage.distance_transform_edt(raised) * seen.binning)
    sample = empty.with_phase(blur(first.phase.clamp(0, 1) + _CONE_RAD_PER_PX * depth_px, 4 / seen.binning))
    correction = yield from path_correction(sample, torch.ones_like(sample.phase))
    sample = sample.with_phase(sample.phase + correction)
    for plan in SHARPENING:
        sample = yield from descend_roughly(sample, plan, empty.first_unknowns)
    return sample


def path_correction(sample: Sample, movable: Tensor) -> Work[Tensor]:
    """Return what the path at the sensor adds to a guess whose slopes are about right."""
    seen = sample.observation
    paths = torch.arange(-24, 19, device=seen.device) * _PATH_STEP_RAD
    heights = (paths[:, None] + seen.canvas.crop(sample.phase)[:, None]).abs_().clamp_max_(1)
    bias = heights.mul_(0.05 + 3 * seen.ground[:, None])
    bias.addcmul_(3 * (1 - seen.canvas.crop(movable)[:, None]), paths.abs()[:, None])
    return movable * (yield from _path_at_sensor(sample, paths, bias))


def _stained(empty: Sample) -> Sample:
    """Light missing from the hologram was absorbed. Unless stain accounts for it, it passes for a hollow."""
    if empty.stain is None:
        return empty
    seen = empty.observation
    busy = 1 - seen.calm
    missing = ((1 - seen.planes[0] / empty.model.power[0]) * busy).sum((1, 2)) / (busy.sum() + 1)
    return replace(empty, stain=_FIRST_STAIN * missing.clamp_min(0) / missing.max().clamp_min(0.05))


def path_start(empty: Sample) -> Work[Sample]:
    seen = empty.observation
    paths = torch.arange(-6, 70, device=seen.device) * _PATH_STEP_RAD
    sizes = paths.abs()[:, None]
    bias = 0.02 * sizes + 0.3 * (paths < 0)[:, None] + 3 * seen.ground[:, None] * sizes.clamp_max(1)
    return empty.with_phase((yield from _path_at_sensor(empty, paths, bias)))


def _path_at_sensor(sample: Sample, paths: Tensor, bias: Tensor) -> Work[Tensor]:
    """Return, on the canvas, the one of `paths` to add to the sample's own at each pixel of the sensor.

    Both colours share one ray pattern a·exp(i·k·S), with a near the sample's own, so two intensities tell S.
    `bias` is added to the (y, path, x) costs.
    """
    model, seen = sample.model, sample.observation
    assert model.arm is not None
    own = model.at_sensor(sample.fields)[0] - model.arm[0]
    excess = blur(seen.planes[0] / model.power[0], 1 / seen.binning) - squared_modulus(model.arm[0])
    modulus = blur(squared_modulus(own).mean(0), 3 / seen.binning).clamp(0.3, 9).sqrt()
    arms = model.arm[0] * own.sgn().conj() * modulus
    excess -= modulus**2
    # The error and its rate with the modulus are both linear in 1, cos k·S and sin k·S.
    turn = seen.wavenumbers[:, 0] * paths
    waves = torch.stack([torch.ones_like(turn), turn.cos(), turn.sin()], 1)
    products = (waves[:, :, None] * waves[:, None]).flatten(0, 2).T.expand(len(modulus), -1, -1)
    error = torch.stack([excess, -2 * arms.real, -2 * arms.imag], 1)
    by_modulus = torch.cat([2 * modulus.square().expand_as(error[:, :1]), -error[:, 1:]], 1)
    squares, overlap, leverage = (
        torch.bmm(products, (first[:, :, None] * second[:, None]).flatten(0, 2).transpose(0, 1))
        for first, second in ((error, error), (error, by_modulus), (by_modulus, by_modulus))
    )
    # The best modulus is taken at each pixel, to first order.
    costs = squares.sub_(overlap.square_().div_(leverage.add_((_PATH_ERROR / _PATH_MODULUS) ** 2)))
    costs = costs.div_(4 * _PATH_ERROR**2).clamp_min_(0).log1p_().mul_(2).add_(bias)
    del overlap, leverage
    yield sample.estimate
    labels = yield from semi_global(costs, 0.12, 12)
    return blur(seen.canvas.extend(paths[labels]), 3 / seen.binning)
