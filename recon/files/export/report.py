"""A PDF for the sample's owner: what was measured, by whom, the readings, and how they were obtained."""

import itertools
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from recon.capture import Labels
from recon.files.capture_file import file_with_notes, read_contents
from recon.files.disk import AnyPath, encodable, suffix_among, writing
from recon.files.export import figures
from recon.files.export.pages import GREY, WIDTH, Cell, Pages
from recon.files.studies import SavedStudy
from recon.measure.layers import layer
from recon.measure.plan import Measurement
from recon.measure.reading import Quantity
from recon.measure.shapes import Line
from recon.measure.study import Study
from recon.measure.tolerances import COVERAGE, FAIL, PASS, UNDECIDED, VERDICT_COLOURS, Check, worst
from recon.status import stale_in, status_of, verdict_lines

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = ("tab:red", "tab:orange", "tab:cyan", "tab:brown", "tab:olive", "tab:blue")
_LEVELS = {"good": "#1a7f45", "warning": "#a86400", "danger": "#b3261e"}
_MUTED, _BOLD, _RIGHT = {"color": GREY}, {"weight": "bold"}, {"ha": "right"}
_VERDICTS = {PASS: _LEVELS["good"], UNDECIDED: _LEVELS["warning"], FAIL: _LEVELS["danger"]}
_NOT_GIVEN, _FAINT = "not given", "#d5d9de"
_COLUMNS = 1.0, 2.55, 1.3, 1.15, 0.77
_MOST_NUMBERED = 60
_TAG = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.6}


def _draw_shape(axes: "Axes", measurement: Measurement, colour: str) -> None:
    from matplotlib.patches import Ellipse, Patch, Polygon, Rectangle

    shape = measurement.shape
    if isinstance(shape, Line):
        figures.draw_line(axes, shape, colour)
        corner = shape.start
    else:
        corner, size = (shape.x - 0.5, shape.y - 0.5), (shape.width, shape.height)
        centre = corner[0] + shape.width / 2, corner[1] + shape.height / 2
        outline: Patch = Ellipse(centre, *size) if shape.elliptical else Rectangle(corner, *size)
        if shape.corners:
            points = [(shape.x + x, shape.y + y) for x, y in shape.corners]
            outline, corner = Polygon(points), min(points, key=lambda point: point[1])
        outline.set(fill=False, edgecolor=colour)
        axes.add_artist(outline)
    name = encodable(measurement.name[:20])
    rise = 3 if corner[1] > 0.06 * axes.get_ylim()[0] else -8  # it stays on the map
    axes.annotate(name, corner, (0, rise), textcoords="offset points", color=colour, size=7)


def _draw_objects(axes: "Axes", study: Study) -> None:
    """Outline what was found, in the colour of its verdict."""
    from skimage.segmentation import find_boundaries

    if (census := study.census) is None:
        return
    verdicts = {one.number: study.inspection.verdict_of(one.number) for one in census.objects}
    for verdict in set(verdicts.values()):
        within = np.isin(census.labels, [number for number, own in verdicts.items() if own == verdict])
        within &= ~find_boundaries(census.labels, mode="inner")  # parts those that touch
        if within.any():
            axes.contour(within, [0.5], colors=VERDICT_COLOURS.get(verdict, "white"), linewidths=0.6)
    for one in census.objects:
        if len(verdicts) <= _MOST_NUMBERED or verdicts[one.number] == FAIL:
            axes.text(one.x_px, one.y_px, str(one.number), size=5, ha="center", va="center", bbox=_TAG)


def _calibration(metadata: Mapping[str, Any]) -> tuple[str, str]:
    """Return the rig's name and when it was calibrated, as the capture records them."""
    record = metadata.get("calibration", {})
    days = sorted(
        {
            f"{datetime.fromisoformat(step['time']).astimezone():%Y-%m-%d}"
            for name, step in record.get("steps", {}).items()
            if name != "standard"
        }
    )
    dates = " to ".join(dict.fromkeys(days[:1] + days[-1:]))
    return record.get("profile", "not recorded"), dates or "no calibration recorded"


