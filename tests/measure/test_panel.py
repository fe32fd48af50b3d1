from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas
import pytest
import tifffile
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QTabBar

from app.pictures import Picture
from app.qt.measure import MeasurePanel, views
from app.qt.measure.exporting import ExportMenu
from app.qt.measure.surface_view import SurfaceView
from app.qt.widgets.controls import row
from app.qt.widgets.dock import Dock
from app.qt.widgets.map_view import MapView
from recon.files.capture_file import write_capture
from recon.files.studies import read_history
from recon.measure.shapes import Zone
from recon.settings import Region, Settings
from tests.files.samples import (
    NOON,
    PITCH_M,
    bar_m,
    cap_height_m,
    make_capture,
    make_result,
    make_uncertain_result,
)
from tests.qt.fixtures import *  # noqa: F403
from tests.qt.fixtures import PATIENCE_MS, answer_yes, click, take_error, type_into
from tests.qt.window.driving import drag, pick


class Bench:
    """A map view with its panel, as the window mounts them."""

    def __init__(self, qtbot, folder):
        self.qtbot, self.folder = qtbot, folder
        self.view = MapView()
        self.dock = Dock(self.view)
        self.panel = MeasurePanel(self.view, self.dock)
        self.panel.setFixedWidth(330)
        self.window = row(self.dock, self.panel)
        self.exports = ExportMenu(self.window, self.panel, lambda: None)
        self.window.resize(1200, 900)
        self.panel.restudied.connect(lambda study: self.draw(study.levelled_m))
        qtbot.addWidget(self.window, before_close_func=lambda _: self.panel.flush())
        self.window.show()

    def draw(self, thickness_m):
        self.view.show_picture(Picture("", thickness_m * 1e9, unit="nm", pitch_m=PITCH_M))

    def save(self, thickness_m, name="a.h5", **capture):
        result = make_result(thickness_m, settings=Settings(region=Region(30, 20, *thickness_m.shape[::-1])))
        write_capture(self.folder / name, make_capture(**capture), [result])
        return self.folder / name, 0, result

    def show(self, path, index, result):
        self.draw(result.optical_thickness_m)
        self.panel.set_result(path, index, result)
        self.settle()

    def settle(self):
        self.qtbot.waitUntil(lambda: not self.panel.desk.busy, timeout=PATIENCE_MS)
        self.qtbot.wait(1)

    def press(self, button):
        click(button)
        self.settle()

    def sketch(self, tool, start, end):
        click(self.panel.add.get(tool, self.panel.levelling.add))
        drag(self.view, start, end)
        self.settle()

    def texts(self):
        return {name.text(): value.text() for name, value in self.panel.readout.rows if not name.isHidden()}

    def shown(self, name):
        self.settle()
        return float(self.texts()[name].split()[0])

    def drag(self, canvas, box, start, end):
        """Between two points of a view box."""
        left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
        kinds = QEvent.Type
        steps = [(kinds.MouseMove, 0, none, none), (kinds.MouseButtonPress, 0, left, left)]
        steps += [(kinds.MouseMove, share, none, left) for share in (0.5, 1)]
        for kind, share, button, held in [*steps, (kinds.MouseButtonRelease, 1, left, none)]:
            at = box.mapViewToScene(QPointF(*np.add(start, share * np.subtract(end, start))))
            at = QPointF(canvas.mapFromScene(at))
            event = QMouseEvent(
                kind, at, canvas.viewport().mapToGlobal(at), button, held, Qt.KeyboardModifier(0)
            )
            self.qtbot.wait(20)  # pyqtgraph drops moves that follow each other faster
            QApplication.sendEvent(canvas.viewport(), event)
        self.settle()

    def drag_on_map(self, start, end):
        self.drag(self.view.canvas, self.view.view_box, np.add(start, 0.5), np.add(end, 0.5))

    def opened(self, kind):
        def found():
            return [one for one in self.window.findChildren(kind) if one.isVisible()]

        self.qtbot.waitUntil(lambda: bool(found()), timeout=PATIENCE_MS)
        return found()[0]

    def export(self, *path, name=None):
        self.exports.popup(self.window.pos())
        pick(self.exports, *path)
        dialog = self.opened(QFileDialog)
        if name:
            dialog.findChild(QLineEdit).setText(name)
        dialog.accept()

    def wait_for(self, name):
        self.qtbot.waitUntil((self.folder / name).exists, timeout=PATIENCE_MS)
        return self.folder / name


