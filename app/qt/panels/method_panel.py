"""The method and its settings, and how long they will take on this computer."""

from dataclasses import replace

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from app.qt.bridge import watch
from app.qt.errors import explain
from app.qt.recipes.section import RecipeSection
from app.qt.state.preferences import Preferences
from app.qt.state.runs import METHOD_NAMES
from app.qt.state.selection import Selection
from app.qt.widgets.choosing import PathField
from app.qt.widgets.controls import Choice, Label, Section, button, row
from app.qt.widgets.fields import QuantityField
from app.qt.widgets.units import format_duration, format_length
from app.work.jobs import JobQueue
from app.work.solving import estimate_seconds
from recon.compute.default_device import set_default_device
from recon.files.other_optics import with_optics
from recon.settings import MOST_REPEATS, Region, Settings

_ABOUT = {
    "joint": "Fits one thickness map to all colours. The one to use for measurements.",
    "didh-net": "Fits an untrained network through the optics. Needs no training data.",
    "paddh": "Samples with a pretrained diffusion prior, which can invent detail; repeats show where.",
    "cs": "Total variation on the complex field: the papers' baseline.",
    "backprop": "An instant preview with its twin image. Not quantitative.",
}
_SAMPLES = {"mixed": "Delays and absorbs", "phase": "Clear: only delays", "absorbing": "Only absorbs"}


