"""Repeat: each reading's mean and scatter over several captures, beside its stated uncertainty."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from app.checks.outcome import Checking, Outcome, require_error_bars, solved
from recon.errors import InputError
from recon.files.capture_file import read_capture
from recon.files.results import find_result, keep_result
from recon.measure.plan import Plan
from recon.measure.reading import UNITS, Quantity
from recon.measure.study import Study
from recon.settings import Settings

FEWEST_CAPTURES, USUAL_CAPTURES, MOST_CAPTURES = 3, 10, 200
CHANCE = 0.01
"""How often honest error bars may be called too narrow, over all readings together."""
EACH_PIXEL = ("Map", "each pixel (optical thickness)")
HEADING = ("Measurement", "Quantity", "N", "Mean", "Standard deviation", "Stated uncertainty", "")


def require_count(count: int) -> None:
    if not FEWEST_CAPTURES <= count <= MOST_CAPTURES:
        raise InputError(f"Repeat takes {FEWEST_CAPTURES} to {MOST_CAPTURES} captures, not {count}.")


def repeat(paths: Sequence[Path], settings: Settings, plan: Plan) -> Checking:
    """Solve each capture by itself unless that has been done, and keep the result in its file."""
    require_count(len(paths))
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("A capture is given twice, which would hide scatter.")
    tally = Tally()
    for index, path in enumerate(paths):
        capture = read_capture(path)
        if found := find_result(path, capture, settings):
            result = found[1]
        else:
            what, part = f"Capture {index + 1} of {len(paths)}", 1 / len(paths)
            result = yield from solved(capture, settings, what, index * part, (index + 1) * part)
            keep_result(path, capture, result)
        tally.add(Study(result, plan, path.name))
    return tally.outcome()


class Tally:
    """It keeps readings and running sums, but no maps."""

    def __init__(self) -> None:
        self._count = 0
        self._quantities: dict[tuple[str, str], list[Quantity]] = defaultdict(list)
        self._failures: dict[str, str] = {}
        self._sums_m = np.zeros((3, 0, 0))
        """Of each pixel's thickness, its square and its variance; NaN once it has been untrusted."""

    def add(self, study: Study) -> None:
        require_error_bars(study.result)
        assert study.uncertainty_m is not None
        thickness_m = study.surface.optical_thickness_m.astype(float)
        if self._count and thickness_m.shape != self._sums_m.shape[1:]:
            raise InputError(f"{study.name} has another size than the captures before it.")
        terms = np.stack([thickness_m, thickness_m**2, study.uncertainty_m.astype(float) ** 2])
        self._sums_m = self._sums_m + terms if self._count else terms
        self._count += 1
        for measurement in study.plan.measurements:
            reading = study.reading(measurement)
            if not reading.quantities:
                self._failures[measurement.name] = f"{measurement.name} fails on {study.name}: {reading.note}"
            for quantity in reading.quantities:
                if quantity.uncertainty and math.isfinite(quantity.value):
                    self._quantities[measurement.name, quantity.name].append(quantity)

    def outcome(self) -> Outcome:
        rows = [_row(*names, found) for names, found in self._quantities.items() if len(found) > 1]
        rows += self._map_rows()
        for row in rows:
            # The ratio that the standard deviation of so few values passes only by that chance.
            freedom = row["count"] - 1
            most = math.sqrt(special.chdtri(freedom, CHANCE / len(rows)) / freedom)
            row["too_wide"] = bool(row["standard_deviation"] > most * row["stated_uncertainty"])
        too_wide = [f"{row['measurement']}, {row['quantity']}" for row in rows if row["too_wide"]]
        if too_wide:
            summary = f"Over {self._count} captures, these scatter more than stated: {'; '.join(too_wide)}."
        elif rows:
            summary = (
                f"Over {self._count} captures, no reading scatters more than its stated uncertainty allows."
            )
        else:
            summary = f"No pixel is trusted in all {self._count} captures."
        passed = False if too_wide else None if self._failures or not rows else True
        values = {"captures": self._count, "readings": rows}
        return Outcome(
            passed, " ".join([summary, *self._failures.values()]), values, [HEADING, *map(_cells, rows)]
        )

    def _map_rows(self) -> list[dict[str, Any]]:
        total, squares, variance = self._sums_m[:, np.isfinite(self._sums_m).all(axis=0)]
        if not total.size:
            return []
        count = self._count
        scatter = np.mean(squares - total**2 / count) / (count - 1)
        numbers = total.mean() / count, math.sqrt(max(scatter, 0)), math.sqrt(variance.mean() / count)
        return [_named(*EACH_PIXEL, "nm", count, *numbers)]


def _row(measurement: str, name: str, found: list[Quantity]) -> dict[str, Any]:
    values = np.array([one.value for one in found], float)
    stated = math.sqrt(np.mean([(one.uncertainty or 0) ** 2 for one in found]))
    return _named(measurement, name, found[0].unit, len(found), values.mean(), values.std(ddof=1), stated)


def _named(measurement: str, quantity: str, unit: str, count: int, *numbers: float) -> dict[str, Any]:
    shown = (float(number) * UNITS[unit][0] for number in numbers)
    names = ("mean", "standard_deviation", "stated_uncertainty")
    labels = {"measurement": measurement, "quantity": quantity, "unit": unit, "count": count}
    return labels | dict(zip(names, shown, strict=True))


def _cells(row: dict[str, Any]) -> tuple[str, ...]:
    finest = min(filter(None, (row["standard_deviation"], row["stated_uncertainty"])), default=1)
    decimals = min(max(1 - math.floor(math.log10(finest)), 0), 6)
    numbers = (
        f"{row[name]:z.{decimals}f} {UNITS[row['unit']][1]}".strip()
        for name in ("mean", "standard_deviation", "stated_uncertainty")
    )
    return row["measurement"], row["quantity"], str(row["count"]), *numbers, "too wide" * row["too_wide"]
