"""The measures of one lens whose outline has been found."""

import math
from dataclasses import dataclass, replace

import numpy as np

from recon.errors import InputError
from recon.measure.errors.propagation import Values
from recon.measure.errors.scatter import radial_variance
from recon.measure.errors.sensitivity import Sensitivity
from recon.measure.kinds.cap import FITTED_SHARE, MOST_MISFIT, NO_LENS, Cap
from recon.measure.objects.census import Column, vertical_columns
from recon.measure.objects.finding.labels import Mask, Window
from recon.measure.objects.finding.surroundings import substrate_weights, unevenness_m2
from recon.measure.objects.optics import zernike
from recon.measure.objects.optics.conic import Conic
from recon.measure.reading import Quantity
from recon.measure.surface import Material, Surface

SAG, DEVIATION = "sag (optical thickness)", "sag deviation"
_LEAST_TRUSTED = 0.9
"""Of the fitted disc."""
_MOST_WIDER = 1.5
"""The fitted diameter over the outline's. A plateau's top fits a far wider cap."""
_RADIAL_PARAMETERS = 3
_EXTREME_ERRORS = 5
"""How many times its RMS a noise adds to a peak-to-valley."""


class Untrusted(InputError):
    """Too little of a lens is trusted to measure it."""


def lens_columns(material: Material) -> tuple[Column, ...]:
    return (
        *vertical_columns("sag", material),
        Column(DEVIATION, "percent"),
        Column("diameter", "um"),
        Column("focal length", "um"),
        *[Column("radius", "um"), Column("conic constant", "")] * (material.index_step is not None),
        *vertical_columns("form RMS", material),
        *vertical_columns("form PV", material),
        *(Column(f"{name} (optical thickness)", "nm") for name in zernike.NAMES),
    )


@dataclass(frozen=True, eq=False)
class Site:
    """A lens and its surroundings. The masks cover the window, and x and y count from its corner."""

    window: Window
    outline: Mask
    ring: Mask | None
    """The bare substrate, if there is any."""
    x: float
    y: float
    radius_px: float


def _disc(site: Site, known: Mask) -> tuple[Mask, Values, Values]:
    """Return the pixels to fit, and their places about the site's centre."""
    y, x = np.ogrid[: known.shape[0], : known.shape[1]]
    wanted = site.outline & ((x - site.x) ** 2 <= (FITTED_SHARE * site.radius_px) ** 2 - (y - site.y) ** 2)
    fitted = wanted & known
    if np.count_nonzero(fitted) < _LEAST_TRUSTED * np.count_nonzero(wanted):
        raise Untrusted
    rows, columns = np.nonzero(fitted)
    return fitted, columns.astype(float) - site.x, rows.astype(float) - site.y


def _form_noise(surface: Surface, window: Window, fitted: Mask, rms_m: float) -> float:
    """Return how much of a form error's RMS the local error alone accounts for. It only ever adds."""
    assert surface.errors is not None
    noise_m2 = float(np.mean(np.square(surface.errors.model.local_m[window][fitted], dtype=float)))
    return rms_m - math.sqrt(max(rms_m**2 - noise_m2, 0))


