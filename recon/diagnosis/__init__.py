"""Why a hologram does not fit. Each slip that the operator may have made is undone in turn, and fitted."""

import math
from collections.abc import Callable
from dataclasses import replace

import torch

from recon.capture import Capture, is_rgb
from recon.diagnosis.slips import Slip, other_distances, slips
from recon.errors import InputError
from recon.model.crop import busiest_place
from recon.model.estimate import Estimate
from recon.model.losses import unexplained_rms
from recon.model.observation import Observation, observe
from recon.settings import Region, Settings
from recon.solvers.backprop import refocused
from recon.solvers.fields import FieldSettings, fit_fields
from recon.solvers.joint import coarse, thickness_map
from recon.solvers.joint.tuning import POLISH
from recon.solvers.steps import Work, veiled
from recon.trust import Judgement

_SIDE_PX, _SIDE_FRINGES = 256, 17
_FINALISTS = 2


def confirmed_slip(
    capture: Capture, context: Region, estimate: Estimate, judgement: Judgement
) -> Work[str | None]:
    """Return the cause, if undoing it explains the hologram better. `estimate` is that of `context`."""
    fitted, seen = estimate.start or estimate, estimate.model.observation
    part = busiest_place(seen, max(_SIDE_PX // seen.binning, round(_SIDE_FRINGES * seen.fresnel_px)))
    x, y, width, height = (value * seen.binning for value in part)
    capture = _cut(capture, Region(context.x + x, context.y + y, width, height))
    possible = list(slips(capture, fitted.specimen))
    finalists = [slip for slip in possible if slip.is_evident]
    if cause := (yield from _first_confirmed(finalists, capture, fitted, part)):
        return cause
    if not judgement.suspect:
        return None
    others = [*(slip for slip in possible if not slip.is_evident), *other_distances(capture, seen.device)]
    if fitted.has_thickness and (judgement.trusted is None or not bool(judgement.trusted.any())):
        others = [slip._replace(bar=slip.bar**0.5) for slip in others]  # Naming a cause then hatches nothing.
    finalists = yield from _promising(capture, others, seen.device)
    return (yield from _first_confirmed(finalists, capture, fitted, part))


def _first_confirmed(
    finalists: list[Slip], capture: Capture, fitted: Estimate, part: Region
) -> Work[str | None]:
    if not finalists:
        return None
    device = fitted.phase.device
    if fitted.has_thickness:
        left = unexplained_rms(fitted, part)
    else:
        left = yield from _left_by(_clear_fit, capture, device)
    for slip in finalists:
        if (yield from _left_by(_clear_fit, slip.mended, device)) < slip.bar * left:
            return slip.cause
    return None


def _promising(capture: Capture, possible: list[Slip], device: torch.device) -> Work[list[Slip]]:
    """The quick fit shows about the root of the gain that a full one would."""
    left, ranked = (yield from _left_by(_quick_fit, capture, device)), []
    for slip in possible:
        share = (yield from _left_by(_quick_fit, slip.mended, device)) / left
        if share < slip.bar**0.5:
            ranked.append((share / slip.bar, slip))
    return [slip for _, slip in sorted(ranked, key=lambda entry: entry[0])[:_FINALISTS]]


def _left_by(
    fit: Callable[[Observation], Work[Estimate]], capture: Capture, device: torch.device
) -> Work[float]:
    try:
        seen = observe(capture, Region(0, 0, *capture.shape[::-1]), device)
    except InputError:  # A wrong Bayer order can leave one colour without light.
        return math.inf
    return unexplained_rms((yield from fit(coarse(seen)))) + 1e-9


def _cut(capture: Capture, place: Region) -> Capture:
    """Return this part of the first frame, from an even pixel on, which keeps the Bayer order."""
    slices = place._replace(x=place.x // 2 * 2, y=place.y // 2 * 2).slices
    index = slices if is_rgb(capture.frames[0].pixels) else (..., *slices)
    return replace(capture, frames=capture.frames[:1]).with_pixels(lambda pixels: pixels[index])


def _quick_fit(seen: Observation) -> Work[Estimate]:
    """Fit a clear sample of flat pieces, to each colour alone."""
    model = refocused(seen).model
    fields = yield from fit_fields(
        model, FieldSettings(50, 0.05 * min(1, seen.strength / 0.3), clearness=0.5)
    )
    return Estimate(model, fields.sgn(), fields[0].real)


def _clear_fit(seen: Observation) -> Work[Estimate]:
    """Absorption could stand in for most slips, so none is allowed."""
    found = yield from veiled(thickness_map(seen, Settings(sample="phase"), 1, rounds=POLISH[:1]), None)
    assert isinstance(found, Estimate)
    return found
