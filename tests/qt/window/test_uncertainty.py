from PySide6.QtCore import QPointF

from app.work.day import summarise
from tests.files.samples import bar_m, make_result, make_uncertain_result
from tests.qt.window.driving import choose, draw, finished_result, turn_to, wait


def read_out(view, x=100, y=30):
    view.point_at(QPointF(x, y), with_place=False)
    return view.readout.text()


def test_the_uncertainty_is_shown_where_there_is_one_and_follows_the_levelling(qtbot, showing):
    window = showing(make_result(bar_m()), make_uncertain_result())
    maps = window.maps
    choose(maps.board.kind, "uncertainty")
    assert maps.view.title.text() == "Uncertainty  ·  0001"
    assert (read_out(maps.view), read_out(maps.view, y=2)) == ("6 nm", "6 nm (untrusted)")
    turn_to(window, "Measure")
    choose(window.measure.levelling.shape, "offset")
    draw(qtbot, window, "level", (6, 8), (40, 20))
    wait(qtbot, lambda: read_out(maps.view) == "3.6 nm")

    turn_to(window, "Compare")
    without, with_map = (side.view for side in window.compare.sides)
    wait(qtbot, lambda: all(side.result for side in window.compare.sides))
    choose(window.compare.kind, "uncertainty")
    wait(qtbot, lambda: with_map.title.text() == "B: Uncertainty")
    assert (without.title.text(), read_out(with_map)) == ("This result has no uncertainty map", "3.6 nm")

    turn_to(window, "Maps")
    choose(maps.chooser, 0)
    finished_result(qtbot, window)
    assert "uncertainty" not in maps.board.names and maps.view.title.text().startswith("Optical thickness")


def test_a_sample_without_a_thickness_keeps_an_unhatched_picture_in_front_and_gets_no_tick(showing):
    window = showing(make_uncertain_result(untrusted_rows=64))
    maps = window.maps
    views = maps.board.beside[1], maps.board.beside[0], maps.view
    assert maps.view.title.text().startswith("Intensity")
    assert ["untrusted" in read_out(view) for view in views] == [True, False, False]
    assert [view.hatching.boundingRect().isEmpty() for view in views] == [False, True, True]
    assert maps.verdict.label.property("role") == "warning"
    assert maps.verdict.label.text() == "No trusted thickness"
    thumbnail = summarise(window.selection.entry).thumbnail
    assert (thumbnail == thumbnail[..., :1]).all()  # the grey hologram


def test_a_freely_fitted_result_says_to_solve_it_again(showing):
    verdict = showing(make_result(verdict="Trusted. Absorption was fitted freely.")).maps.verdict
    assert (verdict.label.text(), verdict.label.property("role")) == ("Not quantitative", "warning")
    assert (verdict.cause.text(), verdict.remedy.text()) == ("Solve it again.", "Solve again")
