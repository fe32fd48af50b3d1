"""What would mend a result, read from its verdict so that a stored result offers it too."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from app.work.day import Opened
from app.work.solving import optics_of
from recon.errors import InputError
from recon.files import outdated
from recon.files.results import given_rig
from recon.result import Result
from recon.rig import Rig

_DISTANCE = re.compile(r"the distance seems to be near (-?[\d.]+(?:e[+-]\d+)?) mm")
_BAYER = re.compile(r"the Bayer order seems to be ([RGB]{4})")
_BACKGROUND = re.compile(
    r"record them again|record that again|background (is stale|cannot be used)|No background"
)


@dataclass(frozen=True)
class Remedy:
    text: str
    act: Literal["solve", "focus", "background", "distances"]
    optics: Rig | None = None
    """To `solve` with."""


def remedy_for(opened: Opened, rig_name: str) -> Remedy | None:
    """Return the first thing to try. One that needs a rig is offered only on the capture's own."""
    try:
        return _remedy(opened, opened.result, rig_name) if opened.result else None
    except InputError:  # the corrected optics would be no rig
        return None


def _remedy(opened: Opened, result: Result, rig_name: str) -> Remedy | None:
    verdict, optics = result.verdict, given_rig(result) or optics_of(opened.capture)
    if found := _DISTANCE.search(verdict):
        return Remedy(f"Use {found[1]} mm", "solve", replace(optics, distance_m=float(found[1]) / 1e3))
    if "the colours seem swapped" in verdict:
        return Remedy("Swap red and blue", "solve", replace(optics, wavelengths_m=optics.wavelengths_m[::-1]))
    if found := _BAYER.search(verdict):
        return Remedy(f"Use {found[1]}", "solve", replace(optics, bayer_pattern=found[1]))
    if "fits without a reference arm" in verdict:
        return Remedy("Solve without the arm", "solve", replace(optics, reference_ratio=()))
    if verdict == outdated.VERDICT:
        return Remedy("Solve again", "solve", optics)
    if "find the focus" in verdict:
        return Remedy("Find the focus", "focus")
    if opened.capture.metadata.get("calibration", {}).get("profile") != rig_name:
        return None
    if _BACKGROUND.search(f"{verdict} {opened.caution}"):
        return Remedy("Record a background…", "background")
    if "a second frame at another distance" in verdict and len(opened.capture.frames) == 1:
        return Remedy("Take a second distance…", "distances")
    return None
