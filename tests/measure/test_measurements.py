from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import ndimage

from recon.errors import InputError
from recon.measure.kinds.lens import fit_lens
from recon.measure.kinds.profile import cursor_reading, line_profile
from recon.measure.kinds.region import region_statistics
from recon.measure.kinds.step_height import step_height
from recon.measure.layers import layer
from recon.measure.levelling import Levelling
from recon.measure.plan import History, Plan
from recon.measure.reading import Quantity
from recon.measure.shapes import Line, Zone
from recon.measure.surface import Material, Surface
from tests.files.samples import PITCH_M, bar_m, cap_height_m, make_result, make_study

GLASS = Material(1.5, 1.0)
STEP = "step (optical thickness)"
AROUND_LENS = Zone(5, 2, 170, 155)
quickly = settings(derandomize=True, deadline=None, database=None, max_examples=40)


def surface(thickness_m, material=None, noise_m=0.0, blur_px=0.0):
    noise = np.random.default_rng(0).normal(0, noise_m, thickness_m.shape)
    return Surface(
        np.float32(ndimage.gaussian_filter(thickness_m, blur_px) + noise), PITCH_M, material or Material()
    )


@quickly
@given(*[st.floats(4, 35)] * 4, st.integers(1, 8))
def test_a_profile_of_a_plane_is_exact_in_any_direction(x1, y1, x2, y2, width):
    assume(np.hypot(x2 - x1, y2 - y1) > 1.1)
    y, x = np.indices((40, 70))
    profile = line_profile(surface((2 * x + 5 * y) * 1e-9), Line((x1, y1), (x2, y2), width))
    expected_nm = np.linspace(2 * x1 + 5 * y1, 2 * x2 + 5 * y2, len(profile.distance_m))
    np.testing.assert_allclose(profile.optical_thickness_m * 1e9, expected_nm, atol=1e-3)
    assert profile.distance_m[-1] == pytest.approx(np.hypot(x2 - x1, y2 - y1) * PITCH_M)


def test_a_profile_leaves_out_untrusted_pixels_and_counts_them():
    values = np.ones((20, 30)) * 1e-7
    values[10, 5:8] = np.nan
    holed = Surface(np.float32(values), PITCH_M)
    thin, wide = (line_profile(holed, Line((0, 10), (29, 10), width)) for width in (1, 3))
    assert np.flatnonzero(np.isnan(thin.optical_thickness_m)).tolist() == [5, 6, 7]
    np.testing.assert_allclose(wide.optical_thickness_m, 1e-7)
    assert (wide.used.sum(), wide.left_out.sum()) == (87, 3)
    assert not line_profile(holed, Line((0, 0), (29, 0), 5)).left_out.any()
    with pytest.raises(InputError, match="30,10 lies outside"):
        line_profile(holed, Line((0, 10), (30, 10)))


def test_cursors_give_a_distance_and_a_difference():
    reading = cursor_reading(surface(bar_m(), GLASS), Line((0, 9), (160, 9), 3, (0.25, 0.625)))
    assert reading["between cursors"].value == pytest.approx(60 * PITCH_M)
    assert reading["cursor difference (height)"].value == pytest.approx(360e-9, rel=1e-5)


@quickly
@given(st.integers(60, 80), st.integers(20, 50), st.sampled_from([180, -180, 20, 1500]), st.floats(-2, 2))
def test_a_tilted_blurred_step_or_groove_measures_true(left, width, height_nm, tilt_nm):
    values = bar_m(height_nm * 1e-9, left=left, right=left + width) + tilt_nm * 1e-9 * np.arange(200)
    reading = step_height(surface(values, noise_m=0.5e-9, blur_px=1.5), Line((3, 30), (196, 30), 15))
    assert reading[STEP].value * 1e9 == pytest.approx(height_nm, abs=0.3)
    assert reading["width"].value == pytest.approx(width * PITCH_M, abs=1.01 * PITCH_M)
    assert reading.note == "After ISO 5436-1."


def test_an_iso_step_uses_only_its_thirds():
    values = bar_m(left=70, right=130)
    for edge in (70, 130):  # what lies within W/3 of an edge, or beyond W, does not count
        values[:, edge - 18 : edge + 18] += 15e-9
    values[:, :8] -= 15e-9
    reading = step_height(surface(values, noise_m=1e-9), Line((0, 30), (199, 30)))
    assert reading[STEP].value == pytest.approx(180e-9, abs=0.6e-9)
    assert reading[STEP].spread == pytest.approx(1e-9, rel=0.2)
    assert reading.used == 100


def test_a_single_edge_or_a_short_line_is_not_called_iso():
    edge = surface(bar_m(right=200), noise_m=1e-9, blur_px=1.5)
    for ends, expected_m in ((((0, 30), (199, 30)), 180e-9), (((199, 30), (0, 30)), -180e-9)):
        reading = step_height(edge, Line(*ends, 9))
        assert reading[STEP].value == pytest.approx(expected_m, abs=1e-9)
        assert "not an ISO" in reading.note
    assert "needs a line" in step_height(surface(bar_m()), Line((55, 30), (145, 30))).note


