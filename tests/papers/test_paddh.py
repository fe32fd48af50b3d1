from dataclasses import replace

import numpy as np
import pytest
import torch

from drivers.simulated import simulate_capture
from recon.errors import DuoHoloError
from recon.methods import estimate_seconds, reconstruct, solve
from recon.settings import SAMPLES, Settings
from recon.solvers.paddh import published
from recon.solvers.paddh.priors import download, prior
from tests.papers.scenes import amplitude_error, save_prior, stained_discs


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_prior(tmp_path_factory.mktemp("prior"), num_train_timesteps=4)


@pytest.fixture(scope="module")
def real_prior():
    try:
        list(download.default_folder(str))
    except DuoHoloError as error:
        pytest.skip(str(error))


def test_the_real_prior_beats_total_variation(real_prior):
    capture, amplitude = stained_discs()
    paddh, cs = (reconstruct(capture, Settings(m, sample="absorbing")) for m in ("paddh", "cs"))
    assert amplitude_error(paddh, amplitude) < 0.9 * amplitude_error(cs, amplitude)
    assert paddh.details["prior"] == "google/ddpm-cifar10-32"


def test_the_real_prior_keeps_the_height_of_a_two_colour_step(real_prior):
    result = reconstruct(simulate_capture("step", shape=(88, 88), distance_m=6e-3), Settings("paddh"))
    assert result.optical_thickness_m[28:60, 39:49].mean() == pytest.approx(180e-9, abs=6e-9)


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("colours", [1, 2])
def test_any_sample_on_an_odd_frame_gives_maps_of_its_size(tiny, preset, sample, colours):
    wavelengths_m = (647e-9, 485e-9)[:colours]
    capture = simulate_capture("step", shape=(46, 70), distance_m=3e-3, wavelengths_m=wavelengths_m)
    reports = list(solve(capture, Settings("paddh", preset, sample, prior=tiny)))
    fractions, result = [report.fraction for report in reports], reports[-1].result
    assert fractions == sorted(fractions)
    assert result.intensity.shape == (colours, 46, 70)
    assert all(np.isfinite(m).all() for m in (result.optical_thickness_m, result.phase_rad, result.intensity))


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_grey_prior_takes_each_map_as_a_picture(tmp_path, preset):
    grey = save_prior(tmp_path, channels=1, pipeline=True, num_train_timesteps=4)
    result = reconstruct(stained_discs()[0], Settings("paddh", preset, prior=grey))
    assert np.isfinite(result.intensity).all()
    assert result.phase_rad.std() > 0


def test_repeats_give_the_mean_and_the_spread_of_consecutive_seeds(tiny):
    capture, settings = (
        simulate_capture("step", shape=(48, 48), distance_m=3e-3),
        Settings("paddh", prior=tiny),
    )
    singles = [reconstruct(capture, replace(settings, seed=seed)) for seed in (5, 6, 7)]
    together = reconstruct(capture, replace(settings, seed=5, repeats=3))
    intensities = [single.intensity for single in singles]
    assert not singles[0].spread
    assert together.intensity == pytest.approx(np.mean(intensities, 0), abs=1e-4)
    assert together.spread["intensity"] == pytest.approx(np.std(intensities, 0, ddof=1), abs=1e-4)
    thickness_spread_m = np.std([single.optical_thickness_m for single in singles], 0, ddof=1)
    assert together.spread["optical_thickness_m"].mean() == pytest.approx(thickness_spread_m.mean(), rel=0.3)
    assert together.spread["phase_rad"].shape == together.phase_rad.shape


def test_the_paper_s_correction_is_what_makes_the_sample_fit(tmp_path, monkeypatch):
    path = save_prior(tmp_path, num_train_timesteps=40, beta_end=0.01)
    capture, settings = stained_discs()[0], Settings("paddh", "paper", "absorbing", prior=path)
    corrected = reconstruct(capture, settings)
    monkeypatch.setattr(published, "RHO", 0)
    assert corrected.misfit < 0.75 * reconstruct(capture, settings).misfit


def test_the_gradient_through_the_network_does_not_depend_on_the_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(prior, "fastest_dtype", lambda device: torch.float32)
    settings = Settings(
        "paddh", "paper", "absorbing", device="cpu", prior=save_prior(tmp_path, num_train_timesteps=4)
    )
    whole = reconstruct(stained_discs()[0], settings)
    monkeypatch.setitem(prior._BATCH_PX, "cpu", 32**2)
    assert reconstruct(stained_discs()[0], settings).intensity == pytest.approx(whole.intensity, abs=1e-3)


def test_the_time_is_told_without_a_download_and_grows_with_the_work(tiny, monkeypatch):
    monkeypatch.delattr(download, "default_folder")
    capture = stained_discs()[0]
    once, thrice, paper = (
        estimate_seconds(capture, Settings("paddh", preset, "absorbing", repeats=repeats))
        for preset, repeats in (("default", 1), ("default", 3), ("paper", 1))
    )
    assert 0 < once < thrice < paper
    assert estimate_seconds(capture, Settings("paddh", prior=tiny)) > 0
