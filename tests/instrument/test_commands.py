"""duoholo devices, capture and doctor."""

import _thread
import io
import json
import signal
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from app.cli import main
from app.profiles import (
    Profile,
    last_profile,
    load_profile,
    remember_profile,
    save_profile,
    simulated_profile,
)
from drivers.setup import BenchSetup, CameraSetup, Devices
from recon.files.capture_file import read_capture
from tests.drivers.rigs.fixtures import eventually
from tests.instrument.whole_rig import whole_rig


@pytest.fixture
def duoholo(capsys):
    def run(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def small_simulated_profile():
    save_profile(simulated_profile(Devices(bench=BenchSetup(shape=(48, 64), stage_speedup=1e3))))


def use(rig, scanned=True, home_offset_m=None):
    profile = Profile("Bench", replace(rig.bench.true_rig(), bayer_pattern=None, crosstalk=None), rig.devices)
    if scanned:
        profile = replace(profile, calibration=profile.calibration.with_zero(12e-3, 1, None, home_offset_m))
    save_profile(profile)
    remember_profile(profile.name)


def findings(duoholo, *options):
    status, out, _ = duoholo("doctor", "--json", *options)
    return status, {one["subject"]: (one["verdict"], one["text"]) for one in json.loads(out)}


def test_devices_with_nothing_attached_says_what_is_missing(duoholo):
    status, out, err = duoholo("devices")
    assert (status, out.count("none")) == (0, 3)
    assert "GENICAM_GENTL64_PATH" in err
    assert "Load VCP" in err


def test_devices_lists_all_without_moving_or_lighting_and_a_profile_remembers_them(duoholo, rigs, usb):
    rig = whole_rig(rigs, usb)
    rigs.ueye()
    search = ("devices", "--producer", rig.devices.camera.producer)
    found = json.loads(duoholo(*search, "--json")[1])
    assert [len(found[kind]) for kind in ("cameras", "stages", "lasers")] == [4, 1, 2]
    status, out, err = duoholo(*search, "--save", "Lab 2")
    assert "647 nm, serial R001" in out
    assert (status, "more than one camera" in err, last_profile().simulated) == (1, True, True)
    status, _, err = duoholo(*search, "--save", "Lab 2", "--camera", "1")
    assert (status, "--stage-model" in err, "ZFS" in err, last_profile().simulated) == (1, True, False, True)
    assert duoholo(*search, "--save", "Lab 2", "--camera", "1", "--stage-model", "Z812")[0] == 0
    assert last_profile().devices.stage.limits_m == (0, 12e-3)
    devices = last_profile().devices
    assert [one.serial for one in (devices.camera, devices.stage, *devices.lasers)] == [
        "1",
        "27250001",
        "R001",
        "B001",
    ]
    assert not (rig.stage.ever_moved or rig.lasers[0].head.on)

    kept = replace(devices, stage=replace(devices.stage, limits_m=(2e-3, 9e-3)))
    save_profile(last_profile().with_devices(kept))
    rig.lasers[1].unplug()
    assert duoholo(*search, "--save", "Lab 2", "--camera", "1")[0] == 0
    assert load_profile("Lab 2").devices == kept


@pytest.mark.usefixtures("small_simulated_profile")
def test_capture_numbers_its_files_and_marks_simulated_ones(duoholo):
    first, second = (
        Path(duoholo("capture", "--sample", "step", "--notes", "=1+1")[1].strip()) for _ in range(2)
    )
    assert (first.name, second.name) == ("0001.h5", "0002.h5")
    capture = read_capture(first)
    assert (capture.simulated, capture.notes, capture.shape) == (True, "=1+1", (48, 64))
    assert capture.rig.distance_m == pytest.approx(10e-3)
    assert capture.background is not None


def test_capture_homes_moves_and_lights_only_as_told_and_ends_dark(duoholo, rigs, tmp_path):
    use(rig := whole_rig(rigs, homed=False))
    out = tmp_path / "two.h5"
    assert (
        duoholo("capture", "--out", out, "--home", "--position", 14, 16, "--lasers-on", "--exposure", 4)[0]
        == 0
    )
    capture = read_capture(out)
    assert capture.distances_m == pytest.approx((2e-3, 4e-3), abs=1e-6)
    assert [frame.exposure_s for frame in capture.frames] == [4e-3, 4e-3]
    assert min(frame.pixels.mean() for frame in capture.frames) > 500
    assert capture.metadata["devices"]["lasers"][0]["on"]
    assert not (capture.simulated or rig.lasers[0].head.on or rig.lasers[1].head.on)
    before = out.read_bytes()
    assert duoholo("capture", "--out", out, "--any-light")[0] == 1
    assert out.read_bytes() == before


@pytest.mark.parametrize(
    ("homed", "options", "cause"),
    [
        (True, [], "647 nm laser gives no light"),
        (False, ["--lasers-on"], "not homed"),
        (False, ["--lasers-on", "--home"], "needs --position"),
        (True, ["--lasers-on", "--position", 14, 30], "30 mm is beyond"),
        (True, ["--lasers-on", "--position", 14, "--exposure", "nan"], "exposure must lie"),
        (True, ["--sample", "lens"], "simulated rig"),
        (True, ["--profile", "Nobody's"], "no profile named"),
    ],
)
def test_capture_refuses_in_one_sentence_before_anything_moves_or_lights(
    duoholo, rigs, tmp_path, homed, options, cause
):
    use(rig := whole_rig(rigs, homed=homed, sample="empty"))
    status, out, err = duoholo("capture", "--out", tmp_path / "no.h5", *options)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err
    assert not (
        rig.stage.ever_moved or "SOUR:AM:STAT ON" in rig.lasers[0].received or list(tmp_path.iterdir())
    )


def test_capture_keeps_the_frames_taken_before_the_stage_fails(duoholo, rigs, tmp_path, monkeypatch):
    monkeypatch.setattr("drivers.kinesis.controller.STANDSTILL_S", 0.1)
    use(rig := whole_rig(rigs, sample="empty"))
    rig.stage.blocked_at_mm = 17
    status, _, err = duoholo("capture", "--out", tmp_path / "part.h5", "--position", 16, 18, "--lasers-on")
    assert (status, "blocked" in err, len(read_capture(tmp_path / "part.h5").frames)) == (1, True, 1)
    assert not rig.lasers[0].head.on


@pytest.mark.usefixtures("small_simulated_profile")
def test_doctor_passes_the_simulated_rig(duoholo):
    status, out, _ = duoholo("doctor", "--move", "--switch-lasers")
    assert (status, "FAILED" in out, "Not tested" in out) == (0, False, False)
    assert all(
        word in out for word in ("Python 3", "GPU", "numpy", "pyvisa", "(simulated)", "Bayer order RGGB")
    )


def test_doctor_moves_and_lights_nothing_unless_told_to(duoholo, rigs):
    use(rig := whole_rig(rigs, sample="empty"))
    status, found = findings(duoholo)
    assert (status, found["Stage motion"][0], found["Camera frames"][0]) == (0, "note", "ok")
    assert not (rig.stage.ever_moved or "SOUR:AM:STAT ON" in rig.lasers[0].received)
    status, found = findings(duoholo, "--move", "--switch-lasers")
    assert {
        found[subject][0] for subject in ("Stage motion", "647 nm laser colour", "485 nm laser colour")
    } == {"ok"}
    assert rig.stage.true_position_m() == pytest.approx(15e-3, abs=0.2e-6)
    assert not (status or rig.lasers[0].head.on or rig.lasers[1].head.on)


def test_doctor_catches_a_ueye_whose_green_first_pixel_is_grbg_after_all(duoholo, rigs):
    use(whole_rig(rigs, camera="ueye", sample="empty", bayer_pattern="GRBG"))
    status, found = findings(duoholo, "--switch-lasers")
    assert (status, found["647 nm laser colour"][0], found["485 nm laser colour"][0]) == (
        1,
        "FAILED",
        "FAILED",
    )


def test_doctor_catches_hidden_gamma_an_open_interlock_and_an_absent_stage(duoholo, rigs):
    use(rig := whole_rig(rigs, sample="empty"))
    rig.camera.scene = lambda exposure_s, gain_db: np.full(
        (64, 96), 3000 * (exposure_s / 5e-3) ** 0.45, np.uint16
    )
    rig.lasers[1].head.interlock_closed = False
    rig.stage.unplug()
    status, found = findings(duoholo)
    failed = {subject for subject, (verdict, _) in found.items() if verdict == "FAILED"}
    assert (status, failed) == (1, {"Camera linearity", "485 nm laser", "Stage"})


def test_doctor_says_what_to_install_for_a_missing_library(duoholo, rigs):
    rig = whole_rig(rigs)
    rig.devices = Devices(CameraSetup("genicam"), None, ())
    use(rig, scanned=False)
    status, found = findings(duoholo)
    assert (status, found["Camera"][0], "Install" in found["Camera"][1]) == (1, "FAILED", True)


def test_capture_does_not_take_a_laser_that_awaits_modulation_for_lit_and_ends_it_dark(duoholo, rigs):
    use(rig := whole_rig(rigs, sample="empty"))
    for laser in rig.lasers:
        laser.head.on = True
    status, _, err = duoholo("capture")
    assert (status, "gives no light" in err) == (1, True)
    assert read_capture(duoholo("capture", "--lasers-on")[1].strip()).frames[0].pixels.mean() > 500
    assert {(laser.head.on, laser.head.source) for laser in rig.lasers} == {(False, "DIGITAL")}


def test_ctrl_c_ends_homing_though_it_cannot_break_a_wait_for_a_lock(duoholo, rigs, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    def press_ctrl_c():
        eventually(lambda: rig.stage.moving)
        _thread.interrupt_main()  # as on Windows: it sets Python's flag, and wakes nobody

    use(rig := whole_rig(rigs, homed=False, sample="empty"))
    rig.stage.speedup = 1
    (operator := threading.Thread(target=press_ctrl_c)).start()
    assert duoholo("capture", "--home", "--position", 14, "--lasers-on")[0] == 130
    operator.join()
    assert not rig.stage.moving
    assert rig.stage.true_position_m() > 10e-3


def test_devices_asks_a_person_at_the_terminal_which_stage_it_is(duoholo, rigs, usb, monkeypatch):
    whole_rig(rigs, usb, camera="ueye")
    monkeypatch.setattr("sys.stdin", keyboard := io.StringIO("mts50-z8\n"))
    keyboard.isatty = lambda: True
    assert duoholo("devices", "--save", "Lab")[0] == 0
    assert last_profile().devices.stage.limits_m == (0, 50e-3)


def test_a_home_offset_that_has_changed_since_the_scan_is_noticed(duoholo, rigs):
    rig = whole_rig(rigs, sample="empty")
    use(rig, home_offset_m=1e-3)
    assert "offset" not in duoholo("capture", "--any-light")[2]
    rig.stage.home_offset_mm = 1.7
    _, out, err = duoholo("capture", "--any-light", "--home", "--position", 14)
    assert rig.stage.true_position_m() == pytest.approx(14.7e-3, abs=1e-6)
    assert "offset has changed from 1.000 to 1.700 mm" in err
    assert "offset has changed" in read_capture(out.strip()).metadata["calibration"]["stale"][0]
