"""The objects that were found, as a label image or as outlines on the map."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recon.colour_scales import levels_for
from recon.files.disk import AnyPath, suffix_among, writing
from recon.files.export.objects.tables import census_of
from recon.files.export.ome_tiff import write_ome
from recon.files.export.painting import Canvas
from recon.measure.layers import layer
from recon.measure.objects.census import OBJECT_KINDS
from recon.measure.objects.finding.labels import outlines_of
from recon.measure.study import Study
from recon.measure.tolerances import VERDICT_COLOURS

OBJECT_MAPS = ("labels", "outlines")
COUNTED_COLOUR, FLAGGED_COLOUR = "#4dc3ff", "#ff8ad8"


def colours_of(study: Study) -> dict[int, str]:
    """Return each object's colour: that of its verdict, or without one whether it counts."""
    return {
        one.number: VERDICT_COLOURS.get(study.inspection.verdict_of(one.number))
        or (FLAGGED_COLOUR if one.flags else COUNTED_COLOUR)
        for one in census_of(study).objects
    }


def backdrop_of(study: Study) -> str:
    """Return the name of the map that shows the objects best."""
    return "thickness" if study.result.trusted.any() else "intensity"


def outline_image(labels: NDArray[Any], colours: dict[int, str], width_px: int = 2) -> NDArray[np.uint8]:
    """Return (y, x, RGBA): each object's outline in its colour, and clear elsewhere."""
    table = np.zeros((max([int(labels.max()), *colours]) + 1, 4), np.uint8)
    for number, colour in colours.items():
        table[number] = *bytes.fromhex(colour[1:]), 255
    return np.asarray(table[labels * outlines_of(labels, width_px)])


def export_object_map(study: Study, path: AnyPath, name: str, *, overwrite: bool = False) -> None:
    """`labels` is an OME-TIFF of each pixel's object number; `outlines` a picture, with those numbers."""
    census = census_of(study)
    suffix_among(path, (".tif", ".tiff") if name == "labels" else (".png",), f"the {name}")
    with writing(path, overwrite=overwrite) as scratch:
        if name == "labels":
            write_ome(scratch, study, [f"{OBJECT_KINDS[census.kind]} number"], census.labels, {"axes": "YX"})
            return
        shown = layer(study, backdrop_of(study), keep_untrusted=True)
        span = levels_for(shown.name, shown.shown[0], study.result.trust_of(shown.name))
        canvas = Canvas(census.labels.shape, study.surface.pitch_m, shown.captions[0], span, "gray")
        outlines = outline_image(canvas.fitted(census.labels), colours_of(study))
        numbers = [(one.x_px, one.y_px, str(one.number)) for one in census.objects]
        stamp = study.inspection.verdict and f"Verdict: {study.inspection.verdict}"
        canvas.painted(shown.shown[0], study.result.trust_of(shown.name), stamp, outlines, numbers).save(
            scratch
        )
