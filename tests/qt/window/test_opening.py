import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest

from app.qt.panels.image_dialog import ImageDialog
from app.qt.panels.optics_dialog import OpticsDialog
from drivers.simulated import simulate_capture
from recon.files.capture_file import read_capture, read_contents, write_capture
from recon.files.rig_file import write_rig
from recon.optics import Measured, Optics
from tests.files.samples import RIG
from tests.qt.fixtures import click, take_error, type_into
from tests.qt.window.driving import (
    capture,
    choose,
    choose_method,
    dialog_of,
    finished_result,
    give_path,
    titles,
    wait,
)


@pytest.fixture
def window(open_window):
    window = open_window()
    choose_method(window, "backprop")
    return window


@pytest.fixture
def recorded():
    return simulate_capture("step", shape=(96, 96), distance_m=3e-3)


def drop(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path)])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *buttons))


def test_a_real_hologram_asks_for_its_optics_and_is_reconstructed(qtbot, window, holograms):
    source = holograms / "beads" / "z10mm.tif"
    click(window.bar.open)
    give_path(qtbot, window, source)
    dialog = dialog_of(qtbot, window, ImageDialog)
    click(dialog.ok)
    assert dialog.message.text() == "Still to give: wavelength, camera pixel, distance."
    for field, text in ((dialog.first, "532"), (dialog.pixel, "6,5"), (dialog.distance, "10")):
        type_into(field, text)
    assert [field.text() for field in (dialog.first, dialog.pixel, dialog.distance)] == [
        "532 nm",
        "6.5 µm",
        "10 mm",
    ]
    click(dialog.ok)
    rig = finished_result(qtbot, window).rig
    assert (rig.wavelengths_m, rig.sensor_pitch_m, rig.distance_m) == ((532e-9,), 6.5e-6, 10e-3)
    assert window.selection.entry == window.capturing.today / "0001 z10mm.h5"
    assert np.array_equal(read_capture(window.selection.entry).frames[0].pixels, tifffile.imread(source))

    drop(window, source)
    again = dialog_of(qtbot, window, ImageDialog)
    click(again.ok)
    assert again.message.text() == "Still to give: distance."
    type_into(again.distance, "10")
    assert again.rig() == rig
    wait(qtbot, lambda: titles(window) == ["0001 z10mm (beads)"])
    again.reject()


def test_a_mistake_in_the_dialog_is_named_there_and_nothing_typed_is_lost(qtbot, window, recorded, tmp_path):
    pixels = recorded.frames[0].pixels
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([pixels // 2, pixels] * 3), photometric="minisblack")
    tifffile.imwrite(tmp_path / "small.tif", pixels[:50])
    write_rig(tmp_path / "rig.toml", recorded.rig)
    drop(window, tmp_path / "stack.tif")
    dialog = dialog_of(qtbot, window, ImageDialog)
    dialog.load(tmp_path / "rig.toml")
    click(dialog.ok)
    wait(qtbot, lambda: "has 6 pages" in dialog.message.text())
    type_into(dialog.page, "2")
    type_into(dialog.frames["background"], str(tmp_path / "small.tif"))
    click(dialog.ok)
    wait(qtbot, dialog.ok.isEnabled)
    assert "background" in dialog.message.text()
    assert not window.capturing.today.exists()
    type_into(dialog.frames["background"], "")
    click(dialog.ok)
    finished_result(qtbot, window)
    opened = window.selection.opened.capture
    assert np.array_equal(opened.frames[0].pixels, pixels)
    assert opened.rig == recorded.rig


@pytest.mark.parametrize("name", ["missing.tif", "cut.tif", "cut.h5", "notes.txt"])
def test_a_file_that_cannot_be_read_gives_one_sentence(qtbot, window, tmp_path, name):
    if name != "missing.tif":
        (tmp_path / name).write_bytes(b"not a hologram")
    drop(window, tmp_path / name)
    assert name in take_error(qtbot)
    assert window.captures.list.count() == 0


def test_a_capture_file_opens_where_it_lies_and_takes_the_new_result(qtbot, window, recorded, tmp_path):
    write_capture(path := tmp_path / "last week.h5", recorded)
    drop(window, path)
    wait(qtbot, window.bar.reconstruct.isEnabled)
    click(window.bar.reconstruct)
    finished_result(qtbot, window)
    assert len(read_contents(path).results) == 1


def test_notes_stay_with_their_own_capture_and_are_listed_as_plain_text(qtbot, window):
    paths = []
    for note in ("<b>first</b> = 1", "second"):
        paths.append(capture(qtbot, window))
        wait(qtbot, window.captures.annotations.notes.isEnabled)
        QTest.keyClicks(window.captures.annotations.notes, note)
    finished_result(qtbot, window)
    listed = window.captures.list
    QTest.mouseClick(
        listed.viewport(), Qt.MouseButton.LeftButton, pos=listed.visualItemRect(listed.item(1)).center()
    )
    assert (window.selection.entry, window.captures.annotations.notes.toPlainText()) == (
        paths[0],
        "<b>first</b> = 1",
    )
    assert listed.item(1).text().endswith("<b>first</b> = 1")
    window.shut_down()
    assert [read_contents(path).notes for path in paths] == ["<b>first</b> = 1", "second"]


def test_an_earlier_day_is_listed_even_with_a_damaged_file_in_it(qtbot, open_window, window):
    path = capture(qtbot, window)
    finished_result(qtbot, window)
    earlier = shutil.copytree(path.parent, path.parent.with_name("2020-01-31"))
    (earlier / "0002.h5").write_bytes(path.read_bytes()[:500])
    later = open_window()
    choose(later.captures.day, earlier)
    wait(qtbot, lambda: "backprop" in later.captures.list.item(1).text())
    assert "damaged" in later.captures.list.item(0).toolTip()


def test_editing_the_optics_keeps_the_source_and_what_was_measured(qtbot):
    optics = Optics(blur_px2=Measured((0.2,), 0.01))
    rig = replace(RIG, source_distance_m=0.05, sample_defocused=True, optics=optics)
    qtbot.addWidget(dialog := OpticsDialog(None, "Optics", rig))
    type_into(dialog.distance, "3")
    assert dialog.rig() == replace(rig, distance_m=3e-3)
    type_into(dialog.source, "60")
    assert (dialog.rig().source_distance_m, dialog.rig().optics) == (0.06, None)
