"""Mean, area, volume, roughness and dry mass inside a zone."""

import numpy as np

from recon.errors import InputError
from recon.measure.kinds.profile import Values
from recon.measure.kinds.sectors import sector_of, standard_error
from recon.measure.reading import Quantity, Reading
from recon.measure.shapes import Zone
from recon.measure.surface import Surface


def region_statistics(surface: Surface, zone: Zone) -> Reading:
    """Sa and Sq are taken about the zone's own best plane, without a filter.

    The mean's spread is the standard deviation of the pixels. That of the volume and the dry mass is
    what they would gain if the ground were off by the standard deviation along the zone's rim.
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
    volume_m3, spread_m3 = z.mean() * area_m2, (rim if len(rim) > 1 else z).std() * area_m2
    tilt = np.stack([columns - columns.mean(), rows - rows.mean()])
    rough = z - z.mean()
    rough -= np.linalg.lstsq(tilt @ tilt.T, tilt @ rough)[0] @ tilt
    sa_error_m, sq_error_m = _roughness_errors(rough, tilt[0], tilt[1])
    increment = surface.material.increment_m3_per_kg
    found = (
        *surface.vertical("mean", z.mean(), float(z.std())),
        Quantity("area", area_m2, "um2"),
        Quantity("optical volume", volume_m3, "um3", spread_m3),
        Quantity("dry mass", volume_m3 / increment, "pg", spread_m3 / increment),
        *surface.vertical("Sa", abs(rough).mean(), sa_error_m, signed=False),
        *surface.vertical("Sq", rough.std(), sq_error_m, signed=False),
    )
    note = "" if known.all() else "Area, volume and dry mass cover the trusted pixels only."
    return Reading(found, len(z), len(known) - len(z), note)


def _roughness_errors(rough: Values, x: Values, y: Values) -> tuple[float | None, float | None]:
    sector = sector_of(x, y)
    sums = np.array([np.bincount(sector, weights) for weights in (None, abs(rough), rough**2)])
    sums = sums[:, sums[0] > 0]
    if sums.shape[1] < 2:
        return None, None
    count, absolute, squared = sums.sum(axis=1, keepdims=True) - sums
    return float(standard_error(absolute / count)), float(standard_error(np.sqrt(squared / count)))
