"""Find every whole lens, convex or concave, and measure each and their array."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from recon.errors import InputError
from recon.measure.objects.census import UNTRUSTED, Census, Found, summary_of
from recon.measure.objects.finding.domes import find_domes
from recon.measure.objects.finding.labels import (
    Labels,
    Mask,
    centre_of,
    check_count,
    depth_px,
    grown,
    is_cut,
    renumbered,
    usual_radius_px,
    widened,
    windows,
)
from recon.measure.objects.finding.relief import Relief, binned, blurred, relief_of, sample_of
from recon.measure.objects.finding.surroundings import FEWEST_BARE_PX, ring_of, substrate_weights
from recon.measure.objects.optics.array import array_statistics, with_deviations
from recon.measure.objects.optics.lattice import lattice_of
from recon.measure.objects.optics.one_lens import Site, Untrusted, lens_columns, measure_lens
from recon.measure.surface import Surface
from recon.result import Map

MISSHAPEN, HEMMED_IN = "misshapen", "without substrate"
_SKIRT, _RING = 0.08, 0.25
"""Of the usual radius: the foot that the objective rounds off, and the substrate beyond it."""
_LEAST_RING = 0.02
"""Of the lens's area."""
_ROUGHEST = 0.04
"""Of the sag: the mean unevenness that the substrate may have."""
_OUTLINE = 0.975
"""Of a paraboloid's radius, at which it is outlined."""
_NEARLY_WHOLE = 0.95
_LEAST_OTHER = 0.25
"""Of the highest lens: how far those of the other sign must reach, where a sample has both."""
_SIGN_SIDE = 512


def _bulge_m(thickness_m: Map) -> float:
    """Sum the curvature of all that is domed, less that of all that is dished. A lens's foot is neither."""
    import cv2

    smooth_m = blurred(thickness_m * np.float32(1e9), 1.5)
    xx, yy, xy = (cv2.Sobel(smooth_m, -1, *orders) for orders in ((2, 0), (0, 2), (1, 1)))
    return -1e-9 * float((np.sqrt((xx * yy - xy**2).clip(0)) * np.sign(xx)).sum())


