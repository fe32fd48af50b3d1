import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog, QMessageBox

from app.profiles import Profile, last_profile, load_profile, profile_names, save_profile
from app.qt.devices import DeviceDialog
from app.qt.panels.optics_dialog import OpticsDialog
from app.qt.wizard import CalibrationWizard
from drivers.setup import CameraSetup, Devices
from recon.files.capture_file import read_capture
from tests.qt.fixtures import PATIENCE_MS, answer_yes, click, take_error, type_into
from tests.qt.window.driving import (
    capture,
    choose,
    choose_method,
    dialog_of,
    drag,
    finished_result,
    press_and_await_entry,
    small_profile,
    turn_to,
    wait,
)


def position_m(window):
    """Where the stage is once every command given so far has run."""
    return window.rig.instrument.camera.fresh_frame().result().stage_position_m


def test_the_window_fits_a_small_screen_with_stop_in_sight_on_every_page(qtbot, open_window):
    window = open_window()
    choose_method(window, "backprop")
    capture(qtbot, window)
    finished_result(qtbot, window)
    for name in ("Live", "Hologram", "Maps", "Compare", "Instrument", "Capture", "Method", "Measure"):
        turn_to(window, name)
        QTest.qWait(1)
        assert window.size().toTuple() == (1366, 730)
        assert window.bar.stop.visibleRegion().boundingRect() == window.bar.stop.rect()
    assert window.bar.rigs.badge.isVisible()


def test_only_a_button_moves_the_stage(qtbot, open_window):
    window = open_window()
    stage, start_m = window.instrument.stage, position_m(window)
    type_into(stage.target, "16")
    assert position_m(window) == start_m
    click(stage.go)
    click(stage.up)
    assert position_m(window) == pytest.approx(16.1e-3, abs=1e-6)
    wait(qtbot, lambda: stage.position.text() == "At 16.100 mm  ·  distance 4.100 mm")
    click(stage.to_working)
    assert position_m(window) == pytest.approx(start_m, abs=1e-6)


def test_a_mistyped_or_impossible_move_moves_nothing(qtbot, open_window):
    window = open_window()
    stage, start_m = window.instrument.stage, position_m(window)
    type_into(stage.target, "30")
    click(stage.go)
    assert "has not moved" in take_error(qtbot)
    type_into(stage.target, "16")
    type_into(stage.target, "1x5")
    click(stage.go)
    assert position_m(window) == start_m


def test_homing_asks_first(qtbot, open_window):
    window = open_window(homed=False)
    click(window.instrument.stage.home)
    click(dialog_of(qtbot, window, QMessageBox).button(QMessageBox.StandardButton.Cancel))
    assert (position_m(window), window.instrument.stage.go.isEnabled()) == (None, False)
    click(window.instrument.stage.home)
    question = answer_yes(qtbot)
    assert ("towards lower positions" in question, "leaves the soft limits" in question) == (True, True)
    wait(qtbot, window.instrument.stage.go.isEnabled)


def test_stop_halts_a_move(qtbot, open_window):
    window = open_window(stage_speedup=0.05)
    type_into(window.instrument.stage.target, "24")
    click(window.instrument.stage.go)
    wait(qtbot, lambda: window.rig.instrument.stage.status.moving)
    click(window.bar.stop)
    wait(qtbot, lambda: not window.rig.instrument.stage.status.moving)
    assert position_m(window) < 23e-3


def test_a_changed_exposure_or_laser_marks_the_background_stale(qtbot, open_window):
    window = open_window()
    panel = window.instrument
    assert not panel.background.stale.isVisible()
    type_into(panel.camera.exposure, "40")
    wait(qtbot, lambda: "exposure changed" in panel.background.stale.text())
    wait(qtbot, lambda: window.live.meters.clipped[0].property("role") == "danger")
    assert window.status.background.text().endswith("stale")
    type_into(panel.camera.exposure, "5")
    click(panel.lasers.rows[1].switch)
    wait(qtbot, lambda: panel.background.stale.text() == "The background is stale: the 485 nm power changed.")
    assert window.status.emission.text() == "Laser on: 647 nm"

    choose_method(window, "backprop")
    capture(qtbot, window)
    finished_result(qtbot, window)
    assert "stale" in window.maps.verdict.details.text()


def test_one_click_sets_the_exposure_and_names_the_weak_laser(qtbot, open_window):
    window = open_window()
    type_into(window.instrument.lasers.rows[1].power, "6")
    type_into(window.instrument.camera.exposure, "1")
    click(window.instrument.camera.automatic)
    wait(qtbot, lambda: window.instrument.camera.advice.text())
    assert "Turn the 485 nm laser up" in window.instrument.camera.advice.text()
    assert window.instrument.camera.exposure.si() == window.rig.instrument.camera.info.exposure_s > 3e-3


def test_a_lost_camera_is_reported_and_can_be_reconnected(qtbot, open_window):
    window = open_window()
    window.rig.instrument.bench.unplugged.add("camera")
    wait(qtbot, window.instrument.devices.reconnect.isVisible)
    assert not window.bar.capture.isEnabled()
    assert window.live.notice.isVisible()
    window.rig.instrument.bench.unplugged.clear()
    click(window.instrument.devices.reconnect)
    wait(qtbot, lambda: window.bar.capture.isEnabled() and not window.live.notice.isVisible())


