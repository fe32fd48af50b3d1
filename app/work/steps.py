"""Where a step was fitted, and whether its line is too short."""

from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from recon.errors import InputError
from recon.measure.kinds.step_height import StepReading, step_height
from recon.measure.plan import Measurement
from recon.measure.shapes import Line
from recon.measure.study import Study


class StepFit(NamedTuple):
    zones: tuple[tuple[float, float], ...] = ()
    """Each from one share of the line's length to another."""
    too_short: bool = False


_advice: WeakKeyDictionary[Study, dict[Line, bool]] = WeakKeyDictionary()


def step_fit(study: Study, measurement: Measurement) -> StepFit:
    """It is empty for any other kind, and is worked out once."""
    if measurement.kind != "step" or not isinstance(line := measurement.shape, Line):
        return StepFit()
    if isinstance(reading := study.reading(measurement), StepReading):
        return StepFit(reading.zones, reading.too_short)
    known = _advice.setdefault(study, {})
    if line not in known:
        known[line] = _longer_would_do(study, line)
    return StepFit(too_short=known[line])


def _longer_would_do(study: Study, line: Line) -> bool:
    """Whether the line has a step once it is twice as long, as far as the map allows."""
    ends, last = np.array([line.start, line.end]), np.subtract(study.result.trusted.shape[::-1], 1)
    start, end = (ends + (ends - ends[::-1]) / 2).clip(0, last).tolist()
    try:
        step_height(replace(study.surface, errors=None), replace(line, start=tuple(start), end=tuple(end)))
    except InputError:
        return False
    return True
