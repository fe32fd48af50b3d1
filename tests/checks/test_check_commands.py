"""The checks from the command line, on a simulated rig with all its flaws."""

import json
import shutil
from dataclasses import replace
from datetime import UTC
from pathlib import Path

import pytest
from pypdf import PdfReader

from app.profiles import load_profile, save_profile, simulated_profile
from drivers.setup import SIMULATED_FLAWS, BenchSetup, Devices
from recon.files.capture_file import read_capture, read_contents, write_capture
from tests.cli.running import *  # noqa: F403

BENCH = BenchSetup("step", (112, 112), 4e-3, flaws=SIMULATED_FLAWS, flaw_seed=5, stage_speedup=1e4)
LINE = "--step 12,56,100,56 --width 21"


@pytest.fixture(autouse=True)
def profile(private_home):
    save_profile(profile := simulated_profile(Devices(bench=BENCH)))
    return profile


@pytest.fixture(scope="module")
def solved_once():
    return {}


@pytest.fixture
def step_h5(duoholo, tmp_path, solved_once, tmp_path_factory):
    if not solved_once:
        solved_once["path"] = tmp_path_factory.mktemp("step") / "step.h5"
        for command in ("capture --out", "reconstruct"):
            duoholo(f"{command} {solved_once['path']}")
    return shutil.copy(solved_once["path"], tmp_path / "step.h5")


def test_verify_records_its_distances_and_agrees_unless_the_frames_show_another_sample(duoholo):
    found = json.loads(duoholo("check verify --record 3 --json").out)
    path = Path(found["files"][0])
    capture = read_capture(path)
    assert capture.distances_m == pytest.approx([4e-3, 3.4e-3, 2.8e-3], abs=1e-6)
    assert found["passed"]
    assert found["compared_share"] > 0.7
    assert found["difference_rms_nm"] < 3
    assert len(read_contents(path).results) == 1

    duoholo("capture --sample lens --out lens.h5")
    write_capture("mixed.h5", replace(capture, frames=read_capture("lens.h5").frames + capture.frames[1:]))
    assert not json.loads(duoholo("check verify mixed.h5 --json", status=3).out)["passed"]


def test_repeat_records_and_reads_each_capture(duoholo, step_h5):
    found = json.loads(duoholo(f"check repeat step.h5 --record 3 {LINE} --json").out)
    step = found["readings"][0]
    assert found["passed"]
    assert step["mean"] == pytest.approx(180, abs=2)
    assert 0 < step["standard_deviation"] < step["stated_uncertainty"] < 6
    table = duoholo(f"check repeat {' '.join(found['files'])} {LINE}").out
    assert f"{step['mean']:.1f}"[:-1] in table.splitlines()[1]
    assert [len(read_contents(path).results) for path in found["files"]] == [1, 1, 1]


def test_a_standards_dated_outcome_stays_in_the_profile_and_appears_in_reports(duoholo, step_h5):
    certificate = f"check standard step.h5 {LINE} --indices 1.5,1 --uncertainty 3 --name SN<7>"
    assert "SN<7> FAILED" in duoholo(f"{certificate} --height 400", status=3).out
    assert load_profile("Simulated rig").calibration.steps["standard"].warning
    assert "SN<7> passed" in duoholo(f"{certificate} --height 360").out
    for command in ("capture --out later.h5", "reconstruct later.h5 --method backprop"):
        duoholo(command)
    duoholo("report later.h5 --out later.pdf")
    text = " ".join(PdfReader("later.pdf").pages[0].extract_text().split())
    day = read_contents("step.h5").time.astimezone(UTC).date()
    assert f"Standard {day}, SN<7> passed: its height reads" in text


def test_a_standard_vouches_only_for_the_optics_that_it_was_captured_with(duoholo, refused, step_h5, profile):
    save_profile(profile.with_rig(replace(profile.rig, wavelengths_m=(633e-9, 485e-9))))
    command = f"check standard step.h5 {LINE} --optical 180 --uncertainty 2"
    assert "other optics" in refused(command)
    assert "passed" in duoholo(f"{command} --no-save").out
    assert "standard" not in load_profile("Simulated rig").calibration.steps


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("verify", "either a capture file or --record"),
        ("verify --record 6", "3 to 5 distances"),
        ("verify step.h5", "step.h5 has 1"),
        ("verify step.h5 --lasers-on", "need --record"),
        ("repeat step.h5", "more capture files or --record"),
        ("repeat step.h5 --record 2", "3 to 200"),
        ("repeat step.h5 step.h5 step.h5", "given twice"),
        ("standard step.h5 --optical 180 --uncertainty 1", "--step"),
        (f"standard step.h5 {LINE} --height 360 --uncertainty 1", "refractive indices"),
    ],
)
def test_a_check_that_cannot_be_made_says_why_and_changes_nothing(refused, step_h5, line, cause):
    assert cause in refused(f"check {line}")
