"""Stated uncertainties against closed forms, and against the errors of readings on simulated mountings."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy import ndimage

from recon.measure.levelling import Levelling
from recon.measure.plan import Plan
from recon.measure.shapes import Line, Zone
from recon.measure.study import Study
from recon.measure.surface import Material
from tests.files.samples import PITCH_M, bar_m, cap_height_m, make_errors, make_result

SHAPE = (96, 128)
GLASS = Material(1.5, 1.0)
BAR_M = bar_m(shape=SHAPE, left=48, right=80)
LENS_M = 0.5 * cap_height_m(30e-6, 1.6e-6, SHAPE, (63.3, 47.6))
ACROSS, SLANTED = Line((2, 48), (125, 48), 9), Line((6, 20), (120, 75), 1, (0.1, 0.5))
AROUND_LENS = Zone(18, 2, 92, 92)
CORNERS = tuple(Zone(x, y, 16, 16) for x in (0, 112) for y in (0, 80))
STEP, SAG, MEAN = (f"{name} (optical thickness)" for name in ("step", "sag", "mean"))


def blurred_noise(random, sigma_px, shape=SHAPE):
    """With a variance of 1."""
    point = np.zeros(shape)
    point[shape[0] // 2, shape[1] // 2] = 1
    noise, kernel = (
        ndimage.gaussian_filter(one, sigma_px, mode="wrap") for one in (random.normal(size=shape), point)
    )
    return noise / np.linalg.norm(kernel)


def smooth_modes_nm(rms_nm, count=30):
    random = np.random.default_rng(5)
    return [blurred_noise(random, 1 + 5 * k / count, (24, 32)) * rms_nm / count**0.5 for k in range(count)]


MODELS = {
    "white": make_errors(SHAPE, local_nm=3),
    "correlated": make_errors(SHAPE, local_nm=np.linspace(1, 5, SHAPE[1]), correlation_px=2),
    "modes": make_errors(SHAPE, modes_nm=smooth_modes_nm(4), local_nm=0.2),
    "all": make_errors(SHAPE, 0.005, smooth_modes_nm(2), 3, 1.2),
}


def study_of(thickness_m, errors, plan, trusted=None):
    return Study(make_result(thickness_m, trusted, errors=errors), plan)


def mountings(truth_m, errors, plan, roughness_nm=0.0, count=120):
    random = np.random.default_rng(0)
    for _ in range(count):
        coarse_m = np.tensordot(random.normal(size=len(errors.modes_m)), errors.modes_m, 1)
        error_m = errors.scale * random.normal() * truth_m + cv2.resize(coarse_m, SHAPE[::-1])
        error_m += errors.local_m * blurred_noise(random, errors.correlation_px)
        yield study_of(truth_m + error_m + roughness_nm * 1e-9 * blurred_noise(random, 2.5), errors, plan)


def error_ratios(truth_m, errors, plan, **options):
    """By quantity: the RMS error of the plan's one measurement, over its RMS uncertainty."""
    (measurement,) = plan.measurements
    right = study_of(truth_m, None, plan).measure(measurement)
    readings = [study.measure(measurement) for study in mountings(truth_m, errors, plan, **options)]
    return {
        name: np.linalg.norm([one[name].value - right[name].value for one in readings])
        / np.linalg.norm([one[name].uncertainty for one in readings])
        for name in (one.name for one in readings[0].quantities if one.uncertainty is not None)
    }


def reading_of(thickness_m, errors, kind, shape, **plan):
    return study_of(thickness_m, errors, Plan(**plan).adding(kind, shape)).readings()[-1][1]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("line", [ACROSS, SLANTED, Line((2, 48), (70, 48), 5)])
def test_a_step_is_as_wrong_as_it_says(model, line):
    ratios = error_ratios(BAR_M, MODELS[model], Plan(material=GLASS).adding("step", line))
    assert 0.7 < ratios[STEP] < 1.2
    assert ratios["step (height)"] == pytest.approx(ratios[STEP])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("material", [GLASS, Material(1.0, 1.5), Material()])
