"""The reasons not to trust part of a map, each with the pixels that it concerns and what would help."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recon.compute.device import as_array
from recon.compute.waves import squared_modulus
from recon.model.grid.filters import blur
from recon.trust import broad, order
from recon.trust.errors import Errors
from recon.trust.objects import Mask, widened
from recon.trust.survey import Survey

_DARK, _DIM = 0.25, 0.6  # With one colour and an arm, a loss of light can pass for a delay.
# The shares of the sample that may fail, and be flagged at all, before what is left has passed by chance.
_COMMON, _COMMON_TIED, _NEARLY_ALL = 0.5, 0.25, 0.85
_ARM, _STRAINED = ("power", "reference tilt", "wavefront"), 3  # prior widths
_SECOND_FRAME = "(a second frame at another distance would help)"
_CLIPPED = "rests on clipped or missing pixels (shorten the exposure)"


class Flag(NamedTuple):
    pixels: Mask
    reason: str


def field_flags(survey: Survey) -> list[Flag]:
    """Those of the intensity and the fine phase, which need only a fit."""
    unfitted = widened(as_array(survey.misfit) > order.GROSS_MISFIT, survey.fringe_px / 2)
    return [Flag(_clipped(survey), _CLIPPED), Flag(unfitted, "does not fit the hologram")]


def thickness_flags(survey: Survey, errors: Errors) -> list[Flag]:
    unfitted, (uncertain, unseen) = order.unfitted(survey), broad.too_uncertain(survey, errors)
    flags = [
        Flag(survey.with_objects(_clipped(survey), 0.2), _CLIPPED),
        Flag(survey.with_objects(_dark(survey), 0.05), "passes too little light to have a thickness"),
        Flag(order.like_an_absorber(survey), "may only absorb (block the reference arm to tell)"),
        Flag(unfitted, f"does not fit the hologram {_SECOND_FRAME}"),
        Flag(order.contested(survey), f"fits as well on another fringe order {_SECOND_FRAME}"),
        Flag(
            broad.lost_feet(survey),
            "fades out with no rim, so its foot is lost (the reference arm would help)",
        ),
        Flag(order.out_of_range(survey), "reaches an end of the thickness range (set thickness_range_nm)"),
        Flag(unseen, "rests on light from beyond the frame's edge (move it into view)")
        if bool(survey.substrate.any())
        else Flag(unseen, "has no bare substrate to be measured from (move some into view)"),
        Flag(uncertain, f"is too uncertain for its thickness {_SECOND_FRAME}"),
    ]
    flagged = np.logical_or.reduce([flag.pixels for flag in flags])
    flags += [Flag(np.ones_like(flagged), reason) for reason in _common_faults(survey, unfitted, flagged)]
    return flags


def _clipped(survey: Survey) -> Mask:
    measured = blur((survey.seen.weights > 0).float().amax(0).mean(0), max(survey.fringe_px / 2, 2))
    return as_array(measured) < 0.5


def _dark(survey: Survey) -> Mask:
    estimate, seen = survey.estimate, survey.seen
    least = _DIM if seen.rig.has_arm and len(seen.wavenumbers) == 1 else _DARK
    dark = blur(squared_modulus(survey.crop(estimate.fields)).amax(0), max(survey.fringe_px / 4, 1.5)) < least
    return as_array(dark if estimate.freed is None else dark | survey.crop(estimate.freed))


def _common_faults(survey: Survey, unfitted: Mask, flagged: Mask) -> Iterator[str]:
    """Yield the reasons to doubt the whole frame."""
    sample, has_arm = as_array(1 - survey.substrate), survey.seen.rig.has_arm
    failed, doubted = ((marks * sample).sum() / (sample.sum() + 1e-9) for marks in (unfitted, flagged))
    # Without bare substrate, the arm's phase is known only through the sample.
    tied = has_arm and not survey.estimate.shows_bare
    if failed > _COMMON or doubted > (_COMMON_TIED if tied else _NEARLY_ALL):
        yield "is left out with it; check the distance and the calibration"
    parameters = survey.model.parameters
    if has_arm and float((parameters.deviations.abs() * (parameters.chosen(_ARM) > 0)).max()) > _STRAINED:
        yield "rests on a reference wave unlike the background's (record that again)"
