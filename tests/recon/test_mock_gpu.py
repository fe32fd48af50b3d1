"""The code that only a GPU runs, on a mock of one. `python -m benchmarks gpu` is for a real card."""

import numpy as np
import pytest
import torch

import recon
from recon.compute import replay
from recon.compute.replay import Repeated
from recon.preview import Preview
from recon.settings import Settings
from tests.papers.scenes import save_prior
from tests.recon.mock_gpu import GPU, BrokenRule, MockGpu
from tests.recon.scenes import GEOMETRIES, dome, plateau, rms_nm, scene, scene_of

SHAPE = 64, 96
TRUTH_NM = dome(SHAPE, (32, 26), 16, 200) + plateau(SHAPE, (16, 48), (54, 82), 180)


@pytest.fixture
def gpu(monkeypatch):
    mock = MockGpu()
    mock.install(monkeypatch)
    monkeypatch.setattr(replay, "_recorders", replay._Recorders())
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
    assert replay.has_recorded()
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