def _sign(whole_m: Map) -> int:
    """Return 1 if the lenses are mostly convex. Large ones show on a binned map, and small ones in a crop."""
    down, across = (slice(max(side - _SIGN_SIDE, 0) // 2, (side + _SIGN_SIDE) // 2) for side in whole_m.shape)
    coarse_m = binned(whole_m, math.ceil(max(whole_m.shape) / _SIGN_SIDE))
    return 1 if _bulge_m(coarse_m) + _bulge_m(whole_m[down, across]) >= 0 else -1


def find_lenses(surface: Surface, whole_m: Map) -> Labels:
    """Outline the domes of the prevailing sign, and any as large that lie on the substrate's other side."""
    trusted = np.isfinite(surface.optical_thickness_m)
    relief = relief_of(surface, whole_m * np.float32(_sign(whole_m)))
    labels, sample_m = find_domes(relief, trusted), sample_of(relief.rise_m)
    if -sample_m.min() > (least_m := _LEAST_OTHER * float(sample_m.max())):
        others = find_domes(Relief(-relief.rise_m, relief.noise_m), trusted, least_m)
        check_count(int(labels.max()) + int(others.max()))
        labels = np.where((labels == 0) & (others > 0), others + labels.max(), labels)
    return labels


def _is_flat(thickness_m: Map, outline: Mask, ring: Mask) -> bool:
    """Whether a ring is substrate, as against the creases where lenses meet."""
    if not (outline := outline & np.isfinite(thickness_m)).any():
        return True
    rise_m = thickness_m - substrate_weights(thickness_m, ring, *centre_of(outline))[0]
    return bool(abs(rise_m[ring]).mean() < _ROUGHEST * abs(rise_m[outline]).max())


def _sites(labels: Labels, thickness_m: Map) -> Iterator[tuple[int, bool, Site]]:
    """Yield each outline's number, whether it reaches the map's edge, and its site."""
    radius_px = usual_radius_px(labels)
    skirt_px, ring_px = max(round(_SKIRT * radius_px), 2), max(round(_RING * radius_px), 4)
    free = grown(labels, skirt_px) == 0
    for number, bounds in windows(labels):
        window = widened(bounds, skirt_px + ring_px, labels.shape)
        outline = labels[window] == number
        ring, area = ring_of(outline, free[window], skirt_px + ring_px), np.count_nonzero(outline)
        enough = max(FEWEST_BARE_PX, _LEAST_RING * area)
        site = Site(window, outline, None, *centre_of(outline), math.sqrt(area / math.pi) / _OUTLINE)
        if np.count_nonzero(ring) >= enough:
            ring &= np.isfinite(thickness_m[window])
            if np.count_nonzero(ring) < enough:
                site = replace(site, ring=np.zeros_like(ring))
            elif _is_flat(thickness_m[window], outline, ring):
                site = replace(site, ring=ring)
        yield number, is_cut(bounds, labels.shape), site


def _measured(surface: Surface, number: int, site: Site, aperture_px: float | None) -> Found:
    """`aperture_px` is given for an array whose lenses leave no substrate between them."""
    x, y = site.x + site.window[1].start, site.y + site.window[0].start
    if aperture_px:
        site = replace(site, ring=None, radius_px=aperture_px / 2)
    elif site.ring is None or not site.ring.any():
        return Found(number, x, y, (), (HEMMED_IN if site.ring is None else UNTRUSTED,))
    try:
        x, y, quantities = measure_lens(surface, site, aperture_px or 0)
    except InputError as error:
        return Found(number, x, y, (), (UNTRUSTED if isinstance(error, Untrusted) else MISSHAPEN,))
    return Found(number, x, y, tuple(quantities))


def _is_inside(lens: Found, shape: tuple[int, ...], pitch_m: float) -> bool:
    """Whether the fitted rim lies on the map."""
    if lens.flags:
        return False
    room_px = min(lens.x_px + 0.5, lens.y_px + 0.5, shape[1] - 0.5 - lens.x_px, shape[0] - 0.5 - lens.y_px)
    return lens["diameter"].value / 2 <= room_px * pitch_m


def _centres(lenses: list[Found]) -> np.ndarray:
    return np.array([complex(one.x_px, one.y_px) for one in lenses])


def _gapless_aperture_px(surface: Surface, whole: dict[int, Site]) -> float:
    """Return the pitch, or failing that the circle that fits within the usual outline."""
    inscribed_px = 2 * float(np.median([depth_px(site.outline).max() for site in whole.values()]))
    lenses = [_measured(surface, number, site, inscribed_px) for number, site in whole.items()]
    lattice = lattice_of(_centres([one for one in lenses if not one.flags]))
    steps = [abs(step) for step in (lattice.along, lattice.across) if step] if lattice else []
    return min((step for step in steps if step < 1.2 * inscribed_px), default=inscribed_px)


def measure_lenses(surface: Surface, labels: Labels) -> Census:
    """The whole lenses are numbered anew, row by row; those that the edge cuts are dropped."""
    sites = list(_sites(labels, surface.optical_thickness_m))
    whole, notes, aperture_px = {number: site for number, cut, site in sites if not cut}, [], None
    if sum(site.ring is None for site in whole.values()) > len(whole) / 2:
        aperture_px = _gapless_aperture_px(surface, whole)
        notes.append("No substrate lies between them, so each sag is the drop over the diameter given.")
    lenses = [_measured(surface, number, site, aperture_px) for number, site in whole.items()]
    if all(one.flags == (MISSHAPEN,) for one in lenses):
        lenses, notes = [], []
    lenses = [one for one in lenses if one.flags or _is_inside(one, labels.shape, surface.pitch_m)]
    if any(one.flags != (MISSHAPEN,) for one in lenses):  # an outline may touch the edge, and its lens not
        least = _NEARLY_WHOLE * min(
            whole[one.number].radius_px for one in lenses if one.flags != (MISSHAPEN,)
        )
        near = (
            _measured(surface, n, site, aperture_px)
            for n, cut, site in sites
            if cut and site.radius_px > least
        )
        lenses += [one for one in near if _is_inside(one, labels.shape, surface.pitch_m)]
    if lenses and (cut := len(sites) - len(lenses)):
        notes.append(f"The edge cuts {cut} more.")
    if lenses and surface.material.index_step is None:
        notes.append("The radius and the conic constant need both refractive indices.")
    lattice = lattice_of(_centres([one for one in lenses if not one.flags]))
    if lattice and lattice.across:
        places = _centres(lenses) / lattice.along
        rows = ((places - places[0]).imag / (lattice.across / lattice.along).imag).round()
        lenses = [lenses[index] for index in np.lexsort((places.real, rows))]
    else:
        lenses.sort(key=lambda one: (0 if lattice else one.y_px, one.x_px))
    labels = renumbered(labels, [one.number for one in lenses])
    lenses = with_deviations([replace(one, number=number) for number, one in enumerate(lenses, 1)])
    summary = summary_of("lenses", lenses, array_statistics(lenses, lattice, surface.pitch_m), notes)
    return Census("lenses", labels, tuple(lenses), lens_columns(surface.material), summary)
