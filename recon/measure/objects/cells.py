"""Weigh each cell against the substrate around it, and describe its shape."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from recon.measure.errors.sensitivity import Sensitivity
from recon.measure.objects.census import CUT, UNTRUSTED, Census, Column, Found, column_of, means, summary_of
from recon.measure.objects.finding.labels import (
    Labels,
    Mask,
    Window,
    centre_of,
    depth_px,
    grown,
    is_cut,
    usual_radius_px,
    widened,
    windows,
)
from recon.measure.objects.finding.surroundings import (
    FEWEST_BARE_PX,
    ring_of,
    substrate_weights,
    unevenness_m2,
)
from recon.measure.reading import Correlated, Quantity
from recon.measure.surface import Surface
from recon.result import Map

MASS = "dry mass"
COLUMNS = (
    Column(MASS, "pg"),
    Column("optical volume", "um3"),
    Column("peak (optical thickness)", "nm"),
    Column("mean (optical thickness)", "nm"),
    *(Column(name, unit, False) for name, unit in (("area", "um2"), ("length", "um"), ("width", "um"))),
    Column("circularity", "", False),
)
_SKIRT, _RING = 0.2, 0.5
"""Of the usual cell's radius: what is weighed beyond the outline, and the substrate beyond that."""
_BORDER = 0.07
"""Of the usual radius: how well the border between two cells is known, and at best a pixel."""
_LEAST_RING = 0.1
"""Of the weighed area."""
_NO_SUBSTRATE = "No substrate lies around it, so it is weighed from the map's zero."


def _shape(outline: Mask, pitch_m: float) -> list[Quantity]:
    """Length and width are those of the ellipse with the same second moments."""
    import cv2
    from skimage.measure import perimeter_crofton

    moments = cv2.moments(outline.view(np.uint8), True)
    area = moments["m00"]
    mean = (moments["mu20"] + moments["mu02"]) / 2 / area + 1 / 12
    half_gap = math.hypot((moments["mu20"] - moments["mu02"]) / 2, moments["mu11"]) / area
    return [
        Quantity("area", area * pitch_m**2, "um2"),
        Quantity("length", 4 * math.sqrt(mean + half_gap) * pitch_m, "um"),
        Quantity("width", 4 * math.sqrt(mean - half_gap) * pitch_m, "um"),
        Quantity("circularity", min(4 * math.pi * area / float(perimeter_crofton(outline)) ** 2, 1.0), ""),
    ]


def _weighed(
    surface: Surface, window: Window, rise_m: Map, outline: Mask, own: Mask, of_level: Map, contested_m: float
) -> list[Quantity]:
    """`of_level` are the weights that give the substrate's level. The peak is a mean of 3 × 3 pixels.

    `contested_m` is the summed thickness that may belong to a neighbour, or the other way round.
    """
    import cv2

    top = np.where(outline, cv2.blur(rise_m, (3, 3)), -np.inf).argmax()
    row, column = divmod(int(top), own.shape[1])
    weights = np.array([own, np.zeros_like(own), outline], np.float32)
    weights[1, max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = 1
    weights[1] *= own
    counts = weights.sum((1, 2))
    weights /= counts[:, None, None]
    values_m = (weights * rise_m).sum((1, 2), dtype=float)
    names = [(one.name, value_m, "nm") for one, value_m in zip(COLUMNS[1:4], values_m, strict=True)]
    weights -= of_level
    scatter_m2 = unevenness_m2(weights[:1], np.where(of_level != 0, rise_m, np.nan)) if of_level.any() else 0
    level, peak, mean = surface.quantities(names, Sensitivity.to_window(window, weights), scatter_m2)
    if level.uncertainty is not None:
        level = replace(level, uncertainty=math.hypot(level.uncertainty, contested_m / float(counts[0])))
    volume = level.times(float(counts[0]) * surface.pitch_m**2, "optical volume", "um3")
    return [volume.times(1 / surface.material.increment_m3_per_kg, MASS, "pg"), volume, peak, mean]


def measure_cells(surface: Surface, whole_m: Map, labels: Labels, notes: Iterable[str] = ()) -> Census:
    """`whole_m` is the surface with its untrusted pixels. A cut or untrusted cell is not weighed."""
    radius_px = usual_radius_px(labels)
    skirt_px, ring_px = max(round(_SKIRT * radius_px), 2), max(round(_RING * radius_px), 4)
    territories, trusted = grown(labels, skirt_px), np.isfinite(surface.optical_thickness_m)
    bare, cells = (territories == 0) & trusted, []
    for number, bounds in windows(labels):
        window = widened(bounds, skirt_px + ring_px, labels.shape)
        outline, own, rise_m = labels[window] == number, territories[window] == number, whole_m[window]
        ring, of_level = ring_of(own, bare[window], ring_px), np.zeros(own.shape, np.float32)
        if has_ring := ring.sum() >= max(FEWEST_BARE_PX, _LEAST_RING * own.sum()):
            plane_m, of_level = substrate_weights(rise_m, ring, *centre_of(own))
            rise_m = rise_m - plane_m
        flags = (CUT,) * is_cut(bounds, labels.shape) + (UNTRUSTED,) * (not trusted[window][own].all())
        border = own & (depth_px(own | (territories[window] == 0)) <= 1)
        contested_m = float(rise_m[border].clip(0).sum()) * max(_BORDER * radius_px, 1)
        quantities = [] if flags else _weighed(surface, window, rise_m, outline, own, of_level, contested_m)
        quantities += _shape(labels[bounds] == number, surface.pitch_m)
        mass_m = rise_m.clip(1e-12) * outline
        x, y = centre_of(mass_m)
        x, y, note = x + window[1].start, y + window[0].start, "" if has_ring or flags else _NO_SUBSTRATE
        bulk = float(mass_m.sum()) * surface.pitch_m**2
        cells.append(Found(number, x, y, tuple(quantities), flags, note, bulk))

    statistics = [*total_mass(cells), *means(cells, (MASS, "area"))]
    if crowded := sum(bool(cell.note) for cell in cells):
        notes = [*notes, f"For lack of substrate nearby, {crowded} are weighed from the map's zero."]
    return Census("cells", labels, tuple(cells), COLUMNS, summary_of("cells", cells, statistics, notes))


def total_mass(cells: Iterable[Found]) -> list[Quantity]:
    """Return the dry mass of the cells without flags, or nothing if there are none."""
    if not (masses := column_of(cells, MASS)):
        return []
    all_of = Correlated(masses)
    return [all_of.derived(f"total {MASS}", all_of.values.sum(), "pg", np.ones(len(masses)))]
