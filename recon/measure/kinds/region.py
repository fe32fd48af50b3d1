"""Mean, area, volume, roughness and dry mass inside a zone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recon.errors import InputError
from recon.measure.errors.sensitivity import Sensitivity, on_grid
from recon.measure.filters import Band, Filters
from recon.measure.kinds.profile import Values
from recon.measure.kinds.sectors import sector_of, standard_error
from recon.measure.reading import Quantity, Reading
from recon.measure.shapes import Zone
from recon.measure.surface import Surface


def region_statistics(surface: Surface, zone: Zone, filters: Filters | None = None) -> Reading:
    """Sa and Sq are taken about the zone's own best plane, and then through the filters.

    The mean's spread is the standard deviation of the pixels. That of the volume and the dry mass is
    what they would gain if the substrate were off by the standard deviation along the zone's rim.
    Sa and Sq have the standard error over sectors. The area is a count of pixels, and has no spread.
    """
    rows, columns = zone.pixels(surface.optical_thickness_m.shape)
    z = surface.optical_thickness_m[rows, columns].astype(float)
    known = np.isfinite(z)
    if not known.any():
        raise InputError(f"All {len(z)} pixels of the zone are untrusted.")
    rows, columns, z = rows[known], columns[known], z[known]
    area_m2 = len(z) * surface.pitch_m**2
    rim = z[zone.on_rim(rows, columns)]
    x, y = columns - columns.mean(), rows - rows.mean()
    filters = filters or Filters()
    band = filters.band(surface.pitch_m)
    rough = _passed(less_plane(z, x, y), rows, columns, band)
    sa_spread_m, sq_spread_m = _roughness_spreads(rough, x, y)
    mean_error_m, sa_error_m, sq_error_m = _uncertainties_m(surface, rows, columns, rough, band)
    level = Quantity("", float(z.mean()), "nm", float((rim if len(rim) > 1 else z).std()), mean_error_m)
    volume = level.times(area_m2, "optical volume", "um3")
    found = (
        *surface.vertical("mean", z.mean(), float(z.std()), mean_error_m),
        Quantity("area", area_m2, "um2"),
        volume,
        volume.times(1 / surface.material.increment_m3_per_kg, "dry mass", "pg"),
        *surface.vertical("Sa", abs(rough).mean(), sa_spread_m, sa_error_m, signed=False),
        *surface.vertical("Sq", rough.std(), sq_spread_m, sq_error_m, signed=False),
    )
    note = "" if known.all() else "Area, volume and dry mass cover the trusted pixels only. "
    note += filters.sentence(surface.pitch_m, min(zone.width, zone.height))
    return Reading(found, len(z), len(known) - len(z), note)


def _passed(
    z: Values, rows: NDArray[np.intp], columns: NDArray[np.intp], band: Band, *, back: bool = False
) -> Values:
    """Return the pixels' values through the filters and about their mean; or carry weights `back` so."""
    if not any(band):
        return z
    known = on_grid(rows, columns, np.ones(len(z))) > 0
    passed = band.passed(on_grid(rows, columns, z - z.mean()), known, back=back)
    z = passed[rows - rows.min(), columns - columns.min()].astype(float)
    return np.asarray(z - z.mean())


def less_plane(z: Values, x: NDArray[Any], y: NDArray[Any]) -> Values:
    """Return values less the plane that fits them best."""
    tilt = np.stack([x - x.mean(), y - y.mean()])
    level = z - z.mean()
    return np.asarray(level - np.linalg.lstsq(tilt @ tilt.T, tilt @ level)[0] @ tilt)


def _uncertainties_m(
    surface: Surface, rows: NDArray[np.intp], columns: NDArray[np.intp], rough: Values, band: Band
) -> list[float | None]:
    """Of the mean, Sa and Sq."""
    if surface.errors is None:
        return [None] * 3
    sa_m, sq_m = abs(rough).mean(), rough.std()
    of_roughness = (
        less_plane(_passed(one, rows, columns, band, back=True), columns, rows)
        for one in (np.sign(rough), rough / (sq_m or 1))
    )
    weights = np.array([np.ones_like(rough), *of_roughness], np.float32)
    linear_m = surface.errors.standard_m(Sensitivity.to_pixels(rows, columns, weights / len(rough)))
    left = surface.errors.filtered(band) if any(band) else surface.errors
    noise_m = np.array([0, sa_m, sq_m]) * left.noise_share(rows, columns, sq_m)
    return [float(one_m) for one_m in np.hypot(linear_m, noise_m)]


def _roughness_spreads(rough: Values, x: Values, y: Values) -> tuple[float | None, float | None]:
    sector = sector_of(x, y)
    sums = np.array([np.bincount(sector, weights) for weights in (None, abs(rough), rough**2)])
    sums = sums[:, sums[0] > 0]
    if sums.shape[1] < 2:
        return None, None
    count, absolute, squared = sums.sum(axis=1, keepdims=True) - sums
    return float(standard_error(absolute / count)), float(standard_error(np.sqrt(squared / count)))
