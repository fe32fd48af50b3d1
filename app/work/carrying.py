"""Give a new result the shapes, levelling and indices of the result before it."""

from dataclasses import replace
from pathlib import Path

from recon.files.capture_file import read_contents, read_measurements
from recon.files.studies import merge_history, read_history
from recon.measure.plan import History, Plan
from recon.measure.shapes import Line, Zone
from recon.settings import Region


def carry_over(path: Path, index: int, shape: tuple[int, ...]) -> None:
    """Each shape keeps its place on the sample; one that leaves the new map of this `shape` stays behind."""
    measured = (earlier for earlier in reversed(range(index)) if read_measurements(path, earlier))
    if (source := next(measured, None)) is None:
        return
    plan, settings = read_history(path, source).plan, read_contents(path).results
    old, new = (settings[one].region or Region(0, 0, 0, 0) for one in (source, index))
    dx, dy = old.x - new.x, old.y - new.y
    for at, drawn in reversed(list(enumerate(plan.shapes))):
        plan = plan.with_shape(at, _shifted(drawn, dx, dy, shape))
    edits = (replace(one, points=tuple((x + dx, y + dy) for x, y in one.points)) for one in plan.edits)
    plan = replace(plan, edits=tuple(edits))
    if plan != Plan():
        merge_history(path, index, Plan(), History(plan))


def _shifted(drawn: Line | Zone, dx: int, dy: int, shape: tuple[int, ...]) -> Line | Zone | None:
    if isinstance(drawn, Line):
        points = [(x + dx, y + dy) for x, y in drawn.points]
        drawn = replace(drawn, start=points[0], via=tuple(points[1:-1]), end=points[-1])
        corners = points[:1] if drawn.around else points
    else:
        drawn = replace(drawn, x=drawn.x + dx, y=drawn.y + dy)
        corners = [(drawn.x, drawn.y), (drawn.x + drawn.width - 1, drawn.y + drawn.height - 1)]
    fits = all(-0.5 <= x <= shape[1] - 0.5 and -0.5 <= y <= shape[0] - 0.5 for x, y in corners)
    return drawn if fits else None
