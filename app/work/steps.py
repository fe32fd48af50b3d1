"""Where a step was fitted, and whether its line is too short."""

from dataclasses import replace
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from recon.errors import InputError
from recon.measure.errors.sensitivity import Sensitivity
from recon.measure.kinds.step_height import step_height
from recon.measure.plan import Measurement
from recon.measure.shapes import Line
from recon.measure.study import Study


class StepFit(NamedTuple):
    zones: tuple[tuple[float, float], ...] = ()
    """Each from one share of the line's length to another."""
    too_short: bool = False


class _Witness:
    """Takes the place of the error model, which the fit tells the weight that it gave each point."""

    fitted: NDArray[np.bool_]

    def standard_m(self, change: Sensitivity, scatter_m2: object) -> list[float]:
        self.fitted = np.asarray(change.weights[0].any(axis=-1))
        return [0.0]


_known: WeakKeyDictionary[Study, dict[Line, StepFit]] = WeakKeyDictionary()


def step_fit(study: Study, measurement: Measurement) -> StepFit:
    """It is empty for any other kind, and is worked out once."""
    if measurement.kind != "step" or not isinstance(line := measurement.shape, Line):
        return StepFit()
    known = _known.setdefault(study, {})
    if line not in known:
        known[line] = _fit(study, line)
    return known[line]


def _fit(study: Study, line: Line) -> StepFit:
    witness = _Witness()
    try:
        reading = step_height(replace(study.surface, errors=cast(Any, witness)), line)
    except InputError:
        return StepFit(too_short=_longer_would_do(study, line))
    ends = np.flatnonzero(np.diff(witness.fitted, prepend=False, append=False)).reshape(-1, 2)
    shares = ((ends - 0.5) / (len(witness.fitted) - 1)).clip(0, 1).tolist()
    return StepFit(tuple((first, last) for first, last in shares), "longer" in reading.note)


def _longer_would_do(study: Study, line: Line) -> bool:
    """Whether the line has a step once it is twice as long, as far as the map allows."""
    ends, last = np.array([line.start, line.end]), np.subtract(study.result.trusted.shape[::-1], 1)
    start, end = (ends + (ends - ends[::-1]) / 2).clip(0, last).tolist()
    try:
        step_height(replace(study.surface, errors=None), replace(line, start=tuple(start), end=tuple(end)))
    except InputError:
        return False
    return True
