"""Every tuned number of `joint`. Phases are radians of the longest wavelength; F is the Fresnel length."""

from typing import NamedTuple

from recon.model.observation import Tolerance
from recon.solvers.fields import FieldSettings

# How closely the hologram is followed.
ROUGH = Tolerance(0, 0.35)
"""Far from the answer, every place counts alike."""
SEARCH = Tolerance(0.1, 0.15)
"""While the fringe order is in doubt, a clean frame followed in full would bend the substrate."""
CHOICE = Tolerance(0.1, 0.08)
"""For comparing candidates: close enough to show a wrong order, and loose enough for unfitted optics."""
CLOSE = Tolerance(0.1, 0.03, 5)
"""Once the optics are fitted."""
PICTURE = Tolerance(0.06, 0.015)
"""What is left beyond this is worth fitting as fine detail."""
AGREEING = Tolerance(0.45, 0.15)
"""Within this, the fringes are at least in step."""
UNEXPLAINED = 1.7
"""The local χ² at which a place does not fit."""
OVERCOUNT = 500.0
"""The parameters' priors gain this factor: χ² counts each pixel, though a model error spans many."""


class RoughRound(NamedTuple):
    """For a smooth map that may be far off: it compares blurred amplitudes, under a stiff prior."""

    steps: int
    blur_fringes: float
    finest_fringes: float
    """The narrowest bump that may change."""
    stiffness: float = 1.0


class Round(NamedTuple):
    steps: int
    level_rad: float = 0.1
    """Phase under this may be substrate."""
    flat_rad: float = 0.15
    """A rise under this, over one F, may be a flat."""
    tolerance: Tolerance = SEARCH
    guided: bool = True
    """Whether the broad relief may still be wrong, so that substrate is recognised loosely."""
    overcount: float = OVERCOUNT


# Blurred holograms obey ray optics and have one minimum; the fringes then follow scale by scale.
PYRAMID = (
    RoughRound(15, 1.1, 1.1),
    RoughRound(20, 0.55, 0.55),
    RoughRound(20, 0.27, 0.55),
    RoughRound(16, 0.14, 0.27),
    RoughRound(8, 0, 0.14),
)
SHARPENING = (RoughRound(12, 0.27, 0.55), RoughRound(12, 0.14, 0.27), RoughRound(8, 0, 0.14))
SETTLING = (Round(12, 0.4, 0.45), Round(12, 0.15, 0.2))
TRIAL = Round(12, 0.4, 0.45, Tolerance(0.1, 0.06))
FUSED = Round(15)
SPANNING, REGROWING = RoughRound(20, 0, 0.14, 4), (RoughRound(5, 0, 0.14),) * 6
LEVELLING = (Round(30), Round(15, tolerance=CLOSE, guided=False))
POLISH = (
    Round(15, 0.15, 0.03, Tolerance(0.08, 0.03, 5), False),
    Round(15, 0.08, 0.015, Tolerance(0.04, 0, 5), False),
    Round(30, 0.06, 0.007, Tolerance(0.03, 0, 5), False, 100.0),
)
CLEAN_INFORMATION = 3e4
"""Per pixel and rad², that of a well-exposed 12-bit frame, for which `POLISH` is set."""

USUAL_FRINGE_PX = 14.6
"""Turns a rise over one F into a slope per sensor pixel."""

# Prior weights are precisions per sensor pixel.
ROUGH_LEVEL, ROUGH_SLOPE, ROUGH_BEND, ROUGH_PIT = 1e-3, 0.1, 10.0, 1.0
BARE_LEVEL, BARE_SLOPE = 0.3, 100.0
"""Where the hologram looks empty."""
SETTLED_BARE = 10.0
"""Those two gain this factor once the map has settled, against dust that is then followed more closely."""
BEYOND_FRAME = 0.03
"""The share of the priors on level and slope that is left just outside the frame."""
SPARSITY = 0.007
"""Degrees of freedom per pixel with which small values and slopes are drawn to zero; large ones go free."""
SUBSTRATE_LEVEL, SUBSTRATE_SLOPE = 50.0, 100.0 / 6.28**2
"""Where the map and its local mean are low: a slide 1.5 nm rough. The slope's weight is per F²."""
FLAT_LEVEL, FLAT_SLOPE, FLAT_RAD = 5.0, 100.0, 0.7
"""Where the map has no curvature, and rises by less than `FLAT_RAD` over one F."""
MOAT = 0.1
"""Against a shallow dip below the substrate, as the twin image leaves; a share of the data's weight."""
PIT_RAD = 0.1
"""A dip whose mean over half a fringe is deeper than this is a real pit."""
EDGE_COST, PIT_COST = 1.0, 0.1
"""In half χ², per pixel of step edge and per pixel of pit: a thick lens can pass for a thin one in a moat."""

STEPPED_FIELDS = FieldSettings(160, 0.1, 0.15, clearness=0.06)
"""So strong a total variation leaves flat pieces, with sharp outlines."""
ABSORBING_FIELDS = FieldSettings(40, 0.05, 0.15, momentum=0.9)
FIRST_OUTLINE, FAINT_OUTLINE = 0.16, 0.08
"""A field that changes by this much between neighbours has an edge: at first, and with the optics fitted."""


class PathReading(NamedTuple):
    """How the thickness is read from the arm's fringes."""

    error: float
    """Of an intensity, relative to the illumination."""
    slope_cost: float


GENTLE_PATH, EXACT_PATH = PathReading(0.5, 0.3), PathReading(0.25, 0.12)
TRIAL_SIDE_PX = 256
"""The arm's guesses are tried on the busiest part, this wide."""
CLOSE_RIVAL, PLAINLY_WORSE = 1.15, 2.0
"""A rival is not ruled out while its cost and its misfit alone are within these factors of the winner's."""
CLOSE_REFERENCE, ANOTHER_MAP_RAD = 1.3, 0.4
"""A second guess at the arm is searched if it costs within this factor, and its map differs by this RMS."""
WORTHWHILE = 30.0
"""A repair that saves less half χ² than this has failed."""
MOST_REPAIRS = 28
LEAST_EXTINCTION, PLAIN_EXTINCTION = 0.01, 0.08
"""A specimen that loses less amplitude than the first is clear; one that loses the second plainly absorbs."""
FAINT_EXTINCTION, FAINT_PRICE = 0.12, 1.01
"""One that loses less than the first is also fitted as a clear one, which wins within the second factor."""
EXTINCTION_PRICE = 1.25
"""With an arm, a stained step fits several of its phases alike, so a clear specimen is believed first."""
MOSTLY = 0.6
"""A fault in this share of the fringes is the whole specimen's."""
NEXT_TO_NONE = 0.05
"""An etched pattern that leaves less than this share of the fringes needs no rival."""
VALLEY_RAD = 0.2
"""Where no substrate is in view, a place this low stands in for it."""
MOAT_RAD = 1.5
"""Light lost to an absorber passes for a hollow at least this deep."""
LEAST_FRINGE_PX = 4
"""The search's pixels keep F at least this wide."""
DIM, DARK = 0.85, 0.4
"""An unexplained place is examined below the first share of the light, and is dirt below the second."""
