"""Verify, Repeat, the step standard and combining distances, from the menus of the window."""

from dataclasses import replace

import pytest
import tifffile

from app.profiles import load_profile
from app.qt.checks.combining import CombineDialog
from app.qt.checks.dialog import CheckDialog
from app.work.day import entries_in
from drivers.setup import SIMULATED_FLAWS
from recon.files.capture_file import read_capture
from recon.measure.shapes import Line
from recon.measure.surface import Material
from tests.qt.fixtures import click, type_into
from tests.qt.window.driving import capture, dialog_of, finished_result, give_path, pick, wait

STEP = {"sample": "step", "flaws": SIMULATED_FLAWS, "frame_rate_hz": 5}


def open_check(qtbot, window, name):
    pick(window.menus, "Instrument", name)
    return dialog_of(qtbot, window, CheckDialog)


def run(qtbot, dialog):
    click(dialog.start_button)
    wait(qtbot, lambda: not dialog.busy)
    return dialog.message.text()


def test_verify_moves_the_stage_only_when_asked_and_brings_it_back(qtbot, open_window):
    window = open_window(**STEP)
    dialog, bench = open_check(qtbot, window, "Verify…"), window.rig.instrument.bench
    assert not (dialog.isModal() or bench.carriage.arrived)
    dialog.source.set_value(3)
    assert "One frame agrees with the solution of 3 distances" in run(qtbot, dialog)
    assert dialog.evidence.views[0].isVisible()
    assert bench.distance_m == pytest.approx(3e-3)
    dialog.reject()
    assert window.captures.list.count() == 1


@pytest.mark.parametrize("how", ["the window's Stop", "closing"])
def test_a_verification_is_stopped_and_keeps_its_frames(qtbot, open_window, how):
    window = open_window(stage_speedup=0.01, frame_rate_hz=5)
    dialog, carriage = open_check(qtbot, window, "Verify…"), window.rig.instrument.bench.carriage
    click(dialog.start_button)
    wait(qtbot, lambda: carriage.moving)
    click(dialog.close_button if how == "closing" else window.bar.stop)
    wait(qtbot, lambda: not (carriage.moving or window.rig.busy))
    if how != "closing":
        wait(qtbot, lambda: "keeps 1 of 4 frames" in dialog.message.text())
        dialog.reject()
    assert len(entries_in(window.capturing.today)) == 1
    assert window.bar.capture.isEnabled()


def test_the_measured_step_is_repeated_and_compared_with_its_certificate(qtbot, open_window):
    window = open_window(**STEP)
    dialog = open_check(qtbot, window, "Step standard…")
    assert "has no step" in run(qtbot, dialog)
    dialog.reject()
    capture(qtbot, window)
    finished_result(qtbot, window)
    desk = window.measure.desk
    desk.commit(replace(desk.plan.adding("step", Line((10, 48), (86, 48), 21)), material=Material(1.5, 1)))

    dialog = open_check(qtbot, window, "Step standard…")
    assert "Give the certified value" in run(qtbot, dialog)
    for field, text in ((dialog.value, "360"), (dialog.uncertainty, "4"), (dialog.name, "<b>7")):
        type_into(field, text)
    assert run(qtbot, dialog).startswith("<b>7 passed")
    dialog.reject()
    saved = window.rig.after_saving(lambda: load_profile("Simulated rig")).result()
    assert saved.calibration.steps["standard"].values["read_nm"] == pytest.approx(360, abs=6)

    dialog = open_check(qtbot, window, "Repeat…")
    type_into(dialog.count, "3")
    assert "Over 3 captures, no reading scatters more" in run(qtbot, dialog)
    assert dialog.outcome.values["readings"][0]["mean"] == pytest.approx(180, abs=3)
    dialog.reject()
    newest = read_capture(entries_in(window.capturing.today)[-1])
    assert newest.metadata["calibration"]["steps"]["standard"]["values"]["passed"]


def test_an_image_from_another_distance_joins_the_open_capture(qtbot, open_window, tmp_path):
    window = open_window(**STEP)
    window.capturing.reconstruct_each.setChecked(False)
    first = capture(qtbot, window)
    tifffile.imwrite(tmp_path / "further.tif", pixels := window.rig.instrument.bench.expose(4.5e-3))
    pick(window.menus, "File", "Open other distances…")
    give_path(qtbot, window, tmp_path / "further.tif")
    dialog = dialog_of(qtbot, window, CombineDialog)
    click(dialog.ok)
    wait(qtbot, lambda: dialog.message.text() == "Give the distance of further.tif.")
    type_into(dialog.distances[tmp_path / "further.tif"], "4.5")
    click(dialog.ok)
    wait(qtbot, lambda: window.selection.entry != first and not window.selection.loading)
    combined = window.selection.opened.capture
    assert combined.distances_m == pytest.approx([3e-3, 4.5e-3])
    assert (combined.frames[1].pixels == pixels).all()
    assert len(read_capture(first).frames) == 1
