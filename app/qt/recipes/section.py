"""The block that chooses the recipe for every new result, and saves and applies recipes."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QSignalBlocker, QUrl, Signal
from PySide6.QtGui import QDesktopServices

from app.batch.recipes import load_recipe, recipe_names, recipes_folder, save_recipe
from app.qt.bridge import in_background
from app.qt.errors import confirm, show_error
from app.qt.measure.desk import Desk
from app.qt.recipes.dialog import RecipeDialog, describe_recipe
from app.qt.state.preferences import Preferences
from app.qt.widgets.choosing import choose_path
from app.qt.widgets.controls import Choice, Label, Section, button, row
from app.qt.widgets.dialogs import open_dialog
from app.work.solving import EXPORTS_KEPT, in_the_window
from recon.errors import DuoHoloError, InputError
from recon.files.disk import AlreadyExists
from recon.files.recipes.recipe import Recipe, apply_recipe
from recon.files.recipes.recipe_file import read_recipe


class RecipeSection(Section):
    changed = Signal(object)
    """The `Recipe` now in use, or None."""
    noted = Signal(str, str)
    """A sentence and its role."""

    def __init__(self, desk: Desk, preferences: Preferences) -> None:
        super().__init__("Recipe")
        self._desk, self._preferences = desk, preferences
        self.recipe: Recipe | None = None
        self.names: Choice[str] = Choice({}, "It solves, measures, judges and exports each new result")
        self.about = Label(wrap=True)
        self.save = button("Save…", self._ask, tip="Keep this result's method and measurements as a recipe")
        self.apply = button("Apply", self._apply, tip="Measure and export the result on the screen by it")
        self.load = button("Load…", self._browse, tip="Add a recipe from a file")
        self.folder = button(
            "", self._show_folder, icon_name="folder-open-outline", tip="Show the recipes' files"
        )
        for widget in (self.names, self.about, row(self.save, self.apply, self.load, self.folder, spacing=4)):
            self.form.addRow(widget)
        self.names.currentIndexChanged.connect(lambda: self.use(self.names.value()))
        desk.plan_changed.connect(self._enable)

    def restore(self) -> None:
        self.use(self._preferences.text("recipe"))

    def use(self, name: str) -> None:
        """Without a name, or if its file cannot be read, no recipe is in use."""
        try:
            self.recipe = load_recipe(name) if name else None
        except DuoHoloError as error:
            self.recipe, name = None, ""
            self.about.show_text(str(error), "danger")
            self.noted.emit(f"No recipe is in use. {error}", "warning")
        else:
            self.about.show_text(describe_recipe(self.recipe) if self.recipe else "", "muted")
        self.about.setVisible(bool(self.about.text()))
        self._preferences.set_text("recipe", name)
        self._list()
        self._enable()
        self.changed.emit(self.recipe)

    def showEvent(self, event: QEvent) -> None:
        self._list()

    def _list(self) -> None:
        chosen = self._preferences.text("recipe")
        self.names.set_choices({"": "None"} | {name: name for name in (*recipe_names(), chosen) if name})
        with QSignalBlocker(self.names):
            self.names.set_value(chosen)

    def _enable(self) -> None:
        self.save.setEnabled(self._desk.study is not None)
        self.apply.setEnabled(self._desk.study is not None and self.recipe is not None)

    def _ask(self) -> None:
        if study := self._desk.study:
            name, exports = (self.recipe.name, self.recipe.exports) if self.recipe else ("", ())
            draft = Recipe("Draft", study.result.settings, self._desk.plan, exports)
            dialog = RecipeDialog(self.window(), draft, name)
            dialog.wanted.connect(lambda recipe: self._keep(recipe, dialog))
            open_dialog(dialog)

    def _browse(self) -> None:
        def take(path: Path) -> None:
            in_background(self, partial(read_recipe, path), self._keep)

        choose_path(self.window(), "Load a recipe", take, kinds="Recipe (*.toml)")

    def _keep(self, recipe: Recipe, dialog: RecipeDialog | None = None, overwrite: bool = False) -> None:
        try:
            save_recipe(recipe, overwrite=overwrite)
        except AlreadyExists:
            question = f"There is a recipe named {recipe.name}. Replace it?"
            confirm(dialog or self, question, "Replace", lambda: self._keep(recipe, dialog, overwrite=True))
        except (DuoHoloError, OSError) as error:
            show_error(dialog or self, error)
        else:
            if dialog:
                dialog.accept()
            self.use(recipe.name)

    def _show_folder(self) -> None:
        recipes_folder().mkdir(parents=True, exist_ok=True)
        QDesktopServices.openUrl(QUrl.fromLocalFile(recipes_folder()))

    def _apply(self) -> None:
        """Undo takes its measurements back. The result is not solved again."""
        recipe, study, desk = self.recipe, self._desk.study, self._desk
        if not (recipe and study):
            return
        if recipe.plan.shapes and recipe.settings.region != study.result.settings.region:
            advice = "This result is of another region than the recipe's shapes. Reconstruct it instead."
            show_error(self, InputError(advice))
            return
        desk.commit(recipe.plan_for(desk.plan))
        path, notes = desk.path, list[str]()
        apply = partial(apply_recipe, recipe, path, desk.index, series=desk.series, tell=notes.append)

        def export(overwrite: bool) -> None:
            def work() -> None:
                desk.save()
                apply(overwrite=overwrite)

            notes.clear()
            in_background(self, work, lambda _: done())

        def done() -> None:
            faults = [in_the_window(note) for note in notes if not note.startswith(EXPORTS_KEPT)]
            self.noted.emit(" ".join(faults) or f"Applied {recipe.name}.", "warning" if faults else "good")
            if len(faults) < len(notes):
                question = f"{path.stem} has exports of the recipe's names already. Replace them?"
                confirm(self, question, "Replace", partial(export, overwrite=True))

        export(overwrite=False)
