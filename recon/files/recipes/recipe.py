"""What a recipe holds, and what it does with a result."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from recon.errors import DuoHoloError, InputError
from recon.files.disk import AlreadyExists, AnyPath, Tell, suffix_among
from recon.files.export.maps import MAP_SUFFIXES, export_map
from recon.files.export.objects.tables import export_objects
from recon.files.export.report import export_report
from recon.files.export.tables import TABLE_SUFFIXES, export_measurements
from recon.files.studies import merge_history, open_study, read_history
from recon.measure.layers import MAP_NAMES
from recon.measure.plan import Plan
from recon.measure.study import Study
from recon.settings import Settings

LONGEST_NAME = 60
EXPORTS: dict[str, tuple[tuple[str, ...], Callable[..., None]]] = {
    **{name: (MAP_SUFFIXES, partial(export_map, name=name)) for name in MAP_NAMES},
    "labels": ((".tif", ".tiff"), partial(export_map, name="labels")),
    "outlines": ((".png",), partial(export_map, name="outlines")),
    "objects": (TABLE_SUFFIXES, export_objects),
    "measurements": (TABLE_SUFFIXES, export_measurements),
    "report": ((".pdf",), export_report),
}
"""What can be exported, with its endings and its writer."""


@dataclass(frozen=True)
class Recipe:
    name: str
    settings: Settings = field(default_factory=Settings)
    plan: Plan = field(default_factory=Plan)
    exports: tuple[str, ...] = ()
    """Such as `thickness.tif` or `report.pdf`; each is saved beside the result, after its name."""

    def __post_init__(self) -> None:
        if not (self.name.strip() and len(self.name) <= LONGEST_NAME and self.name.isprintable()):
            raise InputError(f"A recipe's name must be one line of 1 to {LONGEST_NAME} characters.")
        for export in self.exports:
            if (what := export.rpartition(".")[0]) not in EXPORTS:
                raise InputError(f"The export {export!r} is not one of {', '.join(EXPORTS)}, with an ending.")
            suffix_among(export, EXPORTS[what][0], f"the {what}")
        # The device belongs to one computer, and corrections to one map.
        object.__setattr__(self, "settings", replace(self.settings, device=None))
        object.__setattr__(self, "plan", replace(self.plan, edits=()))

    def plan_for(self, saved: Plan) -> Plan:
        """Return the recipe's plan, with the corrections that the operator has made to a result's cells."""
        return replace(self.plan, edits=saved.edits)


def apply_recipe(
    recipe: Recipe,
    path: AnyPath,
    index: int = -1,
    *,
    series: AnyPath | None = None,
    overwrite: bool = False,
    tell: Tell = lambda note: None,
) -> Study:
    """Measure a saved result by a recipe, keep the plan with it, and write the exports beside it.

    A frame of a time-lapse gives its folder as `series`, which keeps the plan for all. Measurements and
    exports that are there already stay, unless `overwrite` is set. `tell` hears of these, and of any export
    that fails.
    """
    path, home = Path(path), series or path
    saved = read_history(home, index)
    study = open_study(path, index, recipe.plan_for(saved.plan))
    study.readings()
    if saved.plan != study.plan:
        if overwrite or saved.plan == Plan():
            merge_history(home, index, saved.plan, saved.then(study.plan))
        else:
            tell("A result that has other measurements saved keeps them; --overwrite saves the recipe's.")
    for export in recipe.exports:
        try:
            EXPORTS[export.rpartition(".")[0]][1](
                study, path.with_name(f"{path.stem} {export}"), overwrite=overwrite
            )
        except AlreadyExists:
            tell("Exports that were there already are left as they were; --overwrite writes them anew.")
        except DuoHoloError as error:
            tell(f"{path.name} has no {export}. {error}")
    return study
