"""What a step shows for its finding, in the units that the operator reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from app.calibration.focus_curve import ScanPoint
from app.pictures import Picture
from drivers.setup import laser_name
from recon.rig import Rig


@dataclass(frozen=True, eq=False)
class Curve:
    name: str
    wavelength_m: float | None
    """Gives the curve its colour."""
    x: ArrayLike
    y: ArrayLike


@dataclass(frozen=True)
class Chart:
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    marks: dict[str, float] = field(default_factory=dict)
    """Named places on the x axis."""
    points: bool = False


@dataclass(frozen=True)
class Evidence:
    chart: Chart | None = None
    pictures: Sequence[Picture] = ()
    table: Sequence[Sequence[str]] = ()
    """The first row is the heading."""
    optics: Rig | None = None
    """A rig whose measured terms are listed after the pictures, each with a picture of its own."""


def scan_chart(points: Sequence[ScanPoint], rig: Rig, focus_m: float | None = None) -> Chart:
    points = sorted(points, key=lambda point: point.position_m)
    positions_mm = [point.position_m * 1e3 for point in points]
    curves = [
        Curve(laser_name(wavelength_m), wavelength_m, positions_mm, [100 * p.contrast[index] for p in points])
        for index, wavelength_m in enumerate(rig.wavelengths_m)
    ]
    marks = {} if focus_m is None else {"Focus": focus_m * 1e3}
    return Chart("Stage position (mm)", "Contrast (%)", curves, marks, points=True)
