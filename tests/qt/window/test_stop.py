"""Stop and Esc from every state of the window, sent as the window system sends them."""

import pytest
import shiboken6
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QLineEdit, QMessageBox

from app.qt.devices import DeviceDialog
from app.qt.errors import show_error
from app.qt.widgets.choosing import ask_and_save
from app.qt.wizard import CalibrationWizard
from recon.errors import DuoHoloError
from tests.qt.fixtures import answer_yes, click
from tests.qt.window.driving import dialog_of, right_click, wait
from tests.wizard.driving import do_step


def click_stop(window):
    """An event sent to the widget itself would reach it even behind a modal dialog."""
    at = window.bar.stop.mapTo(window, window.bar.stop.rect().center())
    QTest.mouseClick(window.windowHandle(), Qt.MouseButton.LeftButton, pos=at)


def press_escape(window):
    front = QApplication.activePopupWidget() or QApplication.activeWindow() or window
    QTest.keyClick(front.windowHandle(), Qt.Key.Key_Escape)


def start_moving(qtbot, window):
    stage = window.rig.instrument.stage
    with qtbot.waitSignal(window.rig.changed, check_params_cb=lambda: stage.status.moving):
        return stage.move_to(1e-3)


def halts(move):
    return "stopped" in str(move.exception(2))


def in_front(window):
    return [w for w in QApplication.topLevelWidgets() if w.isVisible() and w is not window]


def browse_for_a_producer(window):
    window.bar.rigs.edit_devices.trigger()
    window.findChild(DeviceDialog).camera_form.producer.actions()[0].trigger()


def ways_to_cover(window, folder):
    rigs = window.bar.rigs
    (image := folder / "hologram.png").touch()
    return {
        "nothing": lambda: None,
        "wizard": rigs.calibrate,
        "open": window.opener.browse,
        "image's optics": lambda: window.opener._ask(image),
        "folder": window.capturing._choose_root,
        "save": lambda: ask_and_save(window, folder / "map", {"CSV": "csv"}, print, print),
        "devices": rigs.edit_devices.trigger,
        "file dialog over devices": lambda: browse_for_a_producer(window),
        "optics": rigs.edit_optics.trigger,
        "name": rigs.new_rig.trigger,
        "question": rigs.delete_rig.trigger,
        "error": lambda: show_error(window, DuoHoloError("Something.")),
        "menu": lambda: rigs.more.menu().popup(window.pos()),
        "menu bar": lambda: window.menus.setActiveAction(window.menus.actions()[0]),
        "right click": lambda: right_click(window.live.views[0]),
        "manual": lambda: window.menus._open_manual("window.md"),
        "list": rigs.profile.showPopup,
    }


@pytest.mark.parametrize("press", [click_stop, press_escape])
def test_the_stage_halts_behind_every_dialog_menu_and_list(qtbot, open_window, tmp_path, press):
    window = open_window(stage_speedup=0.01, frame_rate_hz=2)
    for name, cover in ways_to_cover(window, tmp_path).items():
        cover()
        QTest.qWait(10)
        shown = in_front(window)
        assert bool(shown) == (name != "nothing"), name
        move = start_moving(qtbot, window)
        press(window)
        assert halts(move), name
        assert all(w.isVisible() for w in shown if isinstance(w, QDialog)), name
        shown = filter(shiboken6.isValid, shown)  # a right click's menu goes when it closes
        for widget in sorted(shown, key=lambda w: not isinstance(w, QFileDialog)):
            widget.close()
        wait(qtbot, window.bar.capture.isEnabled)


def test_these_clicks_are_real_enough_for_a_modal_dialog_to_block_them(qtbot, open_window):
    window = open_window()
    (modal := QDialog(window)).open()
    with qtbot.assertNotEmitted(window.rig.stopped):
        click_stop(window)
    modal.close()
    with qtbot.waitSignal(window.rig.stopped):
        click_stop(window)


def test_stop_works_behind_a_file_dialog_s_own_message(qtbot, open_window):
    def press_and_dismiss():
        boxes = [w for w in in_front(window) if isinstance(w, QMessageBox)]
        click_stop(window)
        seen.append(len(boxes))
        for box in boxes:
            box.done(0)

    window, seen = open_window(stage_speedup=0.01), []
    window.opener.browse()
    dialog = dialog_of(qtbot, window, QFileDialog)
    move = start_moving(qtbot, window)
    dialog.findChild(QLineEdit, "fileNameEdit").setText("no such file.h5")
    QTimer.singleShot(50, press_and_dismiss)
    dialog.accept()
    dialog.reject()
    assert (seen, halts(move)) == ([1], True)


def test_a_dialog_holds_up_all_but_stop_until_the_last_one_closes(qtbot, open_window):
    window = open_window()
    browse_for_a_producer(window)
    devices, files = (dialog_of(qtbot, window, kind) for kind in (DeviceDialog, QFileDialog))
    parts = window.bar.stop, files, devices.ok, window.bar.open, window.instrument.stage.up
    assert [part.isEnabled() for part in parts] == [True, True, False, False, False]
    files.reject()
    assert [part.isEnabled() for part in parts[2:]] == [True, False, False]
    devices.reject()
    assert all(part.isEnabled() for part in parts[3:])


def test_the_window_s_stop_ends_the_wizard_s_step_even_between_two_moves(qtbot, open_window):
    window = open_window()
    window.bar.rigs.calibrate("scan")
    wizard = dialog_of(qtbot, window, CalibrationWizard)
    click(wizard.start_button)
    wait(qtbot, wizard.done_button.isVisible)
    click_stop(window)
    wait(qtbot, lambda: not wizard.busy)
    assert (wizard.isVisible(), "Stopped" in wizard.message.text()) == (True, True)


def test_escape_and_the_title_bar_ask_before_finished_steps_are_discarded(qtbot, open_window):
    window = open_window()
    window.bar.rigs.calibrate("dark")
    wizard = dialog_of(qtbot, window, CalibrationWizard)
    do_step(qtbot, wizard)
    QTest.keyClick(wizard.windowHandle(), Qt.Key.Key_Escape)
    dialog_of(qtbot, window, QMessageBox).close()
    assert wizard.isVisible()
    assert wizard.save_button.isEnabled()
    QApplication.sendEvent(wizard.windowHandle(), QCloseEvent())
    assert wizard.isVisible()
    assert "discard" in answer_yes(qtbot)
    wait(qtbot, window.bar.capture.isEnabled)
