"""What a calibration has measured of a microscope, each with its standard uncertainty."""

import math
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

from recon.errors import InputError

ABERRATIONS = ("spherical", "astigmatism 0°", "astigmatism 45°", "coma across", "coma down")
# Seidel terms as {(power of fy, power of fx): weight}, each 1 wave RMS at its own best focus and position.
SEIDEL_TERMS = (
    {(4, 0): 13.4, (2, 2): 26.8, (0, 4): 13.4},  # spherical
    {(0, 2): 2.45, (2, 0): -2.45},  # astigmatism
    {(1, 1): 4.9},
    {(0, 3): 8.5, (2, 1): 8.5},  # coma
    {(3, 0): 8.5, (1, 2): 8.5},
)
WAVEFRONT_DEGREE = 6
WAVEFRONT_TERMS = (WAVEFRONT_DEGREE + 1) * (WAVEFRONT_DEGREE + 2) // 2


def orders(lowest: int, highest: int) -> list[tuple[int, int]]:
    """Return the (j, i) of every term whose total degree lies in this range, lowest first."""
    return [(j, total - j) for total in range(lowest, highest + 1) for j in range(total + 1)]


class Measured(NamedTuple):
    values: tuple[float, ...]
    uncertainty: float
    """The standard uncertainty of each value."""


@dataclass(frozen=True)
class Optics:
    """None is a term that nobody has measured. Lengths are on the camera's side.

    A pair is down and across. Values for each laser run from the longest wavelength to the shortest.
    """

    colour_focus_m: Measured | None = None
    """What the shorter wavelength adds to the distance."""
    colour_shift_px: Measured | None = None
    """Where the shorter wavelength's picture lies against the longer one's, in the middle of the frame."""
    colour_scale: Measured | None = None
    """The shorter wavelength's magnification over the longer one's, less 1."""
    distance_scale: Measured | None = None
    """For each laser, wavelength times distance over what its label and the stage say, less 1."""
    aberrations_waves: Measured | None = None
    """Those of `ABERRATIONS`, each as RMS at 550 nm at its own best focus and position."""
    blur_px2: Measured | None = None
    """The variance that the source's width and the pixels' diffusion add to a pixel's own."""
    walk_px_per_m: Measured | None = None
    """How the picture moves sideways as the distance grows."""
    nonlinearity: Measured | None = None
    """b in: counts above the dark = full scale · s · (1 − b·s), where s is proportional to the light."""
    visibility: Measured | None = None
    """Of each laser's fringes with the reference arm, over what the arms' ratio allows."""
    wavefront_rad: Measured | None = None
    """Each laser's reference phase, up to its sign: `WAVEFRONT_TERMS` Legendre terms over the frame."""
    frame_px: tuple[int, int] | None = None
    """The rows and columns of the frames that the colours' scale and the wavefront were measured on."""

    @property
    def measured(self) -> dict[str, Measured]:
        terms = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: term for name, term in terms.items() if isinstance(term, Measured)}

    def check(self, lasers: int) -> None:
        # For each term, how many values it has and the largest that makes sense.
        allowed = {
            "colour_focus_m": (lasers - 1, 0.1),
            "colour_shift_px": (2 * (lasers - 1), 50),
            "colour_scale": (lasers - 1, 0.02),
            "distance_scale": (lasers, 0.5),
            "aberrations_waves": (len(ABERRATIONS), 2),
            "blur_px2": (1, 2),
            "walk_px_per_m": (2, 1e7),
            "nonlinearity": (1, 0.25),
            "visibility": (lasers, 1),
            "wavefront_rad": (lasers * WAVEFRONT_TERMS, 1000),
        }
        for name, (values, uncertainty) in self.measured.items():
            count, largest = allowed[name]
            what = f"The measured {name.split('_')[0]}{' ' + name.split('_')[1] if 'colour' in name else ''}"
            if len(values) != count:
                raise InputError(f"{what} holds {len(values)} values, not {count}; calibrate again.")
            if not (all(abs(value) <= largest for value in values) and 0 < uncertainty < math.inf):
                raise InputError(
                    f"{what} is beyond any microscope's, or has no uncertainty; calibrate again."
                )
        if (self.colour_scale or self.wavefront_rad) and not (self.frame_px and min(self.frame_px) > 0):
            raise InputError("frame_px must give the rows and columns that were calibrated.")

    def on_frame(self, shape: tuple[int, int]) -> "Optics":
        """Leave out what varies over the field, unless it was measured on a frame of this shape."""
        if self.frame_px in (None, tuple(shape)):
            return self
        return replace(self, colour_shift_px=None, colour_scale=None, wavefront_rad=None, frame_px=None)
