"""The ladder of exposures, the fit of the optics and the drifting fringes, and what outlives a change."""

from dataclasses import replace

import numpy as np
import pytest

from app.calibration.conditions import conditions_of
from app.calibration.record import STANDARD, Finding
from app.calibration.steps import fringes
from app.calibration.steps.linearity import fit_bend
from app.calibration.steps.magnification import set_magnification
from app.calibration.steps.optics import scan_distances_m
from app.profiles import load_profile, make_capture, save_profile, simulated_profile
from app.profiles.store import profile_file
from drivers.errors import Stopped
from drivers.setup import SIMULATED_FLAWS, BenchSetup, CameraSetup, Devices, StageSetup
from recon.calibration import NoDrift, PoorTarget
from recon.calibration.findings import pupil_waves
from recon.errors import DuoHoloError
from recon.settings import Region
from tests.calibration.rigs import do, hidden_profile, sitting, with_sample

FLAWED = {"flaws": SIMULATED_FLAWS, "shape": (128, 128), "distance_m": 6e-3, "frame_rate_hz": 1e3}


def flawed_profile(arm=False, **bench):
    return simulated_profile(hidden_profile(arm, **FLAWED | bench).devices, "Flawed")


@pytest.mark.parametrize(("arm", "flaws"), [(False, SIMULATED_FLAWS), (True, SIMULATED_FLAWS), (False, ())])
def test_the_ladder_finds_the_bend_and_brings_the_exposure_back(arm, flaws):
    with sitting(hidden_profile(arm, **FLAWED | {"flaws": flaws, "flaw_seed": 3 + arm})) as session:
        do(session, "linearity")
        bench = session.instrument.bench
        assert bench.exposure_s == 5e-3
    found, truth = session.profile.rig.optics.nonlinearity, bench.true_rig().optics
    assert found.uncertainty < 0.003
    assert found.values == pytest.approx(
        truth.nonlinearity.values if flaws else (0,), abs=3 * found.uncertainty
    )


def test_a_stop_on_the_ladder_brings_the_exposure_back():
    profile = flawed_profile()
    with sitting(profile) as session, pytest.raises(Stopped):
        session.report = lambda share, *_: share > 0.1 and session.stop()
        do(session, "linearity")
    assert (session.instrument.bench.exposure_s, session.profile) == (5e-3, profile)


def test_drift_and_an_offset_are_no_bend_but_flicker_and_gamma_are_refused():
    exposures_s = np.tile(np.r_[1:9, 8:0:-1], 2) * 1e-3
    light = 100 * (exposures_s + 40e-6) * np.linspace(0.97, 1.03, 32)
    assert fit_bend(exposures_s, light * (1 - 0.05 * light))[0].values == pytest.approx([0.05], abs=0.002)
    with pytest.raises(DuoHoloError, match="unsteady"):
        fit_bend(exposures_s, light * np.random.default_rng(0).normal(1, 0.05, 32))
    with pytest.raises(DuoHoloError, match="gamma"):
        fit_bend(exposures_s, light**0.45)
    with pytest.raises(DuoHoloError, match="auto gain"):
        fit_bend(exposures_s, np.full(32, 0.5))


@pytest.mark.parametrize(
    ("working_mm", "reach_mm", "expected_mm"),
    [
        (10, (-12, 13), [-4, -2, 2, 4, 7, 10, 12]),
        (-10, (3, -10), [-10, -7, -4, -2, 2, 3]),
        (10, (-0.5, 24.5), [2, 4, 5.5, 7, 8.5, 10, 12]),
        (2, (-12, 13), [-2.69, -1.35, 2, 2.69, 4.71, 6.73, 8.08]),
    ],
    ids=["usual", "short travel", "one side", "short distance"],
)
def test_the_scans_frames_lie_on_both_sides_and_within_the_travel(working_mm, reach_mm, expected_mm):
    rig = replace(hidden_profile().rig, distance_m=working_mm / 1e3)
    assert np.multiply(scan_distances_m(rig, np.divide(reach_mm, 1e3)), 1e3) == pytest.approx(
        expected_mm, abs=0.01
    )


@pytest.mark.parametrize(
    ("sample", "cause"), [("empty", "field was empty"), ("target", "absorbs"), ("terraces", "thick")]
)
def test_a_poor_target_is_refused_with_the_cause_and_the_old_calibration_stays(sample, cause, monkeypatch):
    profile = flawed_profile()
    with sitting(profile) as session, pytest.raises(PoorTarget, match=cause):
        bench = session.instrument.bench
        hands = lambda wanted, *_: bench.change(sample=sample if wanted == "clear" else "empty")  # noqa: E731
        monkeypatch.setattr(session, "work_simulated_bench", hands)
        do(session, "optics")
    assert session.profile is profile
    assert bench.distance_m == pytest.approx(6e-3)


def test_a_target_that_moves_midway_is_refused():
    with sitting(flawed_profile()) as session, pytest.raises(PoorTarget, match="moved"):
        bench = session.instrument.bench
        session.report = lambda share, *_: 0.1 < share < 0.2 and bench.change(offset_px=(9, -14))
        do(session, "optics")


def test_a_target_left_in_view_never_becomes_the_flat(monkeypatch):
    with sitting(flawed_profile()) as session, pytest.raises(PoorTarget, match="still in view"):
        with_sample(session, "etched", monkeypatch)
        do(session, "optics")


