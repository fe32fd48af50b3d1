"""Where the broad relief of a map is too loosely held to be measured."""

import numpy as np

from recon.compute.device import as_array
from recon.model.grid.filters import blur
from recon.model.specimen.substrate import substrate_rad
from recon.trust.errors import Errors
from recon.trust.objects import Mask, widened
from recon.trust.survey import Survey

# An error bar that rests on measured noise may reach this share of the thickness, within these bounds.
_MEASURED_SHARE, _MEASURED_RAD, _MEASURED_MOST = 0.22, 0.1, 0.7
# One that rests on guesses about what the frame does not show has longer tails.
_GUESSED_SHARE, _GUESSED_RAD, _GUESSED_MOST = 0.04, 0.05, 0.15
_VALLEYS_RAD = 0.1  # Between the valleys of a layer, the guesses are hemmed in.
_MOSTLY_UNSEEN = 0.65  # of an object; the rest of it then hangs on that part
_EVEN_LIGHT = 0.005  # the ripple under which a hologram shows its own illumination
_FOOT_RAD, _RIMLESS = (0.3, 0.7), 0.8  # The last is the slope there, over that half way up.


def too_uncertain(survey: Survey, errors: Errors) -> tuple[Mask, Mask]:
    """Return where the error bar is too wide, and where that is for what the frame does not show."""
    seen, relief, reach_px = survey.seen, survey.phase.abs(), 2 * survey.fringe_px
    allowed = _MEASURED_SHARE * blur(relief, survey.fringe_px / 2).maximum(relief)
    allowed.clamp_(max(_MEASURED_RAD, 1.5 * substrate_rad(seen)), _MEASURED_MOST)
    hemmed = bool(survey.valleys.any())
    guessable = (_GUESSED_SHARE * survey.thickness).clamp(
        _VALLEYS_RAD if hemmed else _GUESSED_RAD, _GUESSED_MOST
    )
    measured, guessed = as_array(errors.measured / allowed), as_array(errors.guessed / guessable)
    uncertain = np.hypot(measured, guessed) > 1
    unseen = uncertain & (2 * guessed > measured)
    unseen |= ~widened(~widened(unseen, reach_px), reach_px)  # with the slivers in between
    unseen |= survey.summits.whole(survey.summits.means(unseen) > _MOSTLY_UNSEEN)
    return uncertain, unseen | (not (seen.rig.has_arm or hemmed or bool(survey.substrate.any())))


def lost_feet(survey: Survey) -> Mask:
    """Without an arm, the tail of a rimless object dims the substrate as a stain or uneven light would."""
    seen, objects, phase = survey.seen, survey.objects, as_array(survey.phase)
    confusable = survey.estimate.specimen == "extinction" or (not seen.has_flat and seen.ripple > _EVEN_LIGHT)
    if seen.rig.has_arm or not (confusable and survey.estimate.shows_bare):
        return np.zeros(phase.shape, bool)
    top, slope, (lowest, highest) = objects.greatest(phase), as_array(survey.slope), _FOOT_RAD
    zones = (phase > lowest) & (phase < highest), abs(phase / top[objects.numbers].clip(1e-6) - 0.5) < 0.25
    foot, flank = (objects.means(slope * zone) / (objects.means(zone) + 1e-9) for zone in zones)
    whole = objects.means(survey.border) == 0
    rimless = whole & (top > 2 * highest) & (foot < _RIMLESS * flank) & (foot * survey.fringe_px < 2)
    return widened(objects.whole(rimless) & ~survey.walled, 2 * survey.fringe_px)
