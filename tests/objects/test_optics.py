"""Lenses, arrays and plateaus, their tolerances, roughness filters, and profiles that bend or go round."""

import math
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.objects.scores import sag_errors
from benchmarks.objects.specimens import Array, as_map
from recon.errors import InputError
from recon.measure.filters import Filters
from recon.measure.plan import Plan
from recon.measure.reading import Quantity
from recon.measure.shapes import Line, Zone
from recon.measure.study import Study
from recon.measure.tolerances import Tolerance
from tests.files.samples import PITCH_M, bar_m, cap_height_m, make_errors, make_result
from tests.measure.test_uncertainty import LENS_M, MODELS, error_ratios, mountings
from tests.objects.maps import GLASS, found

SQUARE = Array(256, 56, 24, odd=0.95)


@pytest.mark.parametrize("array", [SQUARE, Array(256, 50, 23, -400e-9, -0.2, hexagonal=True)])
def test_every_whole_lens_and_their_lattice_are_measured(array):
    census = found("lenses", as_map(array, 256) + 0.2e-9 * np.arange(256), material=GLASS).census
    assert len(census.objects) == len(array.whole) and abs(sag_errors(array, census)).max() < 0.003
    centre, summary = array.whole[1], census.summary
    lens, focal_m = census.at(centre.real, centre.imag), (array.radius * PITCH_M) ** 2 / 2 / array.sag_m
    assert complex(lens.x_px, lens.y_px) == pytest.approx(centre, abs=0.02)
    lengths_m = [lens[name].value for name in ("diameter", "focal length", "radius")]
    assert lengths_m == pytest.approx([2 * array.radius * PITCH_M, focal_m, focal_m / 2], rel=0.01)
    assert [summary[name].value / PITCH_M for name in ("pitch", "second pitch")] == pytest.approx(
        [array.pitch] * 2, rel=1e-3
    )
    assert summary["rotation"].value == pytest.approx(array.angle_rad, abs=2e-4)
    cell = array.pitch**2 * (math.sqrt(3) / 2 if array.hexagonal else 1)
    assert summary["fill factor"].value == pytest.approx(math.pi * array.radius**2 / cell, rel=0.005)
    assert summary["sag non-uniformity"].value == pytest.approx((1 - array.odd) / (1 + array.odd), abs=0.002)


def test_a_sphere_a_paraboloid_and_an_astigmatic_lens_are_told_apart():
    y, x = np.indices((160, 180)) - np.reshape((77.6, 93.3), (2, 1, 1))
    sphere_m = 0.5 * cap_height_m(30e-6, 3e-6)
    paraboloid_m = 1.5e-6 * (1 - (x**2 + y**2) / 48**2).clip(0)
    fitted_px = 0.9 * math.sqrt(2 * 30e-6 * 3e-6 - 3e-6**2) / PITCH_M
    bent_m = sphere_m + (sphere_m > 0) * 8e-9 * math.sqrt(6) * (x**2 - y**2) / fitted_px**2
    sphere, paraboloid, bent = (
        found("lenses", one_m, noise_nm=0.1, material=GLASS).census.objects[0]
        for one_m in (sphere_m, paraboloid_m, bent_m)
    )
    assert [one["conic constant"].value for one in (sphere, paraboloid)] == pytest.approx([0, -1], abs=0.02)
    assert (
        sphere["radius"].value == pytest.approx(30e-6, rel=1e-3)
        and sphere["optical_form_rms_nm"].value < 0.2e-9
    )
    names = "astigmatism_0", "astigmatism_45", "coma_x", "form_rms", "form_pv"
    found_nm = [bent[f"optical_{name}_nm"].shown[0] for name in names]
    assert found_nm == pytest.approx([8, 0, 0, 8, 16 * math.sqrt(6)], rel=0.05, abs=0.1)


def test_convex_and_concave_lenses_are_found_side_by_side():
    census = found("lenses", np.hstack([LENS_M, -LENS_M / 2])).census
    assert census.shown("optical_sag_nm") == pytest.approx([800, -400], rel=0.003)


