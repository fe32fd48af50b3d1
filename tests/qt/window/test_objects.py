"""Cells and lenses in the window: finding, correcting, judging and tracking them, and recipes."""

from dataclasses import replace
from datetime import timedelta

import cv2
import numpy as np
import pandas
import pytest
import tifffile
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest

from app.batch.recipes import load_recipe, recipe_file, save_recipe
from app.folders import captures_folder
from app.qt.panels.image_dialog import ImageDialog
from app.qt.recipes.dialog import RecipeDialog
from app.work.day import day_folder, new_series_folder
from app.work.series import Plan as Recording
from app.work.series import frame_path, write_record
from benchmarks.objects.specimens import Array, as_map
from recon import methods
from recon.files.capture_file import read_contents, write_capture
from recon.files.recipes.recipe import Recipe
from recon.files.rig_file import write_rig
from recon.files.studies import read_history
from recon.measure.plan import Plan
from recon.measure.tolerances import VERDICT_COLOURS
from recon.result import Progress
from tests.files.samples import MONO_RIG, NOON, PITCH_M, cap_height_m, make_capture, speckle
from tests.objects.maps import THREE, growing, map_of, mass_kg, result_of
from tests.qt.fixtures import answer_yes, click, take_error, type_into
from tests.qt.window.driving import (
    capture,
    choose,
    click_at,
    click_capture,
    click_corners,
    dialog_of,
    drag,
    draw,
    finished_result,
    give_path,
    pick,
    press_key,
    turn_to,
    wait,
)

LEFT = Qt.MouseButton.LeftButton


def settled(qtbot, window):
    findings = window.measure.finding.findings
    wait(qtbot, lambda: not (findings.busy or window.selection.loading))
    return findings.census


def find(qtbot, window, kind):
    turn_to(window, "Measure")
    click(window.measure.finding.kinds[kind])
    return settled(qtbot, window)


def column(table, heading):
    model = table.model()
    headings = [model.headerData(at, Qt.Orientation.Horizontal) for at in range(model.columnCount())]
    return [model.index(row, headings.index(heading)).data() for row in range(model.rowCount())]


def click_row(table, row):
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.model().index(row, 0)).center())


def selected(table):
    return [int(one.data()) for one in table.selectionModel().selectedRows()]


def export(qtbot, window, path, *entries):
    pick(window.menus, "Export", *entries)
    give_path(qtbot, window, path)
    wait(qtbot, lambda: window.status.message.text().startswith("Saved") and path.exists())
    return path


@pytest.fixture
def growing_cells(monkeypatch):
    """Each solve gives the next frame of three growing cells."""
    frames = iter(growing(20))

    def solve(capture, settings, **options):
        yield Progress(1, "Done", 1.0, 0, result_of(map_of(next(frames)), settings=settings))

    monkeypatch.setattr(methods, "solve", solve)
    monkeypatch.setattr(methods, "estimate_seconds", lambda capture, settings: 1.0)


def test_one_click_weighs_the_cells_and_map_table_and_plot_select_each_other(qtbot, showing, tmp_path):
    window = showing(result_of(map_of(THREE)))
    census, finding, view = find(qtbot, window, "cells"), window.measure.finding, window.maps.view
    masses_pg = [float(text.split()[0]) for text in column(finding.table, "Dry mass")]
    assert masses_pg == pytest.approx([mass_kg(one) * 1e15 for one in THREE], rel=0.03)
    assert window.size().toTuple() == (1366, 730) and finding.summary.remark.text() == "Found 3 cells."
    click_at(view, (90, 90))
    assert selected(finding.table) == [census.at(90, 90).number] == [3]
    header = finding.table.horizontalHeader()
    at = header.rect().center()
    at.setX(header.sectionViewportPosition(1) + 20)
    QTest.mouseClick(header.viewport(), LEFT, pos=at)
    assert column(finding.table, "Cell") == ["3", "2", "1"] and selected(finding.table) == [3]
    click_row(finding.table, 2)
    assert finding.findings.number == 1

    turn_to(window, "Plots")
    plots = finding.plots
    assert [sum(bars.opts["height"]) for bars in plots.bars] == [3, 3]
    window.grab()
    place = QPointF(census.shown("area_um2")[1], census.shown("dry_mass_pg")[1])
    at = plots.scatter.mapFromScene(plots.scatter.getViewBox().mapViewToScene(place))
    QTest.mouseClick(plots.scatter.viewport(), LEFT, pos=at)
    assert selected(finding.table) == [2]
    table = pandas.read_csv(export(qtbot, window, tmp_path / "cells.csv", "Cells", "Table…"))
    assert list(table["dry_mass_pg"]) == pytest.approx(masses_pg, abs=0.01)
    assert find(qtbot, window, "cells") is None and not window.maps.dock.panels()


