"""The menus, and labelling, finding, renaming and binning captures."""

import os
import sys
from dataclasses import replace
from datetime import date

import pypdf
import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog, QLineEdit, QMenu

from app.calibration.record import Finding
from app.qt.captures import listing
from app.qt.panels.optics_dialog import OpticsDialog
from recon.capture import Labels
from recon.files.capture_file import read_contents, write_capture
from recon.files.studies import read_history
from tests.files.samples import bar_m, make_capture, make_result
from tests.qt.fixtures import answer_yes, click, take_error, type_into
from tests.qt.window.driving import (
    capture,
    click_capture,
    dialog_of,
    draw,
    finished_result,
    give_path,
    pick,
    press_key,
    right_click,
    titles,
    turn_to,
    wait,
)


def rename(qtbot, window, text):
    pick(right_click(window.captures.list), "Rename…")
    field = dialog_of(qtbot, window, QInputDialog).findChild(QLineEdit)
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)


def test_new_captures_take_the_labels_and_are_found_with_those_of_other_days(qtbot, open_window, store):
    store("0007", day=date(2020, 1, 31), labels=Labels("Wafer 3", "L-17", "Ada"))
    store("0008", day=date(2020, 1, 31), labels=Labels("Wafer 4", "L-18", "Ada"))
    window = open_window()
    turn_to(window, "Capture")
    click(window.capturing.reconstruct_each)
    for field, text in zip(window.capturing.labels.values(), ("wafer <b>5", "l-17", "Bo"), strict=True):
        type_into(field, text)
    assert read_contents(capture(qtbot, window)).labels == Labels("wafer <b>5", "l-17", "Bo")

    press_key(qtbot, window, Qt.Key.Key_F, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClicks(window.focusWidget(), "WAFER l-17")
    wait(qtbot, lambda: titles(window) == [f"0001 ({date.today()})", "0007 (2020-01-31)"])
    click_capture(qtbot, window, "0007")
    type_into(window.captures.annotations.labels["lot"], "L-19")
    type_into(window.captures.query, "l-19 ada")
    wait(qtbot, lambda: titles(window) == ["0007 (2020-01-31)"])
    window.shut_down()
    assert [field.text() for field in open_window().capturing.labels.values()] == ["", "", "Bo"]


def test_a_renamed_capture_keeps_its_number_and_what_was_just_typed_and_drawn(qtbot, showing, store):
    taken = store("0001 taken")
    before = taken.read_bytes()
    (taken.with_name("0001 zeta.h5")).touch()
    window = showing(make_result(bar_m()))
    old = window.selection.entry
    for name, refusal in (("taken", "already exists"), ("../up", "none of")):
        rename(qtbot, window, name)
        assert refusal in take_error(qtbot)
    draw(qtbot, window, "region", (10, 10), (30, 30))
    QTest.keyClicks(window.captures.annotations.notes, "Etched")
    rename(qtbot, window, "wafer A.1")
    new = old.with_name("0001 wafer A.1.h5")
    wait(qtbot, lambda: window.selection.entry == new)
    finished_result(qtbot, window)
    assert (read_contents(new).name, read_contents(new).notes) == ("0001 wafer A.1", "Etched")
    assert len(read_history(new).plan.shapes) == 1
    assert (old.exists(), taken.read_bytes()) == (False, before)
    assert "0001 wafer A.1" in titles(window) and "0001" not in titles(window)


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a test have a bin of its own")
def test_a_capture_goes_to_the_bin_but_not_while_it_is_reconstructed(
    qtbot, open_window, slow_solver, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    window = open_window()
    path = capture(qtbot, window)
    pick(window.menus, "File", "Move to the bin…")
    answer_yes(qtbot)
    assert "still being" in take_error(qtbot)
    slow_solver.released = True
    finished_result(qtbot, window)
    pick(window.menus, "File", "Move to the bin…")
    answer_yes(qtbot)
    wait(qtbot, lambda: not titles(window))
    assert (path.exists(), window.selection.opened, window.exports.report.isEnabled()) == (False, None, False)
    assert len(read_contents(tmp_path / "Trash" / "files" / path.name).results) == 1


def test_files_of_one_name_are_told_apart_keep_their_own_distance_and_are_recent(
    qtbot, open_window, tmp_path
):
    window = open_window()
    for folder in ("blood", "R&D"):
        (tmp_path / folder).mkdir()
        write_capture(path := tmp_path / folder / "hologram.h5", make_capture())
        pick(window.menus, "File", "Open…")
        give_path(qtbot, window, path)
        wait(qtbot, lambda path=path: window.selection.opened and window.selection.opened.entry == path)
    assert titles(window) == ["hologram (R&D)", "hologram (blood)"]
    turn_to(window, "Hologram")
    type_into(window.hologram.focus.field, "2.5")
    click_capture(qtbot, window, "hologram (blood)")
    assert window.hologram.focus.field.si() == 2e-3
    click_capture(qtbot, window, "hologram (R&D)")
    assert (window.hologram.focus.field.si(), window.method.distance.text()) == (2.5e-3, "2.5 mm (edited)")
    window.shut_down()

    later = open_window()
    pick(later.menus, "File", "Open recent", f"hologram.h5 ({tmp_path / 'blood'})")
    wait(qtbot, lambda: later.selection.entry == tmp_path / "blood" / "hologram.h5")


def test_of_2000_captures_only_the_rows_in_sight_are_read(qtbot, open_window, store, monkeypatch):
    first, read, summarise = store("0001"), [], listing.summarise
    for number in range(2, 2001):
        path = first.with_name(f"{number:04d}.h5")
        os.link(first, path) if number % 500 else path.write_bytes(first.read_bytes())
        first = first if number % 500 else path  # Windows allows 1023 links to a file
    monkeypatch.setattr(listing, "summarise", lambda entry: read.append(entry) or summarise(entry))
    listed = open_window().captures.list
    assert listed.count() == 2000
    wait(qtbot, lambda: "raw" in listed.item(7).text())
    QTest.keyClick(listed.verticalScrollBar(), Qt.Key.Key_End)
    wait(qtbot, lambda: "raw" in listed.item(1999).text())
    assert len(read) < 40


def test_the_report_has_the_notes_that_were_just_typed(qtbot, showing, tmp_path):
    window = showing(make_result(bar_m()))
    type_into(window.captures.annotations.labels["sample"], "Wafer 9")
    QTest.keyClicks(window.captures.annotations.notes, "Etched twice")
    pick(window.menus, "Export", "Report…")
    give_path(qtbot, window, tmp_path / "report.pdf")
    wait(qtbot, lambda: "report.pdf" in window.status.message.text())
    text = pypdf.PdfReader(tmp_path / "report.pdf").pages[0].extract_text()
    assert "Wafer 9" in text and "Etched twice" in text


def test_export_follows_the_chosen_capture_while_its_maps_are_out_of_sight(qtbot, showing, store):
    other = store("0002", make_result())
    window = showing(make_result(bar_m()))
    turn_to(window, "Compare")
    click_capture(qtbot, window, "0002")
    assert window.measure.desk.path == other


def test_each_key_does_one_thing_and_help_opens_the_manual_that_lists_them(qtbot, open_window):
    window = open_window()
    actions = {action for menu in window.findChildren(QMenu) for action in menu.actions()}
    keys = [key.toString() for action in actions for key in action.shortcuts()]
    assert len(keys) == len(set(keys)) > 30
    press_key(qtbot, window, Qt.Key.Key_F1)
    manual = window.menus.manual
    text = manual.page.toPlainText()
    assert manual.isVisible() and not manual.isModal() and text.startswith("The window")
    ranges = ("Ctrl+2", "Ctrl+3", "Alt+2", "Alt+3", "Alt+4", "Alt+5")
    assert [key for key in keys if key not in text and key not in ranges] == []
    manual.page.anchorClicked.emit(QUrl("measuring.md#uncertainty"))
    assert manual.page.toPlainText().startswith("Measuring") and manual.page.verticalScrollBar().value() > 0
    manual.close()


def test_a_dialog_holds_up_the_menus_keys(qtbot, open_window):
    window = open_window()
    pick(window.menus, "Instrument", "New rig…")
    dialog = dialog_of(qtbot, window, QInputDialog)
    for key in (Qt.Key.Key_F5, Qt.Key.Key_F1):
        press_key(qtbot, window, key)
    with qtbot.waitSignal(window.rig.stopped):
        press_key(qtbot, window, Qt.Key.Key_Escape)
    assert window.menus.manual is None and not window.capturing.today.exists()
    dialog.reject()


def test_a_typed_magnification_takes_the_place_of_the_wizards_finding(qtbot, open_window):
    window = open_window()
    profile = window.rig.profile
    steps = {"magnification": Finding("It is 200×.", "It was 20×; check the length and its unit.")}
    window.rig.amend(replace(profile, calibration=replace(profile.calibration, steps=steps)))
    pick(window.menus, "Instrument", "Optics…")
    dialog = dialog_of(qtbot, window, OpticsDialog)
    type_into(dialog.magnification, "21")
    click(dialog.ok)
    assert (window.rig.profile.rig.magnification, dict(window.rig.profile.calibration.steps)) == (21, {})
