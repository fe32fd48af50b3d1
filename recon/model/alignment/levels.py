"""The illumination's level and the bare substrate, as far as a hologram shows them before any fit."""

import math

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from recon.model.alignment.registration import shifts_px
from recon.model.camera.illumination import robust_surface
from recon.model.grid.filters import blur, resize
from recon.model.instrument.microscope import Microscope
from recon.model.observation import Observation

_RIPPLE = 0.025  # Dust and stray fringes vary the bare substrate by about this share.
_CELLS = (32, 32)
_WIDE = 0.15  # A smaller fringe-free share of the frame may as well be the middle of a lens.
_DRIFT = 0.1  # A laser's power stays within this share of the flat's.


def fringe_free(seen: Observation, shape: tuple[int, int]) -> Tensor:
    """Return cells of this shape, near 1 where the fringes are no stronger than in the quietest quarter."""
    fringes = resize(seen.contrast[0].mean(0), shape, "area")
    return 1 / (1 + (fringes / (2 * fringes.quantile(0.25) + seen.ripple**2)) ** 2)


def bare_substrate(seen: Observation) -> Tensor:
    """Return (y, x), near 1 on the widest stretch that looks empty; all 0 if that is too small to tell."""
    planes, level = seen.planes[0], seen.planes[0].mean((1, 2), keepdim=True).clamp_min(1e-3)
    cells, quiet = resize(planes, _CELLS, "area"), fringe_free(seen, _CELLS)
    degree = 4 if seen.rig.has_arm else 1 if seen.has_flat else 3
    relative = (
        planes - torch.stack([robust_surface(own, quiet, degree, planes[0]) for own in cells])
    ) / level
    variance = 1 / (seen.per_wavelength(seen.weights)[0].mean((1, 2), keepdim=True) * level**2)
    # Fine fringes show at the first width. Only at the second does broad, faint relief stand above the noise.
    widths_px = max(seen.fresnel_px / 5, 1.2), 0.6 * seen.fresnel_px
    activity = torch.stack([blur(blur(relative, width_px) ** 2, 2 * widths_px[0]) for width_px in widths_px])
    noise = torch.stack([variance / (4 * math.pi * width_px**2) for width_px in widths_px])
    strict = 2 * seen.ripple + 0.01 * seen.rig.has_arm
    if (
        not seen.has_flat
    ):  # The ripple was then measured on the hologram, and may be the sample's own texture.
        strict = min(strict, 0.15 * seen.strength + 0.004)
    # In a small frame the faint outer fringes of an object reach everywhere, so a milder test follows.
    for ripple, least in ((strict, 2 * _WIDE), (max(strict, min(0.1 * seen.strength, 0.035)), _WIDE)):
        empty = 1 / (1 + ((activity / (noise + ripple**2)).mean(1).amax(0) / 2.5) ** 4)
        parts, _ = ndimage.label((empty > 0.3).cpu().numpy())
        areas = np.bincount(parts.ravel())
        areas[0] = 0
        if areas.max() >= least * parts.size:
            return empty * torch.from_numpy(parts == areas.argmax()).to(seen.device)
    return torch.zeros_like(empty)


def unevenness(ratio: Tensor, bare: Tensor, fringe_px: float) -> float:
    """Return the standard deviation, over stretches a few fringes wide, of a (y, x) map on the substrate."""
    total, share = blur(torch.stack([ratio * bare, bare]), 2 * fringe_px)
    wide = share > share.max() / 2
    return float((total[wide] / share[wide]).std(correction=0))


def light_is_missing(model: Microscope, known: Tensor, bare: Tensor) -> bool:
    """Whether the sample is darker as a whole than the `known` fields and uneven light account for.

    Without an arm, a clear sample only moves light about.
    """
    seen = model.observation
    ratios, covered = seen.planes[0] / model.power[0], (1 - bare).sum() + 1
    missing = ((model.intensities(model.at_sensor(known))[0] - ratios) * (1 - bare)).sum((1, 2)) / covered
    noise = float(seen.per_wavelength(seen.weights).mean() * covered) ** -0.5
    doubt = math.hypot(unevenness(ratios.mean(0), (bare > 0.2).float(), seen.fresnel_px), noise, 0.0015)
    return float(missing.max()) > 3 * doubt


def aligned(seen: Observation) -> Microscope:
    """Return the microscope with its frames registered and, without an arm, its power found."""
    model = Microscope(seen)
    if len(seen.planes) > 1:
        model = model.centred_on({"walk": shifts_px(model).flatten()})
    if seen.rig.has_arm:
        return model
    # A clear sample only moves light about, so the frame's mean serves where no substrate is in view.
    weight = bare_substrate(seen) + 1e-4
    power = ((seen.planes * weight).sum((2, 3)) / weight.sum()).clamp_min(1e-3).log()
    return model.centred_on({"power": power.flatten()})
