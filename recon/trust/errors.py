"""The error bars of a thickness map, from all the causes that the model knows."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from recon.model.grid.filters import blur, resize, unbent
from recon.model.instrument.parts import WAVELENGTH_WIDTH
from recon.model.specimen.edges import AXES, curvature, rises
from recon.trust.soft_modes import soft_modes
from recon.trust.survey import Survey

# Relative standard uncertainties of the whole map. The first two are for a camera that nobody has measured.
_RESPONSE = 0.007  # Non-linearity and blur change the count of an arm's fringes by this much,
_CONTRAST = 0.014  # and without an arm, where the contrast is the measure, by this much more.
_MEASURED = 0.6  # the share of those two that is left once both causes have been measured
_NO_DARK, _NO_CROSSTALK = 0.025, 0.03
# The local error, per radian of each. They were set on simulated microscopes; see docs/accuracy.md.
_UNFITTED = 2.5
_TEXTURE = 0.5
_ROUGHNESS_RAD = 0.008
_CAUSTIC = 0.1


@dataclass(frozen=True, eq=False)
class Errors:
    """As `recon.uncertainty.ErrorModel`, in radians and within the frame on the observation's pixels."""

    scale: float
    relief: Tensor | None
    """(y, x): the error of smooth relief alone, where it differs from that of the step edges."""
    modes: Tensor
    local: Tensor
    correlation_px: float
    measured: Tensor
    """(y, x): the standard uncertainty from noise and misfit, without the scale or the edges' places."""
    guessed: Tensor
    """(y, x): the standard uncertainty from what the frame does not show."""


def thickness_errors(survey: Survey) -> Errors:
    seen, estimate, shape = survey.seen, survey.estimate, survey.seen.canvas.seen
    measured, guessed = (survey.phase.new_tensor(draws) for draws in soft_modes(survey))
    variance = (_UNFITTED * survey.unfitted) ** 2 + _ROUGHNESS_RAD**2
    # Detail near the limit of the optics is smoothed.
    variance += _TEXTURE**2 * blur(blur(survey.curvature, 1).square_(), 3)
    if not seen.rig.has_arm:
        # A thick object focuses its light, and a summit that focuses before the sensor reads too flat.
        variance += (_CAUSTIC * blur(survey.misfit, survey.fringe_px / 2) * survey.thickness**2) ** 2
    # An edge may lie anywhere within the pixels beside it.
    jump = torch.zeros_like(estimate.phase)
    for axis, rise, cuts in zip(AXES, rises(estimate.phase), survey.edges.cuts, strict=True):
        jump = jump.maximum(rise.abs_().mul_(cuts)).maximum(rise.roll(1, axis))
    scale, relief = _scale_errors(survey)
    return Errors(
        scale,
        relief,
        torch.cat([measured, guessed]),
        (variance + (0.3 * survey.crop(jump)) ** 2).sqrt(),
        max(survey.fringe_px / 4, 1),
        (variance + resize(measured.square().sum(0), shape)).sqrt(),
        resize(guessed.square().sum(0), shape).sqrt(),
    )


def _scale_errors(survey: Survey) -> tuple[float, Tensor | None]:
    """Without an arm, smooth relief is only known times the distance. The height of a step edge is not."""
    seen, rig, parts = survey.seen, survey.seen.rig, survey.model.parameters.parts
    mixed = len(rig.wavelengths_m) == 2 and rig.bayer_pattern is not None and rig.crosstalk is None
    unknown = math.hypot(_NO_DARK * (not seen.has_dark), _NO_CROSSTALK * mixed)
    left = _MEASURED if seen.optics.nonlinearity and seen.optics.blur_px2 else 1
    scale = math.hypot(WAVELENGTH_WIDTH, left * _RESPONSE, unknown * (0.3 if rig.has_arm else 1))
    if rig.has_arm:
        return scale, None
    scale, share = math.hypot(scale, left * _CONTRAST), parts["defocus"].width / abs(seen.distances_m[0])
    smooth = survey.crop(unbent(curvature(survey.estimate.phase, survey.linked)))
    smooth -= (smooth * (survey.substrate + 1e-4)).sum() / (survey.substrate + 1e-4).sum()
    if float((smooth - survey.phase).square().mean()) < 0.1 * float(survey.phase.square().mean()):
        return math.hypot(scale, share), None
    return scale, share * smooth
