"""Numerical focus, for clear and absorbing samples alike."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from recon.capture import Capture
from recon.compute.device import pick_device
from recon.compute.waves import phasor, squared_modulus
from recon.errors import DuoHoloError
from recon.model.alignment.levels import aligned
from recon.model.alignment.peaks import peaks
from recon.model.alignment.reference import possible_references, with_references
from recon.model.alignment.rings import Focus, ring_focus
from recon.model.crop import busiest_region
from recon.model.grid.filters import blur
from recon.model.grid.propagate import axial_per_m
from recon.model.observation import Observation, observe, surroundings
from recon.settings import Region
from recon.solvers.fields import FieldSettings, fit_fields
from recon.solvers.steps import finish

__all__ = ["Focus", "TooSmooth", "find_focus"]

_WINDOW_PX = 512
_AGREEMENT = 0.07
_TWIN_FREE = FieldSettings(50, 0.03, momentum=0.9)


class TooSmooth(DuoHoloError):
    """The hologram does not show its distance."""


def find_focus(capture: Capture, region: Region | None = None, device: str | None = None) -> Focus:
    """Search within a factor of two of the hologram's stated distance, in `region` or the busiest part.

    Sharp detail gives the distance by its rings. A strong, rounded object such as a bead does not, and is
    sharpest at its own focal spot; it is in focus where it only takes light away.
    """
    surroundings(capture, region)  # refuses a region beyond the frame
    capture = replace(capture, frames=capture.frames[:1])
    seen = observe(capture, region or busiest_region(capture, _WINDOW_PX), pick_device(device))
    focus, uncollimated_m = _focus_of(seen.binned(seen.spare_binning)), seen.rig.uncollimated_m
    distances_m = np.array([uncollimated_m(distance_m) for distance_m in focus.distances_m])
    return replace(focus, distance_m=uncollimated_m(focus.distance_m), distances_m=distances_m)


def _focus_of(seen: Observation) -> Focus:
    rings = ring_focus(seen)
    if rings.sharp:
        return _sharpened(seen, rings)
    focus = _sharpest(seen)
    for span in (0.3, 0.08):
        focus = _most_passive(replace(seen, distances_m=(focus.distance_m,)), span)
    # Rings too few to stand alone still correct this. Passivity reads short at edges, where the rings are
    # right; at rounded objects it reads long, and the rings about as much short.
    ratio = rings.distance_m / focus.distance_m
    if abs(ratio - 1) < _AGREEMENT:
        agreed = replace(rings, distance_m=focus.distance_m * max(ratio, (1 + ratio) / 2), sharp=ratio > 1)
        return _sharpened(seen, agreed) if agreed.sharp else agreed
    return focus


def _scan(
    fields: Tensor, seen: Observation, moves_m: NDArray[np.float64], score: Callable[[Tensor], Tensor]
) -> NDArray[np.float64]:
    """Score the fields after carrying them back by each distance."""
    axial = axial_per_m((fields.shape[1], fields.shape[2]), seen.pitch_m, seen.rig, seen.device)
    spectrum, turn = torch.fft.fft2(fields) * axial.isfinite(), (-2 * math.pi * axial).nan_to_num().float()
    return (
        torch.stack([score(torch.fft.ifft2(spectrum * phasor(turn * move))) for move in moves_m.tolist()])
        .double()
        .cpu()
        .numpy()
    )


def _summit_m(distances_m: NDArray[np.float64], scores: NDArray[np.float64], best: int) -> float:
    """Place the peak between the steps by a parabola."""
    best = min(max(best, 1), len(scores) - 2)
    before, here, after = scores[best - 1 : best + 2]
    offset = np.clip((after - before) / (2 * max(2 * here - before - after, 1e-12)), -1, 1)
    return float(np.interp(best + offset, np.arange(len(scores)), distances_m))


def _sharpened(seen: Observation, rings: Focus) -> Focus:
    """Few rings give a broad peak, up to 3% off. It is averaged with where the finest detail is sharpest."""
    if not rings.allows(0.035):
        return rings
    distances_m = rings.distance_m * np.linspace(0.965, 1.035, 8)
    finest = seen.planes[0] - blur(seen.planes[0], 1)
    scores = _scan(
        finest, seen, distances_m, lambda there: squared_modulus(there).sum(0).square().mean().log()
    )
    best = int(scores.argmax())
    if best in (0, len(scores) - 1):
        return rings
    return replace(rings, distance_m=(rings.distance_m + _summit_m(distances_m, scores, best)) / 2)


def _sharpest(seen: Observation) -> Focus:
    """Return where the back-propagated gradient is most concentrated."""

    def kurtosis(fields: Tensor) -> Tensor:
        slopes = (
            squared_modulus(fields.diff(dim=1)[:, :, 1:]) + squared_modulus(fields.diff(dim=2)[:, 1:])
        ).sum(0)
        return (slopes.square().mean() / slopes.mean().square().clamp_min(1e-30)).clamp_min(1).log()

    seen = seen.binned(2 if seen.fresnel_px > 16 and seen.binning < 4 else 1)
    ratios = np.geomspace(0.33, 2.2, 56)
    distances_m = seen.distances_m[0] * ratios
    scores = _scan(seen.planes[0] - blur(seen.planes[0], 2 * seen.fresnel_px), seen, distances_m, kurtosis)
    found = peaks(scores)
    if not found or found[0].prominence < 0.04:
        raise TooSmooth("The sample shows no detail sharp enough to focus on; keep the calibrated distance.")
    return Focus(_summit_m(distances_m, scores, found[0].place), distances_m, scores, False)


def _most_passive(seen: Observation, span: float) -> Focus:
    """Remove the twin image, then find where the modulus is smoothest and least exceeds the illumination."""
    model = aligned(seen)
    if seen.rig.has_arm:
        model = with_references(model, possible_references(model, 1)[0])
    fields = finish(fit_fields(model, _TWIN_FREE))

    def passivity(there: Tensor) -> Tensor:
        modulus = squared_modulus(seen.canvas.crop(there)).sqrt_()
        gain, ripple = (modulus - 1.05).clamp_min_(0).mean(), (modulus - blur(modulus, 1.5)).abs_().mean()
        return -(gain + 1e-9).log() - 3 * ripple.log()

    distances_m = seen.distances_m[0] * np.exp(np.linspace(-span, span, 13))
    scores = _scan(fields, seen, distances_m - seen.distances_m[0], passivity)
    return Focus(_summit_m(distances_m, scores, int(scores.argmax())), distances_m, scores, False)