@pytest.mark.parametrize("noise_m", [0, 3e-9])
def test_a_flat_substrate_has_no_step_and_no_lens(noise_m):
    flat = surface(np.zeros((160, 180)), GLASS, noise_m)
    for row in range(0, 160, 8):
        with pytest.raises(InputError, match="No clear step"):
            step_height(flat, Line((0, row), (179, row)))
    with pytest.raises(InputError, match="No lens"):
        fit_lens(flat, AROUND_LENS)


@pytest.mark.parametrize(("radius_m", "sag_m"), [(100e-6, 1.6e-6), (20e-6, 8e-6), (400e-6, 0.1e-6)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_lens_gives_its_closed_form(radius_m, sag_m, sign):
    values = sign * 0.5 * cap_height_m(radius_m, sag_m) + 40e-9
    fit = fit_lens(surface(values, GLASS, 1e-9), AROUND_LENS)
    assert fit.reading["radius"].value == pytest.approx(sign * radius_m, rel=0.005)
    assert 0 < fit.reading["radius"].spread < 0.005 * radius_m
    assert fit.reading["sag (height)"].value == pytest.approx(sign * sag_m, abs=1e-9)
    assert fit.reading["diameter"].value == pytest.approx(
        2 * np.sqrt(2 * radius_m * sag_m - sag_m**2), rel=0.005
    )
    rms_nm, spread_nm = fit.reading["residual RMS (optical thickness)"].shown
    assert 0 < spread_nm < 0.05 and rms_nm == pytest.approx(1, abs=4 * spread_nm)
    assert np.nanstd(fit.residual_m) == pytest.approx(1e-9, rel=0.1)


def test_a_lens_has_no_height_or_radius_until_both_indices_are_given():
    values = 0.5 * cap_height_m(100e-6, 1.6e-6)
    values[70:80, 90:100] = np.nan
    reading = fit_lens(Surface(np.float32(values), PITCH_M, Material(sample_index=1.5)), AROUND_LENS).reading
    assert [one.name for one in reading.quantities if "height" in one.name or "radius" in one.name] == []
    assert reading["sag (optical thickness)"].value == pytest.approx(800e-9, abs=2e-9)
    assert reading.left_out == 100


def test_a_lens_may_fill_its_zone_or_have_neighbours():
    lens = 0.5 * cap_height_m(100e-6, 1.6e-6)
    inside = fit_lens(surface(lens, GLASS, 1e-9), Zone(63, 48, 60, 60)).reading
    assert inside["sag (height)"].value == pytest.approx(1.6e-6, rel=0.01)
    assert "no substrate" in inside.note
    crowded = lens + sum(0.5 * cap_height_m(100e-6, 1.6e-6, centre=(x, 77.6)) for x in (-42, 229))
    reading = fit_lens(surface(crowded, GLASS, 1e-9), AROUND_LENS).reading
    assert (reading["radius"].value, reading["sag (height)"].value) == pytest.approx(
        (100e-6, 1.6e-6), rel=0.005
    )


def test_a_bar_or_a_pillar_is_no_lens():
    pillar = 180e-9 * (cap_height_m(100e-6, 0.5e-6) > 0)
    for values in (bar_m(shape=(160, 180)), pillar):
        with pytest.raises(InputError, match="No lens"):
            fit_lens(surface(values, GLASS, 1e-9, 1.5), AROUND_LENS)


def test_a_region_gives_volume_mass_and_roughness():
    volume_m3 = 0.04 * np.pi * 2e-6**2 * (3 * 50e-6 - 2e-6) / 3
    cell = region_statistics(surface(0.04 * cap_height_m(50e-6, 2e-6)), replace(AROUND_LENS, elliptical=True))
    assert cell["optical volume"].value == pytest.approx(volume_m3, rel=1e-3, abs=0)
    assert cell["dry mass"].shown[0] == pytest.approx(volume_m3 * 1e18 / 0.18, rel=1e-3)  # 0.18 µm³ per pg
    assert cell["area"].shown[0] == pytest.approx(np.pi * 85 * 77.5 * 0.275**2, rel=1e-3)

    y, x = np.indices((40, 200))
    waves = surface((10 * np.cos(2 * np.pi * (x + 0.5) / 50) + 3 * y) * 1e-9, Material(1.33, 1.83))
    rough = region_statistics(waves, Zone(0, 0, 200, 40))
    assert rough["Sa (optical thickness)"].shown[0] == pytest.approx(20 / np.pi, rel=0.01)
    assert rough["Sq (height)"].shown[0] == pytest.approx(20 / np.sqrt(2), rel=0.01)
    assert rough["mean (height)"].shown[0] == pytest.approx(-117, rel=1e-4)


def test_the_spread_of_a_roughness_is_its_scatter_between_like_surfaces():
    noise = np.random.default_rng(1).normal(0, 20e-9, (100, 80, 80))
    readings = [region_statistics(surface(one, blur_px=1.5), Zone(8, 8, 64, 64)) for one in noise]
    for name in ("Sa (optical thickness)", "Sq (optical thickness)"):
        values_nm, spreads_nm = np.array([reading[name].shown for reading in readings]).T
        assert spreads_nm.mean() == pytest.approx(values_nm.std(), rel=0.25)
    assert region_statistics(surface(noise[0]), Zone(3, 3, 1, 1))["Sq (optical thickness)"].spread is None


def test_untrusted_edges_widen_the_spread_of_a_steps_width():
    values, line = np.float32(bar_m(left=70, right=130)), Line((0, 30), (199, 30))
    sharp = step_height(Surface(values, PITCH_M), line)["width"]
    values[:, 68:73] = values[:, 128:133] = np.nan
    hidden = step_height(Surface(values, PITCH_M), line)["width"]
    assert [one.spread / PITCH_M for one in (sharp, hidden)] == pytest.approx([6**-0.5, 6**0.5])


def test_untrusted_values_never_reach_a_region():
    values, trusted = np.full((40, 40), 50e-9), np.ones((40, 40), bool)
    values[:10], trusted[:10] = 9e-6, False
    plan = Plan().adding("region", Zone(0, 0, 20, 20)).adding("region", Zone(0, 0, 5, 5))
    (_, partly), (_, wholly) = make_study(values, trusted, plan=plan).readings()
    assert (partly["mean (optical thickness)"].shown[0], partly.used, partly.left_out) == (
        pytest.approx(50),
        200,
        200,
    )
    assert not wholly.quantities and "untrusted" in wholly.note


@pytest.mark.parametrize(("form", "order"), [("offset", 0), ("plane", 1), ("quadratic", 2), ("cubic", 3)])
def test_levelling_removes_the_form_and_keeps_the_sample(form, order):
    y, x = np.indices((64, 200)) / 100
    trusted = np.ones((64, 200), bool)
    trusted[:5] = False
    values = bar_m() + 70e-9 * (1 + x - 2 * y) ** order + 1e-6 * ~trusted
    zones = Zone(0, 0, 70, 64), Zone(130, 0, 70, 64)
    study = make_study(values, trusted, plan=Plan(Levelling(form, zones)))
    np.testing.assert_allclose(layer(study).planes[0], np.where(trusted, bar_m(), np.nan), atol=1e-11)
    assert study.flatness.left_out == 5 * 140


def test_levelling_is_not_carried_far_from_a_small_zone():
    with pytest.raises(InputError, match="too little of the map"):
        make_study(bar_m(), plan=Plan(Levelling("quadratic", (Zone(0, 0, 12, 12),)))).readings()


def test_a_preview_says_so_in_every_reading():
    study = make_study(plan=Plan().adding("region", Zone(0, 0, 9, 9)))
    preview = replace(study, result=make_result(quantitative=False))
    assert "not measurements" in preview.readings()[0][1].note
    assert "not quantitative" in preview.provenance["method"]


def test_a_changed_plan_is_measured_afresh():
    study = make_study(bar_m(), plan=Plan().adding("region", Zone(90, 0, 9, 9)))
    assert study.readings()[0][1]["mean (optical thickness)"].shown[0] == pytest.approx(180)
    study = study.with_plan(replace(study.plan, material=GLASS))
    assert study.readings()[0][1]["mean (height)"].shown[0] == pytest.approx(360)
    study = study.with_plan(replace(study.plan, levelling=Levelling("offset", (Zone(90, 20, 9, 9),))))
    assert study.readings()[1][1]["mean (height)"].shown[0] == pytest.approx(0, abs=1e-3)


def test_history_undoes_and_redoes():
    first = Plan().adding("step", Line((0, 0), (9, 9)))
    history = History().then(first).then(first).then(first.with_shape(0, None))
    assert [history.undo().plan, history.undo().undo().plan, history.undo().redo()] == [
        first,
        Plan(),
        history,
    ]
    with pytest.raises(InputError, match="nothing to undo"):
        history.undo().undo().undo()


@pytest.mark.parametrize("indices", [(1.5, 1.5), (0.5, 1), (float("nan"), 1)])
def test_impossible_indices_are_refused(indices):
    with pytest.raises(InputError, match="index"):
        Material(*indices)


def test_a_value_is_shown_to_the_digits_of_its_uncertainty():
    assert str(Quantity("", 179.8312e-9, "nm", 9e-9, 1.234e-9)) == "179.8 ± 1.2 nm"
    assert str(Quantity("", 100.0234e-6, "um", uncertainty=0.41e-6)) == "100.02 ± 0.41 µm"
    assert str(Quantity("", -1e-15, "nm")) == "0.00 nm"
    assert str(Quantity("", 179.8312e-9, "nm", spread=1.234e-9)) == "179.83 nm"
    assert str(Quantity("", 32.9561e-6, "um", uncertainty=0.0002e-6)) == "32.956 ± 0.001 µm"
