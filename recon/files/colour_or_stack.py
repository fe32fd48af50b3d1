"""Tell three frames from the three colours of one picture, where the file does not say which it holds."""

import numpy as np

from recon.capture import Pixels
from recon.files.images import Image
from recon.rig import Rig

_ALIKE = 1.5
"""The brightest frame of a stack over its dimmest. One laser lights R, G and B far less evenly."""
_MOSAIC_CONTRAST = 0.1
"""Between the four sites of a Bayer cell, over their mean."""
_STRUCTURE = 0.3
"""The correlation of neighbouring pixels, above which a difference of two frames is more than noise."""


def _shows_mosaic(frame: Pixels) -> bool:
    sites = np.array([frame[y::2, x::2].mean() for y in (0, 1) for x in (0, 1)])
    return bool(np.ptp(sites) > _MOSAIC_CONTRAST * sites.mean())


def _differ_in_scene(first: Pixels, second: Pixels) -> bool:
    change = first * second.mean() - second * first.mean()
    return bool((change[:, 1:] * change[:, :-1]).mean() > _STRUCTURE * np.square(change).mean())


def _is_stack(image: Image, rig: Rig) -> bool:
    """Whether the image's `layers` are frames, since no colour camera on this rig would record them."""
    if image.layers is None:
        return False
    layers = np.nan_to_num(image.layers.astype(np.float32), posinf=0, neginf=0)
    if rig.bayer_pattern and all(map(_shows_mosaic, layers)):
        return True
    levels = layers.mean(axis=(1, 2))
    if len(rig.wavelengths_m) > 1 or not 0 < levels.max() < _ALIKE * levels.min():
        return False
    return image.stacks_last or any(_differ_in_scene(layers[0], other) for other in layers[1:])


def settled(image: Image, rig: Rig) -> Image:
    """Return the image as a stack if that is what it is, and otherwise as it was read."""
    return image.as_stack() if _is_stack(image, rig) else image
