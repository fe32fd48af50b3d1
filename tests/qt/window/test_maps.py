"""Reading a result: its status and remedy, its maps and their scales, and the shapes drawn on them."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from app.qt.wizard import CalibrationWizard
from drivers.simulated import simulate_capture
from recon.diagnosis.slips import other_distances, slips
from recon.files.capture_file import add_result, read_capture
from recon.files.other_optics import with_optics
from recon.files.studies import read_history
from recon.measure.shapes import Zone
from recon.result import Reasons
from recon.settings import Region, Settings
from recon.trust import flags
from tests.files.samples import PITCH_M, bar_m, make_result, make_uncertain_result
from tests.qt.fixtures import answer_yes, click, type_into
from tests.qt.window.driving import (
    capture,
    choose,
    choose_method,
    dialog_of,
    drag,
    draw,
    finished_result,
    pick,
    point_at,
    press_key,
    right_click,
    turn_to,
    wait,
)

# Remedies are read from the verdict's words, so these are the solver's own.
CLIPPED, UNFIT = flags._CLIPPED, f"does not fit the hologram {flags._SECOND_FRAME}"


def flagged():
    """The top eight rows are clipped, and the next four do not fit."""
    codes = np.zeros((64, 200), np.uint8)
    codes[:8], codes[8:12] = 1, 2
    verdict = f"Untrusted in part: 13% {CLIPPED}; 7% {UNFIT}."
    reasons = {"trusted": Reasons(codes, (CLIPPED, UNFIT))}
    return replace(make_uncertain_result(12), verdict=verdict, reasons=reasons)


def recorded():
    return simulate_capture("step", shape=(96, 96), distance_m=3e-3)


def test_the_status_is_short_and_each_hatched_place_says_why(qtbot, showing):
    window = showing(flagged())
    verdict, view = window.maps.verdict, window.maps.view
    # The bar's 6 nm, though most of the map is substrate with 4.8.
    assert verdict.label.text() == "19% untrusted  ·  optical thickness typically ± 6 nm"
    assert verdict.cause.text() == f"Most of that {CLIPPED}."
    assert not verdict.details.isVisible() and not verdict.remedy.isVisible()
    click(verdict.more)
    assert verdict.details.isVisible()
    assert verdict.details.text().splitlines()[:2] == [f"13% {CLIPPED}.", f"7% {UNFIT}."]
    for row, reason in ((4, CLIPPED), (10, UNFIT)):
        point_at(view, (50, row))
        assert (view.hint.isVisible(), view.hint.text()) == (True, f"This place {reason}.")
    point_at(view, (50, 30))
    assert not view.hint.isVisible()

    press_key(qtbot, window, Qt.Key.Key_H)
    point_at(view, (50, 4))
    assert not view.hatching.isVisible()
    assert "hatching off" in view.title.text() and "untrusted" in view.readout.text()


def test_any_map_fills_the_page_in_any_colours_on_a_dragged_scale(qtbot, showing):
    window = showing(make_uncertain_result())
    board, view = window.maps.board, window.maps.view
    click(board.enlarge[1])
    narrow_px = view.width()
    click(board.fill)
    wait(qtbot, lambda: view.width() == board.width() > narrow_px)
    assert (view.title.text(), view.colour_bar.levels) == ("Intensity, 647 nm  ·  0001", (0, 1.2))

    turn_to(window, "Measure")
    type_into(window.measure.material.sample, "1.5")
    type_into(window.measure.material.medium, "1")
    wait(qtbot, lambda: "height" in board.names)
    pick(right_click(view), "Map", "Height")
    assert view.values.max() == pytest.approx(360)
    choose(board.colours, "grey")
    top = view.canvas.mapFromScene(view.view_box.mapViewToScene(QPoint(100, 30)))
    assert view.canvas.grab().toImage().pixelColor(top).name() == "#ffffff"

    bar = board.histogram
    start, end = (QPoint(round(bar.x_of(value)), 20) for value in (360, 90))
    QTest.mousePress(bar, Qt.MouseButton.LeftButton, pos=start)
    QTest.mouseMove(bar, end)
    QTest.mouseRelease(bar, Qt.MouseButton.LeftButton, pos=end)
    assert (*bar.levels, board.highest.si()) == pytest.approx((0, 90, 90), abs=1)
    QTest.mouseDClick(bar, Qt.MouseButton.LeftButton)
    type_into(board.lowest, "-40")
    assert bar.levels == pytest.approx((-40, 360))
    choose(board.kind, "thickness")
    assert (bar.levels, board.colours.value()) == (pytest.approx((0, 180)), "viridis")


@pytest.mark.parametrize(
    ("slip", "text", "field", "value"),
    [
        ("swapped", "Swap red and blue", "wavelengths_m", (485e-9, 647e-9)),
        ("BGGR", "Use BGGR", "bayer_pattern", "BGGR"),
    ],
)
def test_one_button_solves_again_without_the_slip(qtbot, showing, slip, text, field, value):
    causes = [one.cause for one in slips(recorded(), "clear")]
    verdict = f"Untrusted: {next(cause for cause in causes if slip in cause)}."
    failed = make_result(bar_m(), np.zeros((64, 200), bool), verdict=verdict, settings=Settings("backprop"))
    window = showing(failed, capture=recorded())
    remedy = window.maps.verdict.remedy
    assert (window.maps.verdict.label.text(), remedy.text()) == ("Untrusted", text)
    click(remedy)
    assert getattr(finished_result(qtbot, window).rig, field) == value
    assert not remedy.isVisible()
    assert read_capture(window.selection.entry).rig == recorded().rig


def test_one_button_takes_the_distance_that_the_diagnosis_found(qtbot, showing):
    mistaken = with_optics(recorded(), replace(recorded().rig, distance_m=4e-3))
    *_, slip = other_distances(mistaken, torch.device("cpu"))
    failed = make_result(verdict=f"Untrusted: {slip.cause}.", settings=Settings("backprop"))
    window = showing(failed, capture=mistaken)
    click(window.maps.verdict.remedy)
    assert finished_result(qtbot, window).rig.distance_m == pytest.approx(
        slip.mended.distances_m[0], rel=0.005
    )
    assert window.method.distance.text().endswith("(edited)")


def test_the_remedies_that_need_the_rig_ask_before_the_stage_moves(qtbot, open_window):
    window = open_window()
    choose_method(window, "backprop")
    add_result(path := capture(qtbot, window), finished_result(qtbot, window))
    add_result(path, flagged())
    window.selection.reload()
    finished_result(qtbot, window)
    remedy, stage = window.maps.verdict.remedy, window.rig.instrument.stage
    assert remedy.text() == "Take a second distance…"
    click(remedy)
    assert not (stage.in_motion or window.rig.busy)
    assert "The stage will move" in answer_yes(qtbot)
    wait(qtbot, lambda: window.selection.entry != path and not window.selection.loading)
    assert len(window.selection.opened.capture.frames) == 2

    window.rig.instrument.camera.set_exposure(4e-3).result()
    capture(qtbot, window)
    finished_result(qtbot, window)
    assert remedy.text() == "Record a background…"
    click(remedy)
    wizard = dialog_of(qtbot, window, CalibrationWizard)
    assert wizard.page == "background"
    wizard.reject()


def test_shapes_lie_where_they_are_drawn_and_a_polygon_can_be_reshaped(qtbot, showing):
    window = showing(make_result(bar_m()))
    desk, view = window.measure.desk, window.maps.view
    draw(qtbot, window, "region", (150, 50), (130, 20))
    assert desk.plan.shapes == [Zone(130, 20, 20, 30)]

    def area_px():
        wait(qtbot, lambda: not desk.busy)
        return desk.study.measure(desk.plan.measurements[1])["area"].value / PITCH_M**2

    draw(qtbot, window, "polygon", (10, 10), (70, 10), (10, 50))
    assert area_px() == pytest.approx(60 * 40 / 2, rel=0.03)
    drag(view, (10, 50), (10, 30))
    assert area_px() == pytest.approx(60 * 20 / 2, rel=0.04)
    drag(view, (20, 15), (120, 45))
    assert (desk.plan.shapes[1].x, desk.plan.shapes[1].y) == pytest.approx((110, 40), abs=1)
    window.measure.flush()
    assert read_history(window.selection.entry).plan == desk.plan

    click(window.measure.add["lens"])
    press_key(qtbot, window, Qt.Key.Key_Escape)
    drag(view, (20, 20), (60, 60))
    assert (window.measure.add["lens"].isChecked(), len(desk.plan.shapes)) == (False, 2)
    pick(right_click(window.measure.list), "Remove the shape")
    assert len(desk.plan.shapes) == 1
    QTest.mouseClick(view.canvas.viewport(), Qt.MouseButton.LeftButton)
    press_key(qtbot, window, Qt.Key.Key_Delete)
    assert desk.plan.shapes == []
    press_key(qtbot, window, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert len(desk.plan.shapes) == 1


def test_a_step_shades_its_fitted_zones_and_a_short_line_is_told_to_be_longer(qtbot, showing):
    window = showing(make_result(bar_m()))
    panel = window.measure
    draw(qtbot, window, "step", (20.5, 32.5), (180.5, 32.5))
    zones_px = [np.divide(zone.getRegion(), PITCH_M * 1e6) + 20.5 for zone in panel.docked.plot.zones]
    # The bar runs from 80 to 120: its central third, and from W/3 to W beyond each edge.
    np.testing.assert_allclose(zones_px, [(40, 66.7), (93.3, 106.7), (133.3, 160)], atol=1)
    assert not panel.readout.advice.isVisible()
    for start, end in ((55, 145), (70, 130)):  # short for the standard, and too short for any reading
        draw(qtbot, window, "step", (start, 10), (end, 10 + start / 10))
        assert panel.readout.advice.isVisible() and "longer" in panel.readout.advice.text()
    draw(qtbot, window, "step", (5, 55), (40, 55))
    assert "No clear step" in panel.readout.remark.text() and not panel.readout.advice.isVisible()


def test_shapes_keep_their_place_on_the_sample_in_a_new_result_of_a_region(qtbot, showing):
    window = showing(make_result(bar_m(shape=(96, 96), left=40, right=60)), capture=recorded())
    draw(qtbot, window, "region", (40, 44), (60, 54))
    draw(qtbot, window, "region", (2, 2), (12, 12))
    type_into(window.measure.material.sample, "1.5")
    choose_method(window, "backprop")
    window.selection.set_region(Region(20, 30, 64, 64))
    click(window.bar.reconstruct)
    finished_result(qtbot, window)
    plan = window.measure.desk.plan
    assert (plan.shapes, plan.material.sample_index) == ([Zone(20, 14, 20, 10)], 1.5)
    assert len(read_history(window.selection.entry, 0).plan.shapes) == 2
