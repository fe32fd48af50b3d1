import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from app.qt.maps.map_items import CLIPPED_COLOUR
from app.work.day import entries_in
from recon import methods
from recon.files.capture_file import read_contents
from tests.qt.fixtures import click, take_error, type_into
from tests.qt.window.driving import (
    capture,
    choose_method,
    drag,
    finished_result,
    pick,
    press_and_await_entry,
    right_click,
    turn_to,
    wait,
)


@pytest.mark.parametrize(
    ("view", "title"),
    [("raw", "Raw"), ("colours", "647 nm"), ("spectrum", "Spectrum"), ("refocused", "Intensity preview")],
)
def test_each_view_follows_the_camera_and_says_which_frame_it_shows(qtbot, open_window, view, title):
    live = open_window().live
    click(live.view_buttons[view])
    wait(qtbot, lambda: live.views[0].title.text().startswith(title))
    first = live.capture.frames[0].number
    wait(qtbot, lambda: live.capture.frames[0].number > first)
    assert live.views[0].title.text().endswith(f"frame {live.capture.frames[0].number}")
    assert live.views[1].isVisible() == (view != "raw")
    assert not live.notice.isVisible()


def test_an_unexpected_error_is_told_once_and_the_live_view_carries_on(qtbot, open_window, monkeypatch):
    window, failures = open_window(), []
    with monkeypatch.context() as patched:
        patched.setattr(window.rig.station, "newest", lambda *_: failures.append(1) or 1 / 0)
        assert "unexpected error" in take_error(qtbot)
        told = len(failures)
        wait(qtbot, lambda: len(failures) > told + 1)
    wait(qtbot, lambda: not window.live.notice.isVisible())


def test_fringe_contrast_falls_when_the_sample_is_taken_out(qtbot, open_window):
    window = open_window(sample="target")

    def contrast():
        return float(window.live.meters.contrast[0].text().rstrip("%"))

    with_sample = contrast()
    window.rig.instrument.bench.change(sample="empty")
    wait(qtbot, lambda: contrast() < with_sample / 3)


def test_the_preview_and_the_capture_use_the_live_region(qtbot, open_window):
    window = open_window()
    choose_method(window, "backprop")
    click(window.live.region_box.button)
    drag(window.live.views[0], (24, 24), (72, 72))
    click(window.live.view_buttons["refocused"])
    wait(qtbot, lambda: window.live.views[0].values.shape == (48, 48))
    capture(qtbot, window)
    assert finished_result(qtbot, window).settings.region == window.live.region
    assert window.selection.opened.capture.shape == (96, 96)


def test_live_thickness_follows_the_sample_from_a_warm_start(qtbot, open_window, monkeypatch):
    solves, real_solve = [], methods.solve

    def solve(capture, settings, *, start=None, **more):
        for progress in real_solve(capture, settings, start=start, **more):
            if progress.fraction == 1:
                solves.append((start, progress.result))
            yield progress

    monkeypatch.setattr(methods, "solve", solve)
    window = open_window(sample="step")
    choose_method(window, "backprop")
    live = window.live
    click(live.view_buttons["thickness"])
    wait(
        qtbot, lambda: len(solves) >= 2 and live.views[1].title.text().startswith("Optical thickness preview")
    )
    assert solves[0][0] is None
    assert solves[1][0] is solves[0][1]
    assert (
        0 < int(live.views[1].title.text().split("frame ")[1]) <= window.rig.instrument.camera.latest.number
    )
    spread_nm = np.std(live.views[1].values)
    window.rig.instrument.bench.change(sample="empty")
    wait(qtbot, lambda: np.std(live.views[1].values) < spread_nm / 3)
    assert entries_in(window.capturing.today) == []


def test_a_capture_goes_ahead_of_live_thickness(qtbot, open_window, slow_solver):
    window = open_window()
    turn_to(window, "Capture")
    click(window.capturing.show_each)
    click(window.live.view_buttons["thickness"])
    wait(qtbot, lambda: slow_solver.started == 1)
    window.activateWindow()
    wait(qtbot, window.isActiveWindow)
    QTest.keyClick(window, Qt.Key.Key_Space)
    wait(qtbot, lambda: window.progress.keep.isVisible() and window.progress.keep.isEnabled())
    click(window.progress.keep)
    wait(qtbot, lambda: slow_solver.started == 3)
    assert len(read_contents(window.capturing.today / "0001.h5").results) == 1
    assert window.live.isVisible()