def test_cells_are_merged_split_deleted_and_added_with_undo(qtbot, showing):
    window = showing(result_of(map_of(THREE)))
    finding, view = window.measure.finding, window.maps.view
    find(qtbot, window, "cells")
    for tool, act, points, count in (
        ("merge", drag, [(30, 30), (58, 34)], 2),
        ("split", drag, [(30, 30), (58, 34)], 3),
        ("delete", click_at, [(90, 90)], 2),
        ("add", click_at, [(90, 90)], 3),
        ("outline", click_corners, [(20, 80), (50, 80), (35, 110)], 4),
    ):
        click(finding.correct[tool])
        act(view, *points)
        assert len(settled(qtbot, window).objects) == len(column(finding.table, "Cell")) == count, tool
    click(finding.correct["delete"])
    click_at(view, (110, 20))
    settled(qtbot, window)
    assert finding.status.text().startswith("There is no cell at") and finding.correct["delete"].isChecked()
    for _ in range(2):
        press_key(qtbot, window, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert len(settled(qtbot, window).objects) == 2
    window.measure.flush()
    saved = read_history(window.selection.entry).plan
    assert [edit.action for edit in saved.edits] == ["merge", "split", "delete"]


def test_the_low_lens_fails_in_red_and_an_empty_map_says_so(qtbot, store, showing):
    store("0002", result_of(np.zeros((96, 96))))
    array = Array(192, 52, 22, odd=0.95)
    window = showing(result_of(as_map(array, 192)))
    census, section, view = find(qtbot, window, "lenses"), window.measure.tolerances, window.maps.view
    click(section.new)
    choose(section.quantity, ("", "sag_deviation_percent"))
    type_into(section.low, "3")
    type_into(section.high, "2,5")
    click(section.set)
    assert "is above its upper limit" in section.problem.text()
    type_into(section.low, "-2.5")
    click(section.set)
    settled(qtbot, window)
    assert section.verdict.text() == f"Verdict: fail ({len(array.whole) - 1} pass, 0 undecided, 1 fail)."
    low = census.at(array.centres[0].real, array.centres[0].imag)
    assert column(window.measure.finding.table, "Status")[low.number - 1] == "fail"
    window.grab()
    image = view.canvas.viewport().grab().toImage()
    pixels = np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), -1)
    red = (
        np.argwhere(pixels == QColor(VERDICT_COLOURS["fail"]).rgba()).mean(axis=0) / image.devicePixelRatio()
    )
    middle = view.view_box.mapSceneToView(QPointF(red[1], red[0]))
    assert middle.toTuple() == pytest.approx((low.x_px + 0.5, low.y_px + 0.5), abs=1.5)
    click(section.removers[0])
    assert not window.measure.desk.plan.tolerances

    click_capture(qtbot, window, "0002")
    assert not find(qtbot, window, "plateaus").objects
    assert window.measure.finding.summary.remark.text() == "No plateaus were found on this map."
    assert column(window.measure.finding.table, "Plateau") == []


