"""Commands that lack memory, disk space or rights, or that meet files which they must not misuse."""

import errno
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pypdf
import pytest
import torch

from recon import memory, methods
from recon.capture import Capture, Frame
from recon.files.capture_file import read_capture, read_contents, read_result, write_capture
from recon.files.opening import open_capture
from recon.files.rig_file import write_rig
from recon.files.studies import write_history
from recon.measure.plan import History, Plan
from recon.measure.shapes import Zone
from tests.cli.running import *  # noqa: F403
from tests.files.samples import MONO_RIG, bar_m, make_capture, make_result, speckle

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's names, limits or allocator")


@pytest.fixture(autouse=True)
def saved(tmp_path):
    write_capture(tmp_path / "a.h5", make_capture(), [make_result(bar_m())])


def test_a_rig_file_moves_frames_that_a_stage_placed(duoholo):
    frames = (Frame(speckle(), 2.1e-3), Frame(speckle(seed=1), 3.1e-3))
    write_capture("staged.h5", Capture(MONO_RIG, frames))
    write_rig("same.toml", replace(MONO_RIG, magnification=10))
    write_rig("further.toml", replace(MONO_RIG, distance_m=2.5e-3))
    assert open_capture("staged.h5", "further.toml").distances_m == pytest.approx((2.5e-3, 3.5e-3))
    duoholo("reconstruct staged.h5 --method backprop --rig further.toml")
    assert "stands: 2.1 mm" in duoholo("reconstruct staged.h5 --method backprop --rig same.toml").err
    assert [read_result("staged.h5", n).rig.distance_m for n in (0, 1)] == pytest.approx([2.5e-3, 2.1e-3])
    assert read_capture("staged.h5").distances_m == (2.1e-3, 3.1e-3)


def test_a_result_without_its_lost_calibration_says_so(duoholo, tmp_path):
    write_capture("b.h5", Capture(MONO_RIG, (Frame(speckle()),), speckle(highest=9)), calibration_in=".")
    next(tmp_path.glob("dark-*.calibration")).unlink()
    assert "lacks its calibration (dark)" in duoholo("reconstruct b.h5 --method backprop").err
    assert "lacks its calibration (dark)" in read_result("b.h5").verdict


def test_a_profile_replaces_its_json_file_only_when_asked(duoholo, refused):
    Path("p.csv.json").write_text("mine")
    assert "p.csv.json already exists" in refused("profile a.h5 --from 0,9 --to 50,9 --out p.csv")
    duoholo("profile a.h5 --from 0,9 --to 50,9 --out p.csv --overwrite")
    assert "wafer" in Path("p.csv.json").read_text()


@on_linux
def test_a_pdf_that_the_disk_cannot_take_is_refused(refused):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        sentence = refused("export a.h5 --to map.pdf")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "map.pdf could not be saved (file too large)" in sentence


@pytest.mark.parametrize("line", ["measure shut", "measure shut/a.h5 --save", "batch shut", "batch shut/in"])
def test_a_folder_without_rights_is_named(refused, monkeypatch, line):
    """Root may read anything, so the system's refusal is played."""

    def guarded(call, shut):
        def guard(path, *args, **options):
            if shut(str(path)):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
            return call(path, *args, **options)

        return guard

    Path("shut").mkdir()
    monkeypatch.setattr(Path, "stat", guarded(Path.stat, lambda name: name.startswith(f"shut{os.sep}")))
    monkeypatch.setattr(Path, "iterdir", guarded(Path.iterdir, "shut".__eq__))
    sentence = refused(line).lower()
    assert "permission denied" in sentence and "shut" in sentence


@on_linux
def test_a_report_takes_names_that_are_not_utf_8(duoholo):
    name = os.fsdecode(b"caf\xe9")
    write_capture(f"{name}.h5", make_capture(name=name), [make_result(bar_m())])
    write_history(f"{name}.h5", 0, History(Plan().adding("region", Zone(5, 5, 20, 20)).renaming(0, name)))
    duoholo(f"report {name}.h5 --out {name}.pdf")
    assert "caf?" in pypdf.PdfReader(f"{name}.pdf").pages[0].extract_text()


def test_a_solve_that_cannot_fit_is_refused_with_a_region_that_does(duoholo, refused, monkeypatch):
    write_capture("large.h5", Capture(MONO_RIG, (Frame(speckle(shape=(1500, 2000))),)))
    monkeypatch.setattr(memory, "room_bytes", lambda: 0.6e9)
    sentence = refused("reconstruct large.h5 --method backprop --device cpu")
    assert re.search(r"needs about 0\.\d GB of memory .* 0\.6 GB are free", sentence)
    region = re.search(r"\d+,\d+,\d+,\d+", sentence)[0]
    duoholo(f"reconstruct large.h5 --method backprop --device cpu --region {region}")
    assert len(read_contents("large.h5").results) == 1


@pytest.mark.parametrize("command", ["reconstruct --method backprop", "focus"])
def test_memory_that_runs_out_all_the_same_gets_a_sentence(refused, monkeypatch, command):
    for module in (methods.__name__, "recon.focus"):
        monkeypatch.setattr(f"{module}.observe", lambda *_: torch.empty(2**50))
    assert "ran out of memory" in refused(f"{command} a.h5 --device cpu")


@on_linux
def test_only_the_program_tunes_its_process():
    script = """
import ctypes, os, sys
libraries, load, before = [], ctypes.CDLL, dict(os.environ)
ctypes.CDLL = lambda name, *rest: libraries.append(name) or load(name, *rest)
import recon, app.cli
recon.Settings()
assert dict(os.environ) == before and None not in libraries
sys.argv = ["duoholo", "info", "nothing.h5"]
app.cli.main()
assert "GOMP_SPINCOUNT" in os.environ and None in libraries
"""
    untuned = {name: value for name, value in os.environ.items() if name != "GOMP_SPINCOUNT"}
    subprocess.run([sys.executable, "-c", script], env=untuned, check=True)
