"""The simulator against closed forms, since everything else is tested against the simulator."""

import numpy as np
import pytest
from scipy.special import fresnel

from drivers.setup import SIMULATED_SAMPLES, BenchSetup
from drivers.simulated import TARGET_PERIOD_PX, Bench, sensor, simulate_capture, true_thickness_m
from recon.capture import Frame
from recon.settings import Region
from tests.drivers.rigs.fixtures import eventually
from tests.drivers.rigs.scene import small_bench

RED_M, PITCH_M = 647e-9, 5.5e-6
MONO = {"wavelengths_m": (RED_M,), "bayer_pattern": ""}


def relative(capture, frame=0):
    return (capture.frames[frame].pixels - capture.dark) / (capture.flat - capture.dark)


def test_a_phase_step_diffracts_as_fresnel_says():
    thickness_m = np.zeros((200, 160))
    thickness_m[:, 50:110] = 100e-9
    capture = simulate_capture(thickness_m, distance_m=10e-3, also_at_m=[-10e-3], magnification=1.0, **MONO)
    x_m = ((np.arange(1600) + 0.5) / 10 - 80) * PITCH_M
    (sine_a, sine_b), (cosine_a, cosine_b) = fresnel(
        np.array([x_m - 30 * PITCH_M, x_m + 30 * PITCH_M]) * np.sqrt(2 / (RED_M * 10e-3))
    )
    slit = ((cosine_b - cosine_a) + 1j * (sine_b - sine_a)) / (1 + 1j)
    for frame, through_slit in enumerate((slit, slit.conj())):
        field = 1 + (np.exp(2j * np.pi * 100e-9 / RED_M) - 1) * through_slit
        expected = (abs(field) ** 2).reshape(160, 10).mean(axis=1)
        difference = relative(capture, frame).mean(axis=0) - expected
        assert np.sqrt(np.mean(difference**2)) < 0.05 * expected.std()


def test_the_lens_gathers_light_behind_it_and_spreads_it_in_front():
    capture = simulate_capture(shape=(256, 256), distance_m=5e-3, also_at_m=[-5e-3], **MONO)
    focal_length_m = (60 * PITCH_M) ** 2 / (2 * 800e-9)
    for frame, distance_m in enumerate(capture.distances_m):
        middle = relative(capture, frame)[108:148, 108:148].mean()
        assert middle == pytest.approx((1 - distance_m / focal_length_m) ** -2, rel=0.01)


def test_in_focus_a_step_shows_only_with_the_arm():
    fields = {"shape": (128, 128), "distance_m": 0.0, **MONO}
    inside = np.s_[50:78, 58:70]
    assert relative(simulate_capture("step", **fields))[inside].mean() == pytest.approx(1, abs=0.02)
    capture = simulate_capture("step", reference_ratio=(0.8,), reference_phase_rad=(0.5,), **fields)
    expected = 1 + 0.8**2 + 2 * 0.8 * np.cos(2 * np.pi * 180e-9 / RED_M - 0.5)
    assert relative(capture)[inside].mean() == pytest.approx(expected, rel=0.02)


def test_each_arm_can_be_blocked():
    bench = small_bench(sample="empty", reference_ratio=(0.5,), reference_phase_rad=(1.0,), **MONO)
    levels = {}
    for arms in ((True, True), (True, False), (False, True), (False, False)):
        bench.object_arm_open, bench.reference_arm_open = arms
        levels[arms] = bench.expose().mean() - sensor.BLACK_LEVEL
    shares = np.array(list(levels.values())) / levels[True, False]
    assert shares == pytest.approx([1.25 + np.cos(1.0), 1, 0.25, 0], abs=0.002)


@pytest.mark.parametrize("pattern", ["RGGB", "BGGR", "GRBG", "GBRG"])
def test_each_laser_shows_its_crosstalk_in_the_bayer_order(pattern):
    crosstalk = ((1.0, 0.2, 0.1), (0.03, 0.6, 0.8))
    bench = small_bench(sample="empty", bayer_pattern=pattern, crosstalk=crosstalk, shape=(128, 128))
    for laser, responses in enumerate(crosstalk):
        bench.lasers_on = [laser == 0, laser == 1]
        sites = bench.expose().reshape(64, 2, 64, 2).mean(axis=(0, 2)).ravel() - sensor.BLACK_LEVEL
        expected = np.array([responses["RGB".index(colour)] for colour in pattern])
        assert sites / sites.max() == pytest.approx(expected / expected.max(), abs=0.003)


