import threading

import numpy as np
import pyqtgraph as pg
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QWidget

from app.pictures import Picture
from app.qt.bridge import in_background, newest, queued
from app.qt.widgets.controls import Choice, row
from app.qt.widgets.fields import QuantityField
from app.qt.widgets.map_view import MapView, link_views
from recon.errors import InputError
from tests.qt.fixtures import take_error, type_into


@pytest.fixture
def shown(qtbot):
    def show(widget):
        qtbot.addWidget(widget)
        widget.resize(800, 420)
        with qtbot.waitExposed(widget):
            widget.show()
        return widget

    return show


@pytest.mark.parametrize("typed", ["5.5", "5,5", " 5.5", "5.5 mm", "0.55e1"])
def test_a_field_reads_a_length_as_people_type_it(shown, typed):
    field = shown(QuantityField("mm", 0, 50e-3, value=1e-3))
    type_into(field, typed)
    assert field.si() == 5.5e-3


@pytest.mark.parametrize("typed", ["300", "-1", "5 um", "nan", "1,000.5"])
def test_a_field_keeps_its_value_rather_than_take_part_of_a_wrong_one(shown, typed):
    field = shown(QuantityField("mm", 0, 50e-3, value=1e-3))
    type_into(field, typed)
    assert (field.si(), field.text()) == (1e-3, "1 mm")


def test_a_field_does_not_round_a_value_that_was_not_edited(shown):
    assert shown(QuantityField("mm", 0, 1, value=1.23456789e-3, decimals=2)).si() == 1.23456789e-3


def test_an_optional_field_can_be_filled_and_emptied(shown):
    field = shown(QuantityField("nm", 200e-9, 2e-6, decimals=1, blank="none"))
    assert field.optional_si() is None
    type_into(field, "485")
    assert field.optional_si() == 485e-9
    type_into(field, "")
    assert field.optional_si() is None


def test_a_choice_keeps_its_value_when_the_list_changes(shown):
    choice = shown(Choice({1: "one", 2: "two"}))
    choice.set_value(2)
    choice.set_choices({0: "zero", 1: "one", 2: "two"})
    assert choice.value() == 2


def test_the_read_out_gives_the_value_its_place_and_whether_to_trust_it(shown):
    view = shown(MapView())
    values = np.arange(40 * 60, dtype=np.float32).reshape(40, 60)
    view.show_picture(Picture("", values, unit="nm", pitch_m=2e-6, trusted=values > 600, origin=(100, 0)))
    view.point_at(QPointF(105.5, 20.5))
    assert view.readout.text() == "1205 nm  at 211.0, 41.0 µm"
    view.point_at(QPointF(105.5, 2.5))
    assert "untrusted" in view.readout.text()


def test_only_untrusted_pixels_are_hatched(shown):
    view = shown(MapView())
    trusted = np.ones((64, 64), bool)
    trusted[:, :32] = False
    view.show_picture(Picture("", np.zeros((64, 64), np.float32), trusted=trusted))
    picture = view.canvas.grab().toImage()

    def colours_near(x):
        at = view.canvas.mapFromScene(view.view_box.mapViewToScene(QPointF(x, 20)))
        return {picture.pixel(at.x() + step, at.y()) for step in range(12)}

    assert (len(colours_near(10)), len(colours_near(50))) == (2, 1)


def test_zoom_is_linked_and_the_scale_bar_follows_it(shown):
    first, second = MapView(), MapView()
    link_views(first, second)
    _both = shown(row(first, second))
    for view in (first, second):
        view.show_picture(Picture("", np.zeros((1000, 1000), np.float32), pitch_m=0.5e-6))
    first.zoom_one_to_one()
    second.grab()
    assert second.view_box.viewRect().width() == pytest.approx(second.view_box.width(), abs=1.5)
    assert second.scale_bar.length_m / second.scale_bar.length_px == pytest.approx(0.5e-6, rel=0.01)


def test_a_region_is_drawn_in_the_pixels_of_the_map(shown):
    view = shown(MapView())
    view.show_picture(Picture("", np.zeros((64, 64), np.float32), origin=(100, 200)))
    region = pg.RectROI((4, 8), (10, 10))
    view.add_item(region)
    view.grab()
    assert view.view_box.mapSceneToView(region.scenePos()).toTuple() == pytest.approx((104, 208))
    view.remove_item(region)
    assert region.scene() is None


def test_the_bridge_keeps_every_call_or_only_the_newest(qtbot, shown):
    owner, every, last = shown(QWidget()), [], []
    posts = queued(owner, every.append), newest(owner, last.append)
    thread = threading.Thread(target=lambda: [post(n) for n in range(50) for post in posts])
    thread.start()
    thread.join()
    qtbot.waitUntil(lambda: len(every) == 50)
    assert (every, last) == (list(range(50)), [49])


def test_an_error_in_the_background_is_shown_as_plain_text(qtbot, shown):
    def fail():
        raise InputError("<b>a.tif</b> is missing.")

    in_background(shown(QWidget()), fail)
    assert take_error(qtbot) == "<b>a.tif</b> is missing."