def test_lenses_without_substrate_between_them_are_measured_over_the_pitch():
    census = found("lenses", as_map(Array(256, 56, 42), 256)).census
    assert "No substrate" in census.sentence and len(census.objects) >= 9
    assert census.shown("optical_sag_nm") == pytest.approx(600 * (28 / 42) ** 2, rel=0.005)


def test_a_lenss_uncertainties_are_those_of_repeated_mountings():
    plan = Plan(material=GLASS, find="lenses")
    lenses = [study.census.objects[0] for study in mountings(LENS_M, MODELS["all"], plan, count=40)]
    for key in ("optical_sag_nm", "diameter", "radius", "conic constant", "optical_coma_x_nm"):
        ratio = np.std([one[key].value for one in lenses]) / np.mean([one[key].uncertainty for one in lenses])
        assert 0.6 < ratio < 1.35, key


def test_the_one_low_lens_fails_even_where_the_scale_is_too_unsure_for_an_absolute_limit():
    absolute, relative = Tolerance("optical_sag_nm", 585, 615), Tolerance("sag_deviation_percent", -2.5, 2.5)
    for scale, tolerance, verdicts in (
        (0.007, absolute, ("fail", "pass")),
        (0.03, absolute, ("undecided", "undecided")),
        (0.03, relative, ("fail", "pass")),
    ):
        study = found("lenses", as_map(SQUARE, 256), scale=scale, tolerances=(tolerance,))
        odd, *others = (
            study.inspection.verdict_of(study.census.at(at.real, at.imag).number) for at in SQUARE.whole
        )
        assert (odd, *set(others)) == verdicts


def test_an_untrusted_or_misshapen_lens_is_listed_and_never_passes():
    thickness_m, trusted = as_map(SQUARE, 256), np.ones((256, 256), bool)
    first, second = (
        np.hypot(*(np.indices((256, 256)) - [[[at.imag]], [[at.real]]])) for at in SQUARE.whole[1:3]
    )
    trusted[first < 15], thickness_m[second < 24] = False, 500e-9
    study = found("lenses", thickness_m, trusted, tolerances=(Tolerance("optical_sag_nm", 0),))
    lenses = [study.census.at(at.real, at.imag) for at in SQUARE.whole[1:3]]
    assert [(one.flags, one.quantities) for one in lenses] == [(("untrusted",), ()), (("misshapen",), ())]
    assert study.inspection.verdict == "undecided" and "2 undecided, 0 fail" in study.inspection.sentence


@pytest.mark.parametrize(
    ("value_nm", "verdict"),
    [(100, "pass"), (107.9, "pass"), (108.1, "undecided"), (111.9, "undecided"), (87.9, "fail")],
)
def test_a_verdict_needs_two_standard_uncertainties(value_nm, verdict):
    assert Tolerance("x_nm", 90, 110).verdict(Quantity("x", value_nm * 1e-9, "nm", None, 1e-9)) == verdict


def test_drawn_measurements_are_judged_and_what_cannot_be_is_undecided():
    plan = Plan().adding("step", Line((2, 30), (197, 30))).limiting(Tolerance("optical_step_nm", 170, 190))
    study = Study(make_result(bar_m()), plan)
    assert study.inspection.verdict == "pass" and "without an uncertainty" in study.inspection.sentence
    mistyped = study.with_plan(plan.limiting(Tolerance("step_nm", 0)))
    failed = study.with_plan(plan.adding("step", Line((2, 30), (60, 30))))
    preview = Study(make_result(bar_m(), quantitative=False), plan)
    assert {one.inspection.verdict for one in (mistyped, failed, preview)} == {"undecided"}


def test_every_plateau_of_a_staircase_and_a_pit_has_its_step_but_a_dome_has_none():
    thickness_m = np.zeros((200, 328))
    thickness_m[20:140, 20:140], thickness_m[50:110, 50:110], thickness_m[160:190, 30:80] = (
        200e-9,
        550e-9,
        -90e-9,
    )
    thickness_m[:96, 200:] = LENS_M
    census = found("plateaus", thickness_m + 0.05e-9 * np.arange(328), material=GLASS).census
    assert census.shown("optical_step_nm") == pytest.approx([200, 550, -90], abs=0.5)
    assert census.objects[1]["step (height)"].uncertainty == pytest.approx(0.007 * 1100e-9, rel=0.05)
    assert census.objects[1]["area"].value == pytest.approx((60 * PITCH_M) ** 2, rel=0.08)


