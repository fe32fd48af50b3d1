"""The code that only a GPU runs, on a mock of one. `python -m benchmarks gpu` is for a real card."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

import recon
from app import gpu_check
from app.batch.workers import local_devices
from app.cli import main
from app.pictures import Refocuser
from recon import methods
from recon.compute import replay
from recon.compute.default_device import set_default_device
from recon.compute.device import pick_device
from recon.compute.replay import Repeated
from recon.errors import InputError
from recon.preview import Preview
from recon.settings import Settings
from tests.files.samples import make_result
from tests.papers.scenes import save_prior
from tests.recon.mock_gpu import GPU, BrokenRule, MockGpu
from tests.recon.scenes import GEOMETRIES, dome, plateau, rms_nm, scene, scene_of

SHAPE = 64, 96
TRUTH_NM = dome(SHAPE, (32, 26), 16, 200) + plateau(SHAPE, (16, 48), (54, 82), 180)


@pytest.fixture
def gpu(monkeypatch):
    mock = MockGpu()
    mock.install(monkeypatch)
    with mock:
        yield mock


def test_the_mock_keeps_the_rules(gpu):
    count = torch.zeros(1, device=GPU)
    with pytest.raises(BrokenRule, match="both devices"):
        count + torch.zeros(1)
    with pytest.raises(BrokenRule, match="array"):
        count.numpy()
    with pytest.raises(BrokenRule, match="waits"):
        Repeated(lambda: bool(count > 0), GPU)()
    steps = [torch.ones(1, device=GPU)]
    repeat = Repeated(lambda: count.add_(steps[0]), GPU)
    repeat()
    repeat()
    assert (count.item(), gpu.replays) == (2, 1)
    steps.clear()
    with pytest.raises(BrokenRule, match="freed"):
        repeat()


def test_where_graphs_fail_the_steps_still_run(gpu, caplog):
    gpu.can_record, count = False, torch.zeros(1, device=GPU)
    for _ in range(2):
        repeat = Repeated(lambda: count.add_(1), GPU)
        for _ in range(3):
            repeat()
    assert (count.item(), gpu.replays) == (6, 0)
    assert len(caplog.records) == 1
    assert not replay.has_recorded()


@pytest.mark.parametrize(
    ("sample", "bench"),
    [("step", {"also_at_m": (1.5e-3,)}), ("lens", GEOMETRIES["arm"])],
    ids=["two frames", "arm"],
)
def test_joint_replays_graphs_and_agrees_with_the_cpu(gpu, sample, bench):
    capture, truth_nm = scene(sample, shape=(96, 96), distance_m=2e-3, **bench)
    there, here = recon.reconstruct(capture), recon.reconstruct(capture, Settings(device="cpu"))
    assert there.details["device"] == "cuda:0"
    assert gpu.replays > 400
    assert replay.has_recorded() and not gpu.graphs
    assert rms_nm(there, truth_nm) < 5
    assert np.percentile(abs(there.optical_thickness_m - here.optical_thickness_m), 95) < 2e-9


@pytest.mark.parametrize("method", ["backprop", "cs", "didh-net", "paddh"])
def test_every_other_method_agrees_with_the_cpu(gpu, method, tmp_path):
    prior = {"prior": str(save_prior(tmp_path))} if method == "paddh" else {}
    capture = scene_of(0 * TRUTH_NM, amplitude=1 - TRUTH_NM / 400, distance_m=2e-3)
    there, here = (
        recon.reconstruct(capture, Settings(method, sample="absorbing", device=device, **prior))
        for device in ("cuda", "cpu")
    )
    assert np.abs(there.intensity - here.intensity).mean() < 0.005


def test_the_preview_and_the_focus_agree_with_the_cpu(gpu):
    capture = scene("terraces")[0]
    there, here = (
        Preview(capture, device=name).field(capture.frames[0].pixels, 5e-3) for name in ("cuda", "cpu")
    )
    assert np.abs(there - here).max() < 1e-4
    assert recon.find_focus(capture).distance_m == pytest.approx(
        recon.find_focus(capture, device="cpu").distance_m
    )


@pytest.fixture
def small():
    return scene_of(TRUTH_NM, distance_m=2e-3)


def test_a_card_that_cannot_compute_is_tried_once_and_the_cpu_works(gpu, small, caplog):
    gpu.failure = torch.AcceleratorError("CUDA error: no kernel image is available\nand a page of advice")
    result = recon.reconstruct(small, Settings("backprop"))
    assert result.details["device"] == "cpu" and "GPU is not used" in result.verdict
    gpu.failure = BrokenRule("the card was tried again")
    assert local_devices(None) == ["cpu"]
    with pytest.raises(InputError, match=r"no kernel image is available\); update its driver"):
        pick_device("cuda")
    assert len(caplog.records) == 1


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (RuntimeError("cuFFT error: CUFFT_ALLOC_FAILED"), "ran out of memory"),
        (torch.AcceleratorError("CUDA error: out of memory"), "ran out of memory"),
        (RuntimeError("cuFFT error: CUFFT_INTERNAL_ERROR"), "reported an error"),
    ],
)
def test_the_cpu_takes_over_from_a_card_that_fails_in_a_solve(gpu, small, error, said):
    reports = recon.solve(small, Settings("backprop"))
    next(reports)
    assert 0.6 < gpu.fraction < 0.75  # of 4 GB, 3 are free
    gpu.failure = error
    *_, last = reports
    assert f"The GPU {said}, so the CPU took over." in last.result.verdict
    assert gpu.fraction == 1


def test_graphs_last_until_the_last_solve_ends(gpu):
    count = torch.zeros(1, device=GPU)
    with replay.recordings():
        (repeat := Repeated(lambda: count.add_(1), GPU))()
        with replay.recordings():
            Repeated(lambda: count.add_(1), GPU)()
        repeat()
        assert (count.item(), len(gpu.graphs)) == (3, 2)
    assert not gpu.graphs


def test_choosing_the_cpu_covers_the_preview_and_the_focus(gpu):
    capture = scene("terraces")[0]
    refocuser = Refocuser(capture, None)
    set_default_device("cpu")
    gpu.failure = BrokenRule("the card was used")
    assert refocuser.pictures(capture.frames[0].pixels, 5e-3, "phase")
    assert recon.find_focus(capture).distance_m == pytest.approx(capture.rig.distance_m, rel=0.05)


def test_the_doctor_finds_that_a_sound_card_agrees(gpu, capsys, monkeypatch):
    monkeypatch.setattr(gpu_check, "Settings", partial(Settings, "backprop"))  # joint is compared above
    assert main(["doctor", "--gpu"]) == 0
    assert "ok      GPU solve on cuda:0" in capsys.readouterr().out


@pytest.mark.parametrize(("off_nm", "device"), [(0, "cuda"), (50, "cpu"), (np.nan, "cpu")])
def test_the_first_use_checks_a_card_and_its_faults_are_remembered(gpu, monkeypatch, off_nm, device):
    """Its graphs are wrong, and without them it is `off_nm` from the CPU."""
    solves = []

    def reconstruct(capture, settings):
        solves.append(settings.device)
        error_nm = 0 if settings.device == "cpu" else off_nm if replay.without_graphs else 50
        result = make_result(details={"device": settings.device})
        return replace(result, optical_thickness_m=result.optical_thickness_m + error_nm * 1e-9)

    monkeypatch.setattr(methods, "reconstruct", reconstruct)
    for _ in range(2):
        gpu.install(monkeypatch)  # as in a new process
        gpu_check.prepare_device(None)
        assert (replay.without_graphs, pick_device(None).type) == ({0}, device)
        assert solves == ["cpu", "cuda:0", "cuda:0"]
