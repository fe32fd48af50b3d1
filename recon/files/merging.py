"""Join two sets of changes to one plan, as when a window and a command both save measurements."""

from dataclasses import replace
from typing import TypeVar

from recon.measure.levelling import Levelling
from recon.measure.plan import Measurement, Plan

_Item = TypeVar("_Item")


def _joined(base: tuple[_Item, ...], mine: tuple[_Item, ...], theirs: tuple[_Item, ...]) -> tuple[_Item, ...]:
    kept = [item for item in theirs if item in mine or item not in base]
    return *kept, *(item for item in mine if item not in base and item not in kept)


def _chosen(base: _Item, mine: _Item, theirs: _Item) -> _Item:
    return theirs if mine == base else mine


def _levelling(base: Levelling, mine: Levelling, theirs: Levelling) -> Levelling:
    return Levelling(
        _chosen(base.form, mine.form, theirs.form), _joined(base.zones, mine.zones, theirs.zones)
    )


def merged(base: Plan, mine: Plan, theirs: Plan) -> Plan:
    """Make the changes from `base` to `mine` in `theirs`.

    A measurement that both added or changed under one name is kept twice, and mine gets the next free name.
    """
    gone = [one for one in base.measurements if one not in mine.measurements]
    new = [one for one in mine.measurements if one not in base.measurements]
    kept: list[Measurement] = []
    for one in theirs.measurements:
        if one not in gone:
            kept.append(one)
        elif moved := next((other for other in new if other.name == one.name), None):
            kept.append(moved)
            new.remove(moved)
    plan = Plan(
        _levelling(base.levelling, mine.levelling, theirs.levelling),
        _chosen(base.material, mine.material, theirs.material),
        tuple(kept),
        _chosen(base.find, mine.find, theirs.find),
        _joined(base.edits, mine.edits, theirs.edits),
        filters=_chosen(base.filters, mine.filters, theirs.filters),
    )
    for tolerance in _joined(base.tolerances, mine.tolerances, theirs.tolerances):
        plan = plan.limiting(tolerance)
    for one in new:
        if any(other.name == one.name for other in plan.measurements):
            plan = plan.adding(one.kind, one.shape)
        else:
            plan = replace(plan, measurements=(*plan.measurements, one))
    return plan
