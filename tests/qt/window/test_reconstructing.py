from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from app.pictures import Refocuser
from app.qt.panels.method_panel import MethodPanel
from recon import methods
from recon.compute.default_device import default_device
from recon.errors import InputError
from recon.files.capture_file import add_result, read_contents, read_result
from recon.files.other_optics import with_optics
from recon.focus import find_focus
from recon.settings import Region
from tests.qt.fixtures import answer_yes, click, take_error, type_into
from tests.qt.window.driving import (
    capture,
    choose,
    choose_method,
    drag,
    finished_result,
    give_path,
    turn_to,
    wait,
)
from tests.work.disk import fillable_disk


@pytest.fixture
def previewed(qtbot, open_window):
    """A window that shows a capture of the step, back-propagated."""
    window = open_window(sample="step", shape=(128, 128))
    choose_method(window, "backprop")
    capture(qtbot, window)
    finished_result(qtbot, window)
    return window


def test_progress_shows_the_picture_the_misfit_and_the_time_left(qtbot, open_window, slow_solver):
    window = open_window()
    capture(qtbot, window)
    wait(qtbot, lambda: window.maps.result and window.progress.time_left.text() == "42 s left")
    assert "so far" in window.maps.view.title.text()
    assert (window.progress.bar.value(), window.progress.misfit.text()) == (250, "misfit 3")
    assert len(window.progress.curve.yData) > 0
    assert window.measure.desk.study is None


def test_cancel_ends_the_solver_and_keeps_only_the_raw_frame(qtbot, open_window, slow_solver):
    window = open_window()
    path = capture(qtbot, window)
    wait(qtbot, lambda: window.maps.result)
    click(window.progress.cancel)
    wait(qtbot, lambda: slow_solver.closed)
    assert (window.maps.result, window.progress.isVisible()) == (None, False)
    assert read_contents(path).results == ()


def test_stop_and_keep_saves_the_picture_so_far(qtbot, open_window, slow_solver):
    window = open_window()
    path = capture(qtbot, window)
    wait(qtbot, lambda: window.maps.result and window.progress.keep.isEnabled())
    click(window.progress.keep)
    finished_result(qtbot, window)
    assert len(read_contents(path).results) == 1


def test_capturing_does_not_wait_for_the_queue(qtbot, open_window, slow_solver):
    window = open_window()
    paths = [capture(qtbot, window) for _ in range(3)]
    assert [path.name for path in paths] == ["0001.h5", "0002.h5", "0003.h5"]
    assert window.progress.waiting.text() == "2 more waiting"
    slow_solver.released = True
    finished_result(qtbot, window)
    assert [len(read_contents(path).results) for path in paths] == [1, 1, 1]


def test_a_long_run_states_its_time_and_waits_for_a_yes(qtbot, previewed, slow_solver):
    slow_solver.estimate_s, slow_solver.released = 3 * 3600, True
    choose(previewed.method.method, "paddh")
    choose(previewed.method.preset, "paper")
    type_into(previewed.method.seed, "7")
    type_into(previewed.method.prior, "my prior")
    wait(qtbot, lambda: previewed.method.estimate.text() == "About 3 h on this computer.")
    click(previewed.method.reconstruct)
    wait(qtbot, lambda: not previewed.runs.active)
    assert slow_solver.started == 0
    assert "about 3 h" in answer_yes(qtbot)
    settings = finished_result(qtbot, previewed).settings
    assert (settings.method, settings.preset, settings.seed, settings.prior) == (
        "paddh",
        "paper",
        7,
        "my prior",
    )
    choose(previewed.method.method, "joint")
    assert (previewed.method.settings().preset, previewed.method.settings().prior) == ("default", None)


def test_backprop_is_labelled_as_a_preview(previewed):
    assert "preview" in previewed.maps.view.title.text()
    assert "not quantitative" in previewed.maps.verdict.label.text()


def test_untrusted_pixels_are_hatched_and_earlier_results_stay_to_hand(qtbot, previewed):
    first = previewed.maps.result
    trusted = np.ones_like(first.trusted)
    trusted[:32] = False
    second = replace(first, trusted=trusted, field_trusted=trusted, verdict="Try again.", quantitative=True)
    add_result(previewed.selection.entry, second)
    previewed.selection.reload()
    finished_result(qtbot, previewed)
    maps = previewed.maps
    for view in (maps.view, *maps.board.beside):
        view.point_at(QPointF(60, 31.5))
        assert "untrusted" in view.readout.text() and not view.hatching.boundingRect().isEmpty()
        view.point_at(QPointF(60, 32.5))
        assert "untrusted" not in view.readout.text()
    assert (maps.verdict.label.text(), maps.verdict.label.property("role")) == ("25% untrusted", "warning")
    assert maps.verdict.cause.text() == "Try again."
    choose(maps.chooser, 0)
    assert finished_result(qtbot, previewed).verdict == first.verdict


