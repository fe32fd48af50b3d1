from dataclasses import replace

import numpy as np
import pytest

from app.calibration.conditions import conditions_of
from app.calibration.steps import STEPS
from app.calibration.steps.magnification import set_magnification
from app.profiles import simulated_profile
from drivers.errors import Stopped
from recon.errors import DuoHoloError, InputError
from recon.rig import BAYER_PATTERNS
from tests.calibration.rigs import HIDDEN_CROSSTALK, do, hidden_profile, sitting, with_sample

SMALL = (128, 128)


def known_profile(arm=False, **bench):
    return simulated_profile(hidden_profile(arm, **bench).devices)


@pytest.mark.parametrize("pattern", BAYER_PATTERNS)
@pytest.mark.parametrize("longest_first", [True, False])
def test_colour_finds_any_bayer_order_and_the_crosstalk_within_one_percent(pattern, longest_first):
    order = slice(None, None, 1 if longest_first else -1)
    truth = HIDDEN_CROSSTALK[order]
    profile = hidden_profile(
        shape=SMALL, bayer_pattern=pattern, crosstalk=truth, wavelengths_m=(647e-9, 485e-9)[order]
    )
    with sitting(profile) as session:
        finding = do(session, "colour")
    assert session.profile.rig.bayer_pattern == pattern
    assert ("as the camera claims" in finding.summary) == (pattern != "RGGB")
    np.testing.assert_allclose(session.profile.rig.crosstalk, truth, rtol=0.01)
    assert finding.values["leak_left"] < 0.005


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda wanted: wanted[::-1], "wrong laser was on"),
        (lambda wanted: [True, True] if wanted[1] else wanted, "both were on"),
        (lambda wanted: [True, wanted[1]], "Light reaches the camera with the lasers off"),
        (lambda wanted: [wanted[0], False], "Almost no light from the 485 nm laser"),
    ],
)
def test_colour_notices_a_mistake_with_the_lasers(mistake, message, monkeypatch):
    profile = hidden_profile(shape=SMALL)
    profile = replace(profile, devices=replace(profile.devices, lasers=()))
    with sitting(profile) as session:
        light = session.light

        def light_wrongly(*lit_m):
            session.forget_hands()
            light(*lit_m)
            session.instrument.bench.lasers_on = mistake(session.instrument.bench.lasers_on)

        monkeypatch.setattr(session, "light", light_wrongly)
        with pytest.raises(DuoHoloError, match=message):
            do(session, "colour")
    assert session.profile is profile


def test_lasers_without_a_driver_are_asked_for():
    profile, requests = hidden_profile(shape=SMALL), []
    with sitting(
        replace(profile, devices=replace(profile.devices, lasers=())), ask=requests.append
    ) as session:
        do(session, "colour")
    assert requests[0] == "Switch the 647 nm laser off. Switch the 485 nm laser off."
    assert requests[-1] == "Switch the 647 nm laser on."
    np.testing.assert_allclose(session.profile.rig.crosstalk, HIDDEN_CROSSTALK, rtol=0.01)


@pytest.mark.parametrize("arm", [False, True])
@pytest.mark.parametrize("start_s", [50e-6, 0.4])
def test_exposure_uses_the_range_and_clips_nothing_at_any_arm_phase(arm, start_s):
    profile = known_profile(arm, shape=SMALL, distance_m=10e-3)
    with sitting(profile) as session:
        session.instrument.camera.set_exposure(start_s).result()
        assert do(session, "exposure").warning == ""
        bench, peaks = session.instrument.bench, []
        bench.reference_arm_open = True
        for phase_rad in np.linspace(0, 2 * np.pi, 8):
            bench.change(reference_phase_rad=(phase_rad, phase_rad))
            peaks.append(bench.expose().max() / 4095)
    assert 0.6 < max(peaks) < 1


def test_exposure_says_which_laser_to_turn_up_and_is_left_alone_in_the_dark():
    with sitting(known_profile(shape=SMALL)) as session:
        instrument = session.instrument
        instrument.lasers[1].set_power(6e-3).result()
        assert "Turn the 485 nm laser up about 3." in do(session, "exposure").warning
        exposure_s = instrument.camera.set_exposure(2e-3).result().exposure_s
        instrument.bench.object_arm_open = False
        with pytest.raises(DuoHoloError, match="No light"):
            do(session, "exposure")
        assert session.frame().exposure_s == exposure_s


@pytest.mark.parametrize("seed", range(6))
def test_the_scan_finds_any_focus_within_50_um_and_the_direction(seed):
    rng = np.random.default_rng(seed)
    focus_m, sign, arm = rng.uniform(1.5e-3, 23.5e-3), int(rng.choice([1, -1])), bool(seed % 2)
    profile = hidden_profile(arm, focus_position_m=focus_m, stage_direction=sign, seed=seed, shape=SMALL)
    with sitting(profile) as session:
        finding = do(session, "exposure", "colour", "scan")
        distance_m = session.instrument.bench.distance_m
    assert session.profile.calibration.focus_position_m == pytest.approx(focus_m, abs=50e-6)
    assert session.profile.calibration.stage_sign == sign
    if 0 < focus_m + sign * 10e-3 < 25e-3:
        assert distance_m == pytest.approx(10e-3, abs=50e-6)
    else:
        assert "beyond the stage's travel" in finding.warning


