"""A one-page PDF: the maps, the profiles, the measurements and how they were obtained."""

import itertools
import textwrap
from typing import TYPE_CHECKING

from recon.files.disk import AnyPath, encodable, suffix_among, writing
from recon.files.export import figures
from recon.measure.layers import layer
from recon.measure.plan import Measurement
from recon.measure.shapes import Line
from recon.measure.study import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_A4_INCHES = (8.27, 11.69)
_LINES_PER_COLUMN = 32
_CHARACTERS_PER_LINE = 66
_COLOURS = ("tab:red", "tab:orange", "tab:cyan", "tab:brown", "tab:olive", "tab:blue")


def _draw_shape(axes: "Axes", measurement: Measurement, colour: str) -> None:
    from matplotlib.patches import Ellipse, Rectangle

    shape = measurement.shape
    if isinstance(shape, Line):
        figures.draw_line(axes, shape, colour)
        corner = shape.start
    else:
        corner, size = (shape.x - 0.5, shape.y - 0.5), (shape.width, shape.height)
        centre = corner[0] + shape.width / 2, corner[1] + shape.height / 2
        outline = Ellipse(centre, *size) if shape.elliptical else Rectangle(corner, *size)
        outline.set(fill=False, edgecolor=colour)
        axes.add_artist(outline)
    name = encodable(measurement.name[:20])
    axes.annotate(name, corner, (0, 3), textcoords="offset points", color=colour, size=7)


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(encodable(text), _CHARACTERS_PER_LINE, subsequent_indent="    ", max_lines=6)


def _text_columns(study: Study) -> list[list[str]]:
    """The record, then as many whole measurements as fit in two columns."""
    about = study.provenance | ({"±": "one standard uncertainty"} if study.result.errors else {})
    blocks = [[line for key, text in about.items() for line in _wrapped(f"{key}: {text}")]]
    for name, reading in study.readings():
        lines = [name, *(f"    {one.name}: {one}" for one in reading.quantities)]
        blocks.append([part for line in (*lines, f"    {reading.remark}") for part in _wrapped(line)])
    columns: list[list[str]] = [[]]
    for done, block in enumerate(blocks):
        if columns[-1] and len(columns[-1]) + len(block) > _LINES_PER_COLUMN:
            if len(columns) == 2:
                columns[-1].append(f"{len(blocks) - done} more do not fit this page; export them as a table.")
                break
            columns.append([])
        columns[-1] += [*block, ""]
    return columns


def export_report(study: Study, path: AnyPath, *, overwrite: bool = False) -> None:
    suffix_among(path, [".pdf"], "a report")
    coloured = list(zip(study.plan.measurements, itertools.cycle(_COLOURS)))
    lines = [(one.shape, colour) for one, colour in coloured if isinstance(one.shape, Line)]
    with (
        writing(path, overwrite=overwrite) as scratch,
        figures.figure_saved(scratch, study, _A4_INCHES) as page,
    ):
        page.set_layout_engine("constrained", rect=(0.05, 0.03, 0.9, 0.94))
        grid = page.add_gridspec(4, height_ratios=(0.5, 3.4, 2.4, 4.7))
        heading, maps, plot, text = (page.add_subfigure(grid[band]) for band in range(4))
        heading.text(0.01, 0.5, textwrap.fill(figures.title(study), 70, max_lines=2), size=13, va="center")
        thickness, intensity = maps.subplots(1, 2)
        figures.draw_map(thickness, study, layer(study))
        longest_m = max(study.result.rig.wavelengths_m)
        figures.draw_map(intensity, study, layer(study, "intensity", wavelength_m=longest_m))
        for measurement, colour in coloured:
            _draw_shape(thickness, measurement, colour)
        if not lines:  # then across the middle of the map
            rows, columns = study.result.trusted.shape
            lines = [(Line((0, rows // 2), (columns - 1, rows // 2)), "black")]
            figures.draw_line(thickness, *lines[0])
        figures.draw_profiles(plot.subplots(), study, lines)
        for left, column in zip((0.01, 0.52), _text_columns(study), strict=False):
            text.text(left, 0.97, "\n".join(column), size=7.5, va="top", linespacing=1.25)
