"""Mean, area, volume, roughness and dry mass inside a zone."""

import numpy as np

from recon.errors import InputError
from recon.measure.reading import Quantity, Reading
from recon.measure.shapes import Zone
from recon.measure.surface import Surface


def region_statistics(surface: Surface, zone: Zone) -> Reading:
    """Sa and Sq are taken about the zone's own best plane, without a filter.

    The mean's spread is the standard deviation of the pixels. That of the volume and the dry mass is
    what they would gain if the ground were off by the standard deviation along the zone's rim.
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
    increment = surface.material.increment_m3_per_kg
    found = (
        *surface.vertical("mean", z.mean(), float(z.std())),
        Quantity("area", area_m2, "um2"),
        Quantity("optical volume", volume_m3, "um3", spread_m3),
        Quantity("dry mass", volume_m3 / increment, "pg", spread_m3 / increment),
        *surface.vertical("Sa", abs(rough).mean(), signed=False),
        *surface.vertical("Sq", rough.std(), signed=False),
    )
    note = "" if known.all() else "Area, volume and dry mass cover the trusted pixels only."
    return Reading(found, len(z), len(known) - len(z), note)
