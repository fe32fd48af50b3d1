"""Starts for smooth objects, however thick."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from recon.model.filters import blur
from recon.solvers.estimate import Work
from recon.solvers.joint.fitting.descent import RoughRound, descend_roughly
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.labels import semi_global

PYRAMID = (RoughRound(15, 16, 16), RoughRound(20, 8, 8), RoughRound(20, 4, 8), RoughRound(16, 2, 4), RoughRound(8, 0, 2))
SHARPENING = (RoughRound(12, 4, 8), RoughRound(12, 2, 4), RoughRound(8, 0, 2))
_PATH_RANGE_RAD, _PATH_LABELS = (-2.0, 24.0), 72
_PATH_ERROR, _PATH_MODULUS = 0.25, 0.3


def smooth_start(empty: Sample) -> Work[Sample]:
    """Without an arm, blurred holograms obey ray optics and have one minimum, from which the fringes follow.

    With an arm, the path of the light at the sensor is close to the thickness.
    """
    sample, rounds = (path_start(empty), SHARPENING) if empty.observation.rig.has_arm else (empty, PYRAMID)
    for plan in rounds:
        sample = yield from descend_roughly(sample, plan, () if empty.stain is None else ("stain",))
    return sample


def path_start(empty: Sample) -> Sample:
    seen = empty.observation
    return empty.with_phase(blur(seen.canvas.extend(_path_at_sensor(empty)), 3 / seen.binning))


def _path_at_sensor(sample: Sample) -> Tensor:
    """Both colours share one ray pattern a·exp(i·k·S), with a near 1; return the S that gives the intensities."""
    model, seen = sample.model, sample.observation
    model.bench = sample.bench
    assert model.arm is not None
    paths = torch.linspace(*_PATH_RANGE_RAD, _PATH_LABELS, device=seen.device)
    delay = seen.wavenumbers[:, 0] * paths
    excess = blur(seen.planes[0] / model.power[0], 1.6 / seen.binning) - 1 - model.arm[0].abs().square()
    squares = overlap = torch.zeros((), device=seen.device)
    leverage = squares + (_PATH_ERROR / _PATH_MODULUS) ** 2
    for arm, left, turn in zip(model.arm[0], excess, delay, strict=True):
        cross = (2 * arm.real[:, None] * turn.cos()[:, None]).addcmul_(arm.imag[:, None], 2 * turn.sin()[:, None])
        error, by_modulus = left[:, None] - cross, cross.add_(2)
        squares, overlap = squares.addcmul(error, error), overlap.addcmul(error, by_modulus)
        leverage = leverage.addcmul(by_modulus, by_modulus)
    # The modulus is integrated out, to first order.
    costs = squares.sub_(overlap.square_().div_(leverage)).div_(_PATH_ERROR**2).add_(leverage.log_())
    costs = costs.div_(4).clamp_min_(0).log1p_().mul_(2)
    costs += (0.02 * paths.abs() + 0.3 * (paths < -0.2))[:, None]
    costs += seen.calm[:, None] * paths.abs().clamp_max(1)[:, None]
    return paths[semi_global(costs, 0.3, 12)]
