"""Join two sets of changes to one plan, as when a window and a command both save measurements."""

from dataclasses import replace

from recon.measure.levelling import Levelling
from recon.measure.plan import Measurement, Plan


def _levelling(base: Levelling, mine: Levelling, theirs: Levelling) -> Levelling:
    kept = [zone for zone in theirs.zones if zone in mine.zones or zone not in base.zones]
    added = [zone for zone in mine.zones if zone not in base.zones and zone not in kept]
    return Levelling(theirs.form if mine.form == base.form else mine.form, (*kept, *added))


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
    material = theirs.material if mine.material == base.material else mine.material
    plan = Plan(_levelling(base.levelling, mine.levelling, theirs.levelling), material, tuple(kept))
    for one in new:
        if any(other.name == one.name for other in plan.measurements):
            plan = plan.adding(one.kind, one.shape)
        else:
            plan = replace(plan, measurements=(*plan.measurements, one))
    return plan
