"""A recipe applied to each result of a batch, and the tables of the whole lot."""

from dataclasses import dataclass, field
from pathlib import Path

from app.work.series import is_series
from recon.files.disk import Tell
from recon.files.export.objects.tables import joined, object_table
from recon.files.export.tables import MEASUREMENT_COLUMNS, Table, measurement_rows, write_table
from recon.files.recipes.recipe import Recipe, apply_recipe
from recon.files.studies import in_order
from recon.measure.tolerances import Inspection


@dataclass
class Lot:
    recipe: Recipe
    tell: Tell
    overwrite: bool = False
    _tables: dict[Path, list[Table]] = field(default_factory=dict)

    def add(self, path: Path, index: int) -> Inspection:
        series = path.parent if is_series(path.parent) else None
        study = apply_recipe(
            self.recipe, path, index, series=series, overwrite=self.overwrite, tell=self.tell
        )
        readings = Table("Measurements", MEASUREMENT_COLUMNS, list(measurement_rows([study])))
        self._tables[path] = [object_table(study), readings] if study.census else [readings]
        return study.inspection

    def files(self, path: Path) -> list[Path]:
        """A workbook holds all. As CSV, the objects go to `path`, and the readings to a file beside it."""
        if not self.recipe.plan.find or path.suffix.lower() != ".csv":
            return [path]
        return [path, path.with_name(f"{path.stem}-measurements{path.suffix}")]

    def write(self, path: Path, *, overwrite: bool) -> list[Path]:
        """Return the files written, which are none while nothing has been measured."""
        if not self._tables:
            return []
        tables = [
            joined(alike)
            for alike in zip(*(self._tables[one] for one in in_order(self._tables)), strict=True)
        ]
        for index, file in enumerate(files := self.files(path)):
            write_table(file, *tables[index:], overwrite=overwrite)
        return files