def test_a_lens_is_as_wrong_as_it_says(model, material):
    y, x = np.indices(SHAPE)
    paraboloid_m = 800e-9 * np.clip(1 - ((x - 63.3) ** 2 + (y - 47.6) ** 2) / 35**2, 0, None)
    truth_m = LENS_M if material.index_step else paraboloid_m
    ratios = error_ratios(
        truth_m, MODELS[model], Plan(material=material).adding("lens", AROUND_LENS), count=80
    )
    assert 0.8 < ratios[SAG] < 1.2
    assert ("radius" in ratios) == bool(material.index_step)
    assert {name: ratio for name, ratio in ratios.items() if not 0.6 < ratio < 1.4} == {}


@pytest.mark.parametrize(
    ("truth_m", "kind", "shape", "name"), [(BAR_M, "step", ACROSS, STEP), (LENS_M, "lens", AROUND_LENS, SAG)]
)
def test_a_rough_substrate_that_the_model_does_not_know_widens_the_uncertainty(truth_m, kind, shape, name):
    ratios = error_ratios(
        truth_m, make_errors(SHAPE, local_nm=1), Plan(material=GLASS).adding(kind, shape), roughness_nm=3
    )
    assert 0.75 < ratios[name] < 1.35


def test_a_lens_that_is_no_sphere_has_a_wider_uncertainty():
    errors = make_errors(SHAPE, local_nm=0.1)
    pointed_m = LENS_M * (0.95 + 0.05 * LENS_M / LENS_M.max())
    sphere, pointed = (
        reading_of(one, errors, "lens", AROUND_LENS, material=GLASS)[SAG] for one in (LENS_M, pointed_m)
    )
    assert sphere.uncertainty < 0.02e-9
    assert pointed.uncertainty > 5 * pointed.spread  # its sectors are all alike
    assert 1 < (800e-9 - pointed.value) / pointed.uncertainty < 3


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "levelling", [Levelling(), Levelling("plane", CORNERS), Levelling("plane", (Zone(0, 0, 30, 30),))]
)
def test_regions_and_cursors_are_as_wrong_as_they_say_however_the_map_is_levelled(model, levelling):
    region = error_ratios(LENS_M, MODELS[model], Plan(levelling).adding("region", Zone(8, 8, 80, 70, True)))
    cursors = error_ratios(
        BAR_M, MODELS[model], Plan(levelling).adding("profile", replace(SLANTED, width_px=5))
    )
    for ratio in (region[MEAN], region["optical volume"], region["dry mass"], *cursors.values()):
        assert ratio == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("amplitude_nm", [0, 3, 30])
def test_a_roughness_counts_the_noise_in_it_as_an_error(amplitude_nm):
    waves_m = np.broadcast_to(amplitude_nm * 1e-9 * np.cos(np.arange(SHAPE[1]) / 2), SHAPE)
    ratios = error_ratios(waves_m, MODELS["all"], Plan().adding("region", Zone(8, 8, 80, 70)), count=60)
    for name in ("Sa (optical thickness)", "Sq (optical thickness)"):
        assert 0.5 < ratios[name] < 1.5


@pytest.mark.parametrize(
    "levelling", [Levelling(), Levelling("quadratic", (*CORNERS, Zone(30, 30, 16, 16), Zone(84, 4, 9, 9)))]
)
def test_a_profiles_band_and_the_map_match_the_scatter_of_their_points(levelling):
    studies = list(mountings(BAR_M, MODELS["all"], Plan(levelling), count=200))
    for line in (ACROSS, SLANTED):
        scatter_m = np.std([study.profile(line).optical_thickness_m for study in studies], axis=0)
        np.testing.assert_allclose(studies[0].profile(line).uncertainty_m, scatter_m, rtol=0.22)
    ratio = np.std([study.levelled_m for study in studies], axis=0) / studies[0].uncertainty_m
    assert np.percentile(ratio, [1, 99]) == pytest.approx(1, abs=0.15)


def test_an_error_common_to_the_map_stays_in_a_mean_and_cancels_in_a_difference():
    offset, zone = make_errors(SHAPE, modes_nm=[[[3]], [[4]]]), Zone(50, 10, 20, 20)
    region = reading_of(BAR_M, offset, "region", zone)
    assert region[MEAN].shown_uncertainty == pytest.approx(5, rel=1e-4)
    assert region["optical volume"].uncertainty / (400 * PITCH_M**2) == pytest.approx(5e-9, rel=1e-4)
    assert region["area"].uncertainty is None
    levelled = reading_of(BAR_M, offset, "region", zone, levelling=Levelling("offset", CORNERS))
    assert levelled[MEAN].shown_uncertainty < 1e-3
    assert reading_of(BAR_M, offset, "step", ACROSS)[STEP].shown_uncertainty < 1e-3


