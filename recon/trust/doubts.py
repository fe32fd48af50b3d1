"""The reasons to doubt part of a map, each with the pixels that it concerns and what would help."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from recon.compute.device import as_array
from recon.compute.waves import phasor, squared_modulus
from recon.model.filters import blur
from recon.model.observation import Tolerance
from recon.solvers.estimate import Estimate
from recon.solvers.joint.fitting.edges import SHEER_RAD, jumps
from recon.solvers.thickness import range_rad
from recon.trust.cuts import cut_by_the_frame
from recon.trust.objects import Mask, Objects, widened

_MISFIT = 3.0
_RIM_PX = 5
_MOST_USUAL = 2.0  # Errors on the ground up to this count as noise that was underestimated.
_SPOILT_SHARE = 0.05
_GAIN = 1.6
_RAGGED = 0.3  # A clean edge, even at a corner, has fewer jumps per pixel around it.
_APART = 0.1
_RANGE_MARGIN_RAD = 0.4


class Doubt(NamedTuple):
    pixels: Mask
    reason: str


def patterned_misfit(estimate: Estimate) -> Tensor:
    """Return the (y, x) local power of the residual's fringes, over that of noise alone.

    A wrong answer leaves fringes, which survive a blur that removes most of the noise.
    """
    seen = estimate.model.observation
    tolerance = Tolerance(0.15, 0.025 * seen.binning) if estimate.free_modulus else Tolerance(0.09, 0.01)
    errors = (estimate.predicted() - seen.values) * seen.tolerant(tolerance).sqrt()
    width_px = 1.3
    power = blur(errors, width_px).square().mean(1).amax(0) * (4 * math.pi * width_px**2)
    # The outermost pixels also get light from objects that the frame does not show.
    misfit = blur(functional.pad(power[_RIM_PX:-_RIM_PX, _RIM_PX:-_RIM_PX], (_RIM_PX,) * 4, value=1), 5)
    return misfit / misfit[::4, ::4].median().clamp(1, _MOST_USUAL)


def doubts(estimate: Estimate) -> Iterator[Doubt]:
    seen = estimate.model.observation
    crop, margin_px = seen.canvas.crop, 6 / seen.binning
    relief = crop(estimate.phase).abs()
    smooth = as_array(blur(relief, 7 / seen.binning))
    summits = Objects.of(as_array(relief), smooth)
    objects = summits.joined(smooth)

    def with_objects(marks: Mask, share: float) -> Mask:
        parted, joined = (each.whole(each.means(marks) > share) for each in (summits, objects))
        return widened(marks | parted | joined, margin_px)

    measured = blur((seen.weights > 0).float().amax(0).mean(0), max(seen.fresnel_px / 2, 2))
    yield Doubt(
        with_objects(as_array(measured) < 0.5, 0.2),
        "rests on clipped or missing pixels (shorten the exposure)",
    )

    unexplained = as_array(patterned_misfit(estimate)) > _MISFIT
    help_fit = (
        "check the distance and the calibration"
        if unexplained.mean() > 0.25
        else "a second frame at another distance would help"
    )
    yield Doubt(
        with_objects(ndimage.binary_fill_holes(unexplained), _SPOILT_SHARE),
        f"does not fit the hologram ({help_fit})",
    )

    if estimate.free_modulus:
        brightness = blur(squared_modulus(crop(estimate.fields)), max(seen.fresnel_px / 4, 1.5))
        yield Doubt(
            with_objects(as_array(brightness.amax(0)) > _GAIN, 0.1),
            "comes out brighter than the illumination (check the distance and the flat)",
        )
        modulus = as_array(crop(estimate.fields).abs().mean(0))
        wide = (objects.areas > math.pi * seen.fresnel_px**2) & (objects.means(as_array(relief)) > 0.8)
        grey = (objects.means(abs(1 - modulus)) > 0.1) & (objects.means(modulus) > 0.5)
        yield Doubt(
            objects.whole(wide & grey),
            "is too wide to part absorption from thickness (a second frame would help)",
        )
        if len(seen.wavenumbers) == 2:
            turned = crop(estimate.fields * phasor(-seen.wavenumbers * estimate.phase))
            apart = blur((turned.abs() - turned.real).amax(0), 3)
            yield Doubt(
                with_objects(as_array(apart) > _APART, 0.1), "has no one thickness that suits both colours"
            )

    sheer = as_array(crop(jumps(estimate.phase).abs().amax(0))) > SHEER_RAD
    ragged = ndimage.gaussian_filter(sheer.astype(np.float32), 3) > _RAGGED
    if ragged.any() and not estimate.free_modulus:
        # A ragged edge may be part of a small crater's wall, and then what that encloses is wrong as well.
        enclosed = ndimage.binary_fill_holes(widened(sheer, margin_px / 2) | widened(ragged, margin_px))
        ragged = enclosed & widened(ragged, 1.5 * seen.fresnel_px)
        yield Doubt(widened(ragged, margin_px / 2), "is too steep or too fine for the optics")
    if len(seen.wavenumbers) == 2 and sheer.any():
        lowest, highest = range_rad(seen.rig)
        phase = as_array(crop(estimate.phase))
        beyond = (phase < lowest - _RANGE_MARGIN_RAD) | (phase > highest + _RANGE_MARGIN_RAD)
        walled = objects.means(sheer) * np.sqrt(objects.areas) > 0.7
        yield Doubt(
            objects.whole(walled & (objects.means(beyond) > 0.3)),
            "runs out of the thickness range (set thickness_range_nm)",
        )

    if not seen.rig.has_arm and not estimate.free_modulus:
        yield Doubt(
            cut_by_the_frame(estimate, summits, unexplained),
            "is cut by the frame's edge (move it into view)",
        )
