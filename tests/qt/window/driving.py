"""Work the main window as an operator does."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMenu, QMessageBox, QTabWidget

from app.profiles import simulated_profile
from drivers.setup import BenchSetup, Devices
from tests.qt.fixtures import PATIENCE_MS, click, open_errors


def small_profile(name="Simulated rig", **bench):
    usual = {"shape": (96, 96), "distance_m": 3e-3, "stage_speedup": 1e4, "frame_rate_hz": 15}
    return simulated_profile(Devices(bench=BenchSetup(**usual | bench)), name)


def wait(qtbot, condition):
    """Wait for a condition, but fail at once if an error dialog says why it will never hold."""
    qtbot.waitUntil(lambda: bool(condition() or open_errors()), timeout=PATIENCE_MS)
    assert not open_errors()


def turn_to(window, name):
    """Click the tab of that name, over the pages or beside them."""
    bar, index = next(
        (tabs.tabBar(), index)
        for tabs in window.findChildren(QTabWidget)
        for index in range(tabs.count())
        if tabs.tabText(index) == name
    )
    QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(index).center())
    assert bar.currentIndex() == index


def choose(choice, value):
    """Step through a drop-down list with the keyboard."""
    assert choice.isVisible()
    assert choice.isEnabled()
    start = choice.currentIndex()
    with_signals = choice.blockSignals(True)
    choice.set_value(value)
    assert choice.value() == value
    wanted = choice.currentIndex()
    choice.setCurrentIndex(start)
    choice.blockSignals(with_signals)
    for _ in range(abs(wanted - start)):
        QTest.keyClick(choice, Qt.Key.Key_Down if wanted > start else Qt.Key.Key_Up)


def choose_method(window, method):
    turn_to(window, "Method")
    choose(window.method.method, method)


def dialog_of(qtbot, window, kind):
    def shown():
        return [dialog for dialog in window.findChildren(kind) if dialog.isVisible()]

    wait(qtbot, shown)
    return shown()[0]


def give_path(qtbot, window, path):
    dialog = dialog_of(qtbot, window, QFileDialog)
    dialog.setDirectory(str(path.parent))
    dialog.findChild(QLineEdit, "fileNameEdit").setText(path.name)
    dialog.accept()


def finished_result(qtbot, window):
    """Wait until the maps show a saved result and nothing runs, and return it."""

    def settled():
        questions = [box.text() for box in window.findChildren(QMessageBox) if box.isVisible()]
        if questions and not open_errors():  # a slow machine's estimate; nobody would answer it
            pytest.fail(questions[0])
        opened = window.selection.opened
        idle = not (window.runs.active or window.selection.loading)
        return idle and opened and opened.result and window.maps.result is opened.result

    wait(qtbot, settled)
    return window.maps.result


def press_and_await_entry(qtbot, window, button):
    before = window.selection.entry
    click(button)
    wait(qtbot, lambda: window.selection.entry != before and not window.selection.loading)
    return window.selection.entry


def capture(qtbot, window):
    return press_and_await_entry(qtbot, window, window.bar.capture)


def _on_screen(view, point):
    view.window().grab()  # lays out whatever has just been shown
    return view.canvas.mapFromScene(view.view_box.mapViewToScene(QPointF(*point)))


def drag(view, start, end):
    """Drag the mouse between two points of a map, given in its pixels."""
    port = view.canvas.viewport()
    start, end = (_on_screen(view, point) for point in (start, end))
    QTest.mouseMove(port, start)
    QTest.mousePress(port, Qt.MouseButton.LeftButton, pos=start)
    for point in ((start + end) / 2, end):
        QTest.qWait(30)  # pyqtgraph drops moves that come faster than 100 a second
        QTest.mouseMove(port, point)
    QTest.mouseRelease(port, Qt.MouseButton.LeftButton, pos=end)


def point_at(view, point):
    QTest.qWait(15)
    QTest.mouseMove(view.canvas.viewport(), _on_screen(view, point))
    QTest.qWait(15)


def click_at(view, point):
    point_at(view, point)
    QTest.mouseClick(view.canvas.viewport(), Qt.MouseButton.LeftButton, pos=_on_screen(view, point))


def click_corners(view, *corners):
    """Click each corner of a polygon, and double-click the last."""
    for corner in corners:
        QTest.mouseClick(view.canvas.viewport(), Qt.MouseButton.LeftButton, pos=_on_screen(view, corner))
    QTest.mouseDClick(view.canvas.viewport(), Qt.MouseButton.LeftButton, pos=_on_screen(view, corners[-1]))


def draw(qtbot, window, tool, *points):
    """Press a tool of the Measure tab, draw with it, and wait for the reading."""
    turn_to(window, "Measure")
    click(window.measure.levelling.add if tool == "level" else window.measure.add[tool])
    (click_corners if tool in ("polygon", "polyline") else drag)(window.maps.view, *points)
    wait(qtbot, lambda: not window.measure.desk.busy)


def _entry(menu, text):
    return next(one for one in menu.actions() if one.text().replace("&", "").partition("\t")[0] == text)


def pick(menu, *path):
    """Click through the menu bar or an open menu."""
    for text in path:
        assert menu.isVisible(), text
        action = _entry(menu, text)
        assert action.isEnabled(), text
        middle = menu.actionGeometry(action).center()
        for step in range(-8, 1):  # a menu takes no click until the mouse has moved in it
            QTest.mouseMove(menu, middle + QPoint(step, 0))
        QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=middle)
        if text is not path[-1]:
            menu = QMenu.menuInAction(action)


def right_click(widget, at=None):
    """Return the menu that opens."""
    widget = widget.viewport() if hasattr(widget, "viewport") else widget
    at = at or widget.rect().center()
    QApplication.sendEvent(
        widget, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, widget.mapToGlobal(at))
    )
    return QApplication.activePopupWidget()


def press_key(qtbot, window, key, modifier=Qt.KeyboardModifier.NoModifier):
    window.activateWindow()
    wait(qtbot, window.isActiveWindow)
    QTest.keyClick(window.windowHandle(), key, modifier)


def click_capture(qtbot, window, name):
    """Click the row of the list whose title begins so, and wait until it is open."""
    listed = window.captures.list
    item = next(one for one in map(listed.item, range(listed.count())) if one.text().startswith(name))
    QTest.mouseClick(listed.viewport(), Qt.MouseButton.LeftButton, pos=listed.visualItemRect(item).center())
    wait(qtbot, lambda: not window.selection.loading and window.captures.annotations.isEnabled())


def titles(window):
    return list(window.captures.entries().values())