def test_polylines_radial_profiles_and_roughness_filters(qtbot, showing):
    window = showing(result_of(cap_height_m(400e-6, 300e-9)))
    panel = window.measure
    draw(qtbot, window, "polyline", (20, 20), (120, 20), (120, 100))
    drag(window.maps.view, (120, 20), (20, 100))  # its corner
    settled(qtbot, window)
    (line,) = panel.desk.plan.shapes
    assert np.array(line.points) == pytest.approx(np.array([(20, 20), (20, 100), (120, 100)]), abs=1.5)
    draw(qtbot, window, "radial", (93.8, 78.1), (160, 78))
    profile = panel.desk.study.profile(panel.line)
    true_m = (300e-9 - profile.distance_m**2 / 800e-6).clip(0)
    assert panel.line.around and profile.optical_thickness_m == pytest.approx(true_m, abs=8e-9)
    assert profile.distance_m[-1] == pytest.approx(66 * PITCH_M, rel=0.03)

    draw(qtbot, window, "region", (140, 130), (178, 158))

    def sq_nm():
        settled(qtbot, window)
        return next(float(one.text().split()[0]) for name, one in panel.readout.rows if "Sq" in name.text())

    assert sq_nm() == pytest.approx(1, rel=0.1)
    type_into(panel.filters.fine, "2.5")
    assert sq_nm() < 0.3 and "S filter 2.5 µm, no L filter" in panel.readout.remark.text()
    click(panel.tolerances.new)
    choose(panel.tolerances.quantity, ("Region 1", "optical_sq_nm"))
    type_into(panel.tolerances.high, "5")
    click(panel.tolerances.set)
    settled(qtbot, window)
    assert panel.handles.items[2].pen.color().name() == VERDICT_COLOURS["pass"]
    type_into(panel.filters.coarse, "1")
    assert "must be shorter" in panel.filters.problem.text() and panel.desk.plan.filters.l_m is None


def test_a_time_lapse_gives_growth_and_exports_and_follows_a_correction(qtbot, open_window, tmp_path):
    folder = new_series_folder(day_folder(captures_folder()))
    for at, cells in enumerate(growing(5)):
        frame = make_capture(time=NOON + timedelta(minutes=10 * at), name=f"frame {at + 1}")
        write_capture(frame_path(folder, at + 1), frame, [result_of(map_of(cells), seed=at)] * (at != 3))
    write_record(folder, Recording(600, 5), 5, "finished")
    window = open_window(frame_rate_hz=2)
    click_capture(qtbot, window, "0001")
    find(qtbot, window, "cells")
    turn_to(window, "Growth")
    view = window.measure.finding.growth
    wait(qtbot, lambda: view.growth and not view.busy)
    doubling_h = np.log(2) / np.log(1.02) / 6
    assert view.growth.population["doubling time"].shown[0] == pytest.approx(doubling_h, rel=0.05)
    assert "Passed over, as not solved alike or not levelled: 1." in view.status.text()
    assert list(view.total.getData()[0]) == [0, 10, 20, 40] and column(view.table, "Weighed") == ["4"] * 3
    click_at(window.maps.view, (90, 90))
    assert selected(view.table) == [3]
    assert view.chosen.getData()[1] == pytest.approx(
        mass_kg(THREE[2]) * 1e15 * 1.02 ** np.r_[0:3, 4], rel=0.02
    )
    click_row(view.table, 0)
    QTest.keyClick(window.player.slider, Qt.Key.Key_Right)
    settled(qtbot, window)
    assert window.measure.finding.findings.number == 1, "the track stays selected in the next frame"

    click(window.measure.finding.correct["delete"])
    click_at(window.maps.view, (91, 90))
    wait(qtbot, lambda: column(view.table, "Weighed") == ["4", "4", "3"])
    stack = export(qtbot, window, tmp_path / "a.ome.tif", "Time-lapse", "Stack for Fiji", "Labels…")
    assert list(tifffile.imread(stack)[:, 90, 92]) == [3, 0, 3, 3]
    wait(qtbot, lambda: "Frames left out: 1" in window.status.message.text())
    movie = cv2.VideoCapture(
        str(export(qtbot, window, tmp_path / "a.mp4", "Time-lapse", "Movie", "Outlines…"))
    )
    assert movie.get(cv2.CAP_PROP_FRAME_COUNT) == 4
    movie.release()
    table = pandas.read_csv(export(qtbot, window, tmp_path / "a.csv", "Time-lapse", "Population…"))
    assert list(table["total_dry_mass_pg"]) == pytest.approx(view.total.getData()[1])