def measure_lens(surface: Surface, site: Site, aperture_px: float) -> tuple[float, float, list[Quantity]]:
    """Return the centre on the map, and the quantities. Raises InputError where no lens fits.

    Without a ring of substrate, the lens is `aperture_px` across, and its sag is the drop over that.
    """
    thickness_m, step = surface.optical_thickness_m[site.window], surface.material.index_step
    unit_m, pitch_m = surface.pitch_m * (step or 1), surface.pitch_m
    fitted, x, y = _disc(site, np.isfinite(thickness_m))
    of_level = np.zeros(fitted.shape, np.float32)
    if site.ring is not None:
        plane_m, of_level = substrate_weights(thickness_m, site.ring, site.x, site.y)
        thickness_m = thickness_m - plane_m
    z = thickness_m[fitted].astype(float) / unit_m
    cap = Cap.through(x, y, z, step is not None)
    form = z - cap.at(x, y)
    rms = float(form.std())
    if math.hypot(cap.x, cap.y) > site.radius_px / 2 or rms > MOST_MISFIT * np.ptp(z):
        raise InputError(NO_LENS)
    conic = Conic.through(x, y, z, cap)
    if site.ring is None:
        (sag, of_sag), diameter, of_diameter = conic.drop_at(aperture_px / 2), aperture_px, np.zeros(3)
    else:
        (sag, of_sag), (diameter, of_diameter) = (conic.apex, np.array([1.0, 0, 0])), conic.diameter_at(0)
        if diameter > 2 * _MOST_WIDER * site.radius_px:
            raise InputError(NO_LENS)

    # Each row is a quantity: its name, its value and its unit; then its change with z, in the unit of both.
    radius_m, (constant, of_constant) = pitch_m / conic.curvature, conic.constant
    radial = [(SAG, sag * unit_m, "nm"), ("diameter", diameter * pitch_m, "um"), ("radius", radius_m, "um")]
    radial.append(("conic constant", constant, ""))
    per_fit = np.array(
        [of_sag * unit_m, of_diameter * pitch_m, [0, -radius_m / conic.curvature, 0], of_constant]
    )
    of_radial = per_fit @ conic.changes
    of_zernike = zernike.zernike_weights(x - cap.x, y - cap.y, FITTED_SHARE * diameter / 2)
    terms = zip(zernike.NAMES, (of_zernike @ form.astype(np.float32) * unit_m).tolist(), strict=True)
    others = [(f"{name} (optical thickness)", value_m, "nm") for name, value_m in terms]
    others += [
        (f"form {name} (optical thickness)", size * abs(unit_m), "nm")
        for name, size in (("RMS", rms), ("PV", float(np.ptp(form))))
    ]
    of_form = np.zeros((2, len(z)), np.float32)
    of_form[0] = form * (math.copysign(1, unit_m) / (rms or 1) / len(z))
    of_form[1, [form.argmax(), form.argmin()]] = math.copysign(1, unit_m), -math.copysign(1, unit_m)
    weights = np.zeros((len(radial) + len(others), *fitted.shape), np.float32)
    for plane, row in zip(weights, (*(of_radial / unit_m), *of_zernike, *of_form), strict=True):
        plane[fitted] = row
    weights[:2] -= (per_fit[:2, 0] / unit_m).astype(np.float32)[:, None, None] * of_level
    scatter = np.zeros(len(weights))
    if surface.errors:
        radii_px = np.sqrt((x - conic.x) ** 2 + (y - conic.y) ** 2)
        scatter[:4] = radial_variance(of_radial, conic.residual, radii_px, _RADIAL_PARAMETERS)
        if site.ring is not None:
            scatter[0] += unevenness_m2(of_level[None], np.where(of_level != 0, thickness_m, np.nan))[0]
    found = surface.quantities([*radial, *others], Sensitivity.to_window(site.window, weights), scatter)
    sag_m, across, radius, conic_constant, *zernikes, form_rms, form_pv = found
    if form_rms.uncertainty is not None and form_pv.uncertainty is not None:
        noise_m = _form_noise(surface, site.window, fitted, form_rms.value)
        form_rms = replace(form_rms, uncertainty=math.hypot(form_rms.uncertainty, noise_m))
        form_pv = replace(form_pv, uncertainty=math.hypot(form_pv.uncertainty, _EXTREME_ERRORS * noise_m))
    quantities = [
        *surface.with_height(sag_m),
        across if site.ring is not None else Quantity(across.name, across.value, across.unit),
        radius.times((surface.material.medium_index or 1) / (step or 1), "focal length", "um"),
        *[radius, conic_constant] * (step is not None),
        *surface.with_height(form_rms, signed=False),
        *surface.with_height(form_pv, signed=False),
        *zernikes,
    ]
    return site.window[1].start + site.x + conic.x, site.window[0].start + site.y + conic.y, quantities