@pytest.fixture
def bench(qtbot, tmp_path):
    return Bench(qtbot, tmp_path)


def test_a_step_is_measured_saved_undone_and_found_again(bench):
    panel = bench.panel
    assert not panel.add["step"].isEnabled()
    bench.show(*(saved := bench.save(bar_m())))
    assert not panel.docked.plot.isVisible()
    bench.sketch("step", (20.5, 32.5), (180.5, 32.5))
    assert bench.shown("Step (optical thickness)") == 180
    assert panel.docked.plot.isVisible()
    type_into(panel.material.sample, "1.5")
    bench.settle()
    assert "Step (height)" not in bench.texts()
    type_into(panel.material.medium, "1.5")
    assert "equal" in panel.material.problem.text()
    type_into(panel.material.medium, "1")
    assert bench.shown("Step (height)") == 360

    bench.press(panel.remove)
    assert not panel.handles.items
    bench.press(panel.undo)
    panel.clear()
    panel.flush()
    assert read_history(saved[0]).plan.measurements[0].name == "Step 1"
    bench.show(*saved)
    assert bench.shown("Step (height)") == 360
    bench.press(panel.undo)
    assert panel.material.medium.optional_si() is None
    bench.press(panel.redo)
    assert panel.material.medium.si() == 1


def test_a_line_and_its_cursors_follow_the_mouse_and_each_drag_is_one_undo(bench):
    panel = bench.panel
    bench.show(*bench.save(bar_m()))
    bench.sketch("profile", (20.5, 32.5), (180.5, 32.5))
    (line,) = panel.desk.plan.shapes
    bench.drag_on_map(line.end, (100, 10))
    assert panel.desk.plan.shapes[0].end == pytest.approx((100, 10), abs=0.6)
    assert panel.desk.plan.shapes[0].start == line.start
    assert panel.docked.plot.curves[0].yData[-1] == pytest.approx(180)

    second_um, length_um = panel.docked.plot.cursors[1].value(), bench.shown("Length")
    bench.drag(panel.docked.plot, panel.docked.plot.getViewBox(), (second_um, 90), (0.95 * length_um, 90))
    assert bench.shown("Cursor difference (optical thickness)") == 180
    assert bench.shown("Between cursors") == pytest.approx(0.7 * length_um, rel=0.03)
    for _ in range(2):
        bench.press(panel.undo)
    assert panel.desk.plan.shapes == [line]


def test_a_region_is_dragged_and_levelling_redraws_the_map(bench):
    panel = bench.panel
    bench.show(*bench.save(bar_m() + 1e-9 * np.arange(200)))
    bench.sketch("region", (92, 24), (108, 40))
    (zone,) = panel.desk.plan.shapes
    bench.drag_on_map((zone.x + 8, zone.y + 8), (zone.x - 42, zone.y + 13))
    assert panel.desk.plan.shapes == [replace(zone, x=zone.x - 50, y=zone.y + 5)]
    assert bench.shown("Mean (optical thickness)") == pytest.approx(zone.x - 50 + 7.5)
    bench.sketch("level", (6, 2), (39, 12))
    bench.sketch("level", (160, 51), (193, 61))
    assert bench.shown("Mean (optical thickness)") == 0
    np.testing.assert_allclose(bench.view.values, bar_m() * 1e9, atol=0.01)
    panel.levelling.shape.set_value("quartic")
    bench.settle()
    assert "Not levelled" in panel.levelling.status.text()
    assert bench.view.values[0, 199] == pytest.approx(199)


def test_a_lens_shows_its_residual_and_its_surface(bench):
    panel = bench.panel
    bench.show(*bench.save(0.5 * cap_height_m(40e-6, 1.6e-6)))
    bench.sketch("lens", (42, 32), (138, 128))
    assert bench.shown("Sag (optical thickness)") == pytest.approx(800, abs=5)
    click(panel.residual)
    residual = bench.opened(views.ResidualView)
    assert 0 < np.abs(residual.values).max() < 5
    click(panel.surface)
    surface = bench.opened(SurfaceView)
    assert [end for *_, end in surface.axes] == pytest.approx([49.5, 44, 800], rel=0.01)
    assert (
        not surface.geometry()
        .translated(surface.parentWidget().mapTo(bench.dock, QPoint()))
        .intersects(bench.view.geometry())
    )
    before = surface.grab().toImage()
    QTest.mousePress(surface, Qt.MouseButton.LeftButton, pos=QPoint(100, 100))
    QTest.mouseMove(surface, QPoint(180, 120))
    QTest.mouseRelease(surface, Qt.MouseButton.LeftButton, pos=QPoint(180, 120))
    assert surface.grab().toImage() != before

    type_into(panel.material.sample, "1.5")
    type_into(panel.material.medium, "1")
    bench.settle()
    assert surface.axes[2][2] == pytest.approx(1600, rel=0.01)
    assert bench.dock.panels() == [surface]  # the residual was of the fit without indices
    click(bench.dock.tabs.tabBar().tabButton(0, QTabBar.ButtonPosition.RightSide))
    assert not bench.dock.tabs.isVisible()


