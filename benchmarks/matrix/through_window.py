"""From the operator's click until the window shows the outcome, once torch has loaded."""

import math
import time
from functools import partial
from pathlib import Path

from benchmarks.matrix.driving import open_window, replay_frames, wait, warm_up
from benchmarks.matrix.tasks import MAP_EXPORTS
from recon.settings import METHODS

_MAP_MENUS = {".tif": "Fiji", ".gsf": "Gwyddion", ".npz": "NumPy"}


def _dialog(window, kind):
    def shown():
        return [dialog for dialog in window.findChildren(kind) if dialog.isVisible()]

    wait(shown)
    return shown()[0]


def _show_hologram(window):
    window.opener.open(Path("capture.h5"))
    wait(lambda: window.selection.opened)
    window.pages.setCurrentWidget(window.hologram)
    wait(lambda: window.hologram.refocused_at_m)


def _preview(window):
    _show_hologram(window)
    page = window.hologram
    before_m = page.refocused_at_m
    return lambda: page.focus.slider.setValue(900), lambda: page.refocused_at_m != before_m


def _focus(window):
    _show_hologram(window)
    page = window.hologram
    before_m = page.refocused_at_m
    return page.focus.autofocus.click, lambda: page.refocused_at_m != before_m


def _method(name, window):
    from app.qt.state import runs

    runs.LONG_RUN_S = math.inf  # or the window would ask first
    _show_hologram(window)
    window.method.method.set_value(name)
    return window.bar.reconstruct.click, lambda: window.selection.opened.result


def _open_image(window):
    from app.qt.panels.opener import ImageDialog
    from recon.files.rig_file import read_rig

    window.capturing.reconstruct_each.setChecked(False)
    window.opener.open(Path("raw.tif"))
    dialog = _dialog(window, ImageDialog)
    for name in ("dark", "flat"):
        dialog.frames[name].setText(f"{name}.tif")
    return partial(dialog.use, read_rig("rig.toml")), lambda: window.hologram.refocused_at_m


def _open_result(window):
    desk = window.measure.desk
    return partial(window.opener.open, Path("result.h5")), lambda: desk.study and not desk.busy


def _save_capture(window):
    replay_frames(window)
    window.capturing.reconstruct_each.setChecked(False)
    saved = []
    window.capturing.captured.connect(saved.append)
    return window.bar.capture.click, lambda: saved


def _export(name, window):
    from PySide6.QtWidgets import QFileDialog

    begin, done = _open_result(window)
    begin()
    wait(done)
    window.side.setCurrentWidget(window.measure)
    window.measure.list.setCurrentRow(0)
    exports, suffix = window.exports, Path(name).suffix
    maps = exports.maps[_MAP_MENUS.get(suffix, "Figure")]
    maps.aboutToShow.emit()
    others = {
        "profile.csv": exports.profiles.actions()[0],
        "table.xlsx": exports.tables.actions()[1],
        "report.pdf": exports.report,
    }
    others.get(name, exports.metrology if suffix == ".x3p" else maps.actions()[0]).trigger()
    dialog = _dialog(window, QFileDialog)
    dialog.hide()
    return partial(dialog.fileSelected.emit, name), lambda: name in window.status.message.text()


TASKS = {
    "start": None,
    "preview": _preview,
    "focus": _focus,
    **{name: partial(_method, name) for name in METHODS},
    "open-image": _open_image,
    "open-result": _open_result,
    "save-capture": _save_capture,
    **{name: partial(_export, name) for name in (*MAP_EXPORTS, "profile.csv", "table.xlsx", "report.pdf")},
}
"""Each prepares its task in a window, and returns what begins it and what tells that it is done."""


def seconds(task, shape, started_s):
    window = open_window()
    try:
        wait(lambda: window.windowHandle().isExposed())
        if task == "start":
            return time.time() - started_s
        warm_up(window)
        begin, done = TASKS[task](window)
        began = time.perf_counter()
        begin()
        wait(done)
        return time.perf_counter() - began
    finally:
        window.shut_down()