def _facts(pages: Pages, facts: Mapping[str, str]) -> None:
    """Two to a row, filled downwards."""
    items = list(facts.items())
    half = (len(items) + 1) // 2
    for (name, text), (other, more) in itertools.zip_longest(items[:half], items[half:], fillvalue=("", "")):
        pages.row(
            (name, 0.95, _MUTED), (text, WIDTH / 2 - 0.95), (other, 0.95, _MUTED), (more, WIDTH / 2 - 0.95)
        )


def _head(pages: Pages, study: Study) -> None:
    labels, notes, metadata = Labels(), "", dict[str, Any]()
    if isinstance(study, SavedStudy):
        annotated = read_contents(file_with_notes(study.path))
        labels, notes, metadata = annotated.labels, annotated.notes, dict(read_contents(study.path).metadata)
    pages.title("Measurement report", 10, color=GREY)
    pages.title(labels.sample or study.name, 17, weight="bold")
    if study.simulated:
        pages.title("Simulated data: no real sample was measured.", 10, color=_LEVELS["warning"])
    pages.rule()
    rig, calibrated = _calibration(metadata)
    facts = {name.capitalize(): text or _NOT_GIVEN for name, text in labels._asdict().items()}
    recorded = f"{study.time.astimezone():%Y-%m-%d %H:%M (UTC%z)}" if study.time else "not recorded"
    _facts(
        pages,
        facts | {"Capture": study.name, "Recorded": recorded, "Instrument": rig, "Calibrated": calibrated},
    )
    if study.standard:
        pages.row(("Standard", 0.95, _MUTED), (study.standard, WIDTH - 0.95))
    if notes.strip():
        pages.row(("Notes", 0.95, _MUTED), (notes.strip(), WIDTH - 0.95))
    caution = " ".join(stale_in(metadata))
    status = status_of(study.result, caution, (study.levelled_m, study.uncertainty_m))
    pages.skip(0.12)
    pages.title(str(status), 10, color=_LEVELS[status.level], weight="bold")
    for line in verdict_lines(study.result, caution):
        pages.row((line, WIDTH))
    if inspection := study.inspection.sentence:
        pages.skip(0.06)
        outcome = inspection.replace("Verdict:", "Against the tolerances:")
        pages.title(outcome, 10, color=_VERDICTS[study.inspection.verdict], weight="bold")


