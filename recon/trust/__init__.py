"""Which parts of a result can be measured, how well, and one line that says why."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from recon.model.estimate import Estimate
from recon.settings import Region, Settings
from recon.trust.errors import Errors, thickness_errors
from recon.trust.flags import Flag, field_flags, thickness_flags
from recon.trust.objects import Mask
from recon.trust.recording import fatal_fault, likely_fault
from recon.trust.survey import Survey

_PREVIEW = "Preview only, not quantitative: back-propagation leaves the twin image in."
_STOPPED = "Stopped early, so not quantitative: the map is not polished."
_FOR_COMPARISON = "Not quantitative: this method gives phase and intensity, but no thickness to measure."
_FREE = "Not quantitative: the sample absorbs too much for a thickness to be measured."
_ABSORBING = "The sample is taken to absorb only, so it has no thickness."
_SUSPECT_MISFIT = 0.03
_PULLED = 3  # A fit that moves the distance by more prior widths has not reached it.


class Judgement(NamedTuple):
    """Masks lie within the frame, on the pixels of the estimate's observation; None trusts nothing."""

    verdict: str
    trusted: Tensor | None = None
    field_trusted: Tensor | None = None
    quantitative: bool = True
    errors: Errors | None = None
    suspect: bool = False
    """Whether the fit is so poor, or proves so little, that a slip in the settings should be looked for."""
    flags: tuple[tuple[str, list[Flag]], ...] = ()
    """Each mask's name, with the reasons that decided it."""

    def overruled(self, cause: str) -> "Judgement":
        return self._replace(verdict=f"Untrusted: {cause}.", trusted=None, field_trusted=None, suspect=False)


UNFINISHED = Judgement("Still working.", quantitative=False)


def judge(estimate: Estimate, settings: Settings, wanted: Region, stopped: bool) -> Judgement:
    """`wanted` is the part of the observation that the verdict speaks of; `stopped` marks a run cut short."""
    seen = estimate.model.observation
    if settings.method == "backprop":
        everywhere = torch.ones_like(seen.planes[0, 0], dtype=torch.bool)
        return Judgement(_PREVIEW, everywhere, everywhere, False)
    judgement = _judge_fit(estimate, settings, wanted, stopped)
    if fault := fatal_fault(seen):
        return judgement.overruled(fault)
    distance_m, stated_m = estimate.model.distances_m[0], seen.distances_m[0]
    if abs(distance_m - stated_m) > _PULLED * estimate.model.parameters.parts["defocus"].width:
        cause = f"the fit pulls the distance far from {seen.rig.distance_m * 1e3:.3g} mm; find the focus"
        return judgement.overruled(cause)._replace(suspect=not stopped)
    if judgement.suspect and (fault := likely_fault(seen)):
        return judgement._replace(verdict=f"{judgement.verdict} {fault}")
    return judgement


def _judge_fit(estimate: Estimate, settings: Settings, wanted: Region, stopped: bool) -> Judgement:
    seen = estimate.model.observation
    part = Region(*(value // seen.binning for value in wanted)).slices
    survey = Survey(estimate)
    of_fields = "field_trusted", field_flags(survey)
    unfitted, reasons = _tallied(of_fields[1], part)
    field_trusted = torch.from_numpy(~unfitted).to(seen.device)
    fitted = estimate.start or estimate
    if stopped or not fitted.has_thickness:
        fields = (
            f"Intensity and phase are untrusted in part: {'; '.join(reasons)}."
            if reasons
            else "Intensity and fine phase can be read."
        )
        absorbing = settings.sample == "absorbing" and not stopped
        comparing = settings.method == "cs" or settings.preset == "paper"
        first = _STOPPED if stopped else _ABSORBING if absorbing else _FOR_COMPARISON if comparing else _FREE
        return Judgement(
            f"{first} {fields}", None, field_trusted, absorbing, suspect=not stopped, flags=(of_fields,)
        )

    survey = survey if fitted is estimate else Survey(fitted)
    errors = thickness_errors(survey)
    moved = survey.crop(estimate.phase) - survey.phase  # by a network that went on from the fitted map
    errors = replace(
        errors, local=torch.hypot(errors.local, moved), measured=torch.hypot(errors.measured, moved)
    )
    doubted, reasons = _tallied(flags := thickness_flags(survey, errors), part)
    trusted = torch.from_numpy(~doubted).to(seen.device)
    weight = survey.phase.square().clamp_max(1) + 1e-3
    suspect = float((survey.misfit * weight).sum() / weight.sum()) > _SUSPECT_MISFIT
    verdict = " ".join([_headline(doubted[part], reasons), *_assumptions(survey, trusted)])
    return Judgement(verdict, trusted, field_trusted, True, errors, suspect, (of_fields, ("trusted", flags)))


def _tallied(flags: list[Flag], part: tuple[slice, slice]) -> tuple[Mask, list[str]]:
    """Return all that is flagged, and each reason with the share of the `part` that it adds."""
    flagged, reasons = np.zeros_like(flags[0].pixels), []
    for pixels, reason in flags:
        if share := float((pixels & ~flagged)[part].mean()):
            reasons.append(f"{'under 1' if share < 0.01 else math.ceil(100 * share - 1e-6)}% {reason}")
        flagged |= pixels
    return flagged, reasons


def _headline(doubted: Mask, reasons: list[str]) -> str:
    if not reasons:
        return "Trusted: the whole map holds within its uncertainty."
    return f"Untrusted{'' if doubted.all() else ' in part'}: {'; '.join(reasons)}."


def _assumptions(survey: Survey, trusted: Tensor) -> list[str]:
    """Return what the trusted numbers are counted from."""
    seen, sentences = survey.seen, []
    if not bool(trusted.any()):
        return []
    if bool((survey.crop(survey.edges.cuts.any(0)) & trusted).any()):
        lowest, highest = (round(value_m * 1e9) for value_m in seen.rig.step_range_m)
        sentences.append(f"Step edges are taken to lie between {lowest} and {highest} nm.")
    if not bool(survey.substrate.any()):
        sentences.append("No bare substrate is in view, so thickness is counted from the thinnest places.")
    if abs((distance_m := survey.model.distances_m[0]) / seen.distances_m[0] - 1) > 0.01:
        sentences.append(f"The distance was refined to {seen.rig.uncollimated_m(distance_m) * 1e3:.4g} mm.")
    return sentences
