"""Open the window as the app does, and wait on it."""

import sys
import time
from itertools import cycle


def wait(condition=lambda: False, most_s=float("inf")):
    """Run the event loop until the condition holds. An error dialog ends the process with its message."""
    from PySide6.QtCore import QEventLoop, QTimer
    from PySide6.QtWidgets import QApplication

    from app.qt.errors import ErrorDialog

    def errors():
        return [one.text() for one in QApplication.topLevelWidgets() if isinstance(one, ErrorDialog)]

    loop, clock, deadline = QEventLoop(), QTimer(interval=5), time.monotonic() + most_s
    clock.timeout.connect(lambda: (condition() or errors() or time.monotonic() > deadline) and loop.quit())
    clock.start()
    loop.exec()
    if errors():
        sys.exit(errors()[0])


def open_window():
    from app.qt import launch

    launch.make_application()
    window = launch.open_window()
    window.resize(1366, 730)
    return window


def warm_up(window):
    """Wait for the first frame, and until torch has loaded."""
    wait(lambda: window.live.capture and "recon.preview" in sys.modules)
    wait(window.runs.jobs.call(int).done)


def replay_frames(window):
    """Have the camera repeat a few frames. Simulating 2048² takes a whole core, which a real one does not."""
    bench = window.rig.instrument.bench
    frames = cycle([bench.expose() for _ in range(2)])
    bench.expose = lambda distance_m=None: next(frames).copy()


def choose_camera(shape, **setup):
    """Make the rig that the window and the commands start with a simulated one of this size."""
    from app.profiles import save_profile, simulated_profile
    from drivers.setup import BenchSetup, Devices

    save_profile(simulated_profile(Devices(bench=BenchSetup(shape=shape, **setup))))
