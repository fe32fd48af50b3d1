"""Each flaw of the simulated rig has the size and the sign that its calibration states."""

import numpy as np
import pytest
from numpy.polynomial import legendre
from scipy import ndimage

from drivers.setup import SIMULATED_FLAWS, BenchSetup, Devices
from drivers.simulated import Bench, sensor, simulate_capture
from recon.optics import WAVEFRONT_DEGREE

SIDE = 128
SEEDS = pytest.mark.parametrize("seed", [1, 2])


def bench_with(*flaws, seed=1, **fields):
    usual = {"sample": "etched", "shape": (SIDE, SIDE), "distance_m": 5e-3, "bayer_pattern": ""}
    return Bench(BenchSetup(flaws=flaws, flaw_seed=seed, **usual | fields))


def light(bench, laser=0, distance_m=5e-3, frames=8):
    bench.lasers_on = [laser == 0, laser == 1]
    return np.mean([bench.expose(distance_m) for _ in range(frames)], axis=0) - sensor.BLACK_LEVEL


def motion(moved, still):
    """Return the shift down and across, and the stretch, that turn one picture into the other."""
    dy, dx = (
        np.fft.ifft(2j * np.pi * f * np.fft.fft(moved + still, axis=axis), axis=axis).real / 2
        for axis, f in enumerate([np.fft.fftfreq(SIDE)[:, None], np.fft.fftfreq(SIDE)])
    )
    y, x = np.indices(still.shape) - (SIDE - 1) / 2
    design = np.stack([dy, dx, y * dy + x * dx], axis=-1)[12:-12, 12:-12].reshape(-1, 3)
    return np.linalg.lstsq(design, (still - moved)[12:-12, 12:-12].ravel())[0]


@SEEDS
def test_the_shorter_colour_is_further_shifted_and_larger_as_stated(seed):
    bench, ideal = bench_with("colour", seed=seed), bench_with()
    optics = bench.true_rig().optics
    *shift_px, scale = motion(light(bench, 1), light(ideal, 1, 5e-3 + optics.colour_focus_m.values[0]))
    assert shift_px == pytest.approx(optics.colour_shift_px.values, abs=0.02)
    assert scale == pytest.approx(optics.colour_scale.values[0], abs=4e-4)
    assert motion(light(bench), light(ideal)) == pytest.approx([0, 0, 0], abs=0.005)


@SEEDS
def test_the_picture_walks_as_the_distance_grows(seed):
    bench = bench_with("walk", seed=seed)
    walked_px = motion(light(bench, 0, 8e-3), light(bench_with(), 0, 8e-3))[:2]
    assert walked_px / 3e-3 == pytest.approx(bench.true_rig().optics.walk_px_per_m.values, rel=0.05)


@SEEDS
@pytest.mark.parametrize("cycles", [(0, 20), (20, 0), (15, -15), (12, 12)])
def test_a_weak_grating_shows_the_pupils_phase_and_the_blur(seed, cycles):
    fy, fx = np.array(cycles) / SIDE

    def grating(y, x, shape):
        return np.float32(10e-9 * np.cos(2 * np.pi * (fy * y + fx * x))), 1.0

    setup = bench_with("pupil", "blur", seed=seed).setup
    bench = Bench(setup, grating)
    optics, (y, x) = bench.true_rig().optics, np.indices(setup.shape) - (SIDE - 1) / 2
    contrast = light(bench) / light(bench_with(sample="empty")) - 1
    found = 2 * np.mean(contrast * np.exp(-2j * np.pi * (fy * y + fx * x)))

    v, u = np.array([fy, fx]) / 5.5e-6 / (0.55 / 20 / 647e-9)
    r2, (spherical, straight, oblique, across, down) = u**2 + v**2, optics.aberrations_waves.values
    even = 13.4 * spherical * r2**2 + 2.45 * straight * (u**2 - v**2) + 4.9 * oblique * u * v
    even_rad, odd_rad = 2 * np.pi * 550 / 647 * np.array([even, 8.5 * r2 * (across * u + down * v)])
    defocus_rad = -np.pi * 647e-9 * 5e-3 * (fy**2 + fx**2) / 5.5e-6**2
    kept = np.exp(-2 * np.pi**2 * (optics.blur_px2.values[0] + 1 / 16) * (fy**2 + fx**2))
    expected = -2 * (2 * np.pi * 10 / 647) * np.sin(defocus_rad + even_rad) * np.exp(1j * odd_rad) * kept
    assert abs(found - expected) < 1e-3  # of up to 0.19


