"""The S and L filters of ISO 25178, which say what lateral scales a roughness covers.

Both are areal Gaussians, which pass half the amplitude of a wave as long as their nesting index.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recon.errors import InputError
from recon.result import Map

_SIGMA_PER_INDEX = math.sqrt(math.log(2) / 2) / math.pi
_FEWEST_PIXELS = 3
"""In the S filter's nesting index, below which the pixels cannot carry the filter."""


def _mean_around(values: Map, known: NDArray[np.bool_], sigma_px: float, back: bool) -> Map:
    """Return the Gaussian mean of the known pixels, so that neither a hole nor the rim counts as zero."""
    from scipy import fft, ndimage

    padded = [fft.next_fast_len(side + min(math.ceil(4 * sigma_px), 2 * side), True) for side in known.shape]

    def blurred(one: Map) -> Map:
        spectrum = ndimage.fourier_gaussian(fft.rfft2(one, padded), sigma_px, padded[1])
        return np.asarray(fft.irfft2(spectrum, padded)[: known.shape[0], : known.shape[1]])

    shares = np.divide(1, blurred(known.astype(np.float32)), out=np.zeros_like(values), where=known)
    return blurred(values * shares) * known if back else blurred(values * known) * shares


class Band(NamedTuple):
    """The two Gaussians' sigmas in pixels; zero for a filter that is not used."""

    s_px: float
    l_px: float

    def times(self, factor: float) -> "Band":
        return Band(self.s_px * factor, self.l_px * factor)

    def passed(self, values: Map, known: NDArray[np.bool_], *, back: bool = False) -> Map:
        """Return the S-L surface of the known pixels, or with `back` apply that filter's transpose."""
        if self.s_px and not back:
            values = _mean_around(values, known, self.s_px, back)
        if self.l_px:
            values = values - _mean_around(values, known, self.l_px, back)
        return _mean_around(values, known, self.s_px, back) if self.s_px and back else values

    def noise_gain(self, correlation_px: float) -> float:
        """Return the share of its RMS that passes, of white noise that was blurred by this sigma."""
        own = max(correlation_px**2, 1 / (4 * math.pi))  # the second is a single pixel's
        fine, mixed, coarse = (own / (own + self.s_px**2 + share * self.l_px**2) for share in (0, 0.5, 1))
        return math.sqrt(max(fine - 2 * mixed + coarse, 0) if self.l_px else fine)


@dataclass(frozen=True)
class Filters:
    """Nesting indices on the sample; None leaves that filter out."""

    s_m: float | None = None
    """What is finer than this is removed."""
    l_m: float | None = None
    """What is coarser than this is removed."""

    def __post_init__(self) -> None:
        if any(one_m is not None and not 1e-9 <= one_m <= 1 for one_m in (self.s_m, self.l_m)):
            raise InputError("A filter's nesting index must lie between 0.001 µm and 1 m.")
        if self.s_m and self.l_m and self.s_m >= self.l_m:
            raise InputError("The S filter's nesting index must be shorter than the L filter's.")

    def band(self, pitch_m: float) -> Band:
        return Band(self.s_m or 0, self.l_m or 0).times(_SIGMA_PER_INDEX / pitch_m)

    def sentence(self, pitch_m: float, side_px: int) -> str:
        """Say which filters a roughness has passed, and where they do not suit the pixels or the zone."""
        named = [
            f"{letter} filter {index_m * 1e6:g} µm" if index_m else f"no {letter} filter"
            for letter, index_m in (("S", self.s_m), ("L", self.l_m))
        ]
        text = f"Sa and Sq: plane removed, {', '.join(named)}"
        text += " (Gaussian, ISO 25178)." if self.s_m or self.l_m else "."
        if self.s_m and self.s_m < _FEWEST_PIXELS * pitch_m:
            text += f" The S filter is under {_FEWEST_PIXELS} pixels, so the microscope sets the limit."
        if self.l_m and self.l_m > side_px * pitch_m:
            text += " The L filter is longer than the zone, so the zone sets the limit."
        return text
