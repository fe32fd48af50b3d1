"""Samples whose absorption does not follow their thickness, solved with a free modulus at each pixel."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from recon.compute.waves import squared_modulus
from recon.model.bench import Bench
from recon.model.filters import blur
from recon.model.forward import ForwardModel
from recon.solvers.estimate import Estimate, Work
from recon.solvers.fields import FieldSettings, fit_fields
from recon.solvers.joint.fitting.descent import CLOSE_TOLERANCE, Round, descend
from recon.solvers.joint.fitting.sample import Sample
from recon.solvers.joint.search.misfit import cost_map, fuse, grown, unexplained, unexplained_share
from recon.solvers.thickness import with_thickness

_RELAXING = Round(20, 0.15, 0.015, CLOSE_TOLERANCE)
_MOSTLY = 0.3
_DARKER = 0.85


def free_fields(model: ForwardModel, absorbing: bool) -> Work[Estimate]:
    """Fit each colour's field under a total variation whose weight follows the noise."""
    seen = model.observation
    noise = float(seen.weights.mean()) ** -0.5
    settings = FieldSettings(
        150, math.hypot(0.009, 0.6 * noise), max(0.07, noise), 1.5, absorbing=absorbing, momentum=0.9
    )
    start = yield from fit_fields(model, replace(settings, steps=60, weight=max(settings.weight, 0.03)))
    fields = yield from fit_fields(model, settings, start)
    return (yield from with_thickness(model, fields, absorbing))


def look_for_absorption(sample: Sample, bench: Bench) -> Work[Sample | None]:
    """Return the sample with a free modulus where it needs one, or None if free fields alone do better.

    `bench` is the one found before any sample was fitted.
    """
    seen, bad = sample.observation, unexplained(sample, CLOSE_TOLERANCE)
    everywhere = unexplained_share(sample, CLOSE_TOLERANCE) > _MOSTLY
    passed = blur(seen.values / sample.estimate().predicted().clamp_min(0.2), seen.fresnel_px / 2)
    dim = passed.amin((0, 1)) < _DARKER
    if not (everywhere or bool((seen.canvas.crop(bad) & dim).any())):
        return sample
    free = yield from free_fields(sample.model.at(bench) if everywhere else sample.model, False)
    if everywhere:
        relaxed, share = yield from _with_absorption(sample, free, None)
        return None if share > 0.5 else relaxed
    darker = blur(squared_modulus(free.fields), 1.5) < _DARKER**3 * blur(squared_modulus(sample.fields), 1.5)
    where = grown(darker.any(0) & grown(bad, seen.fresnel_px), 8 / seen.binning)
    if not bool(where.any()):
        return sample
    relaxed, _ = yield from _with_absorption(sample, free, where)
    return relaxed if int(unexplained(relaxed, CLOSE_TOLERANCE).sum()) < int(bad.sum()) / 2 else sample


def _with_absorption(held: Sample, free: Estimate, where: Tensor | None) -> Work[tuple[Sample, float]]:
    """Free the modulus of `held`, everywhere or only `where`, and take from `free` what it fits better.

    Also return the share of the hologram's fringes that `free` fits better.
    """
    movable = None if where is None else blur(where.float(), 2)
    ours = replace(held, absorption=torch.zeros_like(held.fields.real))
    theirs = replace(held.with_phase(free.phase), model=free.model)
    theirs = replace(
        theirs, absorption=1 - free.fields.abs() / theirs.unmixed().abs().clamp_min(0.05), mixed=free.fields
    )
    ours = yield from descend(ours, _RELAXING, ours.maps, movable)
    ours = yield from descend(ours, _RELAXING, ours.maps, movable)
    theirs = yield from descend(theirs, _RELAXING, theirs.maps)
    seen = held.observation
    change = cost_map(theirs, CLOSE_TOLERANCE) - cost_map(ours, CLOSE_TOLERANCE)
    better = seen.canvas.crop(blur(change, 2 * seen.fresnel_px)) < 0
    fringes = seen.contrast.sum((0, 1)) + 1e-9
    return fuse(ours, theirs, where, CLOSE_TOLERANCE)[0], float((fringes * better).sum() / fringes.sum())