def test_the_sensor_bends_as_stated_and_has_hot_pixels():
    bench = bench_with("sensor", sample="empty", shape=(200, 200))
    dim = np.median(light(bench)) / 4095
    bench.exposure_s *= 2.5
    (b,) = bench.true_rig().optics.nonlinearity.values
    s = 2.5 * (1 - np.sqrt(1 - 4 * b * dim)) / (2 * b)
    assert b > 0.03
    assert np.median(light(bench)) / 4095 == pytest.approx(s * (1 - b * s), rel=1e-3)
    assert np.count_nonzero(light(bench, laser=None) > 100) == 4


@SEEDS
def test_the_arm_has_the_stated_wavefront_and_visibility_and_drifts_unless_told_not_to(seed):
    bench = bench_with("arm", seed=seed, sample="empty", reference_ratio=(0.8, 1.0))
    bench.reference_arm_open = False
    optics, flat = bench.true_rig().optics, light(bench, 1)
    bench.reference_arm_open = True
    terms = np.zeros((WAVEFRONT_DEGREE + 1,) * 2)
    orders = [(j, total - j) for total in range(WAVEFRONT_DEGREE + 1) for j in range(total + 1)]
    terms[tuple(np.transpose(orders))] = np.reshape(optics.wavefront_rad.values, (2, -1))[1]
    axis = (np.arange(SIDE) + 0.5) * 2 / SIDE - 1
    wavefront = legendre.leggrid2d(axis, axis, terms).ravel()
    design = np.stack([np.cos(wavefront), np.sin(wavefront)], axis=1)

    def beat():
        cosine = ndimage.uniform_filter((light(bench, 1, frames=1) / flat - 2) / 2, 3).ravel()
        weights = np.linalg.lstsq(design, cosine)[0]
        assert np.std(cosine - design @ weights) < 0.04
        return complex(*weights)

    first = beat()
    assert abs(first) == pytest.approx(optics.visibility.values[1], abs=0.02)
    light(bench, frames=19)
    assert abs(np.angle(beat() / first)) == pytest.approx(20 * 0.02 * 647 / 485, abs=0.02)
    bench.change(arm_drift_rad=0.0)
    assert abs(np.angle(beat() / beat())) < 0.01
    bench.arm_touched = True
    assert abs(np.angle(beat() / beat())) > 0.2


def test_dust_and_cover_glass_stay_put_but_the_flat_does_not_take_them_out_wholly():
    capture = simulate_capture("empty", shape=(SIDE, SIDE), flaws=("dust", "power"), wavelengths_m=(647e-9,))
    clean = simulate_capture("empty", shape=(SIDE, SIDE), wavelengths_m=(647e-9,))
    red = np.s_[::2, ::2]
    dirt = ((capture.flat - capture.dark) / (clean.flat - clean.dark))[red].std()
    left, noise = (((c.frames[0].pixels - c.dark) / (c.flat - c.dark))[red] for c in (capture, clean))
    assert dirt > 0.015
    assert noise.std() < left.std() < np.hypot(noise.std(), dirt / 2)
    assert 1e-3 < abs(left.mean() - 1) < 0.04


def test_a_seed_fixes_the_flaws_and_a_rig_without_any_states_none():
    first, same, other = (bench_with(*SIMULATED_FLAWS, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.expose(), same.expose())
    assert first.true_rig() == same.true_rig() != other.true_rig()
    assert bench_with().true_rig().optics is None


@pytest.mark.parametrize("tables", [{}, {"bench": {"sample": "step"}}])
def test_a_simulated_rig_that_was_stored_without_flaws_gets_none(tables):
    assert Devices().bench.flaws == SIMULATED_FLAWS
    assert Devices.from_dict(tables).bench.flaws == ()