class MethodPanel(QWidget):
    changed = Signal()

    def __init__(
        self, selection: Selection, jobs: JobQueue, preferences: Preferences, recipes: RecipeSection
    ) -> None:
        super().__init__()
        self._selection, self._jobs = selection, jobs
        self._asked: object = None
        self.recipes = recipes
        names = METHOD_NAMES | {"joint": "Joint (recommended)", "backprop": "Back-propagation (preview)"}
        self.method = Choice(names)
        self.about = Label(role="muted", wrap=True)
        self.preset = Choice({"default": "Default", "paper": "As published (slow)"})
        self.sample = Choice(_SAMPLES, "Say what you know about the sample; the first suits any")
        self.seed = QuantityField("", 0, 2**32 - 1, decimals=0, tip="The same seed gives the same result")
        self.repeats = QuantityField("", 1, MOST_REPEATS, decimals=0, tip="More than one adds a spread map")
        self.prior = PathField("default", "A diffusers folder, or the authors' .pt file", folders_too=True)
        self.device = Choice({"": "GPU if there is one", "cpu": "CPU"})
        self.region, self.distance = Label(), Label()
        self.draw_region = button("Draw…", tip="Drag a region on the hologram")
        self.optics = button("Optics…", tip="Correct the optics for the next reconstruction")
        self.reconstruct = button(
            "Reconstruct", icon_name="play", role="primary", tip="Add a result (Ctrl+R)"
        )
        self.estimate = Label(role="muted", wrap=True)
        self._pause = QTimer(self, singleShot=True, interval=250)
        self._lay_out()

        for key, choice in (("method", self.method), ("preset", self.preset), ("sample", self.sample)):
            preferences.keep(key, choice)
            choice.currentIndexChanged.connect(self.changed)
        for key, field in (("seed", self.seed), ("repeats", self.repeats)):
            preferences.keep(key, field)
            field.edited.connect(self.changed)
        preferences.keep("device", self.device)
        preferences.keep("prior", self.prior)
        self.device.currentIndexChanged.connect(self._choose_device)
        self._choose_device()
        self.device.currentIndexChanged.connect(self.changed)
        self.prior.editingFinished.connect(self.changed)
        for signal in (self.changed, selection.changed, selection.choices_changed):
            signal.connect(self._refresh)
        recipes.changed.connect(self.changed)
        self._pause.timeout.connect(self._ask_for_estimate)
        self._refresh()

    def _choose_device(self) -> None:
        set_default_device(self.device.value() or None)

    def _lay_out(self) -> None:
        method, self._chosen = Section("Method"), Section("This capture")
        self._form = method.form
        self._form.addRow(self.method)
        self._form.addRow(self.about)
        for label, field in (
            ("Preset", self.preset),
            ("Sample", self.sample),
            ("Seed", self.seed),
            ("Repeats", self.repeats),
            ("Prior", self.prior),
            ("Run on", self.device),
        ):
            self._form.addRow(label, field)
        self._chosen.form.addRow("Region", row(self.region, None, self.draw_region))
        self._chosen.form.addRow("Distance", row(self.distance, None, self.optics))
        self._chosen.form.addRow(self.reconstruct)
        self._chosen.form.addRow(self.estimate)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.recipes)
        layout.addWidget(method)
        layout.addWidget(self._chosen)
        layout.addStretch(1)

    def settings(self) -> Settings:
        """Return the settings for a whole frame, without those that the method does not have."""
        if recipe := self.recipes.recipe:
            return replace(recipe.settings, region=None, device=self.device.value() or None)
        used = {field: self._uses(field) for field in (self.preset, self.seed, self.repeats, self.prior)}
        prior = self.prior.path() if used[self.prior] else None
        return Settings(
            method=self.method.value(),
            preset=self.preset.value() if used[self.preset] else "default",
            sample=self.sample.value(),
            seed=round(self.seed.si()) if used[self.seed] else 0,
            device=self.device.value() or None,
            prior=str(prior) if prior else None,
            repeats=round(self.repeats.si()) if used[self.repeats] else 1,
        )

    def settings_in(self, region: Region | None) -> Settings:
        """A recipe's region goes before the one given, and so does the whole frame if it has shapes there."""
        if (recipe := self.recipes.recipe) and (recipe.settings.region or recipe.plan.shapes):
            region = recipe.settings.region
        return replace(self.settings(), region=region)

    def showEvent(self, event: QEvent) -> None:
        self._pause.start()

    def _uses(self, field: QWidget) -> bool:
        methods = ("didh-net", "paddh") if field in (self.preset, self.seed) else ("paddh",)
        return self.method.value() in methods

    def _refresh(self) -> None:
        self.about.setText(_ABOUT[self.method.value()])
        by_hand = self.recipes.recipe is None
        for part in (self.method, self.about, self.sample):
            self._form.setRowVisible(part, by_hand)
        for field in (self.preset, self.seed, self.repeats, self.prior):
            self._form.setRowVisible(field, by_hand and self._uses(field))
        opened, optics = self._selection.opened, self._selection.optics
        region = self._selection.region if by_hand else self.settings_in(self._selection.region).region
        self._chosen.setEnabled(opened is not None)
        self.region.setText(f"{region.width} × {region.height} px" if region else "Whole frame")
        changed = self._selection.other_optics is not None
        text = format_length(optics.distance_m) + " (edited)" * changed if optics else "–"
        self.distance.show_text(text, "warning" if changed else None)
        count = len(opened.series.frames) if opened and opened.series else 1
        self.reconstruct.setText(f"Reconstruct {count} frames" if count > 1 else "Reconstruct")
        self._pause.start()

    def _ask_for_estimate(self) -> None:
        opened, optics = self._selection.opened, self._selection.optics
        settings = self.settings_in(self._selection.region)
        asked = opened and (opened.entry, optics, settings)
        if opened is None or not self.isVisible() or asked == self._asked:
            return
        self._asked, count = asked, len(opened.series.frames) if opened.series else 1

        def say(text: str, role: str) -> None:
            if asked is self._asked:
                self.estimate.show_text(text, role)

        say("Estimating the time…", "muted")
        watch(
            self,
            self._jobs.call(lambda: count * estimate_seconds(with_optics(opened.capture, optics), settings)),
            lambda seconds: say(f"About {format_duration(seconds)} on this computer.", "muted"),
            lambda error: say(explain(self, error), "danger"),
        )
