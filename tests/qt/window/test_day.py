"""An operator's whole day, by clicking."""

import numpy as np
import pytest
from PySide6.QtTest import QTest

from app.profiles import load_profile
from app.qt.wizard import CalibrationWizard
from recon.files.capture_file import read_capture, read_contents
from tests.qt.fixtures import click, type_into
from tests.qt.window.driving import (
    capture,
    choose,
    choose_method,
    dialog_of,
    draw,
    finished_result,
    press_and_await_entry,
    turn_to,
    wait,
)
from tests.wizard.driving import calibrate_by_clicking, hidden_profile


def test_pressing_capture_on_the_800_nm_microlens_gives_its_peak_within_10_nm(qtbot, open_window):
    window = open_window(shape=(256, 256), distance_m=10e-3)
    path = capture(qtbot, window)
    result = finished_result(qtbot, window)
    thickness = window.maps.view
    assert thickness.isVisible()
    assert (thickness.colour_bar.unit, read_contents(path).results[0].method) == ("nm", "joint")
    assert window.maps.verdict.label.text().startswith("Trusted  ·  optical thickness typically ± ")
    assert thickness.values[result.trusted].max() == pytest.approx(800, abs=10)


@pytest.mark.parametrize("arm", [False, True], ids=["gabor", "arm"])
def test_a_whole_day_on_a_rig_whose_truth_is_hidden(qtbot, open_window, arm):
    window = open_window(hidden_profile(arm))
    bench = window.rig.instrument.bench
    assert "stale" in window.status.background.text() or "none" in window.status.background.text()

    for view in ("colours", "spectrum"):
        click(window.live.view_buttons[view])
        wait(
            qtbot, lambda view=view: ("Spectrum" in window.live.views[1].title.text()) == (view == "spectrum")
        )
    click(window.instrument.camera.automatic)
    wait(qtbot, lambda: not window.rig.busy)

    click(window.bar.rigs.calibrate_button)
    calibrate_by_clicking(qtbot, dialog_of(qtbot, window, CalibrationWizard))
    wait(qtbot, lambda: not window.rig.busy)
    profile = window.rig.profile
    assert profile.calibration.focus_position_m == pytest.approx(bench.setup.focus_position_m, abs=50e-6)
    found, true = (np.array(matrix) for matrix in (profile.rig.crosstalk, bench.setup.crosstalk))
    assert found / found.max(1, keepdims=True) == pytest.approx(true / true.max(1, keepdims=True), abs=0.01)
    assert window.status.background.text() == "Background: just recorded"

    choose(window.instrument.sample.sample, "step")
    path = capture(qtbot, window)
    finished_result(qtbot, window)
    wait(qtbot, window.captures.annotations.isEnabled)
    QTest.keyClicks(window.captures.annotations.notes, "Etched step")
    draw(qtbot, window, "step", (19, 96), (173, 96))
    desk = window.measure.desk
    wait(qtbot, lambda: not desk.busy and desk.study.plan.measurements)
    step_m = desk.study.measure(desk.study.plan.measurements[0])["step (optical thickness)"].value

    choose_method(window, "backprop")
    click(window.method.reconstruct)
    finished_result(qtbot, window)
    turn_to(window, "Compare")
    wait(qtbot, lambda: all(side.result for side in window.compare.sides))
    assert [side.result.settings.method for side in window.compare.sides] == ["joint", "backprop"]

    turn_to(window, "Capture")
    type_into(window.capturing.interval, "0")
    type_into(window.capturing.count, "3")
    press_and_await_entry(qtbot, window, window.capturing.record)
    finished_result(qtbot, window)
    assert window.player.account.text() == "3 of 3 frames saved."
    window.shut_down()

    tomorrow = open_window(load_profile(profile.name))
    assert tomorrow.rig.profile.calibration.focus_position_m == profile.calibration.focus_position_m
    assert (tomorrow.captures.list.count(), tomorrow.method.method.value()) == (2, "backprop")
    saved = read_capture(path)
    assert saved.notes == "Etched step"
    assert saved.metadata["calibration"]["focus_position_m"] == profile.calibration.focus_position_m
    assert step_m == pytest.approx(180e-9, abs=2e-9)
