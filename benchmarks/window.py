"""The window: start-up, event-loop stalls, preview rate, Cancel, and a long time-lapse.

Each scene runs in a process of its own, set up as the app is, on the display if there is one.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle, pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.qt.main_window import MainWindow

Row = tuple[str, str, float, str]
WATCH_S = 8.0
TIME_LAPSE_FRAMES = 1000


def _wait(condition: Callable[[], object] = lambda: False, most_s: float = 600.0) -> None:
    from PySide6.QtCore import QEventLoop, QTimer

    loop, clock, deadline = QEventLoop(), QTimer(interval=5), time.monotonic() + most_s
    clock.timeout.connect(lambda: (condition() or time.monotonic() > deadline) and loop.quit())
    clock.start()
    loop.exec()


def _longest_stall_ms(seconds: float, action: Callable[[], object] = lambda: None) -> float:
    ticks = [time.perf_counter()]
    action()
    _wait(lambda: ticks.append(time.perf_counter()), seconds)
    return 1e3 * max(after - before for before, after in pairwise(ticks))


def _open(side: int | None = None, frame_rate_hz: float = 30.0) -> "MainWindow":
    from app.profiles import save_profile, simulated_profile
    from app.qt import launch
    from drivers.setup import BenchSetup, Devices

    launch.make_application()
    if side:
        save_profile(
            simulated_profile(Devices(bench=BenchSetup(shape=(side, side), frame_rate_hz=frame_rate_hz)))
        )
    window = launch.open_window()
    window.resize(1366, 730)
    return window


def _warm_up(window: "MainWindow") -> None:
    _wait(lambda: window.live.capture and "recon.preview" in sys.modules)
    _wait(window.runs.jobs.call(int).done)


def _replay_frames(window: "MainWindow") -> None:
    """Have the camera repeat a few frames. Simulating 2048² takes a whole core, which a real one does not."""
    bench = window.rig.instrument.bench
    assert bench is not None
    frames = cycle([bench.expose() for _ in range(4)])
    bench.expose = lambda distance_m=None: next(frames).copy()  # type: ignore[method-assign]


def start_up(started_s: float) -> Iterator[Row]:
    window = _open()
    _wait(lambda: window.windowHandle().isExposed())
    yield "window: shown", "512²", time.time() - started_s, "s"
    _wait(lambda: window.live.capture)
    yield "window: first live frame", "512²", time.time() - started_s, "s"
    yield "window: longest stall while torch loads", "512²", _longest_stall_ms(4), "ms"
    window.shut_down()


def first_map(_: float) -> Iterator[Row]:
    import psutil

    window = _open()
    _warm_up(window)
    began = time.perf_counter()
    window.bar.capture.click()
    _wait(lambda: window.selection.opened)
    yield "window: Capture to saved", "512²", time.perf_counter() - began, "s"
    _wait(lambda: window.selection.opened and window.selection.opened.result)
    yield "window: Capture to thickness map", "512²", time.perf_counter() - began, "s"
    yield "window: memory after a solve", "512²", psutil.Process().memory_info().rss / 1e6, "MB"
    window.shut_down()


def while_solving(_: float) -> Iterator[Row]:
    window = _open(2048)
    _warm_up(window)
    _replay_frames(window)
    yield "window: longest stall, capturing", "2048²", _longest_stall_ms(4, window.bar.capture.click), "ms"
    _wait(lambda: window.maps.result)
    for name, page in (("maps", window.maps), ("live view", window.live)):
        stall_ms = _longest_stall_ms(WATCH_S, lambda page=page: window.pages.setCurrentWidget(page))
        assert window.runs.active, "the solve ended too soon to measure"
        yield f"window: longest stall, solving, {name}", "2048²", stall_ms, "ms"
    job, began = window.runs.active[0].job, time.perf_counter()
    window.progress.cancel.click()
    _wait(lambda: job.status.ended)
    yield "window: Cancel to solver stopped", "2048²", time.perf_counter() - began, "s"
    window.method.method.set_value("backprop")
    stall_ms = _longest_stall_ms(WATCH_S, window.bar.reconstruct.click)
    assert window.selection.opened and window.selection.opened.result, "the result came too late to measure"
    yield "window: longest stall, saving and showing a result", "2048²", stall_ms, "ms"
    window.shut_down()


def preview_rate(_: float) -> Iterator[Row]:
    """A preview cannot outrun the camera, so that rate is given too."""
    window = _open(2048, frame_rate_hz=60)
    _warm_up(window)
    _replay_frames(window)
    live, camera = window.live, window.rig.instrument.camera
    live.region_box.button.click()
    live.view_buttons["refocused"].click()
    _wait(lambda: live.views[0].values is not None and live.views[0].values.shape == (512, 512))
    shown: set[int | None] = set()
    assert camera.latest and camera.latest.number
    first = camera.latest.number
    _wait(lambda: shown.add(live.capture and live.capture.frames[0].number), WATCH_S)
    yield "window: preview of a 512² region", "2048²", len(shown) / WATCH_S, "frames/s"
    yield "window: camera meanwhile", "2048²", (camera.latest.number - first) / WATCH_S, "frames/s"
    window.shut_down()


def time_lapse(_: float) -> Iterator[Row]:
    import psutil

    from app.work.day import entries_in
    from app.work.series import read_series

    window = _open(512, frame_rate_hz=100)
    _warm_up(window)
    panel, memory = window.capturing, psutil.Process().memory_info
    panel.reconstruct_each.setChecked(False)
    panel.interval.set_si(0.05)
    panel.count.set_si(TIME_LAPSE_FRAMES)
    panel.record.click()
    _wait(lambda: panel.progress.value() >= TIME_LAPSE_FRAMES // 10)
    early = memory().rss
    _wait(lambda: not window.rig.busy)
    series = read_series(entries_in(panel.today)[0])
    what = f"window: {TIME_LAPSE_FRAMES}-frame time-lapse at 20 frames/s"
    yield f"{what}, memory gained after the first tenth", "512²", (memory().rss - early) / 1e6, "MB"
    yield f"{what}, saved", "512²", len(series.frames), "frames"
    yield f"{what}, reported missed", "512²", len(series.missed), "frames"
    window.shut_down()


SCENES = {scene.__name__: scene for scene in (start_up, first_map, while_solving, preview_rate, time_lapse)}


def _rows_of(scene: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"DUOHOLO_HOME": home}
        if sys.platform == "linux" and "DISPLAY" not in environment:
            environment.setdefault("QT_QPA_PLATFORM", "offscreen")
        command = [sys.executable, "-P", __file__, scene, str(time.time())]
        output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    yield from map(tuple, json.loads(output))


def rows() -> Iterator[Row]:
    for scene in SCENES:
        yield from _rows_of(scene)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(json.dumps(list(SCENES[sys.argv[1]](float(sys.argv[2])))))
    else:
        for what, size, value, unit in _rows_of(sys.argv[1]) if sys.argv[1:] else rows():
            print(f"{what:84}{size:8}{value:9.2f} {unit}")
