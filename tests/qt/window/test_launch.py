import os
import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import QTimer

from app.cli import main
from app.folders import log_folder, settings_folder
from app.profiles import remember_profile, save_profile
from app.profiles.store import profile_file
from app.qt import launch
from tests.qt.fixtures import take_error
from tests.qt.window.driving import small_profile


def fail():
    raise RuntimeError("a slip in the code")


@pytest.mark.qt_no_exception_capture
@pytest.mark.parametrize(
    "start", [lambda: QTimer.singleShot(0, fail), lambda: threading.Thread(target=fail).start()]
)
def test_an_uncaught_error_is_shown_and_logged(qtbot, qapp, start):
    with launch.logging_to_file(), launch.errors_in_dialogs(qapp):
        start()
        assert "unexpected error" in take_error(qtbot)
    assert "RuntimeError: a slip in the code" in (log_folder() / "duoholo.log").read_text(encoding="utf-8")


def test_a_damaged_profile_and_damaged_settings_still_give_a_window(qtbot, monkeypatch):
    monkeypatch.setattr(launch, "load_solvers", lambda: None)
    save_profile(small_profile())
    save_profile(small_profile("Mine"))
    remember_profile("Mine")
    profile_file("Mine").write_text("[rig")
    (settings_folder() / "window.ini").write_text(
        "[General]\nmethod=magic\nseed=nan\ngeometry=?\nframes=a,b\n"
    )
    window = launch.open_window()
    qtbot.addWidget(window, before_close_func=type(window).shut_down)
    assert "profile.toml" in take_error(qtbot)
    assert (window.rig.profile.name, window.method.method.value()) == ("Simulated rig", "joint")
    assert (window.method.seed.si(), window.capturing.count.si()) == (0, 60)
    window.shut_down()
    assert profile_file("Mine").read_text() == "[rig"


def test_the_command_shows_the_window_before_torch_has_loaded_and_exits_cleanly():
    script = """
import sys
from PySide6.QtCore import QTimer
from app.cli import main
from app.qt.main_window import MainWindow

def shown(window, event):
    print("torch" in sys.modules)
    QTimer.singleShot(0, window.close)

MainWindow.showEvent = shown
sys.exit(main([]))
"""
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stdout.strip()) == (0, "False"), done.stderr
    assert "Traceback" not in (log_folder() / "duoholo.log").read_text(encoding="utf-8") + done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_the_command_says_so(monkeypatch, capsys):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert main([]) == 1
    assert "no display" in capsys.readouterr().err
