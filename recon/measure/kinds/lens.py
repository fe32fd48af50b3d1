"""Fit a spherical cap to the microlens inside a zone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recon.errors import InputError
from recon.measure.kinds.profile import Values
from recon.measure.kinds.sectors import SECTORS, sector_of, standard_error
from recon.measure.reading import Quantity, Reading
from recon.measure.shapes import Zone
from recon.measure.surface import Surface
from recon.result import Map

_FITTED_SHARE = 0.9
"""Of the lens's diameter; the objective rounds off the rim."""
_FEWEST_PIXELS = 40
_NO_LENS = "No lens fits in this zone; draw it around one lens, with a little ground on every side."


@dataclass(frozen=True, eq=False)
class LensFit:
    reading: Reading
    residual_m: Map
    """Optical thickness less the cap, over the whole map; NaN outside the fitted pixels."""


@dataclass(frozen=True)
class _Cap:
    """z = apex − c·r²/(1 + √(1 − (s·c·r)²)) with lengths in pixels: a sphere, or a paraboloid if s = 0."""

    x: float
    y: float
    apex: float
    curvature: float
    sphere: bool

    @classmethod
    def through(cls, x: Values, y: Values, z: Values, sphere: bool) -> "_Cap":
        if len(z) < _FEWEST_PIXELS:
            raise InputError(_NO_LENS)
        # A sphere is linear in these terms: z = a + b·x + c·y + d·(x² + y² + z²).
        terms = np.stack([np.ones_like(x), x, y, x**2 + y**2 + sphere * z**2], axis=1)
        a, b, c, d = np.linalg.lstsq(terms, z)[0]
        if abs(d) < 1e-12:
            raise InputError(_NO_LENS)
        on_axis = a - (b**2 + c**2) / (4 * d)
        root = np.sqrt(max(1 - 4 * sphere * d * on_axis, 1e-12))
        return cls(-b / (2 * d), -c / (2 * d), 2 * on_axis / (1 + root), -2 * d / root, sphere)

    def at(self, x: Values, y: Values) -> Values:
        r2 = (x - self.x) ** 2 + (y - self.y) ** 2
        root = np.sqrt(np.maximum(1 - self.sphere * self.curvature**2 * r2, 0))
        return np.asarray(self.apex - self.curvature * r2 / (1 + root))

    def diameter(self, ground: float) -> float:
        sag = self.apex - ground
        r2 = 2 * sag / self.curvature - self.sphere * sag**2
        if r2 <= 0:
            raise InputError(_NO_LENS)
        return float(2 * np.sqrt(r2))


def _first_guess(
    rows: NDArray[np.intp], columns: NDArray[np.intp], z: Values, rim: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """The upper part of the largest thing that stands out from the zone's rim."""
    from scipy import ndimage

    if not np.isfinite(z[rim]).any():
        raise InputError("The ground around the lens is untrusted.")
    rise = np.nan_to_num(z - np.nanmedian(z[rim]))
    low, high = np.percentile(rise, [0.5, 99.5])
    peak = high if high >= -low else low
    place = rows - rows.min(), columns - columns.min()
    raised = np.zeros([int(along.max()) + 1 for along in place], bool)
    raised[place] = rise * peak > 0.3 * peak**2
    labels = ndimage.label(raised)[0][place]
    return np.asarray((labels > 0) & (labels == np.bincount(labels, weights=labels > 0).argmax()))


def fit_lens(surface: Surface, zone: Zone) -> LensFit:
    """A radius needs heights. Without both indices a paraboloid gives the sag and the diameter only.

    Spreads are standard errors from leaving out one sector of the lens at a time, so they grow with
    its departure from a sphere as well as with the noise.
    """
    rows, columns = zone.pixels(surface.optical_thickness_m.shape)
    step = surface.material.index_step
    unit_m = surface.pitch_m * (step or 1)
    x, y = columns - columns.mean(), rows - rows.mean()
    z = surface.optical_thickness_m[rows, columns].astype(float) / unit_m
    known = np.isfinite(z)
    if known.sum() < _FEWEST_PIXELS:
        raise InputError("The zone holds too few trusted pixels for a lens.")
    fitted = _first_guess(rows, columns, z, zone.on_rim(rows, columns))
    for _ in range(3):
        cap = _Cap.through(x[fitted], y[fitted], z[fitted], step is not None)
        # Ground is what stays put where the cap, carried on, has dropped well away.
        depth = np.ptp(z[fitted])
        beyond = known & ((z - cap.at(x, y)) * np.sign(cap.curvature) > 0.1 * depth) & ~fitted
        if step is not None:
            beyond |= known & (np.hypot(x - cap.x, y - cap.y) * abs(cap.curvature) > 1)
        has_ground = beyond.sum() >= _FEWEST_PIXELS
        ground = float(np.median(z[beyond])) if has_ground else 0.0
        wanted = np.hypot(x - cap.x, y - cap.y) <= _FITTED_SHARE * cap.diameter(ground) / 2
        fitted = wanted & known

    def measures(kept: NDArray[np.bool_]) -> tuple[float, float, float, float]:
        one = _Cap.through(x[kept], y[kept], z[kept], step is not None)
        rms = float(np.std(z[kept] - one.at(x[kept], y[kept])))
        return one.apex - ground, one.diameter(ground), 1 / one.curvature, rms

    sag, diameter, radius, rms = measures(fitted)
    residual = (z - _Cap.through(x[fitted], y[fitted], z[fitted], step is not None).at(x, y))[fitted]
    if rms > 0.1 * abs(sag) or abs(cap.x) > zone.width / 2 or abs(cap.y) > zone.height / 2:
        raise InputError(_NO_LENS)
    sector = sector_of(x - cap.x, y - cap.y)
    errors = standard_error([measures(fitted & (sector != left_out)) for left_out in range(SECTORS)])

    pitch_m = surface.pitch_m
    found = surface.vertical("sag", sag * unit_m, errors[0] * abs(unit_m))
    found.append(Quantity("diameter", diameter * pitch_m, "um", errors[1] * pitch_m))
    notes = [] if has_ground else ["The zone holds no ground, so the sag is counted from the map's zero."]
    if step is None:
        notes.append("The radius needs both refractive indices.")
    else:
        found.append(Quantity("radius", radius * pitch_m, "um", errors[2] * pitch_m))
    found += surface.vertical("residual RMS", rms * abs(unit_m), errors[3] * abs(unit_m), signed=False)
    residual_m = np.full(surface.optical_thickness_m.shape, np.nan, np.float32)
    residual_m[rows[fitted], columns[fitted]] = residual * unit_m
    reading = Reading(tuple(found), int(fitted.sum()), int((wanted & ~known).sum()), " ".join(notes))
    return LensFit(reading, residual_m)