@pytest.mark.parametrize("flaws", [SIMULATED_FLAWS, ()], ids=["flawed", "flawless"])
def test_an_arm_that_stands_still_is_nudged(flaws, monkeypatch):
    monkeypatch.setattr(fringes, "PATIENCE_S", 0.5)
    requests, profile = [], flawed_profile(True, arm_drift_rad=0.0, flaws=flaws)
    with sitting(profile, ask=requests.append) as session:
        do(session, "fringes")
        assert not session.instrument.bench.arm_touched
    assert "nudge" in requests[-1]
    truth = profile.rig.optics.visibility.values if flaws else (1, 1)
    found = session.profile.rig.optics.visibility  # a flat reference leaves it open, and says so
    assert found.values == pytest.approx(truth, abs=0.03 if flaws else 2 * found.uncertainty)


def test_fringes_that_do_not_move_even_then_are_refused(monkeypatch):
    monkeypatch.setattr(fringes, "PATIENCE_S", 0.2)
    profile = flawed_profile(True)
    with sitting(profile) as session, pytest.raises(NoDrift, match="both arms are open"):
        session.instrument.bench.reference_arm_open = False
        with_sample(session, "empty", monkeypatch)
        do(session, "fringes")
    assert session.profile is profile


COLOURS = {"colour_focus_m", "colour_shift_px", "colour_scale"}
ARM, STAGE = {"visibility", "wavefront_rad"}, {"walk_px_per_m", "distance_scale"}
OBJECTIVE = {*COLOURS, *ARM, "aberrations_waves", "blur_px2"}


@pytest.mark.parametrize(
    ("change", "dropped"),
    [
        ({"distance_m": 4e-3}, set()),
        ({"reference_ratio": (0.5, 0.5), "sensor_pitch_m": 5.5 * 1e-6}, set()),
        ({"reference_ratio": ()}, ARM),
        ({"magnification": 40}, OBJECTIVE),
        ({"numerical_aperture": None}, OBJECTIVE),
        ({"wavelengths_m": (633e-9, 485e-9)}, OBJECTIVE | {"distance_scale"}),
        ({"sensor_pitch_m": 11e-6}, OBJECTIVE | STAGE),
    ],
)
@pytest.mark.parametrize("from_a_form", [False, True])
def test_a_change_of_the_rig_drops_just_the_terms_that_rest_on_it(change, dropped, from_a_form):
    profile = flawed_profile(True, shape=(32, 32))
    steps = {STANDARD: Finding("It passed.")}
    profile = replace(profile, calibration=replace(profile.calibration, steps=steps))
    optics = profile.rig.optics
    changed = profile.with_rig(replace(profile.rig, **change, optics=None if from_a_form else optics))
    assert changed.rig.optics.measured == {k: v for k, v in optics.measured.items() if k not in dropped}
    assert (STANDARD in changed.calibration.steps) == (not dropped)


def test_another_stage_or_camera_drops_its_terms():
    real = Devices(CameraSetup("ueye", "41"), StageSetup("kdc101"), ())
    profile = replace(flawed_profile(shape=(32, 32)), devices=real)
    other_stage = profile.with_devices(replace(real, stage=StageSetup("kdc101", "27")))
    assert set(profile.rig.optics.measured) - set(other_stage.rig.optics.measured) == STAGE
    assert profile.with_devices(replace(real, camera=CameraSetup("ueye", "42"))).rig.optics is None


def test_a_crop_of_the_same_size_elsewhere_leaves_out_what_varies_over_the_field():
    profile = flawed_profile(True)
    save_profile(
        replace(profile, calibration=replace(profile.calibration, optics_crop=Region(2, 0, 128, 128)))
    )
    with sitting(profile) as session:
        frames, conditions = [session.frame()], conditions_of(session.instrument)
    assert make_capture(profile, frames, conditions).rig.optics == profile.rig.optics
    capture = make_capture(load_profile("Flawed"), frames, conditions)
    left_out = set(profile.rig.optics.measured) - set(capture.rig.optics.measured)
    assert left_out == {"colour_shift_px", "colour_scale", "wavefront_rad"}
    assert "another crop" in capture.metadata["calibration"]["stale"][0]


def test_measuring_the_magnification_keeps_the_pupils_phase_unless_it_is_another_objective():
    profile = flawed_profile(shape=(32, 32), magnification=20.0)
    with sitting(profile) as session:
        set_magnification(session, 400, 400 * 5.5e-6 / 21)
        # The pupil is now 20/21 as wide, so its edge lies where 20/21 of the old one did.
        new, old = pupil_waves(session.profile.rig, 41), pupil_waves(profile.rig, 43)
        assert new[20] == pytest.approx(old[21, 1:-1], abs=1e-3)
        set_magnification(session, 400, 55e-6)
    assert "measure them again" in session.profile.calibration.steps["magnification"].warning
    assert session.profile.rig.optics.aberrations_waves is None


def test_a_corrected_magnification_has_no_warning_and_keeps_the_optics():
    with sitting(flawed_profile(shape=(32, 32), magnification=20.0)) as session:
        for magnification in (210, 21):
            set_magnification(session, 400, 400 * 5.5e-6 / magnification)
    assert session.profile.calibration.steps["magnification"].warning == ""
    assert session.profile.rig.magnification == pytest.approx(21)
    assert session.profile.rig.optics.aberrations_waves is not None


def test_a_simulated_profile_of_format_1_stays_flawless():
    save_profile(simulated_profile(Devices(bench=BenchSetup(shape=(32, 32))), "Old"))
    path = profile_file("Old")
    lines = path.read_text("utf-8").replace("format_version = 2", "format_version = 1").splitlines()
    old = [line for line in lines if not line.startswith(("flaw", "arm_drift"))]
    assert len(lines) - len(old) == 3
    path.write_text("\n".join(old), "utf-8")
    profile = load_profile("Old")
    assert (profile.devices.bench, profile.rig.optics) == (BenchSetup(shape=(32, 32)), None)
    assert profile.with_devices(profile.devices).calibration is profile.calibration
