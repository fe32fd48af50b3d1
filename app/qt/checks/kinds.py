"""The three checks."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QLineEdit, QWidget

from app.calibration.record import STANDARD
from app.checks import repeat, standard, verify
from app.checks.outcome import require_error_bars
from app.qt.checks.dialog import CheckDialog
from app.qt.widgets.controls import Choice
from app.qt.widgets.fields import QuantityField
from app.qt.wizard.summary import dated
from recon.errors import InputError
from recon.measure.plan import Plan

if TYPE_CHECKING:
    from app.qt.main_window import MainWindow


class VerifyDialog(CheckDialog):
    def __init__(self, window: "MainWindow") -> None:
        about = (
            "Compares the map from one frame with the joint solution of several distances, by the method and "
            "in the region that are set. For a new capture the stage moves from here towards the focus, "
            f"{verify.STEP_SHARE:.0%} of the distance at a time, and comes back."
        )
        super().__init__(window, "Verify", about, "Verify")
        counts = range(verify.FEWEST_FRAMES, verify.MOST_FRAMES + 1)
        sources: dict[int | Path, str] = {count: f"A new capture at {count} distances" for count in counts}
        usual: int | Path = verify.USUAL_FRAMES
        if (opened := window.selection.opened) and len(opened.capture.frames) >= verify.FEWEST_FRAMES:
            sources[usual := opened.path] = f"The open capture, {opened.capture.name}"
        self.source = Choice(sources)
        self.source.setMinimumContentsLength(28)
        self.source.set_value(usual)
        self.add_choice("Frames", self.source)

    def begin(self) -> None:
        window, source = self._window, self.source.value()
        if isinstance(source, Path):
            settings = replace(window.method.settings(), region=window.selection.region)
            self.solve(verify.verify(source, settings, window.selection.other_optics))
        else:
            settings = replace(window.method.settings(), region=window.live.region)
            saving = verify.record(self._rig.station, window.capturing.today, source)
            self.record(saving, "Moving the stage", lambda path: self.solve(verify.verify(path, settings)))


class RepeatDialog(CheckDialog):
    def __init__(self, window: "MainWindow") -> None:
        desk = window.measure.desk
        self._like = desk.study if desk.plan.measurements else None
        self._plan = desk.plan if self._like else Plan()
        about = "Takes captures one after another, where the stage is now, and solves each by itself. " + (
            f"Each is measured as {self._like.name} is, so that sample must still be in view."
            if self._like
            else "Only the map's scatter is given; for readings, first measure them on one capture."
        )
        super().__init__(window, "Repeat", about, "Capture and solve")
        limits = repeat.FEWEST_CAPTURES, repeat.MOST_CAPTURES
        self.count = QuantityField("", *limits, value=repeat.USUAL_CAPTURES, decimals=0)
        self.add_choice("Captures", self.count)

    def begin(self) -> None:
        window, count = self._window, round(self.count.si())
        settings = replace(window.method.settings(), region=window.live.region)
        if self._like:
            require_error_bars(self._like.result)
            settings = replace(self._like.result.settings, device=settings.device)

        def go_on(*paths: Path) -> None:
            if len(paths) == count:
                self.solve(repeat.repeat(paths, settings, self._plan))
            else:
                saving = self._rig.station.capture(window.capturing.today)
                self.record(saving, f"Capture {len(paths) + 1} of {count}", lambda path: go_on(*paths, path))

        go_on()


class StandardDialog(CheckDialog):
    def __init__(self, window: "MainWindow") -> None:
        about = (
            "Capture the standard, and draw a step across it in Measure; a height needs both indices there. "
            "The dated outcome stays in the rig's profile, and appears in the reports of later captures."
        )
        super().__init__(window, "Step standard", about, "Compare")
        desk = window.measure.desk
        self._path, self._study = desk.path, desk.study and desk.study.with_plan(desk.plan)
        steps = standard.steps_of(self._study) if self._study else []
        self.step = Choice({one: one.name for one in reversed(steps)})
        self.kind = Choice({True: "Height", False: "Optical thickness"})
        self.kind.setMinimumContentsLength(13)
        self.value = QuantityField("nm", 0.1e-9, 1e-3, decimals=2, blank="value")
        tip = "The certificate's expanded uncertainty (k = 2)"
        self.uncertainty = QuantityField("nm", 0, 1e-3, decimals=2, blank="k = 2", tip=tip)
        self.name = QLineEdit(placeholderText="serial number", maxLength=standard.LONGEST_NAME)
        fields: list[QWidget] = [self.step, self.kind, self.value, self.uncertainty, self.name]
        for label, field in zip(("Reading", "Certified", "of", "±", "Name"), fields, strict=True):
            field.setMinimumWidth(105)
            self.add_choice(label, field)
        self.resize(920, 210)
        if last := self._rig.profile.calibration.steps.get(STANDARD):
            self.message.show_text(f"{dated(last)}: {last.summary}", "muted")

    def begin(self) -> None:
        if not (self._study and self.step.count()):
            raise InputError("The open result has no step; draw one across the standard in Measure first.")
        value_m, within_m = self.value.optional_si(), self.uncertainty.optional_si()
        if value_m is None or within_m is None:
            raise InputError("Give the certified value and its uncertainty.")
        certificate = standard.Certificate(value_m, within_m, self.kind.value(), self.name.text().strip())
        outcome = standard.against_standard(self._study, self.step.value(), certificate)
        try:
            profile = self._rig.station.profile_as_set()
            self._rig.amend(standard.with_outcome(profile, self._path, self._study, outcome))
            fate = f"It is kept in {profile.name}."
        except InputError as error:
            fate, outcome = f"It is not kept: {error}", replace(outcome, passed=outcome.passed and None)
        self.conclude(replace(outcome, summary=f"{outcome.summary} {fate}"))
