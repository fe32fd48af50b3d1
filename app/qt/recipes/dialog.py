"""Ask for a recipe's name and its exports."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QLineEdit, QVBoxLayout, QWidget

from app.qt.state.runs import describe_settings
from app.qt.widgets.controls import Label, Section, button, row
from recon.errors import InputError
from recon.files.recipes.recipe import LONGEST_NAME, Recipe

_OFFERED = {
    "report.pdf": "Report (PDF)",
    "measurements.csv": "Readings (CSV)",
    "objects.csv": "Table of what is found (CSV)",
    "outlines.png": "Outlines and verdicts (PNG)",
    "labels.tif": "Labels for Fiji",
    "thickness.tif": "Optical thickness for Fiji",
    "thickness.gsf": "Optical thickness for Gwyddion",
    "height.x3p": "Height for metrology (X3P)",
}


def describe_recipe(recipe: Recipe) -> str:
    plan, material = recipe.plan, recipe.plan.material
    parts = [describe_settings(recipe.settings)]
    if material.index_step is not None:
        parts.append(f"indices {material.sample_index:g} in {material.medium_index:g}")
    parts += ["levels"] * bool(plan.levelling.zones) + [f"finds {plan.find}"] * bool(plan.find)
    for word, items in (
        ("shape", plan.measurements),
        ("tolerance", plan.tolerances),
        ("export", recipe.exports),
    ):
        parts += [f"{len(items)} {word}{'s' * (len(items) > 1)}"] * bool(items)
    return "; ".join(parts) + "."


def _can_export(recipe: Recipe, export: str) -> bool:
    plan = recipe.plan
    needs = {"measurements": plan.measurements or plan.find, "height": plan.material.index_step}
    needs |= dict.fromkeys(("objects", "outlines", "labels"), plan.find)
    return bool(needs.get(export.partition(".")[0], True))


class RecipeDialog(QDialog):
    """It stays open until its owner has saved the recipe."""

    wanted = Signal(Recipe)

    def __init__(self, parent: QWidget, draft: Recipe, name: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Save a recipe")
        self._draft = draft
        self.name = QLineEdit(name, maxLength=LONGEST_NAME)
        self.message = Label(role="danger", wrap=True)
        self.ok = button("Save", self._ask, role="primary")
        self.ok.setDefault(True)
        about, exports = Section("Recipe"), Section("Save beside each result")
        about.form.addRow("Name", self.name)
        about.form.addRow(Label(describe_recipe(replace(draft, exports=())), "muted", wrap=True))
        self.exports: dict[str, QCheckBox] = {}
        for export in dict.fromkeys([*_OFFERED, *draft.exports]):
            box = self.exports[export] = QCheckBox(_OFFERED.get(export, export))
            box.setEnabled(_can_export(draft, export))
            box.setChecked(box.isEnabled() and export in draft.exports)
            exports.form.addRow(box)
        exports.form.addRow(self.message)
        layout = QVBoxLayout(self)
        for widget in (about, exports, row(None, button("Cancel", self.reject), self.ok, margin=8)):
            layout.addWidget(widget)
        self.setMinimumWidth(380)

    def _ask(self) -> None:
        exports = tuple(export for export, box in self.exports.items() if box.isChecked())
        try:
            self.wanted.emit(replace(self._draft, name=self.name.text().strip(), exports=exports))
        except InputError as error:
            self.message.setText(str(error))
