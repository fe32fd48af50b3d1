"""What the operator has set and drawn on a result. Values are worked out afresh from it, never stored."""

import itertools
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from recon.errors import InputError
from recon.measure.levelling import Levelling
from recon.measure.shapes import Line, Zone
from recon.measure.surface import Material

KINDS = {"profile": Line, "step": Line, "lens": Zone, "region": Zone}
FORMAT_VERSION = 1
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


def _plan_from(stored: Mapping[str, Any]) -> Plan:
    def measurement(name: str, kind: str, shape: Mapping[str, Any]) -> Measurement:
        values = {key: tuple(value) if isinstance(value, list) else value for key, value in shape.items()}
        return Measurement(name, kind, KINDS[kind](**values))

    zones = tuple(Zone(**zone) for zone in stored["levelling"]["zones"])
    return Plan(
        Levelling(stored["levelling"]["form"], zones),
        Material(**stored["material"]),
        tuple(measurement(**one) for one in stored["measurements"]),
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
        earlier = [asdict(plan) for plan in self.earlier]
        return {"format_version": FORMAT_VERSION, "plan": asdict(self.plan), "earlier": earlier}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "History":
        if not stored:
            return cls()
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError("The measurements were saved by a newer DuoHolo; update to open them.")
        return cls(_plan_from(stored["plan"]), tuple(map(_plan_from, stored["earlier"])))
