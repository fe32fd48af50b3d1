"""Fit a spherical cap to the microlens inside a zone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recon.errors import InputError
from recon.measure.errors.scatter import radial_variance, scatter_variance
from recon.measure.errors.sensitivity import Sensitivity, on_grid
from recon.measure.kinds.cap import FEWEST_PIXELS, FITTED_SHARE, MOST_MISFIT, NO_LENS, Cap
from recon.measure.kinds.profile import Values
from recon.measure.kinds.region import less_plane
from recon.measure.kinds.sectors import SECTORS, sector_of, standard_error
from recon.measure.reading import Quantity, Reading
from recon.measure.shapes import Zone
from recon.measure.surface import Surface
from recon.result import Map

_PARAMETERS = 7
"""Four of the cap, and three of the substrate's plane."""
_RADIAL_PARAMETERS = 2
"""The apex and the radius."""
_OUTLYING = 4.5
"""Median absolute deviations, which make three standard deviations."""


@dataclass(frozen=True, eq=False)
class LensFit:
    reading: Reading
    residual_m: Map
    """Optical thickness less the cap, over the whole map; NaN outside the fitted pixels."""


def _first_guess(
    rows: NDArray[np.intp], columns: NDArray[np.intp], z: Values, rim: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """The upper part of the largest thing that stands out from the zone's rim."""
    from scipy import ndimage

    if not np.isfinite(z[rim]).any():
        raise InputError("The substrate around the lens is untrusted.")
    rise = np.nan_to_num(z - np.nanmedian(z[rim]))
    low, high = np.percentile(rise, [0.5, 99.5])
    peak = high if high >= -low else low
    place = rows - rows.min(), columns - columns.min()
    raised = np.zeros([int(along.max()) + 1 for along in place], bool)
    raised[place] = rise * peak > 0.3 * peak**2
    labels = ndimage.label(raised)[0][place]
    return np.asarray((labels > 0) & (labels == np.bincount(labels, weights=labels > 0).argmax()))


def _uncertainties(
    surface: Surface,
    pixels: tuple[NDArray[np.intp], NDArray[np.intp]],
    z: Values,
    cap: Cap,
    fitted: NDArray[np.bool_],
    beyond: NDArray[np.bool_],
) -> list[float | None]:
    """Of the sag, the diameter, the radius and the residual RMS, in the unit of z.

    The cap was `fitted` to some of the zone's pixels, and the substrate is the median of those `beyond`.
    """
    if surface.errors is None:
        return [None] * 4
    rows, columns = pixels
    x, y = columns - columns.mean(), rows - rows.mean()
    substrate = _substrate(z, beyond)
    weights, residual = np.zeros((4, len(z)), np.float32), np.full(len(z), np.nan)
    weights[:3, fitted], per_substrate = cap.sensitivities(x[fitted], y[fitted], substrate)
    residual[fitted] = z[fitted] - cap.at(x[fitted], y[fitted])
    rms = float(residual[fitted].std())
    weights[3, fitted] = residual[fitted] / (rms or 1) / fitted.sum()
    if beyond.any():
        # A median moves like the mean of the pixels near it, and not with a neighbouring lens.
        bare = beyond & (abs(z - substrate) <= _OUTLYING * np.median(abs(z[beyond] - substrate)))
        weights[:3, bare] += per_substrate[:, None] / bare.sum()
        residual[bare] = less_plane(z[bare], x[bare], y[bare])
    unit_m = abs(_unit_m(surface))
    change = Sensitivity.to_pixels(rows, columns, weights)
    scatter = scatter_variance(change.weights[:3], on_grid(rows, columns, residual, np.nan), _PARAMETERS)
    radius_px = np.hypot(x[fitted] - cap.x, y[fitted] - cap.y)
    radial = radial_variance(weights[:3, fitted], residual[fitted], radius_px, _RADIAL_PARAMETERS)
    found = surface.errors.standard_m(change, np.append(np.maximum(scatter, radial), 0) * unit_m**2) / unit_m
    noise_share = surface.errors.noise_share(rows[fitted], columns[fitted], rms * unit_m, curved=True)
    found[3] = np.hypot(found[3], rms * noise_share)
    return [float(one) for one in found]


def _substrate(z: Values, beyond: NDArray[np.bool_]) -> float:
    return float(np.median(z[beyond])) if beyond.any() else 0.0


def _unit_m(surface: Surface) -> float:
    """The optical thickness of a height of one pixel, or without indices that length itself."""
    return surface.pitch_m * (surface.material.index_step or 1)


def fit_lens(surface: Surface, zone: Zone) -> LensFit:
    """A radius needs heights. Without both indices a paraboloid gives the sag and the diameter only.

    Spreads are standard errors from leaving out one sector of the lens at a time, so they grow with
    its departure from a sphere as well as with the noise.
    """
    rows, columns = zone.pixels(surface.optical_thickness_m.shape)
    step = surface.material.index_step
    unit_m = _unit_m(surface)
    x, y = columns - columns.mean(), rows - rows.mean()
    z = surface.optical_thickness_m[rows, columns].astype(float) / unit_m
    known = np.isfinite(z)
    if known.sum() < FEWEST_PIXELS:
        raise InputError("The zone holds too few trusted pixels for a lens.")
    fitted = _first_guess(rows, columns, z, zone.on_rim(rows, columns))
    for _ in range(3):
        cap = Cap.through(x[fitted], y[fitted], z[fitted], step is not None)
        # Substrate is what stays put where the cap, carried on, has dropped well away.
        depth = np.ptp(z[fitted])
        beyond = known & ((z - cap.at(x, y)) * np.sign(cap.curvature) > 0.1 * depth) & ~fitted
        if step is not None:
            beyond |= known & (np.hypot(x - cap.x, y - cap.y) * abs(cap.curvature) > 1)
        beyond &= beyond.sum() >= FEWEST_PIXELS
        substrate = _substrate(z, beyond)
        wanted = np.hypot(x - cap.x, y - cap.y) <= FITTED_SHARE * cap.diameter(substrate) / 2
        fitted = wanted & known

    def measures(kept: NDArray[np.bool_]) -> tuple[float, float, float, float]:
        one = Cap.through(x[kept], y[kept], z[kept], step is not None)
        rms = float(np.std(z[kept] - one.at(x[kept], y[kept])))
        return one.apex - substrate, one.diameter(substrate), 1 / one.curvature, rms

    sag, diameter, radius, rms = measures(fitted)
    final = Cap.through(x[fitted], y[fitted], z[fitted], step is not None)
    residual = (z - final.at(x, y))[fitted]
    if rms > MOST_MISFIT * abs(sag) or abs(cap.x) > zone.width / 2 or abs(cap.y) > zone.height / 2:
        raise InputError(NO_LENS)
    sector = sector_of(x - cap.x, y - cap.y)
    spreads = standard_error([measures(fitted & (sector != left_out)) for left_out in range(SECTORS)])
    errors = _uncertainties(surface, (rows, columns), z, final, fitted, beyond)
    sag_px, diameter_px, radius_px, rms_px = (
        Quantity("", value, "", spread, error)
        for value, spread, error in zip((sag, diameter, radius, rms), spreads, errors, strict=True)
    )

    def vertical(name: str, in_px: Quantity, signed: bool) -> list[Quantity]:
        one = in_px.times(unit_m if signed else abs(unit_m), name, "nm")
        return surface.vertical(name, one.value, one.spread, one.uncertainty, signed=signed)

    found = [*vertical("sag", sag_px, True), diameter_px.times(surface.pitch_m, "diameter", "um")]
    notes = [] if beyond.any() else ["The zone holds no substrate, so the sag counts from the map's zero."]
    if step is None:
        notes.append("The radius needs both refractive indices.")
    else:
        found.append(radius_px.times(surface.pitch_m, "radius", "um"))
    found += vertical("residual RMS", rms_px, False)
    residual_m = np.full(surface.optical_thickness_m.shape, np.nan, np.float32)
    residual_m[rows[fitted], columns[fitted]] = residual * unit_m
    reading = Reading(tuple(found), int(fitted.sum()), int((wanted & ~known).sum()), " ".join(notes))
    return LensFit(reading, residual_m)
