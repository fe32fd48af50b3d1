"""An operator's likely slips, each as the capture would be without it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from recon.capture import Capture, Pixels
from recon.diagnosis.signs import colour_error, flat_shows_a_sample, is_as_bright_as_its_flat, noise_growth
from recon.focus import TooSmooth, find_focus
from recon.model.alignment.rings import ring_focus
from recon.model.camera.mosaic import clipped
from recon.model.estimate import Specimen
from recon.model.observation import observe
from recon.rig import BAYER_PATTERNS
from recon.settings import Region

# A smooth, faint object fits about as well with a slip as without, so a sign only needs the fit's consent.
_MUCH_BETTER, _BETTER, _NO_WORSE = 0.6, 0.95, 2.0
_GAMMA = 2.2
_SHOT_NOISE = 0.65  # Read noise lowers a linear camera's `noise_growth` to about 0.8.
_REFINED = 0.06  # A distance that is off by less is mended by the fit itself.
_OFF_COLOUR = 0.03  # A missing dark frame and a crosstalk that is slightly off make a third of this.


class Slip(NamedTuple):
    mended: Capture
    cause: str
    """For the verdict, with what to do."""
    bar: float = _MUCH_BETTER
    """The share of the residual that may be left once the slip is undone."""

    @property
    def is_evident(self) -> bool:
        """Whether the raw frames point to it, so that it is tried even if the hologram seems to fit."""
        return self.bar > _MUCH_BETTER


def slips(capture: Capture, specimen: Specimen) -> Iterator[Slip]:
    """Yield each slip in the camera's settings, the rig file or the flat that could have happened.

    `specimen` is what the capture was fitted with as it stands.
    """
    rig, off_colour = capture.rig, colour_error(capture)

    def recoloured(mended: Capture, cause: str, bar: float = _MUCH_BETTER) -> Slip:
        mends = off_colour > _OFF_COLOUR and colour_error(mended) < off_colour / 3
        return Slip(mended, cause, _NO_WORSE if mends else bar)

    # A gamma curve dims fringes on the whole, so where no colours show it, it passes for a stain.
    stained = specimen == "extinction" and math.isnan(off_colour)
    unlike_shot_noise = (
        specimen in ("clear", "extinction") and math.isnan(off_colour) and noise_growth(capture) < _SHOT_NOISE
    )
    yield recoloured(
        _linear(capture),
        "the camera seems to apply a gamma curve; record linear frames",
        _NO_WORSE if unlike_shot_noise else _BETTER if stained else _MUCH_BETTER,
    )
    if len(rig.wavelengths_m) == 2:
        reds = [row[0] / max(row) for row in rig.crosstalk or ()]
        yield Slip(
            replace(capture, rig=replace(rig, wavelengths_m=rig.wavelengths_m[::-1])),
            "the colours seem swapped; check the order of wavelengths_nm",
            _NO_WORSE if reds and np.argmax(reds) != np.argmax(rig.wavelengths_m) else _MUCH_BETTER,
        )
        for pattern in BAYER_PATTERNS if rig.bayer_pattern and capture.frames[0].pixels.ndim == 2 else ():
            if pattern != rig.bayer_pattern:
                mended = replace(capture, rig=replace(rig, bayer_pattern=pattern))
                yield recoloured(mended, f"the Bayer order seems to be {pattern}; check bayer_pattern")
    if rig.has_arm:
        yield Slip(
            replace(capture, rig=replace(rig, reference_ratio=())),
            "the frame fits without a reference arm; check reference_ratio",
            _NO_WORSE if is_as_bright_as_its_flat(capture) else _MUCH_BETTER,
        )
    elif (
        specimen in ("clear", "extinction")
        and capture.flat is not None
        and not is_as_bright_as_its_flat(capture)
    ):
        # With an arm, a delay can mimic any absorber, so none is tried on those.
        yield Slip(
            replace(capture, rig=replace(rig, reference_ratio=(1.0,) * len(rig.wavelengths_m))),
            "the frame fits with a reference arm; block it, or set reference_ratio",
            _MUCH_BETTER / 2,  # An arm brings unknowns of its own, and with them any sample fits better.
        )
    if capture.flat is not None or capture.background is not None:
        yield Slip(
            replace(capture, flat=None, background=None),
            "the frame fits better without its flat and background; record them again, with no sample",
            _BETTER if flat_shows_a_sample(capture) else _MUCH_BETTER,
        )


def other_distances(capture: Capture, device: torch.device) -> Iterator[Slip]:
    """Yield the distances at which the hologram seems in focus, within a factor of five."""
    place = Region(0, 0, *capture.shape[::-1])
    seen, stated_m = observe(capture, place, device), capture.distances_m[0]
    seen = seen.binned(seen.spare_binning)
    far = (ring_focus(replace(seen, distances_m=(seen.distances_m[0] * factor,))) for factor in (0.4, 2.5))
    sharp_m = (focus.distance_m for focus in far if focus.sharp)
    found_m = [seen.rig.uncollimated_m(z) for z in sharp_m if not 0.5 < z / seen.distances_m[0] < 2]
    with suppress(TooSmooth):
        found_m.append(find_focus(capture, place, str(device)).distance_m)
    for distance_m in found_m:
        if abs(distance_m / stated_m - 1) > _REFINED:
            found, stated = (f"{value_m * 1e3:.3g} mm" for value_m in (distance_m, stated_m))
            mended = replace(capture, frames=(replace(capture.frames[0], distance_m=distance_m),))
            yield Slip(mended, f"the distance seems to be near {found}, not {stated}")


def _linear(capture: Capture) -> Capture:
    def decoded(pixels: Pixels) -> Pixels:
        linear = pixels.clip(0).astype(np.float32) ** _GAMMA
        return np.where(clipped(pixels, capture.rig.bit_depth), np.nan, linear)

    optics = capture.rig.optics and replace(capture.rig.optics, nonlinearity=None)
    return replace(capture, rig=replace(capture.rig, optics=optics)).with_pixels(decoded)
