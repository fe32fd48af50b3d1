import numpy as np
import pytest
import torch

from drivers.simulated import simulate_capture
from drivers.simulated.bench import true_thickness_m
from recon.errors import InputError
from recon.methods import estimate_seconds, reconstruct, solve
from recon.settings import Settings
from recon.solvers.didh_net import published
from recon.solvers.didh_net.decoder import Decoder

SHAPE = (160, 160)


@pytest.mark.parametrize("reference_ratio", [(), (1.0, 1.0)])
def test_a_180_nm_step_measures_180_nm(reference_ratio):
    capture = simulate_capture("step", shape=SHAPE, reference_ratio=reference_ratio)
    result = reconstruct(capture, Settings("didh-net"))
    assert result.optical_thickness_m[50:110, 70:90].mean() == pytest.approx(180e-9, abs=5e-9)


def test_an_800_nm_lens_is_found_although_its_phase_wraps():
    result = reconstruct(simulate_capture("lens", shape=(256, 256)), Settings("didh-net", sample="phase"))
    assert np.std(result.optical_thickness_m - true_thickness_m("lens", shape=(256, 256))) < 12e-9


def test_the_decoder_lowers_the_misfit_and_follows_its_seed():
    capture = simulate_capture("cells", shape=(80, 96), distance_m=5e-3)
    first, again, other = (reconstruct(capture, Settings("didh-net", seed=seed)) for seed in (1, 1, 2))
    assert first.misfit < first.details["misfit_of_the_start"]
    assert np.array_equal(first.optical_thickness_m, again.optical_thickness_m)
    assert not np.array_equal(first.optical_thickness_m, other.optical_thickness_m)


def test_dark_bars_are_found_as_absorption():
    result = reconstruct(simulate_capture("target", shape=SHAPE), Settings("didh-net"))
    assert result.intensity[:, 50:110, 78:82].max() < 0.1
    assert result.intensity[:, :16].mean() == pytest.approx(1, abs=0.05)


def test_the_paper_s_decoder_has_128_channels_and_five_doublings():
    decoder = Decoder((70, 100), published.CHANNELS, published.DOUBLINGS, 1, torch.Generator())
    assert decoder().shape == (1, 70, 100)
    assert decoder.code.shape == (1, 128, 3, 4)
    assert sum(weights.numel() for weights in decoder.parameters()) == 6 * (128 * 128 + 2 * 128) + 128


def test_the_paper_preset_finds_each_colour_s_phase_and_can_be_stopped_early():
    y, x = np.mgrid[:64, :64] - 32
    thickness_m = 150e-9 * np.exp(-(y**2 + x**2) / 60)
    reports = []
    settings = Settings("didh-net", "paper")
    reports.extend(solve(simulate_capture(thickness_m), settings, should_finish=lambda: len(reports) > 600))
    result = reports[-1].result
    assert reports[-2].fraction == pytest.approx(150 / 7000, rel=0.02)
    for phase, wavelength_m in zip(result.phase_rad, result.rig.wavelengths_m, strict=True):
        assert phase[32, 32] - np.median(phase) == pytest.approx(2 * np.pi * 150e-9 / wavelength_m, rel=0.2)
    assert result.optical_thickness_m[30:35, 30:35].mean() == pytest.approx(140e-9, abs=60e-9)


def test_the_paper_preset_refuses_an_absorbing_sample():
    with pytest.raises(InputError, match="only phase"):
        reconstruct(simulate_capture(shape=(64, 64)), Settings("didh-net", "paper", "absorbing"))


def test_the_time_of_either_preset_can_be_told_beforehand():
    capture = simulate_capture(shape=(64, 64))
    assert all(0 < estimate_seconds(capture, Settings("didh-net", p)) < np.inf for p in ("default", "paper"))


def test_an_absorber_that_also_delays_is_not_blotched_for_being_called_absorbing():
    y, x = np.mgrid[:96, :96] - 48
    disc = np.hypot(y, x) < 7
    capture = simulate_capture(
        120e-9 * disc, amplitude=1 - 0.4 * disc, wavelengths_m=(647e-9,), bayer_pattern=""
    )
    result = reconstruct(capture, Settings("didh-net", sample="absorbing"))
    assert result.details["fitted_as"] == "mixed"
    assert result.intensity[0][np.hypot(y, x) > 12].std() < 0.02
