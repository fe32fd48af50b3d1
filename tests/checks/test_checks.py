"""Verify, Repeat and the step standard, on made-up results whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest

from app.checks.combining import combine
from app.checks.repeat import Tally
from app.checks.standard import Certificate, against_standard
from app.checks.verify import compare
from drivers.simulated import simulate_capture
from recon.errors import InputError
from recon.files.capture_file import write_capture
from recon.measure.plan import Plan
from recon.measure.shapes import Line
from recon.measure.study import Study
from recon.measure.surface import Material
from recon.result import Result
from recon.rig import Rig
from recon.settings import Settings
from recon.uncertainty import ErrorModel

SHAPE = (96, 96)
ACROSS = Plan().adding("step", Line((0, 48), (95, 48), 21))


def result_of(step_nm=180.0, seed=0, noise_nm=1.0, scale=0.005):
    thickness_m = np.random.default_rng(seed).normal(0, noise_nm * 1e-9, SHAPE).astype(np.float32)
    thickness_m[:, 36:60] += step_nm * 1e-9
    errors = ErrorModel(scale, np.zeros((0, 2, 2), np.float32), np.full(SHAPE, 1e-9, np.float32), 0.3)
    planes, rig = np.zeros((1, *SHAPE), np.float32), Rig((647e-9,), 5.5e-6, 5e-3)
    return Result(
        thickness_m, planes, planes, np.ones(SHAPE, bool), "Said so.", rig, Settings(), errors=errors
    )


def test_maps_that_differ_by_their_noise_agree():
    outcome = compare(result_of(seed=1), result_of(seed=2), 4)
    assert outcome.passed
    assert outcome.values["difference_rms_nm"] == pytest.approx(2**0.5, rel=0.03)
    assert outcome.values["within_two_share"] == pytest.approx(0.96, abs=0.015)
    assert compare(result_of(seed=1, noise_nm=3), result_of(seed=2), 4).passed is False


def test_one_small_object_on_a_wrong_fringe_is_not_outvoted_by_the_substrate():
    single = result_of(seed=1)
    single.optical_thickness_m[70:77, 10:17] += 647e-9
    outcome = compare(single, result_of(seed=2), 3)
    assert outcome.values["within_two_share"] > 0.9
    assert outcome.passed is False
    assert "it is off by +6" in outcome.summary


def test_what_the_joint_solution_does_not_trust_is_not_verified():
    joint = result_of(seed=2)
    joint.trusted[:, 30:66] = False
    assert compare(result_of(seed=1), joint, 3).passed is None
    joint.trusted[:] = False
    assert compare(result_of(seed=1), joint, 3).summary == "Only 0% of the map can be compared. Said so."
    with pytest.raises(InputError, match="error bars"):
        compare(replace(joint, errors=None), joint, 3)


def repeated(steps_nm, plan=ACROSS):
    tally = Tally()
    for seed, step_nm in enumerate(steps_nm):
        tally.add(Study(result_of(step_nm, seed), plan, f"number {seed}"))
    return tally.outcome()


def test_repeat_gives_the_mean_and_the_deviation_beside_the_stated_uncertainty():
    outcome = repeated([179, 180, 181])
    step, *_, each_pixel = outcome.values["readings"]
    assert outcome.passed
    assert (step["quantity"], step["count"], step["unit"]) == ("step (optical thickness)", 3, "nm")
    assert (step["mean"], step["standard_deviation"]) == pytest.approx((180, 1), abs=0.15)
    assert step["stated_uncertainty"] == pytest.approx(0.005 * 180, rel=0.05)
    assert each_pixel["standard_deviation"] == pytest.approx((1 + 24 / 96) ** 0.5, rel=0.03)


def test_repeat_names_a_reading_that_scatters_more_than_stated_or_cannot_be_made():
    outcome = repeated([170, 180, 190, 175])
    assert outcome.passed is False
    assert "Step 1, step (optical thickness)" in outcome.summary
    assert outcome.table[1][-1] == "too wide"
    outcome = repeated([0, 0, 0])
    assert outcome.passed is None
    assert "Step 1 fails on number 2" in outcome.summary


@pytest.mark.parametrize(("certified_nm", "passed"), [(360, True), (364, True), (366, False), (354, False)])
@pytest.mark.parametrize("sign", [1, -1], ids=["bar", "groove"])
def test_a_standard_passes_within_the_expanded_uncertainty_of_both(certified_nm, passed, sign):
    plan = replace(ACROSS, material=Material(1.5, 1.0))
    study = Study(result_of(sign * 180), plan)
    outcome = against_standard(study, plan.measurements[0], Certificate(certified_nm * 1e-9, 3e-9))
    assert outcome.passed == passed
    assert outcome.values["en"] == pytest.approx((360 - certified_nm) / np.hypot(3, 2 * 1.8), abs=0.1)


def test_a_height_is_never_compared_with_an_optical_thickness():
    study, step = Study(result_of(), ACROSS), ACROSS.measurements[0]
    with pytest.raises(InputError, match="both refractive indices"):
        against_standard(study, step, Certificate(180e-9, 1e-9))
    assert against_standard(study, step, Certificate(180e-9, 1e-9, is_height=False)).passed


@pytest.mark.parametrize(
    "wrong", [(-1e-7, 0), (np.nan, 0), (1e-7, -1e-9), (1e-7, np.inf), (1e-7, 0, True, "a\n")]
)
def test_a_certificate_refuses_nonsense(wrong):
    with pytest.raises(InputError):
        Certificate(*wrong)


def test_capture_files_are_combined_only_if_one_calibration_serves_them(tmp_path):
    def saved(name, exposure_s=5e-3, **bench):
        capture = simulate_capture(shape=(64, 64), **{"distance_m": 3e-3} | bench)
        frames = (replace(capture.frames[0], exposure_s=exposure_s),)
        write_capture(tmp_path / name, replace(capture, frames=frames))
        return tmp_path / name

    first, second = saved("a.h5"), saved("b.h5", distance_m=4e-3)
    combined = combine(first, [(second, None)])
    assert combined.distances_m == (3e-3, 4e-3)
    assert combined.metadata["combined_from"] == ["a.h5", "b.h5"]
    for other, cause in (
        (first, "there already"),
        (saved("c.h5", magnification=40), "other optics"),
        (saved("d.h5", 9e-3, distance_m=4e-3), "another exposure"),
    ):
        with pytest.raises(InputError, match=cause):
            combine(first, [(other, None)])
