from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.calibration.conditions import conditions_of
from app.instrument import Instrument
from app.profiles import (
    SIMULATED,
    Profile,
    delete_profile,
    last_profile,
    load_profile,
    make_capture,
    profile_names,
    remember_profile,
    save_profile,
    simulated_profile,
    store,
)
from drivers.setup import BenchSetup, CameraSetup, Devices, StageSetup
from recon.errors import DuoHoloError, InputError
from recon.files.capture_file import read_capture, write_capture
from recon.settings import Region

SMALL = Devices(
    bench=BenchSetup(shape=(64, 96), stage_direction=-1, stage_speedup=500, reference_ratio=(1, 1))
)
REAL = Devices(CameraSetup("ueye", "41"), StageSetup("kdc101"), ())


@pytest.fixture
def profile():
    return simulated_profile(SMALL, "Bench 2")


@pytest.fixture
def instrument():
    with Instrument(SMALL, live=False) as instrument:
        yield instrument


def capture_now(profile, instrument):
    return make_capture(profile, [instrument.camera.fresh_frame().result()], conditions_of(instrument))


def test_the_first_start_gives_a_simulated_rig_that_is_ready_to_measure():
    profile = last_profile()
    assert profile_names() == [profile.name] == [SIMULATED]
    with Instrument(profile.devices, live=False) as instrument:
        capture = capture_now(profile, instrument)
    assert capture.simulated
    assert capture.metadata["calibration"]["stale"] == []
    assert capture.distances_m == pytest.approx([10e-3])
    assert capture.dark.shape == capture.background.shape == capture.shape


def test_the_last_profile_returns_as_it_was_saved(profile):
    save_profile(profile)
    remember_profile(profile.name)
    loaded = last_profile()
    assert (loaded.name, loaded.rig, loaded.devices) == (profile.name, profile.rig, profile.devices)
    assert loaded.working_position_m == pytest.approx(2e-3)
    assert loaded.calibration.steps == profile.calibration.steps
    for name, reference in profile.calibration.references.items():
        again = loaded.calibration.references[name]
        assert (again.conditions, again.time) == (reference.conditions, reference.time)
        np.testing.assert_array_equal(again.pixels, reference.pixels)
    delete_profile(profile.name)
    assert last_profile().name == SIMULATED


@settings(max_examples=30, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.text(st.sampled_from('aµ ./\\:%2E*"\n'), min_size=1, max_size=60).filter(lambda s: s == s.strip()))
def test_any_name_stays_one_profile_inside_the_profiles_folder(profile, name):
    save_profile(Profile(name, profile.rig, REAL))
    assert profile_names() == [SIMULATED, name]
    assert load_profile(name).devices == REAL
    delete_profile(name)


def test_a_save_that_fails_midway_keeps_the_old_calibration(profile, monkeypatch):
    save_profile(profile)
    write = store.write_bytes

    def fail_last(path, content, overwrite):
        if path.suffix == ".toml":
            raise DuoHoloError("The disk is full.")
        write(path, content, overwrite=overwrite)

    other = simulated_profile(replace(SMALL, bench=replace(SMALL.bench, seed=5)), profile.name)
    with monkeypatch.context() as patch, pytest.raises(DuoHoloError):
        patch.setattr(store, "write_bytes", fail_last)
        save_profile(other)
    kept = load_profile(profile.name).calibration.background.pixels
    np.testing.assert_array_equal(kept, profile.calibration.background.pixels)
    save_profile(other)
    assert len(list(store.profile_file(profile.name).parent.glob("*.npy"))) == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format_version = 2", "format_version = 3", "newer release"),
        ("stage_sign = -1", "stage_sign = 0", "stage_sign must be 1 or -1"),
        ("camera_pixel_um = 5.5", "camera_pixel_um = 5,5", "line"),
        ("frame-", "lost-", "does not exist"),
    ],
)
def test_a_spoiled_profile_names_its_fault(profile, old, new, message):
    save_profile(profile)
    path = store.profile_file(profile.name)
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=message):
        load_profile(profile.name)