def test_a_time_lapse_plays_on_one_colour_scale(qtbot, open_window):
    window = open_window(speed_px_per_s=40)
    choose_method(window, "backprop")
    turn_to(window, "Capture")
    type_into(window.capturing.interval, "0")
    type_into(window.capturing.count, "4")
    assert "MB" in window.capturing.needs.text()
    press_and_await_entry(qtbot, window, window.capturing.record)
    finished_result(qtbot, window)

    seen = {}
    window.maps.measurable.connect(
        lambda opened: (
            opened and seen.update({opened.path: (window.maps.view.colour_bar.levels, opened.result)})
        )
    )
    click(window.player.play)
    wait(qtbot, lambda: len(seen) == 4 and len({levels for levels, _ in seen.values()}) == 1)
    click(window.player.play)
    maps_nm = np.stack([result.optical_thickness_m * 1e9 for _, result in seen.values()])
    assert window.maps.view.colour_bar.levels == pytest.approx((maps_nm.min(), maps_nm.max()), rel=1e-4)
    QTest.keyClick(window.player.slider, Qt.Key.Key_End)
    wait(qtbot, lambda: window.player.place.text().startswith("Frame 4"))


def test_a_time_lapse_that_is_stopped_says_what_was_not_taken(qtbot, open_window):
    window = open_window()
    turn_to(window, "Capture")
    click(window.capturing.reconstruct_each)
    type_into(window.capturing.interval, "3600")
    click(window.capturing.record)
    wait(qtbot, lambda: window.captures.list.count() == 1)
    assert (window.bar.capture.isEnabled(), window.bar.rigs.calibrate_button.isEnabled()) == (True, False)
    press_and_await_entry(qtbot, window, window.capturing.record)
    assert window.capturing.tally.text() == "1 of 60 frames saved, 59 not taken."
    wait(qtbot, window.capturing.resume.isVisible)
    click(window.capturing.resume)
    wait(qtbot, lambda: window.capturing.tally.text() == "2 of 60 saved")
    click(window.capturing.record)
    wait(qtbot, lambda: window.capturing.resume.text() == "Resume, with 58 to go")
    assert window.captures.list.count() == 1


def test_the_lasers_are_switched_for_each_frame_only_where_the_interval_allows(qtbot, open_window):
    window = open_window()
    turn_to(window, "Capture")
    panel = window.capturing
    click(panel.reconstruct_each)
    assert not panel.per_frame.isEnabled()
    type_into(panel.interval, "60")
    click(panel.per_frame)
    click(panel.record)
    wait(qtbot, lambda: panel.tally.text() == "1 of 60 saved")
    assert window.rig.instrument.bench.lasers_on == [False, False]
    press_and_await_entry(qtbot, window, panel.record)


def test_pause_holds_the_picture_but_not_the_camera(qtbot, open_window):
    window = open_window()
    live, camera = window.live, window.rig.instrument.camera
    click(live.pause)
    held = live.capture.frames[0].number
    wait(qtbot, lambda: camera.latest.number > held + 3)
    assert live.views[0].title.text().endswith(f"frame {held}") and "Paused" in live.notice.text()
    pick(right_click(live.views[0]), "Pause the live view")
    wait(qtbot, lambda: live.capture.frames[0].number > held and not live.notice.isVisible())


def test_one_clipped_pixel_is_marked_where_it_lies(qtbot, open_window):
    window = open_window()
    view, bench = window.live.views[0], window.rig.instrument.bench
    assert view.clipping.boundingRect().isEmpty()
    frame = bench.expose()
    frame[21, 70] = 4095
    bench.expose = lambda *_: frame.copy()
    wait(qtbot, lambda: not view.clipping.boundingRect().isEmpty())
    picture = view.canvas.grab().toImage()
    places = (view.view_box.mapViewToScene(QPointF(*at)).toPoint() for at in ((70.5, 21.5), (21.5, 70.5)))
    assert [picture.pixelColor(at).name() == CLIPPED_COLOUR for at in places] == [True, False]


def test_a_line_on_live_thickness_has_a_profile_that_follows_the_sample(qtbot, open_window):
    window = open_window(sample="step")
    choose_method(window, "backprop")
    live, curve = window.live, window.live.profile.curves[0]
    click(live.view_buttons["thickness"])
    wait(qtbot, live.profile.draw.isEnabled)
    click(live.profile.draw)
    drag(live.views[1], (10.5, 48.5), (80.5, 48.5))
    assert curve.xData[-1] == pytest.approx(70 * live.capture.rig.sample_pitch_m * 1e6, rel=0.02)
    relief_nm = np.ptp(curve.yData)
    window.rig.instrument.bench.change(sample="empty")
    wait(qtbot, lambda: np.ptp(curve.yData) < relief_nm / 3)
