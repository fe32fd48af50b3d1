"""The reasons not to trust part of a map, each with the pixels that it concerns and what would help."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage

from recon.compute.device import as_array
from recon.compute.waves import squared_modulus
from recon.model.grid.filters import blur, laplacian
from recon.model.specimen.substrate import substrate_rad
from recon.trust.errors import Errors
from recon.trust.objects import Mask, Objects, widened
from recon.trust.survey import Survey

# An error bar that rests on measured noise may reach this share of the thickness, within these bounds.
_MEASURED_SHARE, _MEASURED_RAD, _MEASURED_MOST = 0.22, 0.1, 0.7
# One that rests on guesses about what the frame does not show has longer tails.
_GUESSED_SHARE, _GUESSED_RAD, _GUESSED_MOST = 0.04, 0.05, 0.15
_VALLEYS_RAD = 0.1  # Between the valleys of a layer, the guesses are hemmed in.
ORDER_MISFIT = 0.04
"""A wrong fringe order leaves at least this `Survey.misfit`."""
GROSS_MISFIT = 0.35
_STANDS_OUT = 25  # times what noise and dust leave
_FOCUSING = 1.5  # the contrast that its curvature would give, in which rays cross
# The shares of the sample that may fail, and be flagged at all, before what is left has passed by chance.
_COMMON, _COMMON_TIED, _NEARLY_ALL = 0.5, 0.25, 0.85
_ARM, _STRAINED = ("power", "reference tilt", "wavefront"), 3  # prior widths
_DARK = 0.25
_TURNING = 0.35  # the sine of a fringe's phase
_LEVEL_RAD, _TORN_RAD = 0.5, 2.0  # a rise over one fringe, and a bend at one pixel
_RANGE_MARGIN_RAD = 0.3


class Flag(NamedTuple):
    pixels: Mask
    reason: str
    misfit: bool = False
    """Whether the fit has failed there."""


def clipped(survey: Survey) -> Flag:
    measured = blur((survey.seen.weights > 0).float().amax(0).mean(0), max(survey.fringe_px / 2, 2))
    return Flag(as_array(measured) < 0.5, "rests on clipped or missing pixels (shorten the exposure)")


def field_flags(survey: Survey) -> list[Flag]:
    """Those of the intensity and the fine phase, which need only a fit."""
    unfitted = widened(as_array(survey.misfit) > GROSS_MISFIT, survey.fringe_px / 2)
    return [clipped(survey), Flag(unfitted, "does not fit the hologram", True)]


def thickness_flags(survey: Survey, errors: Errors) -> Iterator[Flag]:
    seen, estimate, fringe_px = survey.seen, survey.estimate, survey.fringe_px
    relief = survey.phase.abs()
    smooth = as_array(blur(relief, fringe_px / 2))
    summits = Objects.of(as_array(relief), smooth, 0.7 * fringe_px)
    objects = summits.joined(smooth)

    def with_objects(marks: Mask, share: float) -> Mask:
        """A wrong fringe order spoils a whole object."""
        parted, joined = (each.whole(each.means(marks) > share) for each in (summits, objects))
        return widened(marks | parted | joined, 0.4 * fringe_px)

    missing = clipped(survey)
    yield missing._replace(pixels=with_objects(missing.pixels, 0.2))

    dark = blur(squared_modulus(survey.crop(estimate.fields)).amax(0), max(fringe_px / 4, 1.5)) < _DARK
    if estimate.freed is not None:
        dark |= survey.crop(estimate.freed)
    yield Flag(with_objects(as_array(dark), 0.05), "passes too little light to have a thickness")

    misfit = as_array(survey.misfit)
    edges = as_array(survey.crop(survey.edges.cuts.any(0)))
    walled = objects.whole(objects.means(as_array(survey.plateaus)) > 0.3)
    # Smooth relief without an arm has no fringe order to miss; there a misfit only widens the error bar.
    # That ends for an object over a wave thick, or over half a wave if it focuses before the sensor.
    focusing = blur(survey.curvature, fringe_px / 3).abs_() * (fringe_px**2 / math.tau) > _FOCUSING
    waves = objects.greatest(as_array(survey.thickness)) / math.tau
    thick = objects.whole((waves > 1) | (waves > 0.5) & (objects.means(as_array(focusing)) > 0.05))
    ordered = widened(walled | thick, fringe_px) | seen.rig.has_arm
    stands_out = misfit > max(ORDER_MISFIT, _STANDS_OUT * survey.misfit_floor)
    missed = ordered & (misfit > ORDER_MISFIT)
    unfitted = (misfit > GROSS_MISFIT) | missed | stands_out
    if not seen.rig.has_arm:  # Light that the map cannot account for sinks the substrate far around.
        sunk = as_array(survey.phase) < -2 * substrate_rad(seen)
        unfitted = ndimage.binary_propagation(unfitted, mask=unfitted | sunk & ~walled)
    yield Flag(
        with_objects(ndimage.binary_fill_holes(missed), 0.03) | with_objects(unfitted, 0.3),
        "does not fit the hologram (a second frame at another distance would help)",
        True,
    )

    contested = (
        np.zeros_like(edges) if estimate.contested is None else as_array(survey.crop(estimate.contested))
    )
    turning = _past_a_turn(survey)
    yield Flag(
        with_objects(contested | turning, 0.03)
        | ndimage.binary_fill_holes(widened(turning, 1.2 * fringe_px)),
        "fits as well on another fringe order (a second frame at another distance would help)",
    )

    lowest, highest = seen.rig.step_range_rad
    margin = _RANGE_MARGIN_RAD * (1 if len(seen.wavenumbers) == 2 else -1)
    beyond = as_array((survey.phase < lowest - margin) | (survey.phase > highest + margin))
    yield Flag(
        objects.whole(objects.means(beyond & walled) > 0.3),
        "reaches an end of the thickness range (set thickness_range_nm)",
    )

    allowed = (_MEASURED_SHARE * blur(relief, fringe_px / 2).maximum(relief)).clamp(
        max(_MEASURED_RAD, 1.5 * substrate_rad(seen)), _MEASURED_MOST
    )
    measured = as_array(errors.measured / allowed)
    least_rad = _VALLEYS_RAD if bool(survey.valleys.any()) else _GUESSED_RAD
    guessed = as_array(errors.guessed / (_GUESSED_SHARE * survey.thickness).clamp(least_rad, _GUESSED_MOST))
    uncertain = np.hypot(measured, guessed) > 1
    unseen = uncertain & (2 * guessed > measured)
    unseen |= ~widened(~widened(unseen, 2 * fringe_px), 2 * fringe_px)  # with the slivers in between
    if bool(survey.substrate.any()):
        yield Flag(unseen, "rests on light from beyond the frame's edge (move it into view)")
    else:
        yield Flag(
            unseen | (not (seen.rig.has_arm or bool(survey.valleys.any()))),
            "has no bare substrate to be measured from (move some into view)",
        )
    yield Flag(
        uncertain, "is too uncertain for its thickness (a second frame at another distance would help)"
    )


def common_faults(survey: Survey, flags: list[Flag]) -> Iterator[Flag]:
    """Flag the whole frame where its failures point to a cause that is common to all of it."""
    estimate, sample = survey.estimate, as_array(1 - survey.substrate)
    everywhere = np.ones(sample.shape, bool)

    def share(marks: list[Mask]) -> float:
        return float((np.any(marks, 0) * sample).sum() / (sample.sum() + 1e-9))

    # Without bare substrate, the arm's phase is known only through the sample.
    tied = survey.seen.rig.has_arm and not (estimate.bare is not None and bool(estimate.bare.any()))
    failed, flagged = (
        share([flag.pixels for flag in flags if flag.misfit]),
        share([flag.pixels for flag in flags]),
    )
    if failed > _COMMON or flagged > (_COMMON_TIED if tied else _NEARLY_ALL):
        yield Flag(everywhere, "is left out with it; check the distance and the calibration")
    parameters = survey.model.parameters
    if (
        survey.seen.rig.has_arm
        and float((parameters.deviations.abs() * (parameters.chosen(_ARM) > 0)).max()) > _STRAINED
    ):
        yield Flag(everywhere, "rests on a reference wave unlike the background's (record that again)")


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
    return as_array(blur((raised & level & (sine.abs() < _TURNING)).float(), 1.5) > 0.3) | torn