def test_a_step_that_is_lost_in_its_uncertainty_is_no_plateau():
    thickness_m = np.zeros((96, 160))
    thickness_m[20:70, 20:60], thickness_m[20:70, 100:140] = 10e-9, 200e-9
    errors = make_errors(thickness_m.shape, local_nm=20, correlation_px=8)
    census = Study(make_result(thickness_m, errors=errors), Plan(find="plateaus")).census
    assert census.shown("optical_step_nm") == pytest.approx([200]) and census.at(120, 40).number == 1


@pytest.mark.parametrize(
    ("filters", "passed"),
    [
        (Filters(), 1),
        (Filters(s_m=16 * PITCH_M), 0.5),
        (Filters(l_m=16 * PITCH_M), 0.5),
        (Filters(1e-6, 20e-6), 0.965),
    ],
)
def test_a_filter_passes_half_of_a_wave_as_long_as_its_index_and_is_named(filters, passed):
    wave_m = np.tile(4e-9 * np.cos(2 * np.pi * (np.arange(320) + 0.5) / 16), (96, 1))
    study = Study(make_result(wave_m), Plan(filters=filters).adding("region", Zone(0, 0, 320, 96)))
    ((_, reading),) = study.readings()
    assert reading["Sq (optical thickness)"].value == pytest.approx(passed * 4e-9 / math.sqrt(2), rel=0.03)
    assert ("no S filter" in reading.note) == (filters.s_m is None) == ("S filter" not in study.provenance)


def test_a_filtered_roughness_that_is_all_noise_equals_its_uncertainty():
    plan = Plan(filters=Filters(1.5e-6, 6e-6)).adding("region", Zone(0, 0, 128, 96))
    (study,) = mountings(np.zeros((96, 128)), MODELS["all"], plan, count=1)
    sq = study.readings()[0][1]["Sq (optical thickness)"]
    assert sq.uncertainty == pytest.approx(sq.value, rel=0.3)


def test_a_polyline_follows_its_corners_and_a_radial_profile_goes_all_round():
    y, x = np.indices((96, 128))
    ramp = Study(make_result((x + 10 * y) * 1e-9)).profile(Line((10, 10), (40, 50), 3, via=((40, 10),)))
    assert ramp.optical_thickness_m * 1e9 == pytest.approx([*range(110, 140), *range(140, 541, 10)], rel=1e-5)
    cone = make_result(np.hypot(x - 60.5, y - 40.5) * 1e-9, y > 30, errors=make_errors(x.shape, local_nm=2))
    radial = Study(cone).profile(Line.radius((60.5, 40.5), 50))
    assert radial.optical_thickness_m * 1e9 == pytest.approx(radial.distance_m / PITCH_M, rel=1e-5)
    assert (
        radial.uncertainty_m == pytest.approx(2e-9 / np.sqrt(radial.used), rel=1e-3)
        and radial.left_out[20] > 0
    )


def test_the_uncertainty_of_a_radial_difference_is_that_of_repeated_mountings():
    plan = Plan().adding("profile", replace(Line.radius((63, 48), 40), cursors=(0.05, 1)))
    (ratio,) = error_ratios(LENS_M, MODELS["correlated"], plan, count=60).values()
    assert 0.75 < ratio < 1.25


@pytest.mark.parametrize(
    "make",
    [
        lambda: Filters(5e-6, 2e-6),
        lambda: Filters(math.nan),
        lambda: Tolerance("x"),
        lambda: Tolerance("x", 2, 1),
        lambda: Line.radius((0, 0), 600),
        lambda: Line((0, 0), (5, 5), via=((0, 0),)),
        lambda: Plan(find="beads"),
    ],
)
def test_nonsense_is_refused(make):
    with pytest.raises(InputError):
        make()
