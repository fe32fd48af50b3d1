from dataclasses import replace

import numpy as np
import pytest

from recon.settings import Region, Settings
from tests.files.samples import PITCH_M, RIG, bar_m, make_result, make_uncertain_result
from tests.qt.fixtures import click
from tests.qt.window.driving import choose, click_capture, drag, pick, right_click, turn_to, wait


def test_results_of_two_captures_give_their_difference_and_both_profiles(qtbot, showing, store):
    part = Settings(region=Region(60, 0, 100, 64))
    store("0002", make_result(bar_m(200e-9)[:, 60:160], settings=part))
    window = showing(make_uncertain_result())
    page = window.compare
    pick(right_click(window.captures.list), "Keep as A to compare")
    click_capture(qtbot, window, "0002")
    wait(qtbot, lambda: page.difference.values is not None and page.difference.values.shape == (64, 100))
    np.testing.assert_allclose(page.difference.values, bar_m(20)[:, 60:160], atol=1e-3)
    assert page.account.text() == f"B − A is {20 * 0.4**0.5:.3g} nm RMS where both are trusted."
    assert not page.difference.hatching.boundingRect().isEmpty()
    assert [side.view.colour_bar.levels for side in page.sides] == [pytest.approx((0, 200))] * 2

    click(page.profile.draw)
    drag(page.sides[0].view, (100.5, 0), (100.5, 50.5))
    first, second = page.profile.curves
    assert (first.yData[-1], second.yData[-1]) == pytest.approx((180, 200))
    assert np.isnan(first.yData[:4]).all() and np.isfinite(second.yData).all()
    assert second.xData[-1] == pytest.approx(50 * PITCH_M * 1e6, rel=0.03)
    drag(page.difference, (100.5, 50.5), (140.5, 50.5))
    assert second.yData[-1] == 0


def test_maps_on_different_scales_are_not_subtracted(qtbot, showing, store):
    other = store("0002", make_result(bar_m(), rig=replace(RIG, magnification=40)))
    window = showing(make_result(bar_m()))
    turn_to(window, "Compare")
    choose(window.compare.sides[1].capture, other)
    wait(qtbot, lambda: all(side.result for side in window.compare.sides) and window.compare.account.text())
    assert window.compare.account.text() == "No difference map. The pixels differ in size on the sample."
    assert window.compare.difference.values is None
