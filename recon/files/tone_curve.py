"""The curve between light and stored value that a PNG declares, and how to undo it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from recon.capture import Pixels

_LINEAR_WITHIN = 0.01


@dataclass(frozen=True)
class ToneCurve:
    gamma: float | None = None
    """Stored value = light ** gamma, both from 0 to 1. None is the sRGB curve (IEC 61966-2-1)."""

    def __str__(self) -> str:
        return "the sRGB curve" if self.gamma is None else f"a gamma of {1 / self.gamma:.3g}"

    def undone(self, pixels: Pixels, white: int) -> Pixels:
        """Return values in proportion to the light. `white` stays exact, so that clipping is still seen."""
        stored = pixels / np.float32(white)
        if self.gamma is None:
            light = np.where(stored <= 0.04045, stored / 12.92, ((stored + 0.055) / 1.055) ** 2.4)
        else:
            light = stored ** (1 / self.gamma)
        return np.where(pixels >= white, white, light * white).astype(np.float32)


def declared_curve(chunks: Mapping[Any, Any]) -> ToneCurve | None:
    """From Pillow's `info`. The PNG standard lets an sRGB chunk overrule a gAMA chunk, and ignores a 0."""
    if "srgb" in chunks:
        return ToneCurve()
    gamma = chunks.get("gamma") or 1
    return ToneCurve(gamma) if abs(gamma - 1) > _LINEAR_WITHIN else None
