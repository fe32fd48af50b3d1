"""Where a map may lie on a wrong fringe order, which no error bar can express."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from recon.compute.device import as_array
from recon.model.grid.filters import blur, laplacian
from recon.model.specimen.substrate import substrate_rad
from recon.trust.objects import Mask, widened
from recon.trust.survey import Survey

ORDER_MISFIT = 0.04
"""A wrong fringe order leaves at least this `Survey.misfit`."""
GROSS_MISFIT = 0.35
_STANDS_OUT = 25  # times what noise and dust leave
_FOCUSING = 1.5  # Rays cross where the curvature would give this contrast.
_TURNING = 0.35  # the sine of a fringe's phase
_LEVEL_RAD, _TORN_RAD = 0.5, 2.0  # a rise over one fringe, and a bend at one pixel
_OPAQUE, _GREY_RAD = 0.35, 0.2
_MODULI = (0, 0.15, 0.3, 0.45, 0.6, 0.75)
_AS_ABSORBER = 0.08  # An absorber that leaves this share of an object's fringes could fit with other optics.
_RANGE_MARGIN_RAD = 0.3


def unfitted(survey: Survey) -> Mask:
    misfit = as_array(survey.misfit)
    missed = _has_order(survey) & (misfit > ORDER_MISFIT)
    failed = missed | (misfit > min(GROSS_MISFIT, max(ORDER_MISFIT, _STANDS_OUT * survey.misfit_floor)))
    if not survey.seen.rig.has_arm:  # Light that the map cannot account for sinks the substrate far around.
        sunk = as_array(survey.phase) < -2 * substrate_rad(survey.seen)
        failed = ndimage.binary_propagation(failed, mask=failed | sunk & ~survey.walled)
    marks = survey.with_objects(ndimage.binary_fill_holes(missed), 0.03) | survey.with_objects(failed, 0.3)
    # A wrong object that the frame cuts leaves no misfit where its light has gone beyond the edge.
    return marks | widened(marks & survey.border, 1.5 * survey.fringe_px)


def _has_order(survey: Survey) -> Mask:
    """Smooth relief without an arm has no fringe order to miss; there a misfit only widens the error bar.

    That ends for an object over a wave thick, or over half a wave if it focuses before the sensor.
    """
    objects, fringe_px = survey.objects, survey.fringe_px
    focusing = blur(survey.curvature, fringe_px / 3).abs_() * (fringe_px**2 / math.tau) > _FOCUSING
    waves = objects.greatest(as_array(survey.thickness)) / math.tau
    thick = objects.whole((waves > 1) | (waves > 0.5) & (objects.means(as_array(focusing)) > 0.05))
    return widened(survey.walled | thick, fringe_px) | survey.seen.rig.has_arm


def contested(survey: Survey) -> Mask:
    turning, rivalled = _past_a_turn(survey), survey.estimate.contested
    marks = turning if rivalled is None else turning | as_array(survey.crop(rivalled))
    summits: Mask = ndimage.binary_fill_holes(widened(turning, 1.2 * survey.fringe_px))
    return survey.with_objects(marks, 0.03) | summits


def _past_a_turn(survey: Survey) -> Mask:
    """With one colour and an arm, a slope that levels off at a fringe's turning point may in truth go on.

    Where a slope was wrongly turned back, the map may also tear.
    """
    model = survey.model
    if model.arm is None or len(survey.seen.wavenumbers) == 2 or len(model.arm) > 1:
        return np.zeros(survey.phase.shape, bool)
    sine = (survey.crop(survey.estimate.fields)[0].sgn() * model.arm[0, 0].sgn().conj()).imag
    raised = (survey.phase.abs() > 0.15) & ~survey.crop(survey.edges.cuts.any(0))
    level = torch.hypot(*torch.gradient(blur(survey.phase, 1.5))) * survey.fringe_px < _LEVEL_RAD
    torn = as_array(laplacian(survey.phase).abs() > _TORN_RAD) & ~widened(as_array(survey.plateaus), 4)
    marked: Mask = torn | as_array(blur((raised & level & (sine.abs() < _TURNING)).float(), 1.5) > 0.3)
    return marked


def like_an_absorber(survey: Survey) -> Mask:
    """With an arm, mark the plateaus whose light an absorber would give too, in every colour.

    An opaque one leaves just the reference's light. A grey one fits exactly if the arm's phase has the other
    sign, which turns the scattered wave by that phase.
    """
    model, fields = survey.model, survey.crop(survey.estimate.fields)
    if model.arm is None:
        return np.zeros(survey.phase.shape, bool)
    beyond = model.intensities(fields + model.arm)[0] - model.terms.reference_power[:, None, None]
    lost = (1 - fields) * (1 + model.arm[0]).sgn().conj().square()
    grey = (lost.angle().abs() < _GREY_RAD) & (lost.abs() < 1.1)
    alike = (beyond.abs() < _OPAQUE).all(0) | grey.all(0)
    level = as_array(alike & (survey.slope * survey.fringe_px < _LEVEL_RAD))
    suspects = survey.with_objects(survey.summits.whole(survey.summits.means(level) > 0.4), 0.3)
    return _fit_as_absorbers(survey, suspects) if suspects.any() else suspects


def _fit_as_absorbers(survey: Survey, suspects: Mask) -> Mask:
    """Keep the suspects whose fringes an absorber would make too, with either sign of the arm's phase."""
    model, seen, fields = survey.model, survey.seen, survey.estimate.fields
    assert model.arm is not None
    inside = seen.canvas.extend(survey.phase.new_tensor(suspects) * (survey.phase.abs() > _LEVEL_RAD))
    rest, unit = (model.at_sensor(f)[0] - model.arm[0] for f in (fields * (1 - inside), inside + 0 * fields))
    parts, count = ndimage.label(widened(suspects, survey.fringe_px))

    def errors(total: Tensor) -> NDArray[np.float64]:
        residual = blur(model.intensities(total) * model.power[0] - seen.planes[0], survey.fringe_px / 10)
        return np.stack(
            [np.bincount(parts.ravel(), plane.ravel(), count + 1) for plane in as_array(residual**2)]
        )

    arms = model.arm[0], model.arm[0].conj()
    absorbing = np.min([errors(rest + modulus * unit + arm) for modulus in _MODULI for arm in arms], 0)
    alike: Mask = suspects & (absorbing.sum(0) < _AS_ABSORBER * errors(rest + unit + arms[0]).sum(0))[parts]
    return alike


def out_of_range(survey: Survey) -> Mask:
    lowest, highest = survey.seen.rig.step_range_rad
    margin = _RANGE_MARGIN_RAD * (1 if len(survey.seen.wavenumbers) == 2 else -1)
    beyond = as_array((survey.phase < lowest - margin) | (survey.phase > highest + margin))
    return survey.objects.whole(survey.objects.means(beyond & survey.walled) > 0.3)