def test_noise_is_shot_plus_read_noise_and_bright_pixels_clip():
    bench = small_bench(sample="empty", shape=(200, 200), **MONO)
    for bench.exposure_s in (1e-4, 5e-3):
        first, second = bench.expose().astype(float), bench.expose()
        electrons = (first.mean() - 60) * 3.2
        assert np.var(first - second) / 2 * 3.2**2 == pytest.approx(electrons + 13**2, rel=0.03)
    assert first.min() < 0.9 * np.median(first)  # the beam is uneven
    bench.exposure_s = 0.1
    assert (bench.expose() == 4095).all()


def test_the_samples_are_what_they_are_called():
    truths = {name: true_thickness_m(name) for name in SIMULATED_SAMPLES}
    assert truths["lens"].max() == pytest.approx(800e-9, rel=1e-3)
    assert np.count_nonzero(truths["lens"][256]) == 120
    assert np.count_nonzero(truths["step"][256] == np.float32(180e-9)) == 60
    assert {300, 700, 1100, 1500} < set(np.rint(truths["terraces"].ravel() * 1e9))
    assert 0.9e-6 < truths["cells"].max() < 1.6e-6
    assert not (truths["target"].any() or truths["empty"].any())
    bars = relative(simulate_capture("target", shape=(64, 256), distance_m=0.0, **MONO))[32, 64:192]
    assert 128 / np.argmax(abs(np.fft.rfft(bars - bars.mean()))) == TARGET_PERIOD_PX


def test_frames_follow_the_stage_through_the_hidden_offset_and_direction():
    fields = {"shape": (64, 64), "distance_m": 3e-3}
    bench = Bench(BenchSetup(focus_position_m=17.3e-3, stage_direction=-1, **fields))
    assert bench.carriage.position_m() == pytest.approx(14.3e-3)
    pixels = bench.expose()
    assert pixels == pytest.approx(simulate_capture(**fields).frames[0].pixels, abs=1)
    capture = bench.capture_of(
        [Frame(pixels, stage_position_m=14.3e-3), Frame(pixels, stage_position_m=18.3e-3)]
    )
    assert capture.simulated
    assert (capture.rig.distance_m, *capture.distances_m) == pytest.approx((3e-3, 3e-3, -1e-3))


def test_the_hologram_and_the_truth_move_together():
    bench = small_bench(distance_m=1e-3, **MONO)
    before = relative(bench.capture_of([Frame(bench.expose())])), bench.true_thickness_m()
    bench.change(offset_px=(4, -10))
    after = relative(bench.capture_of([Frame(bench.expose())])), bench.true_thickness_m()
    assert np.corrcoef(before[0][:-4, 10:].ravel(), after[0][4:, :-10].ravel())[0, 1] > 0.98
    assert before[1][:-4, 10:] == pytest.approx(after[1][4:, :-10], abs=1e-12)
    bench.change(speed_px_per_s=50.0)
    start = bench.true_thickness_m()
    eventually(lambda: not np.array_equal(bench.true_thickness_m(), start))


def test_the_ready_made_calibration_follows_exposure_gain_and_region():
    bench = small_bench(sample="empty", shape=(65, 97), reference_ratio=(1.0, 0.7))
    bench.exposure_s, bench.gain_db, bench.region = 2e-3, 3.0, Region(10, 4, 51, 33)
    capture = bench.capture_of([Frame(bench.expose())])
    assert capture.shape == capture.dark.shape == capture.flat.shape == (33, 51)
    assert capture.frames[0].pixels.mean() == pytest.approx(capture.background.mean(), rel=0.005)


def test_a_seed_fixes_the_noise():
    first, same, other = (simulate_capture(shape=(32, 32), seed=seed).frames[0].pixels for seed in (1, 1, 2))
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other)
