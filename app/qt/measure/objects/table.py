"""A row for each object."""

from app.qt.measure.objects.found import Findings
from app.qt.widgets.controls import capitalised
from app.qt.widgets.table import NumberedTable, Row, Value
from recon.measure.objects.census import OBJECT_KINDS


class ObjectTable(NumberedTable):
    """Columns with a tolerance come first, and one that no object has a value in is left out."""

    def __init__(self, findings: Findings) -> None:
        super().__init__()
        self._findings = findings
        self.picked.connect(findings.select)
        findings.changed.connect(self._show)
        findings.selected.connect(lambda: self.select(findings.number))

    def _show(self) -> None:
        study, census = self._findings.study, self._findings.census
        if not (study and census):
            self.clear_rows()
            return
        remarks = {
            one.number: ", ".join(filter(None, (study.inspection.verdict_of(one.number), *one.flags)))
            for one in census.objects
        }
        remarked = any(remarks.values())
        judged = {one.quantity for one in study.plan.tolerances}
        valued = {quantity.name for one in census.objects for quantity in one.quantities}
        columns = sorted(
            (one for one in census.columns if one.name in valued), key=lambda one: one.key not in judged
        )
        names = [capitalised(one.name).replace(" (", "\n(") for one in columns]
        header = [capitalised(OBJECT_KINDS[census.kind]), *["Status"] * remarked, *names, "x (px)", "y (px)"]
        rows: list[Row] = []
        for one in census.objects:
            known = {quantity.name: quantity for quantity in one.quantities}
            values: list[Value] = [remarks[one.number]] * remarked
            values += [known.get(column.name) for column in columns]
            rows.append((one.number, [*values, float(one.x_px), float(one.y_px), one.note], one.note))
        self.show_rows([*header, "Note"], rows, self._findings.colours)
        self.select(self._findings.number)
