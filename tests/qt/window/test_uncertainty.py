import pytest
from PySide6.QtCore import QPointF

from app.work.day import summarise
from recon.files.capture_file import write_capture
from tests.files.samples import bar_m, make_capture, make_result, make_uncertain_result
from tests.qt.fixtures import click
from tests.qt.window.driving import choose, finished_result, turn_to, wait


@pytest.fixture
def showing(qtbot, open_window, tmp_path):
    def show(*results):
        write_capture(tmp_path / "a.h5", make_capture(), results)
        window = open_window()
        window.selection.show(tmp_path / "a.h5")
        wait(qtbot, lambda: window.selection.opened)
        turn_to(window, "Maps")
        finished_result(qtbot, window)
        return window

    return show


def read_out(view, x=100, y=30):
    view.point_at(QPointF(x, y), with_place=False)
    return view.readout.text()


def test_the_uncertainty_is_shown_where_there_is_one_and_follows_the_levelling(qtbot, showing):
    window = showing(make_result(bar_m()), make_uncertain_result())
    maps = window.maps
    click(maps.uncertainty)
    assert maps.intensity.title.text() == "Uncertainty"
    assert (read_out(maps.intensity), read_out(maps.intensity, y=2)) == ("6 nm", "6 nm (untrusted)")
    turn_to(window, "Measure")
    choose(window.measure.levelling.shape, "offset")
    click(window.measure.levelling.add)
    wait(qtbot, lambda: read_out(maps.intensity) == "3.6 nm")

    turn_to(window, "Compare")
    without, with_map = (side.view for side in window.compare.sides)
    wait(qtbot, lambda: all(side.result for side in window.compare.sides))
    choose(window.compare.kind, "uncertainty")
    assert (without.title.text(), read_out(with_map)) == ("This result has no uncertainty map", "6 nm")

    turn_to(window, "Maps")
    choose(maps.chooser, 0)
    finished_result(qtbot, window)
    assert not maps.uncertainty.isVisible() and maps.intensity.title.text().startswith("Intensity")


def test_a_sample_without_a_thickness_keeps_an_unhatched_picture_and_gets_no_tick(showing, tmp_path):
    maps = showing(make_uncertain_result(untrusted_rows=64)).maps
    views = maps.thickness, maps.phase, maps.intensity
    assert ["untrusted" in read_out(view) for view in views] == [True, False, False]
    assert [view.hatching.boundingRect().isEmpty() for view in views] == [False, True, True]
    assert maps.verdict.label.property("role") == "warning"
    assert "100.0% of the thickness untrusted" in maps.details.text()
    thumbnail = summarise(tmp_path / "a.h5").thumbnail
    assert (thumbnail == thumbnail[..., :1]).all()  # the grey hologram


def test_a_freely_fitted_result_says_to_solve_it_again(showing):
    label = showing(make_result(verdict="Trusted. Absorption was fitted freely.")).maps.verdict.label
    assert label.text().startswith("Not quantitative: solve it again.")
    assert label.property("role") == "warning"