def test_slider_and_autofocus_refocus_and_reconstruct_uses_their_distance(qtbot, previewed):
    turn_to(previewed, "Hologram")
    page = previewed.hologram
    type_into(page.focus.field, "3.9")
    wait(qtbot, lambda: page.refocused_at_m == 3.9e-3)
    QTest.keyClick(page.focus.slider, Qt.Key.Key_PageUp)
    wait(qtbot, lambda: page.refocused_at_m == pytest.approx(4.05e-3))
    blurred, guess_m = page.refocused.values, page.refocused_at_m
    click(page.focus.autofocus)
    wait(qtbot, lambda: page.refocused.values is not blurred and page.focus.autofocus.isEnabled())
    found_m = page.focus.field.si()
    guessed = replace(previewed.selection.optics, distance_m=guess_m)
    focus = find_focus(with_optics(previewed.selection.opened.capture, guessed))
    assert (found_m, page.focus.rough.isVisible()) == (focus.distance_m, not focus.sharp)
    click(previewed.bar.reconstruct)
    assert finished_result(qtbot, previewed).rig.distance_m == found_m
    capture(qtbot, previewed)
    assert finished_result(qtbot, previewed).rig.distance_m == pytest.approx(3e-3, abs=1e-6)


def test_a_dragged_region_is_solved_alone(qtbot, previewed):
    click(previewed.method.draw_region)
    assert previewed.selection.region is None
    drag(previewed.hologram.raw, (96, 96), (32, 32))
    assert previewed.selection.region == Region(32, 32, 64, 64)
    drag(previewed.hologram.raw, (64, 64), (44, 74))
    assert previewed.selection.region == pytest.approx(Region(12, 42, 64, 64), abs=1)
    click(previewed.method.reconstruct)
    result = finished_result(qtbot, previewed)
    assert (result.settings.region, result.trusted.shape) == (previewed.selection.region, (64, 64))


def test_a_failed_solve_says_why_and_the_queue_goes_on(qtbot, previewed, monkeypatch):
    def refuse(*_, **__):
        raise InputError("The frame is too dark.")

    with monkeypatch.context() as patched:
        patched.setattr(methods, "solve", refuse)
        click(previewed.bar.reconstruct)
        assert take_error(qtbot) == "The frame is too dark."
    click(previewed.bar.reconstruct)
    finished_result(qtbot, previewed)
    assert len(previewed.selection.opened.results) == 2


def test_reconstruct_is_not_lost_while_the_same_capture_is_being_read(qtbot, previewed):
    previewed.selection.reload()  # as during the playback of a time-lapse
    click(previewed.bar.reconstruct)
    finished_result(qtbot, previewed)
    assert len(previewed.selection.opened.results) == 2


def test_a_stale_background_is_told_on_both_pages(qtbot, previewed):
    previewed.rig.instrument.camera.set_exposure(4e-3).result()
    capture(qtbot, previewed)
    finished_result(qtbot, previewed)
    turn_to(previewed, "Compare")
    wait(qtbot, lambda: previewed.compare.sides[0].result)
    for verdict in (previewed.maps.verdict, previewed.compare.sides[0].verdict):
        assert "The background is stale" in verdict.cause.text()


def test_an_unexpected_error_in_a_preview_is_shown_and_logged(qtbot, previewed, monkeypatch, caplog):
    monkeypatch.setattr(Refocuser, "pictures", lambda *_: 1 / 0)
    turn_to(previewed, "Hologram")
    assert "unexpected error" in take_error(qtbot)
    assert "ZeroDivisionError" in caplog.text


def test_a_full_disk_gives_a_message_and_loses_no_result(qtbot, previewed, monkeypatch, tmp_path):
    disk, path = fillable_disk(monkeypatch), previewed.selection.entry
    before = path.read_bytes()
    disk.full = True
    click(previewed.bar.capture)
    assert "no space left" in take_error(qtbot)
    click(previewed.bar.reconstruct)
    assert "no space left" in take_error(qtbot)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)

    disk.full = False
    kept = previewed.maps.result
    click(previewed.maps.save)
    give_path(qtbot, previewed, tmp_path / "rescued")
    wait(qtbot, lambda: previewed.selection.entry == tmp_path / "rescued.h5")
    assert np.array_equal(read_result(tmp_path / "rescued.h5").phase_rad, kept.phase_rad)


def test_closing_during_a_reconstruction_asks_first(qtbot, open_window, slow_solver):
    window = open_window()
    capture(qtbot, window)
    window.close()
    assert window.isVisible()
    assert "reconstruction" in answer_yes(qtbot)
    assert not window.isVisible()


def test_the_choice_of_the_cpu_holds_for_all_of_the_windows_work(open_window):
    device = open_window().findChild(MethodPanel).device
    device.set_value("cpu")
    assert default_device() == "cpu"
    device.set_value("")
    assert default_device() is None