def _pictures(pages: Pages, study: Study) -> None:
    coloured = list(zip(study.plan.measurements, itertools.cycle(_COLOURS)))
    lines = [(one.shape, colour) for one, colour in coloured if isinstance(one.shape, Line)]
    rows, columns = study.result.trusted.shape
    pages.skip(0.18)
    left, right = pages.axes(2.4 * min(max(rows / columns, 0.5), 1), [(0, 2.4), (3.55, 2.4)], below=0.32)
    longest_m, has_thickness = max(study.result.rig.wavelengths_m), study.result.trusted.any()
    name = "thickness" if study.plan.material.index_step is None else "height"
    first = layer(study, name) if has_thickness else layer(study, "intensity", wavelength_m=longest_m)
    figures.draw_map(left, study, first)
    figures.draw_map(
        right, study, layer(study, "intensity" if has_thickness else "phase", wavelength_m=longest_m)
    )
    for measurement, colour in coloured:
        _draw_shape(left, measurement, colour)
    _draw_objects(left, study)
    if not has_thickness:
        return
    if not lines:  # then across the middle of the map
        lines = [(Line((0, rows // 2), (columns - 1, rows // 2)), _COLOURS[-1])]
        figures.draw_line(left, *lines[0])
    pages.skip(0.1)
    figures.draw_profiles(pages.axes(1.35, [(0.6, WIDTH - 1.25)], below=0.38)[0], study, lines)


def _outcome(checks: Sequence[Check]) -> list[Cell]:
    """Return the cells for the limits of one quantity, and its verdict."""
    limits = ", ".join(str(one.tolerance).removeprefix(one.tolerance.name).strip() for one in checks)
    verdict = worst(one.verdict for one in checks)
    return [(limits, _COLUMNS[3]), (verdict, _COLUMNS[4], _BOLD | {"color": _VERDICTS.get(verdict, GREY)})]


def _block(
    pages: Pages, name: str, quantities: Sequence[Quantity], checks: Sequence[Check], remark: str
) -> None:
    """A tolerance whose quantity could not be measured has a row too."""
    rows = [
        (one.name, str(one), [c for c in checks if c.tolerance.quantity == one.key]) for one in quantities
    ]
    keys = {one.key for one in quantities}
    rows += [(c.tolerance.name, "not measured", [c]) for c in checks if c.tolerance.quantity not in keys]
    pages.need(0.17 * (min(len(rows), 12) + 2))
    pages.rule(_FAINT)
    for place, (quantity, value, own) in enumerate(rows):
        cells = (name * (place == 0), _COLUMNS[0]), (quantity, _COLUMNS[1]), (value, _COLUMNS[2], _RIGHT)
        pages.row(*cells, *_outcome(own))
    if remark or not rows:
        pages.row((name * (not rows), _COLUMNS[0]), (remark, WIDTH - _COLUMNS[0], _MUTED))


def _readings(pages: Pages, study: Study) -> None:
    """Of the objects that were found, those that did not pass are listed after their statistics."""
    readings, inspection = study.readings(), study.inspection
    if not (readings or inspection.checks):
        return
    titles = ["Measurement", "Quantity", "Value", *["Tolerance", "Outcome"] * bool(inspection.checks)]

    def head() -> None:
        styles = [_BOLD | (_RIGHT if title == "Value" else {}) for title in titles]
        pages.row(*zip(titles, _COLUMNS, styles, strict=False))

    pages.heading("Readings", keep=1.6)
    head()
    pages.on_new_page = head
    for name, reading in readings:
        _block(pages, name, reading.quantities, inspection.checks_of(name), reading.remark)
    for found in study.census.objects if study.census else ():
        if inspection.verdict_of(found.number) not in ("", PASS):
            checks = inspection.checks_of(found.number)
            limited = list({one.quantity.key: one.quantity for one in checks if one.quantity}.values())
            _block(pages, f"No. {found.number}", limited, checks, ", ".join(found.flags))
    if inspection.unmatched:
        _block(pages, "", (), inspection.checks_of(""), "")
    pages.on_new_page = None
    pages.rule(_FAINT)
    note = "± is one standard uncertainty (k = 1). The magnification and the indices are taken to be exact."
    pages.row((note if study.result.errors else "This result has no uncertainty.", WIDTH, _MUTED))
    if inspection.checks:
        rule = f"Limits are in the value's unit. A value within {COVERAGE} × its ± of a limit is undecided."
        pages.row((rule, WIDTH, _MUTED))


def export_report(study: Study, path: AnyPath, *, overwrite: bool = False) -> None:
    """A study that was opened from a file gets that file's sample, lot, operator, notes and calibration."""
    suffix_among(path, [".pdf"], "a report")
    pages, about = Pages(), study.provenance
    with writing(path, overwrite=overwrite) as scratch, figures.pages_saved(scratch, study, pages.figures):
        _head(pages, study)
        _pictures(pages, study)
        _readings(pages, study)
        told = ("capture", "recorded", "data", "verdict", "step standard")
        method = {key.capitalize(): text for key, text in about.items() if key not in told}
        pages.heading("Method", keep=0.1 * len(method))
        _facts(pages, method)
        pages.number(figures.title(study))
