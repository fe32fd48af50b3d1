import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from app.folders import captures_folder
from app.qt.main_window import MainWindow
from app.work.day import day_folder
from recon import methods
from recon.files.capture_file import write_capture
from recon.result import Progress
from tests.files.samples import make_capture
from tests.qt.window.driving import click_capture, finished_result, small_profile, wait


@pytest.fixture
def open_window(qtbot):
    """Open the main window on a profile, or on a small simulated rig, and wait for its first frame."""
    windows = []

    def open_(profile=None, **bench):
        windows.append(window := MainWindow(profile or small_profile(**bench)))
        qtbot.addWidget(window, before_close_func=MainWindow.shut_down)
        window.resize(1366, 730)
        with qtbot.waitExposed(window):
            window.show()
        if window.rig.profile.simulated:
            wait(qtbot, lambda: window.live.capture and all(o.ready for o in window.rig.instrument.owners))
            window.rig.changed.emit()
        return window

    return open_


@pytest.fixture
def store():
    """Save results under today's captures, or another day's."""

    def store_(name, *results, capture=None, day=None, **fields):
        (folder := day_folder(captures_folder(), day)).mkdir(parents=True, exist_ok=True)
        write_capture(folder / f"{name}.h5", replace(capture or make_capture(), name=name, **fields), results)
        return folder / f"{name}.h5"

    return store_


@pytest.fixture
def showing(qtbot, open_window, store):
    """Open the window on the capture 0001, which holds these results."""

    def show(*results, **fields):
        store("0001", *results, **fields)
        window = open_window(frame_rate_hz=2)
        click_capture(qtbot, window, "0001")
        finished_result(qtbot, window)
        return window

    return show


@pytest.fixture
def slow_solver(monkeypatch):
    """Make each solve go on, showing a back-propagation, until `released` is set or it is told to finish."""
    state = SimpleNamespace(released=False, started=0, closed=0, estimate_s=20.0)
    real_solve = methods.solve

    def solve(capture, settings, *, start=None, should_finish=None, pictures=True):
        *_, last = real_solve(capture, replace(settings, method="backprop", preset="default"))
        result = replace(last.result, settings=settings)
        state.started += 1
        try:
            while not (state.released or (should_finish and should_finish())):
                time.sleep(0.01)
                yield Progress(0.25, "Fitting", 3.0, 42.0, result)
            yield Progress(1, "Done", 1.0, 0, result)
        finally:
            state.closed += 1

    monkeypatch.setattr(methods, "solve", solve)
    monkeypatch.setattr(methods, "estimate_seconds", lambda capture, settings: state.estimate_s)
    return state
