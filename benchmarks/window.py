"""The window's event-loop stalls, its preview's rate, Cancel, and a long time-lapse.

Each scene runs in a process of its own, set up as the app is, on the display if there is one.
"""

import json
import sys
import tempfile
import time
from itertools import pairwise

from benchmarks.matrix.cell import answer_of
from benchmarks.matrix.driving import choose_camera, open_window, replay_frames, wait, warm_up
from recon.settings import Region

WATCH_S = 8.0
TIME_LAPSE_FRAMES = 1000


def _longest_stall_ms(seconds, action=lambda: None):
    ticks = [time.perf_counter()]
    action()
    wait(lambda: ticks.append(time.perf_counter()), seconds)
    return 1e3 * max(after - before for before, after in pairwise(ticks))


def _warm_window(side, frame_rate_hz=30.0):
    choose_camera((side, side), frame_rate_hz=frame_rate_hz)
    window = open_window()
    warm_up(window)
    return window


def while_loading():
    window = open_window()
    wait(lambda: window.live.capture)
    yield "longest stall while torch loads", "512²", _longest_stall_ms(4), "ms"
    window.shut_down()


def while_solving():
    window = _warm_window(2048)
    replay_frames(window)
    yield "longest stall, capturing", "2048²", _longest_stall_ms(4, window.bar.capture.click), "ms"
    wait(lambda: window.maps.result)
    for name, page in (("maps", window.maps), ("live view", window.live)):
        stall_ms = _longest_stall_ms(WATCH_S, lambda page=page: window.pages.setCurrentWidget(page))
        assert window.runs.active, "the solve ended too soon to measure"
        yield f"longest stall, solving, {name}", "2048²", stall_ms, "ms"
    job, began = window.runs.active[0].job, time.perf_counter()
    window.progress.cancel.click()
    wait(lambda: job.status.ended)
    yield "Cancel to solver stopped", "2048²", time.perf_counter() - began, "s"
    window.method.method.set_value("backprop")
    stall_ms = _longest_stall_ms(WATCH_S, window.bar.reconstruct.click)
    assert window.selection.opened and window.selection.opened.result, "the result came too late to measure"
    yield "longest stall, saving and showing a result", "2048²", stall_ms, "ms"
    window.shut_down()


def preview_rate():
    """A preview cannot outrun the camera, so that rate is given too."""
    window = _warm_window(2048, frame_rate_hz=60)
    replay_frames(window)
    live, camera = window.live, window.rig.instrument.camera
    live.region_box.set_region(Region(768, 768, 512, 512))
    live.view_buttons["refocused"].click()
    wait(lambda: live.views[0].values is not None and live.views[0].values.shape == (512, 512))
    shown = set()
    first = camera.latest.number
    wait(lambda: shown.add(live.capture and live.capture.frames[0].number), WATCH_S)
    yield "preview of a 512² region", "2048²", len(shown) / WATCH_S, "frames/s"
    yield "camera meanwhile", "2048²", (camera.latest.number - first) / WATCH_S, "frames/s"
    window.shut_down()


def time_lapse():
    import psutil

    from app.work.day import entries_in
    from app.work.series import read_series

    window = _warm_window(512, frame_rate_hz=100)
    panel, memory = window.capturing, psutil.Process().memory_info
    panel.reconstruct_each.setChecked(False)
    panel.interval.set_si(0.05)
    panel.count.set_si(TIME_LAPSE_FRAMES)
    panel.record.click()
    wait(lambda: panel.progress.value() >= TIME_LAPSE_FRAMES // 10)
    early = memory().rss
    wait(lambda: not window.rig.busy)
    series = read_series(entries_in(panel.today)[0])
    what = f"{TIME_LAPSE_FRAMES}-frame time-lapse at 20 frames/s"
    yield f"{what}, memory gained after the first tenth", "512²", (memory().rss - early) / 1e6, "MB"
    yield f"{what}, saved", "512²", len(series.frames), "frames"
    yield f"{what}, reported missed", "512²", len(series.missed), "frames"
    window.shut_down()


SCENES = {scene.__name__: scene for scene in (while_loading, while_solving, preview_rate, time_lapse)}


def rows():
    for scene in SCENES:
        with tempfile.TemporaryDirectory() as home:
            yield from answer_of(__name__, scene, home)


if __name__ == "__main__":
    print(json.dumps(list(SCENES[json.loads(sys.argv[1])]())))
