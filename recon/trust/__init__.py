"""Which parts of a result can be measured, and one line that says why."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from recon.model.alignment.rings import Focus, ring_focus
from recon.model.filters import blur
from recon.model.observation import Observation
from recon.settings import Region, Settings
from recon.solvers.estimate import Estimate
from recon.trust.doubts import doubts
from recon.trust.objects import Mask

_PREVIEW = "Preview only, not quantitative: back-propagation leaves the twin image in."
_NO_FRINGES = "Untrusted: no fringes stand above the noise. Check the sample and the exposure."
_STOPPED = "Stopped early, so not quantitative: the map is not polished."
_FOR_COMPARISON = (
    "Not quantitative: this method can fit the hologram and yet read wide or thick objects too thin."
)


class Judgement(NamedTuple):
    trusted: Tensor | None
    """On the estimate's canvas; None trusts nothing."""
    verdict: str
    quantitative: bool = True


UNFINISHED = Judgement(None, "Still working.", False)


def judge(estimate: Estimate, settings: Settings, wanted: Region, stopped: bool) -> Judgement:
    """`wanted` is the part of the observation that the verdict speaks of; `stopped` marks a run cut short."""
    seen = estimate.model.observation
    if settings.method == "backprop":
        return Judgement(torch.ones_like(estimate.phase, dtype=torch.bool), _PREVIEW, False)
    if _only_noise(seen):
        return Judgement(None, _NO_FRINGES)

    x, y, width, height = (value // seen.binning for value in wanted)
    doubted = np.zeros(seen.canvas.seen, bool)
    reasons = []
    for reason, pixels in _all_doubts(estimate).items():
        if share := float((pixels & ~doubted)[y : y + height, x : x + width].mean()):
            reasons.append(f"{_percent(share)} {reason}")
        doubted |= pixels
    busy = seen.calm.cpu().numpy() < 0.5
    failed = (doubted & busy).sum() / max(busy.sum(), 1)
    rings = ring_focus(seen)
    distance_m = seen.distances_m[0] * (1 + float(estimate.bench.placement[0, 0]))
    # Rounded objects have misleading rings, so these speak only where the fit has failed or proves little.
    suspect = failed > 0.55 or (estimate.free_modulus and (rings.sharp or failed > 0.02))
    if suspect and rings.rules_out(distance_m):
        found, stated = (f"{value_m * 1e3:.3g} mm" for value_m in (rings.distance_m, seen.distances_m[0]))
        return Judgement(None, f"Untrusted: the fringes put the distance near {found}, not {stated}.")
    if failed > (0.35 if estimate.free_modulus else 0.7):
        doubted |= busy  # When so much of the sample fails, the cause is likely common to all of it.
        reasons.append("so the rest of the sample is left out too; check the distance")
    comparing = settings.sample != "absorbing" and (settings.method == "cs" or settings.preset == "paper")
    caveats = [_FOR_COMPARISON] if comparing else [_STOPPED] if stopped else []
    sentences = caveats + ([f"Untrusted in part: {'; '.join(reasons)}."] if reasons else [])
    sentences = sentences or ["Trusted: the whole map fits the hologram."]
    sentences += _assumptions(estimate, settings, rings)
    trusted = seen.canvas.extend(torch.from_numpy(~doubted).to(seen.device).float()) > 0
    return Judgement(trusted, " ".join(sentences), not caveats)


def _only_noise(seen: Observation) -> bool:
    """Whether a noisy frame varies no more from place to place than its noise accounts for."""
    if not seen.is_noisy:
        return False
    variance = 1 / seen.weights.mean((2, 3), keepdim=True)
    smooth = blur(seen.planes, 1.5)
    activity = blur((smooth - blur(smooth, 12)).square() / variance, 5)[..., 4:-4, 4:-4]
    activity *= 4 * math.pi * 1.5**2  # Noise alone now gives 1.
    return float(activity.mean((0, 1)).max()) < 4


def _all_doubts(estimate: Estimate) -> dict[str, Mask]:
    merged: dict[str, Mask] = {}
    for pixels, reason in (*doubts(estimate), *(doubts(estimate.start) if estimate.start else ())):
        merged[reason] = pixels | merged.get(reason, False)
    return merged


def _percent(share: float) -> str:
    return "under 1%" if share < 0.01 else f"{math.ceil(100 * share)}%"


def _assumptions(estimate: Estimate, settings: Settings, rings: Focus) -> list[str]:
    seen, sentences = estimate.model.observation, []
    if settings.sample != "absorbing":
        lowest, highest = (round(value_m * 1e9) for value_m in seen.rig.step_range_m)
        sentences.append(f"Sheer steps are taken to lie between {lowest} and {highest} nm.")
        if estimate.free_modulus:
            sentences.append("Absorption was fitted freely, so wide, smooth objects may read too thin.")
    if error := float(estimate.bench.placement[0, 0]):
        sentences.append(f"The distance was refined to {seen.distances_m[0] * (1 + error) * 1e3:.4g} mm.")
    elif not rings.sharp:
        sentences.append("The sample is too smooth to check the distance.")
    if seen.rig.bayer_pattern and len(seen.wavenumbers) == 2 and seen.rig.crosstalk is None:
        sentences.append("The crosstalk is not calibrated.")
    return sentences