def test_the_growth_plot_grows_while_the_recording_runs(qtbot, open_window, growing_cells):
    save_recipe(Recipe("Dish", plan=Plan(find="cells")))
    window = open_window(frame_rate_hz=10)
    turn_to(window, "Method")
    choose(window.recipes.names, "Dish")
    turn_to(window, "Capture")
    click(window.capturing.record)
    wait(qtbot, window.captures.list.count)
    click_capture(qtbot, window, "0001")
    wait(qtbot, lambda: window.measure.finding.findings.census)
    turn_to(window, "Growth")
    view = window.measure.finding.growth
    wait(qtbot, lambda: view.growth and len(view.growth.total) >= 3)
    assert "time-lapse" in window.rig.busy and window.player.slider.maximum() >= 1
    assert view.population.text().startswith("Population: growth rate")
    click(window.capturing.record)
    wait(qtbot, lambda: "time-lapse" not in window.rig.busy)
    finished_result(qtbot, window)
    frames = window.selection.opened.series.frames
    assert {len(read_contents(path).results) for path in frames} == {1}
    wait(qtbot, lambda: view.growth and len(view.growth.total) == len(frames))


def test_a_saved_recipe_measures_and_exports_each_new_capture(qtbot, showing, open_window, growing_cells):
    window = showing(result_of(map_of(THREE)))
    find(qtbot, window, "cells")
    type_into(window.measure.material.increment, "0.36")
    pick(window.menus, "Measure", "Recipe", "Save…")
    dialog = dialog_of(qtbot, window, RecipeDialog)
    click(dialog.exports["objects.csv"])
    click(dialog.ok)
    assert "name must be" in dialog.message.text() and not dialog.exports["height.x3p"].isEnabled()
    type_into(dialog.name, "<b>Dish")
    click(dialog.ok)
    assert window.status.recipe.text() == "Recipe: <b>Dish" and not window.method.method.isVisible()
    path = capture(qtbot, window)
    finished_result(qtbot, window)
    table = path.with_name("0002 objects.csv")
    halves_pg = [mass_kg(one) * 1e15 / 2 for one in THREE]
    assert list(pandas.read_csv(table)["dry_mass_pg"]) == pytest.approx(halves_pg, rel=0.03)
    assert len(settled(qtbot, window).objects) == 3

    table.write_text("mine")
    find(qtbot, window, "cells")
    pick(window.menus, "Measure", "Recipe", "Apply")
    assert window.measure.desk.plan == load_recipe("<b>Dish").plan and table.read_text() == "mine"
    assert "Replace them?" in answer_yes(qtbot)
    wait(qtbot, lambda: table.read_text() != "mine")
    window.shut_down()
    recipe_file("<b>Dish").write_text("find = 3")
    again = open_window(frame_rate_hz=2)
    assert again.runs.recipe is None and "cannot be used" in again.status.message.text()


def test_a_stack_and_a_folder_of_images_open_as_time_lapses(qtbot, open_window, tmp_path):
    pages = speckle(shape=(5, 48, 80))
    tifffile.imwrite(tmp_path / "stack.tif", pages, photometric="minisblack")
    (folder := tmp_path / "dish").mkdir()
    write_rig(tmp_path / "rig.toml", replace(MONO_RIG, bit_depth=12))
    window = open_window(frame_rate_hz=2)
    turn_to(window, "Capture")
    click(window.capturing.reconstruct_each)
    window.opener.open(folder)
    assert "holds no images" in take_error(qtbot)
    for page, number in zip(pages, (1, 2, 10), strict=False):
        tifffile.imwrite(folder / f"t{number}.tif", page)

    for count, entry, path in (
        (5, "Open…", tmp_path / "stack.tif"),
        (3, "Open a folder as a time-lapse…", folder),
    ):
        before = window.selection.entry
        pick(window.menus, "File", entry)
        give_path(qtbot, window, path)
        dialog = dialog_of(qtbot, window, ImageDialog)
        dialog.load(tmp_path / "rig.toml")
        if path.is_file():
            click(dialog.ok)
            wait(qtbot, dialog.every.isVisible)
            click(dialog.every)
        type_into(dialog.interval, "30")
        click(dialog.ok)
        wait(qtbot, lambda before=before: window.selection.entry != before and not window.selection.loading)
        start = window.selection.opened.capture.frames[0].time
        QTest.keyClick(window.player.slider, Qt.Key.Key_End)
        wait(qtbot, lambda: not window.selection.loading)
        (last,) = window.selection.opened.capture.frames
        assert np.array_equal(last.pixels, pages[count - 1])
        assert (last.time - start).total_seconds() == 30 * (count - 1)
