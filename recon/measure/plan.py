"""What the operator has set and drawn on a result. Values are worked out afresh from it, never stored."""

import itertools
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from recon.errors import InputError
from recon.measure.filters import Filters
from recon.measure.levelling import Levelling
from recon.measure.objects.census import OBJECT_KINDS
from recon.measure.objects.edits import Edit
from recon.measure.shapes import Line, Zone
from recon.measure.surface import Material
from recon.measure.tolerances import Tolerance

KINDS = {"profile": Line, "step": Line, "lens": Zone, "region": Zone}
FORMAT_VERSION = 2
"""Plans that use nothing of version 2 are saved as version 1, so that an older release still opens them."""
UNDO_STEPS = 100


@dataclass(frozen=True)
class Measurement:
    name: str
    kind: str
    shape: Line | Zone

    def __post_init__(self) -> None:
        if not isinstance(self.shape, KINDS.get(self.kind, ())):
            raise InputError("A profile or a step is measured on a line, and a lens or a region in a zone.")


@dataclass(frozen=True)
class Plan:
    levelling: Levelling = field(default_factory=Levelling)
    material: Material = field(default_factory=Material)
    measurements: tuple[Measurement, ...] = ()
    find: str = ""
    """`cells`, `lenses` or `plateaus`; empty finds nothing."""
    edits: tuple[Edit, ...] = ()
    """Corrections to the cells, oldest first."""
    tolerances: tuple[Tolerance, ...] = ()
    filters: Filters = field(default_factory=Filters)
    """For the roughness of every region."""

    def __post_init__(self) -> None:
        if self.find and self.find not in OBJECT_KINDS:
            raise InputError(f"What can be found is {', '.join(OBJECT_KINDS)}; not {self.find!r}.")

    def limiting(self, tolerance: Tolerance) -> "Plan":
        """The plan with a tolerance, in the place of any other on the same quantity."""
        others = (one for one in self.tolerances if one.name != tolerance.name)
        return replace(self, tolerances=(*others, tolerance))

    def adding(self, kind: str, shape: Line | Zone) -> "Plan":
        """The plan with one more measurement, named "Step 1", "Step 2" and so on."""
        taken = {measurement.name for measurement in self.measurements}
        name = next(name for n in itertools.count(1) if (name := f"{kind.capitalize()} {n}") not in taken)
        return replace(self, measurements=(*self.measurements, Measurement(name, kind, shape)))

    @property
    def shapes(self) -> list[Line | Zone]:
        """All that is drawn on the map: the measurements' shapes, then the levelling's zones."""
        return [*(measurement.shape for measurement in self.measurements), *self.levelling.zones]

    def with_shape(self, index: int, shape: Line | Zone | None) -> "Plan":
        """The plan with one of its `shapes` moved, or with None removed."""
        measurements, zones = list(self.measurements), list(self.levelling.zones)
        if (at := index - len(measurements)) >= 0:
            zones[at : at + 1] = [shape] if isinstance(shape, Zone) else []
        else:
            measurements[index : index + 1] = [replace(measurements[index], shape=shape)] if shape else []
        levelling = replace(self.levelling, zones=tuple(zones))
        return replace(self, measurements=tuple(measurements), levelling=levelling)

    def renaming(self, index: int, name: str) -> "Plan":
        renamed = (replace(one, name=name) if i == index else one for i, one in enumerate(self.measurements))
        return replace(self, measurements=tuple(renamed))


def _frozen(stored: Mapping[str, Any]) -> dict[str, Any]:
    def tuples(value: Any) -> Any:
        return tuple(map(tuples, value)) if isinstance(value, list) else value

    return {key: tuples(value) for key, value in stored.items()}


def _stored(plan: Plan) -> tuple[dict[str, Any], int]:
    """Return a plan as JSON, and the oldest version of the format that holds it."""
    stored, usual = asdict(plan), asdict(Plan())
    newer = [(stored, key, usual[key]) for key in ("find", "edits", "tolerances", "filters")]
    for one in stored["measurements"]:
        if KINDS[one["kind"]] is Line:
            newer += [(one["shape"], "via", ()), (one["shape"], "around", False)]
        else:
            newer.append((one["shape"], "corners", ()))
    newer += [(zone, "corners", ()) for zone in stored["levelling"]["zones"]]
    unused = [table.pop(key) for table, key, default in newer if table[key] == default]
    return stored, 1 if len(unused) == len(newer) else FORMAT_VERSION


def _plan_from(stored: Mapping[str, Any]) -> Plan:
    def measurement(name: str, kind: str, shape: Mapping[str, Any]) -> Measurement:
        return Measurement(name, kind, KINDS[kind](**_frozen(shape)))

    zones = tuple(Zone(**_frozen(zone)) for zone in stored["levelling"]["zones"])
    return Plan(
        Levelling(stored["levelling"]["form"], zones),
        Material(**stored["material"]),
        tuple(measurement(**one) for one in stored["measurements"]),
        stored.get("find", ""),
        tuple(Edit(**_frozen(one)) for one in stored.get("edits", ())),
        tuple(Tolerance(**one) for one in stored.get("tolerances", ())),
        Filters(**stored.get("filters", {})),
    )


@dataclass(frozen=True)
class History:
    """A plan with its earlier states, which are saved with it, so that undo works in a later sitting too."""

    plan: Plan = Plan()
    earlier: tuple[Plan, ...] = ()
    undone: tuple[Plan, ...] = ()

    def then(self, plan: Plan) -> "History":
        return self if plan == self.plan else History(plan, (*self.earlier, self.plan)[-UNDO_STEPS:])

    def undo(self) -> "History":
        if not self.earlier:
            raise InputError("There is nothing to undo.")
        return History(self.earlier[-1], self.earlier[:-1], (*self.undone, self.plan))

    def redo(self) -> "History":
        if not self.undone:
            raise InputError("There is nothing to redo.")
        return History(self.undone[-1], (*self.earlier, self.plan), self.undone[:-1])

    def to_json(self) -> dict[str, Any]:
        (plan, *earlier), versions = zip(*map(_stored, (self.plan, *self.earlier)), strict=True)
        return {"format_version": max(versions), "plan": plan, "earlier": earlier}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "History":
        if not stored:
            return cls()
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError("The measurements were saved by a newer DuoHolo; update to open them.")
        return cls(_plan_from(stored["plan"]), tuple(map(_plan_from, stored["earlier"])))
