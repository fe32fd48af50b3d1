"""The objects of one kind on a map: their outlines, a row of quantities for each, and their statistics."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recon.errors import InputError
from recon.measure.objects.finding.labels import Labels
from recon.measure.reading import Correlated, Quantity, Reading, key_of
from recon.measure.surface import Material

OBJECT_KINDS = {"cells": "cell", "lenses": "lens", "plateaus": "plateau"}
"""What can be found, and the word for one."""
CUT, UNTRUSTED = "cut by the edge", "untrusted"


@dataclass(frozen=True)
class Column:
    name: str
    unit: str
    uncertain: bool = True
    """False for a count of pixels, which has no uncertainty."""

    @property
    def key(self) -> str:
        return key_of(self.name, self.unit)


def vertical_columns(name: str, material: Material) -> list[Column]:
    kinds = ["optical thickness", *["height"] * (material.index_step is not None)]
    return [Column(f"{name} ({kind})", "nm") for kind in kinds]


@dataclass(frozen=True, slots=True)
class Found:
    """One object. It lacks the quantities that cannot be trusted for it."""

    number: int
    """Its value in the label image."""
    x_px: float
    y_px: float
    quantities: tuple[Quantity, ...]
    flags: tuple[str, ...] = ()
    """Why it is left out of the statistics."""
    note: str = ""
    bulk: float = 0.0
    """A cell's optical volume whether trusted or not, which serves only to track it."""

    def get(self, key: str) -> Quantity | None:
        """Return the quantity of this key or name."""
        return next((one for one in self.quantities if key in (one.key, one.name)), None)

    def __getitem__(self, key: str) -> Quantity:
        if (quantity := self.get(key)) is None:
            raise KeyError(key)
        return quantity


@dataclass(frozen=True, eq=False)
class Census:
    kind: str
    labels: Labels
    objects: tuple[Found, ...]
    columns: tuple[Column, ...]
    summary: Reading
    """Statistics of the objects without flags. Its note says in plain words what was found."""

    @property
    def sentence(self) -> str:
        return self.summary.note

    @property
    def counted(self) -> list[Found]:
        return [one for one in self.objects if not one.flags]

    def at(self, x_px: float, y_px: float) -> Found | None:
        """Return the object at a place on the map."""
        row, column = round(y_px), round(x_px)
        if not (0 <= row < self.labels.shape[0] and 0 <= column < self.labels.shape[1]):
            return None
        return next((one for one in self.objects if one.number == self.labels[row, column]), None)

    def shown(self, key: str) -> NDArray[np.float64]:
        """Return a column in its key's unit, for a histogram or a scatter plot; NaN for flagged objects."""
        if key not in (keys := [column.key for column in self.columns]):
            raise InputError(f"The {self.kind} have no {key}, only {', '.join(keys)}.")
        found = (None if one.flags else one.get(key) for one in self.objects)
        return np.array([one.shown[0] if one else np.nan for one in found])


def column_of(objects: Iterable[Found], name: str) -> list[Quantity]:
    return [quantity for one in objects if not one.flags and (quantity := one.get(name))]


def means(objects: Sequence[Found], names: Iterable[str]) -> list[Quantity]:
    """The uncertainty is that of measuring these very objects; the spread is how much they differ."""
    found = []
    for column in filter(None, (column_of(objects, name) for name in names)):
        all_of, count = Correlated(column), len(column)
        spread = float(all_of.values.std(ddof=1)) if count > 1 else None
        name, unit = f"mean {column[0].name}", column[0].unit
        found.append(all_of.derived(name, all_of.values.mean(), unit, np.full(count, 1 / count), spread))
    return found


def summary_of(
    kind: str, objects: Sequence[Found], quantities: Iterable[Quantity], notes: Iterable[str] = ()
) -> Reading:
    flags = [one.flags[0] for one in objects if one.flags]
    reasons = ", ".join(f"{flags.count(flag)} {flag}" for flag in dict.fromkeys(flags))
    word = OBJECT_KINDS[kind] if len(objects) == 1 else kind
    sentences = [
        f"Found {len(objects)} {word}."
        if objects
        else f"No {'whole ' * (kind == 'lenses')}{kind} were found on this map.",
        *[f"Left out of the statistics: {reasons}."] * bool(flags),
        *notes,
    ]
    counts = (
        Quantity("number found", len(objects), ""),
        Quantity("number counted", len(objects) - len(flags), ""),
    )
    return Reading((*counts, *quantities), note=" ".join(filter(None, sentences)))