def test_the_menu_exports_and_asks_before_replacing(bench):
    exports = bench.exports
    bench.show(*bench.save(bar_m()))
    assert not exports.metrology.isEnabled()
    assert not exports.profiles.menuAction().isEnabled()
    bench.export("Map for Fiji", "Optical thickness…")
    assert tifffile.imread(bench.wait_for("a optical thickness.ome.tif"))[0, 100] == pytest.approx(180)

    bench.sketch("profile", (20.5, 32.5), (180.5, 32.5))
    (bench.folder / "mine.csv").write_text("mine")
    bench.export("Profile", "CSV…", name="mine")
    with bench.qtbot.waitSignal(exports.saved, timeout=PATIENCE_MS):
        assert "mine.csv already exists" in answer_yes(bench.qtbot)
    assert pandas.read_csv(bench.folder / "mine.csv")["optical_thickness_nm"].max() == pytest.approx(180)


def test_a_time_lapse_shares_its_measurements_and_plots_them(bench):
    panel = bench.panel
    frames = [bench.save(bar_m(n * 50e-9), f"{n}.h5", time=NOON + timedelta(seconds=2 * n)) for n in range(3)]
    panel.set_series(bench.folder)
    bench.show(*frames[1])
    bench.sketch("region", (92, 24), (108, 40))
    bench.show(*frames[2])
    assert bench.shown("Mean (optical thickness)") == 100
    click(panel.against_time)
    series = bench.opened(views.SeriesView)
    bench.qtbot.waitUntil(series.export.isEnabled, timeout=PATIENCE_MS)
    np.testing.assert_allclose(series.curve.getData(), [[0, 2, 4], [0, 50, 100]], rtol=1e-6)
    assert series.status.text() == "3 of 3 frames plotted."
    assert bench.dock.panels() == [series]
    bench.export("Readings of every frame", "CSV…", name="table")
    assert pandas.read_csv(bench.wait_for("table.csv")).groupby("time_s")[
        "value"
    ].first().to_dict() == pytest.approx({0: 0, 2: 50, 4: 100})
    panel.flush()
    assert isinstance(read_history(bench.folder).plan.shapes[0], Zone)


def test_a_reading_its_profile_and_its_series_show_the_uncertainty(bench):
    panel, result = bench.panel, make_uncertain_result()
    for n in range(2):
        write_capture(bench.folder / f"{n}.h5", make_capture(time=NOON + timedelta(seconds=n)), [result])
    panel.set_series(bench.folder)
    bench.show(bench.folder / "0.h5", 0, result)
    bench.sketch("step", (20.5, 32.5), (180.5, 32.5))
    assert bench.texts()["Step (optical thickness)"] == "180.0 ± 3.6 nm"
    (band,) = panel.docked.plot.bands
    assert (band.opts["y0"].min(), band.opts["y1"].max()) == pytest.approx((-4.8, 186))
    click(panel.against_time)
    series = bench.opened(views.SeriesView)
    bench.qtbot.waitUntil(series.export.isEnabled, timeout=PATIENCE_MS)
    assert series.bars.opts["height"] == pytest.approx([7.2, 7.2], rel=1e-4)
    bench.export("Map for Fiji", "Uncertainty…")
    assert tifffile.imread(bench.wait_for("0 uncertainty.ome.tif"))[30, 100] == pytest.approx(6)


def test_a_file_that_has_gone_is_reported_once(bench):
    bench.show(*(saved := bench.save(bar_m())))
    saved[0].unlink()
    click(bench.panel.add["region"])
    drag(bench.view, (92, 24), (108, 40))
    bench.panel.flush()
    assert "does not exist" in take_error(bench.qtbot)
    bench.settle()