def test_an_error_of_scale_is_a_share_of_a_height_and_leaves_a_diameter_alone():
    errors = make_errors(SHAPE, 0.02)
    step = reading_of(BAR_M + 50e-9, errors, "step", SLANTED, material=GLASS)
    assert str(step["step (height)"]) == "360.0 ± 7.2 nm"
    crowded_m = LENS_M + 500e-9 * (np.arange(SHAPE[1]) > 106)
    lens = reading_of(crowded_m, errors, "lens", AROUND_LENS, material=GLASS)
    assert lens[SAG].shown_uncertainty == pytest.approx(16, rel=0.01)
    assert lens["radius"].uncertainty == pytest.approx(0.02 * 30e-6, rel=0.07)
    assert lens["diameter"].uncertainty < 0.001 * lens["diameter"].value


def test_the_levelling_zone_itself_has_a_mean_of_exactly_zero():
    zone = Zone(4, 4, 30, 30)
    reading = reading_of(BAR_M, MODELS["all"], "region", zone, levelling=Levelling("plane", (zone,)))
    assert reading[MEAN].shown_uncertainty < 0.01


def test_a_large_zone_gives_its_closed_form():
    shape, ramp_nm = (700, 900), np.broadcast_to((np.arange(90) + 0.5) / 10, (1, 70, 90))
    zone, flat_m = Zone(100, 50, 700, 600), np.zeros(shape)
    assert reading_of(flat_m, make_errors(shape, modes_nm=ramp_nm), "region", zone)[
        MEAN
    ].shown_uncertainty == pytest.approx(4.5, rel=1e-3)
    noisy = reading_of(flat_m, make_errors(shape, local_nm=3, correlation_px=2), "region", zone)
    assert noisy[MEAN].shown_uncertainty == pytest.approx(
        3 * np.sqrt(4 * np.pi * 2**2 / (700 * 600)), rel=0.01
    )


def test_a_single_pixel_has_the_uncertainty_of_the_map():
    errors = make_errors(SHAPE, 0.01, [[[3]]], 2, 1.5)
    pixel = reading_of(BAR_M, errors, "region", Zone(60, 9, 1, 1))[MEAN]
    assert pixel.shown_uncertainty == pytest.approx(np.linalg.norm([1.8, 3, 2]), rel=1e-4)
    assert errors.standard_m(np.float32(BAR_M))[9, 60] * 1e9 == pytest.approx(
        pixel.shown_uncertainty, rel=1e-4
    )
    same_place = reading_of(BAR_M, errors, "profile", replace(ACROSS, cursors=(0.5, 0.5)))
    assert same_place["cursor difference (optical thickness)"].uncertainty == 0


def test_untrusted_pixels_add_no_uncertainty_whatever_they_hold():
    trusted = np.ones(SHAPE, bool)
    trusted[:, 20:24] = False
    errors = make_errors(SHAPE, 0.01, local_nm=np.where(trusted, 2, np.inf))
    plan = (
        Plan(Levelling("offset", (Zone(0, 0, 40, 96),)))
        .adding("step", ACROSS)
        .adding("region", Zone(10, 0, 30, 9))
    )
    study = study_of(np.where(trusted, BAR_M, np.nan), errors, plan, trusted)
    assert 1.8 < study.measure(plan.measurements[0])[STEP].shown_uncertainty < 1.85
    assert study.measure(plan.measurements[1])[MEAN].shown_uncertainty < 0.2
    assert np.flatnonzero(np.isnan(study.profile(ACROSS).uncertainty_m)).tolist() == [18, 19, 20, 21]


def test_a_result_without_an_error_model_shows_no_plus_or_minus():
    plan = Plan(Levelling("plane", CORNERS)).adding("profile", ACROSS).adding("lens", AROUND_LENS)
    study = study_of(LENS_M, None, plan.adding("region", AROUND_LENS))
    quantities = [one for _, reading in study.readings() for one in reading.quantities]
    quantities += reading_of(BAR_M, None, "step", ACROSS).quantities
    assert {(one.uncertainty, "±" in str(one)) for one in quantities} == {(None, False)}
    assert study.uncertainty_m is None and study.profile(ACROSS).uncertainty_m is None