@pytest.mark.parametrize(
    ("sample", "range_m", "message"),
    [
        ("step", (9e-3, 15e-3), r"at the scan's end \(9.000 mm\)"),
        ("empty", None, "hardly changes"),
        ("target", (4e-3, 11e-3), "not clear|hardly changes"),
        ("step", (20e-3, 26e-3), "within the stage's travel"),
    ],
)
def test_the_scan_refuses_what_is_no_focus(sample, range_m, message, monkeypatch):
    profile = known_profile(shape=SMALL)
    with sitting(profile) as session, pytest.raises(DuoHoloError, match=message):
        with_sample(session, sample, monkeypatch)
        do(session, "scan", range_m=range_m)
    assert session.profile is profile


def test_a_direction_that_is_given_is_used_and_doubted():
    with sitting(known_profile(shape=SMALL)) as session:
        assert "reads as a pit" in do(session, "scan", range_m=(3e-3, 12e-3), sign=-1).warning
    assert session.profile.calibration.stage_sign == -1


def test_homing_is_asked_for_and_a_refusal_moves_nothing():
    requests = []

    def refuse_homing(request):
        requests.append(request)
        if "homed" in request:
            session.stop()

    with sitting(hidden_profile(shape=SMALL, homed=False), ask=refuse_homing) as session:
        carriage = session.instrument.bench.carriage
        position_m = carriage.position_m()
        with pytest.raises(Stopped):
            do(session, "scan")
        assert "Check that its way is clear" in requests[-1]
        assert (carriage.homed, carriage.position_m()) == (False, position_m)


@pytest.mark.parametrize("error_m", [0, 1e-3])
def test_numerical_focus_confirms_the_distance_or_shows_the_disagreement(error_m):
    profile = known_profile()
    calibration = replace(profile.calibration, focus_position_m=7.43e-3 + error_m)
    with sitting(replace(profile, calibration=calibration)) as session:
        finding = do(session, "distance", distance_m=8e-3)
        with pytest.raises(InputError, match=r"reaches distances from -\d.43 to 1\d.57 mm"):
            do(session, "distance", distance_m=20e-3)
    assert finding.values["numerical_distance_m"] == pytest.approx(8e-3 + error_m, rel=0.02)
    assert ("disagree" in finding.warning) == bool(error_m)
    assert session.profile.rig.distance_m == 8e-3


def test_a_sample_that_cannot_check_the_distance_leaves_the_stages_value_with_a_warning(monkeypatch):
    with sitting(known_profile(shape=SMALL)) as session:
        with_sample(session, "empty", monkeypatch)
        assert do(session, "distance", distance_m=6e-3).warning
    assert session.profile.rig.distance_m == 6e-3


def test_without_a_stage_numerical_focus_sets_the_distance():
    profile = hidden_profile(distance_m=7e-3)
    with sitting(replace(profile, devices=replace(profile.devices, stage=None))) as session:
        assert STEPS["scan"].why_not(session)
        do(session, "colour", "distance")
    assert session.profile.rig.distance_m == pytest.approx(7e-3, rel=0.02)


def test_the_background_gives_the_arm_ratio_and_renews_a_stale_dark():
    with sitting(hidden_profile(True, shape=SMALL)) as session:
        do(session, "colour", "exposure")
        finding = do(session, "background")
        assert session.profile.calibration.stale(conditions_of(session.instrument)) == []
    assert session.profile.rig.reference_ratio == pytest.approx((0.8, 1.15), rel=0.005)
    assert finding.values["cos_arm_phase"] == pytest.approx(np.cos([1.1, -1.9]), abs=0.01)


@pytest.mark.parametrize("never_blocked", ["reference_arm_open", "object_arm_open"])
def test_the_background_notices_an_arm_that_was_not_blocked(never_blocked, monkeypatch):
    with sitting(known_profile(True, shape=SMALL)) as session:
        work = session.work_simulated_bench
        monkeypatch.setattr(
            session,
            "work_simulated_bench",
            lambda *scene: (work(*scene), setattr(session.instrument.bench, never_blocked, True)),
        )
        with pytest.raises(DuoHoloError, match="not blocked"):
            do(session, "background")


def test_the_background_notices_a_sample_left_in_view(monkeypatch):
    with sitting(known_profile(shape=SMALL)) as session:
        do(session, "distance", distance_m=5e-3)
        with_sample(session, "etched", monkeypatch)
        with pytest.raises(DuoHoloError, match="still in view"):
            do(session, "background")


def test_a_mono_camera_with_one_laser_needs_no_colour_step():
    profile = hidden_profile(shape=SMALL, wavelengths_m=(647e-9,), bayer_pattern="", claimed_pattern="")
    with sitting(
        replace(profile, devices=replace(profile.devices, lasers=profile.devices.lasers[:1]))
    ) as session:
        assert STEPS["colour"].why_not(session)
        do(session, "exposure", "dark", "scan", "background")
    assert session.profile.calibration.focus_position_m == pytest.approx(7.43e-3, abs=50e-6)


def test_a_known_length_gives_the_magnification():
    with sitting(known_profile(shape=SMALL)) as session:
        position_m = conditions_of(session.instrument).stage_position_m
        (picture,) = STEPS["magnification"].run(session).pictures
        assert conditions_of(session.instrument).stage_position_m == pytest.approx(position_m)
        middle = picture.values[picture.values.shape[0] // 2]
        assert middle.min() < 0.2 * middle.max(), "the target's bars are in focus"
        set_magnification(session, 400, 100e-6)
        assert session.profile.rig.magnification == pytest.approx(22)
        set_magnification(session, 400, 10e-6)
        assert "check the length" in session.profile.calibration.steps["magnification"].warning
        with pytest.raises(InputError, match="at least 20 pixels"):
            set_magnification(session, 5, 1e-6)