def test_the_manuals_profile_opens_as_notepad_saves_it():
    manual = (Path(__file__).parents[2] / "docs" / "calibration.md").read_text("utf-8")
    path = store.profile_file("By hand")
    path.parent.mkdir(parents=True)
    path.write_text(manual.split("```toml")[1].split("```")[0], "utf-8-sig", newline="\r\n")
    profile = load_profile("By hand")
    assert (profile.rig.distance_m, profile.devices.stage.driver) == (10e-3, "kinesis")
    assert [laser.wavelength_m for laser in profile.devices.lasers] == [647e-9, 485e-9]


def test_a_damaged_calibration_frame_is_not_used(profile):
    save_profile(profile)
    file = next(store.profile_file(profile.name).parent.glob("*.npy"))
    file.write_bytes(file.read_bytes()[:-4] + bytes(4))
    with pytest.raises(InputError, match="damaged"):
        load_profile(profile.name)


def test_each_frame_takes_its_distance_from_the_stage_and_the_file_keeps_the_record(
    profile, instrument, tmp_path
):
    frames = []
    for position_m in (3e-3, 5e-3):
        instrument.stage.move_to(position_m)
        frames.append(instrument.camera.fresh_frame().result())
    write_capture(tmp_path / "a.h5", make_capture(profile, frames, conditions_of(instrument)))
    capture = read_capture(tmp_path / "a.h5")
    assert capture.distances_m == pytest.approx([9e-3, 7e-3])
    assert capture.rig.distance_m == pytest.approx(9e-3)
    np.testing.assert_array_equal(capture.flat, profile.calibration.flat.pixels)
    record = capture.metadata["calibration"]
    assert record["background"]["time"] == profile.calibration.background.time.isoformat()
    assert record["stale"] == ["The background is stale: the distance changed."]


@pytest.mark.parametrize(
    ("change", "word", "also_the_dark"),
    [
        (lambda rig: rig.camera.set_exposure(7e-3), "exposure", True),
        (lambda rig: rig.camera.set_gain(3), "gain", True),
        (lambda rig: rig.camera.set_region(Region(8, 4, 32, 32)), "crop", True),
        (lambda rig: rig.lasers[1].set_power(30e-3), "485 nm power", False),
        (lambda rig: rig.lasers[0].switch(False), "647 nm power", False),
        (lambda rig: rig.stage.move_by(1e-3), "distance", False),
    ],
)
def test_a_change_marks_the_background_stale(profile, instrument, change, word, also_the_dark):
    assert profile.calibration.stale(conditions_of(instrument)) == []
    change(instrument).result()
    reasons = profile.calibration.stale(conditions_of(instrument))
    assert reasons[0] == f"The background is stale: the {word} changed."
    assert len(reasons) == 1 + also_the_dark


def test_a_crop_gets_its_own_part_of_the_background_and_never_a_wrong_one(profile, instrument):
    instrument.camera.set_region(Region(8, 4, 32, 16)).result()
    background = profile.calibration.background
    np.testing.assert_array_equal(capture_now(profile, instrument).background, background.pixels[4:20, 8:40])
    narrow = replace(background, pixels=background.pixels[4:20, 8:40], conditions=conditions_of(instrument))
    instrument.camera.set_region(Region(10, 4, 32, 16)).result()
    capture = capture_now(
        replace(profile, calibration=replace(profile.calibration, background=narrow)), instrument
    )
    assert capture.background is None
    assert "The background cannot be used: the crop changed." in capture.metadata["calibration"]["stale"]


def test_a_calibration_does_not_outlive_its_devices(profile):
    other_sample = profile.with_devices(replace(SMALL, bench=replace(SMALL.bench, sample="cells")))
    assert other_sample.calibration is profile.calibration
    assert not profile.with_devices(
        replace(SMALL, bench=replace(SMALL.bench, reference_ratio=()))
    ).rig.has_arm
    real = profile.with_devices(REAL)
    assert (real.rig.crosstalk, real.calibration.references, real.working_position_m) == (None, {}, None)
    other_stage = replace(profile, devices=REAL).with_devices(replace(REAL, stage=StageSetup("kdc101", "27")))
    assert other_stage.working_position_m is None
    assert other_stage.calibration.dark is profile.calibration.dark