def test_one_button_captures_at_several_distances_and_comes_back(qtbot, open_window):
    window = open_window(stage_direction=-1)
    start_m = position_m(window)
    turn_to(window, "Capture")
    click(window.capturing.reconstruct_each)
    type_into(window.capturing.distances, "3")
    path = press_and_await_entry(qtbot, window, window.capturing.capture_distances)
    assert read_capture(path).distances_m == pytest.approx((3e-3, 5e-3, 7e-3), abs=1e-6)
    assert position_m(window) == pytest.approx(start_m, abs=1e-6)
    assert window.hologram.isVisible()


def test_recording_the_background_opens_the_wizard_there_and_cancel_keeps_the_old_one(qtbot, open_window):
    window = open_window()
    before = window.rig.profile
    click(window.instrument.background.record)
    wizard = dialog_of(qtbot, window, CalibrationWizard)
    assert (wizard.page, window.bar.capture.isEnabled()) == ("background", False)
    wait(qtbot, wizard.isActiveWindow)
    QTest.keyClick(wizard, Qt.Key.Key_Escape)
    wait(qtbot, window.bar.capture.isEnabled)
    assert window.rig.profile is before


def test_quitting_ends_a_wizard_that_waits_for_an_answer(qtbot, open_window):
    window = open_window()
    click(window.instrument.background.record)
    wizard = dialog_of(qtbot, window, CalibrationWizard)
    click(wizard.start_button)
    wait(qtbot, wizard.done_button.isVisible)
    with qtbot.waitSignal(wizard.finished, timeout=PATIENCE_MS):
        window.shut_down()


def test_a_region_does_not_follow_to_another_rig(qtbot, open_window):
    save_profile(small_profile("Smaller", shape=(64, 64)))
    window = open_window()
    choose_method(window, "backprop")
    click(window.live.region_box.button)
    drag(window.live.views[0], (24, 24), (72, 72))
    capture(qtbot, window)
    choose(window.bar.rigs.profile, "Smaller")
    wait(qtbot, lambda: window.rig.profile.name == "Smaller" and window.bar.capture.isEnabled())
    capture(qtbot, window)
    assert finished_result(qtbot, window).trusted.shape == (64, 64)


def test_a_missing_camera_says_what_is_wrong_and_leaves_open_in_reach(qtbot, open_window, tmp_path):
    camera = CameraSetup("genicam", producer=str(tmp_path / "missing.cti"))
    window = open_window(Profile("Bench", small_profile().rig, Devices(camera, stage=None, lasers=())))
    wait(qtbot, window.instrument.devices.reconnect.isVisible)
    assert "missing.cti" in window.instrument.devices.lines[0].text()
    assert (window.bar.capture.isEnabled(), window.bar.open.isEnabled()) == (False, True)
    assert not window.bar.rigs.badge.isVisible()
    assert window.instrument.width() <= window.side.width()


def test_rigs_are_made_changed_chosen_and_deleted(qtbot, open_window):
    save_profile(small_profile())
    window = open_window()
    rigs = window.bar.rigs
    rigs.new_rig.trigger()
    naming = dialog_of(qtbot, window, QInputDialog)
    naming.setTextValue("Bench B")
    naming.accept()
    dialog_of(qtbot, window, DeviceDialog).accept()
    wait(qtbot, lambda: last_profile().name == "Bench B")

    rigs.edit_optics.trigger()
    optics = dialog_of(qtbot, window, OpticsDialog)
    type_into(optics.magnification, "40")
    click(optics.ok)
    wait(qtbot, lambda: load_profile("Bench B").rig.magnification == 40)
    assert window.rig.profile.rig.crosstalk == small_profile().rig.crosstalk

    for name in ("Simulated rig", "Bench B"):
        choose(rigs.profile, name)
        wait(qtbot, lambda name=name: window.rig.profile.name == name and window.live.capture)
    assert window.live.capture.rig.magnification == 40
    rigs.delete_rig.trigger()
    answer_yes(qtbot)
    wait(qtbot, lambda: window.rig.profile.name == "Simulated rig")
    window.shut_down()
    assert profile_names() == ["Simulated rig"]


def test_an_arm_added_under_optics_drops_the_background_that_was_taken_without_it(qtbot, open_window):
    window = open_window()
    window.bar.rigs.edit_optics.trigger()
    optics = dialog_of(qtbot, window, OpticsDialog)
    for field in optics.ratios:
        type_into(field, "1")
    click(optics.ok)
    assert window.status.background.text() == "Background: none yet"
    assert window.rig.profile.calibration.dark is not None


def test_settings_return_after_a_restart(qtbot, open_window):
    window = open_window()
    type_into(window.instrument.camera.exposure, "7")
    wait(qtbot, lambda: window.rig.instrument.camera.info.exposure_s == 7e-3)
    choose_method(window, "didh-net")
    type_into(window.method.seed, "12")
    turn_to(window, "Capture")
    click(window.capturing.show_each)
    type_into(window.capturing.interval, "2,5")
    window.shut_down()

    again = open_window(last_profile())
    assert (again.method.settings().method, again.method.settings().seed) == ("didh-net", 12)
    assert (again.capturing.show_each.isChecked(), again.capturing.interval.si()) == (False, 2.5)
    assert again.instrument.camera.exposure.si() == 7e-3
