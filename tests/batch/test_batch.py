import os
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas
import pytest
import tifffile

from app.batch.jobs import Batch
from app.batch.run import run_batch
from app.batch.workers import cluster_workers, local_devices, local_workers
from recon.files.capture_file import read_capture, read_contents, read_result, write_capture
from recon.files.rig_file import write_rig
from recon.settings import Settings
from tests.batch import solvers
from tests.cli.running import *  # noqa: F403
from tests.files.samples import MONO_RIG, SHAPE, make_capture, speckle

ROOT = Path(__file__).parents[2]


@pytest.fixture
def lapse(tmp_path):
    (folder := tmp_path / "lapse").mkdir()
    for number in range(6):
        write_capture(folder / f"{number}.h5", make_capture(number, notes=str(tmp_path / "died")))
    return folder


def outcomes(folder, workers, settings=None):
    batch = Batch(folder)
    jobs = batch.jobs(batch.files(print), print)
    return (outcome for _, outcome in run_batch(jobs, settings or Settings(), workers))


def test_a_folder_of_images_survives_a_bad_file_and_resumes(duoholo, tmp_path):
    (tmp_path / "in").mkdir()
    write_rig("rig.toml", MONO_RIG)
    for seed, name in enumerate(["a.tif", "=b.TIF", "flat.tif"]):
        tifffile.imwrite(f"in/{name}", speckle(seed=seed))
    np.save("in/a.npy", speckle(seed=7))
    tifffile.imwrite("in/stack.tif", speckle(shape=(2, *SHAPE)))
    Path("in/0.png").write_text("no picture")
    line = "batch in --rig rig.toml --flat in/flat.tif --method backprop"
    assert "5 solved, 0 done before, 1 failed." in duoholo(line, status=1).out
    summary = pandas.read_csv("in/results/batch-summary.csv", index_col="hologram")
    assert "damaged" in summary.loc["0.png", "message"]
    assert summary.loc[["a.tif", "a.npy", "'=b.TIF"], "saved_in"].tolist() == [
        "a.tif.h5",
        "a.npy.h5",
        "'=b.h5",
    ]
    second_page = read_capture(Path("in/results", summary.loc["stack.tif page 2", "saved_in"]))
    np.testing.assert_array_equal(second_page.frames[0].pixels, speckle(shape=(2, *SHAPE))[1])

    Path("in/0.png").unlink()
    assert "0 solved, 5 done before, 0 failed." in duoholo(line).out
    assert "5 solved" in duoholo(f"{line} --seed 1").out
    tifffile.imwrite("in/a.tif", speckle(seed=9))
    assert "4 done before, 1 failed" in duoholo(line, status=1).out
    assert "1 solved, 4 done before" in duoholo(f"{line} --overwrite").out


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_in_an_old_encoding_does_not_cost_the_summary(duoholo):
    write_rig("rig.toml", MONO_RIG)
    np.save(os.fsdecode("5µm.npy".encode("latin-1")), speckle())
    for summary in ("a.csv", "a.xlsx"):
        duoholo(f"batch . --rig rig.toml --method backprop --summary {summary}")
    assert pandas.read_csv("a.csv")["hologram"].tolist() == ["5?m.npy"]
    with ZipFile("a.xlsx") as book:
        assert b"5?m.npy" in book.read("xl/sharedStrings.xml")


def test_what_would_fail_every_file_is_said_once(refused, lapse, tmp_path):
    (tmp_path / "empty").mkdir()
    np.save("a.npy", speckle())
    assert "does not exist" in refused("batch gone")
    assert "holds no holograms" in refused("batch empty")
    assert "--rig" in refused("batch a.npy")
    assert "gone.tif does not exist" in refused("batch lapse --dark gone.tif")
    assert "abacus" in refused("batch lapse --device abacus")


def test_a_stopped_time_lapse_goes_on_where_it_was(lapse):
    with local_workers([None], solvers.instant) as workers:
        with closing(outcomes(lapse, workers)) as first:
            assert [next(first).hologram for _ in range(2)] == ["0.h5", "1.h5"]
        assert [one.status for one in outcomes(lapse, workers)] == ["done before"] * 2 + ["solved"] * 4
    assert [len(read_contents(path).results) for path in lapse.iterdir()] == [1] * 6


def test_every_gpu_is_listed(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 3)
    monkeypatch.setattr("app.gpu_check.prepare_device", lambda name: None)
    assert local_devices(None) == local_devices("cuda") == ["cuda:0", "cuda:1", "cuda:2"]
    assert local_devices("cuda:0,cuda:2") == ["cuda:0", "cuda:2"]


def test_each_device_gets_a_process_and_a_crash_costs_one_hologram(lapse):
    with local_workers(["cuda:0", "cuda:1"], solvers.dies_once_on_frame_2) as workers:
        failed = [one.hologram for one in outcomes(lapse, workers) if one.status != "solved"]
    assert failed == ["2.h5"]
    first, second = (read_result(lapse / f"{number}.h5") for number in range(2))
    assert (first.settings.device, second.settings.device) == ("cuda:0", "cuda:1")
    assert first.details["process"] != second.details["process"]


def test_a_cluster_finishes_although_a_worker_is_killed_midway(lapse, tmp_path):
    distributed = pytest.importorskip("distributed")

    def start(*words):
        command = [sys.executable, "-m", "distributed.cli." + words[0], *words[1:]]
        process = stack.enter_context(subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL))
        stack.callback(process.kill)
        return process

    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", str(tmp_path / "scheduler.json")]
    with ExitStack() as stack:
        start("dask_scheduler", "--port", "0", *local)
        alone = ["--no-nanny", "--nthreads", "1", "--local-directory", str(tmp_path)]
        processes = [start("dask_worker", *alone, *local) for _ in range(2)]
        with distributed.Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        with cluster_workers(address, solvers.dies_once_on_frame_2) as workers:
            assert [one.status for one in outcomes(lapse, workers)] == ["solved"] * 6
        assert (tmp_path / "died").exists()
        assert [process.poll() for process in processes].count(None) == 1
    assert [read_result(lapse / f"{n}.h5").details["frame"] for n in range(6)] == list(range(6))
