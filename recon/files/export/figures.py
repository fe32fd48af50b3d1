"""Figures of maps and profiles, with scale and colour bars."""

import io
import math
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from recon.colour_scales import levels_for
from recon.measure.layers import Layer, layer
from recon.measure.shapes import Line
from recon.measure.study import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
_COLOURS = {"phase": "twilight", "intensity": "gray", "residual": "coolwarm", "uncertainty": "cividis"}
_UNTRUSTED_COLOUR = "#e6a9c8"  # in none of the colour maps
_drawing = threading.Lock()  # Matplotlib's settings and fonts are shared by the whole process


@contextmanager
def _house_style() -> Iterator[None]:
    """Text is never read as markup."""
    import matplotlib

    style = matplotlib.rc_context(
        {
            "text.parse_math": False,
            "text.usetex": False,
            "svg.fonttype": "none",
            "pdf.fonttype": 42,
            "font.size": 9,
        }
    )
    with _drawing, style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # it is drawn as a box
        yield


@contextmanager
def figure_saved(path: Path, study: Study, inches: tuple[float, float]) -> Iterator["Figure"]:
    """Yield an empty figure, and save it afterwards."""
    from matplotlib.figure import Figure

    with _house_style():
        figure = Figure(inches, layout="constrained")
        yield figure
        # In memory, since the PDF writer hides a full disk behind an error of its own.
        content = io.BytesIO()
        figure.savefig(content, format=path.suffix[1:], dpi=200, metadata={"Title": title(study)})
    path.write_bytes(content.getbuffer())


@contextmanager
def pages_saved(path: Path, study: Study, pages: Sequence["Figure"]) -> Iterator[None]:
    """Save, as one PDF, the figures that have been added to `pages` by the end."""
    import matplotlib
    from matplotlib.backends.backend_pdf import PdfPages

    content = io.BytesIO()
    with _house_style(), matplotlib.rc_context({"font.size": 8}):
        yield
        with PdfPages(content, metadata={"Title": title(study)}) as document:
            for page in pages:
                document.savefig(page, dpi=250)
    path.write_bytes(content.getbuffer())


def title(study: Study) -> str:
    about = study.provenance
    return " · ".join(about[key] for key in ("capture", "method", "data") if key in about)


def _draw_scale_bar(axes: "Axes", columns: int, pitch_m: float) -> None:
    from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

    longest_um = columns * pitch_m * 1e6 / 4
    decade = 10 ** math.floor(math.log10(longest_um))
    length_um = max(step * decade for step in (1, 2, 5) if step * decade <= longest_um * 1.001)
    length_px = length_um / (pitch_m * 1e6)
    bar = AnchoredSizeBar(
        axes.transData, length_px, f"{length_um:g} µm", "lower right", pad=0.3, borderpad=0.4, sep=3,
        size_vertical=columns / 150,
    )  # fmt: skip
    bar.patch.set(alpha=0.8, linewidth=0)
    axes.add_artist(bar)


def draw_map(axes: "Axes", study: Study, shown: Layer, plane: int = 0) -> None:
    import matplotlib

    values = shown.shown[plane]
    known = values[np.isfinite(values)]
    cyclic = shown.name == "phase" and not shown.is_spread
    low, high = levels_for("spread" if shown.is_spread else shown.name, values)
    colours = matplotlib.colormaps["viridis" if shown.is_spread else _COLOURS.get(shown.name, "viridis")]
    picture = axes.imshow(
        values,
        cmap=colours.with_extremes(bad="white" if shown.name == "residual" else _UNTRUSTED_COLOUR),
        vmin=low,
        vmax=high,
        interpolation="nearest" if cyclic else "antialiased",
        interpolation_stage="data",
    )
    axes.set(xticks=[], yticks=[])
    if known.size < values.size and shown.name != "residual":
        axes.set_xlabel(f"pink: {values.size - known.size} untrusted pixels")
    axes.figure.colorbar(picture, axes.inset_axes((1.03, 0, 0.04, 1)), label=shown.captions[plane])
    _draw_scale_bar(axes, values.shape[1], study.surface.pitch_m)


def draw_profiles(axes: "Axes", study: Study, lines: Sequence[tuple[Line, str]]) -> None:
    """Plot each (line, colour), in a band of one standard uncertainty where that is known."""
    for line, colour in lines:
        profile = study.profile(line)
        distance_um, thickness_nm = profile.distance_m * 1e6, profile.optical_thickness_m * 1e9
        axes.plot(distance_um, thickness_nm, color=colour, linewidth=1)
        if profile.uncertainty_m is not None:
            low_nm, high_nm = (thickness_nm + sign * profile.uncertainty_m * 1e9 for sign in (-1, 1))
            axes.fill_between(distance_um, low_nm, high_nm, color=colour, alpha=0.25, linewidth=0)
            axes.set_title("band: ± one standard uncertainty", loc="right", size=8)
    axes.set(xlabel="distance (µm)", ylabel="optical thickness (nm)")
    axes.grid(alpha=0.3)
    low, high = axes.get_ylim()
    axes.set_ylim(levels_for("thickness", np.array([[low, high]])))  # a flat profile is not stretched
    if (step := study.plan.material.index_step) is not None:
        heights = axes.secondary_yaxis(
            "right", (lambda nm: np.divide(nm, step), lambda nm: np.multiply(nm, step))
        )
        heights.set_ylabel("height (nm)")


def draw_line(axes: "Axes", line: Line, colour: str) -> None:
    """A dot marks where the profile starts."""
    from matplotlib.patches import Circle

    if line.around:
        axes.add_artist(Circle(line.start, line.length_px, fill=False, edgecolor=colour, linewidth=0.6))
    x, y = np.transpose(line.points)
    axes.plot(
        x, y, "o-", color=colour, markevery=[0], markersize=3, linewidth=1.2, scalex=False, scaley=False
    )


def write_map_figure(path: Path, study: Study, shown: Layer) -> None:
    count, rows, columns = shown.planes.shape
    with figure_saved(path, study, (5.6 * count, 0.7 + 4.5 * min(max(rows / columns, 0.4), 1.4))) as figure:
        figure.suptitle(textwrap.fill(title(study), 60 * count))
        for plane in range(count):
            draw_map(figure.add_subplot(1, count, plane + 1), study, shown, plane)


def write_profile_figure(path: Path, study: Study, line: Line) -> None:
    with figure_saved(path, study, (10, 4)) as figure:
        figure.suptitle(textwrap.fill(title(study), 110))
        left, right = figure.subplots(1, 2, width_ratios=(2, 3))
        draw_map(left, study, layer(study))
        draw_line(left, line, "tab:red")
        draw_profiles(right, study, [(line, "tab:red")])
