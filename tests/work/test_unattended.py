"""A time-lapse that nobody watches, through the real libraries."""

import errno
import threading
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import pytest
import wakepy

from app.profiles import Profile
from app.work.series import Plan, read_series
from app.work.station import Station
from drivers.errors import DeviceError
from recon.errors import DuoHoloError, InputError
from recon.files import disk
from recon.files.capture_file import read_capture, write_capture
from tests.drivers.rigs.fixtures import *  # noqa: F403
from tests.drivers.rigs.fixtures import eventually
from tests.instrument.whole_rig import whole_rig


@pytest.fixture
def bench(rigs):
    rig = whole_rig(rigs, sample="empty", shape=(16, 16))
    rig.station = Station(Profile("Bench", rig.bench.true_rig(), rig.devices))
    rig.instrument = rig.station.instrument
    rig.instrument.camera.live = False
    rig.instrument.connect().result()
    rig.light = lambda: [future.result() for future in [one.switch(True) for one in rig.instrument.lasers]]
    yield rig
    rig.station.close()


@pytest.fixture
def scanner(monkeypatch):
    """A virus scanner that holds a new capture file for the next `refusals` renames."""
    scanner, rename = SimpleNamespace(refusals=0), Path.replace

    def refuse(path, target):
        if scanner.refusals and path.suffix == ".h5":
            scanner.refusals -= 1
            raise PermissionError(errno.EACCES, "Access is denied")
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", refuse)
    monkeypatch.setattr(disk, "HELD_PAUSES_S", (0.0,) * len(disk.HELD_PAUSES_S))
    return scanner


def test_2000_frames_with_a_fault_every_50_end_by_themselves_accounted_for_and_dark(
    bench, scanner, tmp_path, monkeypatch
):
    monkeypatch.setattr("os.fsync", lambda file: None)
    monkeypatch.setattr("drivers.common.acquisition.PATIENCE_S", 0.2)
    camera, stage, (red, blue) = bench.camera, bench.stage, bench.instrument.lasers

    def save(path, capture, **options):
        """Encoding HDF5 takes most of the time, so away from the faults only the pixels are written."""
        brightness.append(capture.frames[0].pixels.mean())
        if int(path.stem) % 50 in (1, 25, 26, 27):
            write_capture(path, capture, **options)
        else:
            disk.write_bytes(path, capture.frames[0].pixels.tobytes())

    def replug(cable, owner, meanwhile=lambda: None):
        cable.unplug()
        owner.connect().exception()  # so that it notices now
        meanwhile()
        cable.plug_in()

    def cut_the_power():
        replug(bench.lasers[1], blue, lambda: setattr(bench.lasers[1].head, "on", False))
        eventually(lambda: blue.ready)

    def unplug_the_camera_for_a_while():
        camera.unplug()
        timers.append(timer := threading.Timer(0.15, camera.plug_in))
        timer.start()

    faults = cycle(
        [
            lambda: setattr(camera, "denied_triggers", 1),
            lambda: setattr(camera, "denied_triggers", 3),
            lambda: setattr(camera, "lost_triggers", 1),
            lambda: setattr(camera, "incomplete", 3),
            unplug_the_camera_for_a_while,
            lambda: replug(stage, bench.instrument.stage),
            lambda: replug(bench.lasers[0], red),
            cut_the_power,
            lambda: setattr(scanner, "refusals", 3),
            lambda: setattr(scanner, "refusals", len(disk.HELD_PAUSES_S) + 1),
        ]
    )
    timers, awake, brightness = [], set(), []
    monkeypatch.setattr("app.work.timelapse.write_capture", save)

    def after_each(tally):
        awake.add(bool(wakepy.modecount()))
        if (tally.saved + tally.missed) % 50 == 25:
            next(faults)()

    bench.instrument.camera.set_exposure(2e-3)
    bench.light()
    series = bench.station.record(tmp_path, Plan(0, 2000), after_each).result()
    for timer in timers:
        timer.join()
    assert series.account() == "1996 of 2000 frames saved, 4 missed (476, 976, 1476, 1976)."
    assert not (stage.ever_moved or bench.lasers[0].head.on or bench.lasers[1].head.on)
    assert (awake, wakepy.modecount()) == ({True}, 0)
    frames = [read_capture(path).frames[0] for path in series.frames if int(path.stem) % 50 in (25, 26)]
    assert {frame.exposure_s for frame in frames} == {2e-3}
    assert brightness == pytest.approx([brightness[0]] * 2000, rel=0.03)


def test_a_camera_that_stays_away_costs_only_the_frames_meanwhile(bench, tmp_path, monkeypatch):
    monkeypatch.setattr("app.work.exposing.UNPACED_PATIENCE_S", 0.01)
    events = {2: bench.camera.unplug, 4: bench.camera.plug_in}
    recording = bench.station.record(
        tmp_path, Plan(0, 6), lambda tally: events.get(tally.saved + tally.missed, list)()
    )
    assert recording.result().account() == "4 of 6 frames saved, 2 missed (3–4)."


def test_a_laser_that_was_found_lit_or_a_recording_that_the_operator_ends_is_left_alone(bench, tmp_path):
    theirs, ours = (laser.head for laser in bench.lasers)
    theirs.on, theirs.source = True, "CWP"
    bench.light()
    bench.station.record(tmp_path, Plan(3600, 2), lambda tally: bench.station.end_recording()).result()
    assert (theirs.on, ours.on) == (True, True)
    bench.station.record(tmp_path, Plan(0, 2), lambda tally: None).result()
    assert (theirs.on, ours.on) == (True, False)


def test_the_lasers_can_be_lit_for_each_frame_only(bench, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="interval of 15 s"):
        Plan(10, 3, lasers_per_frame=True)
    monkeypatch.setattr("app.work.series.LEAST_INTERVAL_TO_SWITCH_S", 0)
    between = []
    series = bench.station.record(
        tmp_path,
        Plan(0, 3, lasers_per_frame=True),
        lambda tally: between.append(any(laser.head.on for laser in bench.lasers)),
    ).result()
    assert between == [False] * 3
    assert [read_capture(path).frames[0].pixels.mean() > 500 for path in series.frames] == [True] * 3
    assert read_series(series.folder).plan.lasers_per_frame


def test_ending_the_recording_does_not_wait_for_a_warm_up(bench, tmp_path):
    bench.lasers[0].head.warming_up = True
    recording = bench.station.record(tmp_path, Plan(60, 3, lasers_per_frame=True), lambda tally: None)
    eventually(lambda: bench.lasers[0].head.on)
    bench.station.end_recording()
    assert "stopped before" in str(recording.exception(10))
    assert not any(laser.head.on for laser in bench.lasers)


def test_resuming_brings_back_the_settings_and_neither_lights_nor_records_in_the_dark(bench, tmp_path):
    station, camera = bench.station, bench.instrument.camera
    camera.set_exposure(2e-3)
    bench.light()
    folder = station.record(tmp_path, Plan(0, 3), lambda tally: station.end_recording()).result().folder
    camera.set_exposure(7e-3)
    bench.instrument.lasers[0].set_power(0.05).result()
    bench.instrument.lasers[0].switch(False).result()
    with pytest.raises(DeviceError, match="647 nm laser was on"):
        station.resume(folder, lambda tally: None).result()
    assert not bench.lasers[0].head.on
    bench.light()
    series = station.resume(folder, lambda tally: None).result()
    assert series.account() == "3 of 3 frames saved."
    first, last = (read_capture(series.frames[index]).frames[0] for index in (0, -1))
    assert (last.exposure_s, last.pixels.mean()) == pytest.approx((2e-3, first.pixels.mean()), rel=0.03)
    with pytest.raises(InputError, match="no frames left"):
        station.resume(folder, lambda tally: None).result()


def test_a_refused_rename_is_tried_again_but_not_for_ever(scanner, tmp_path):
    scanner.refusals = 3
    disk.write_bytes(tmp_path / "first.h5", b"whole")
    scanner.refusals = 99
    with pytest.raises(DuoHoloError, match="access is denied"):
        disk.write_bytes(tmp_path / "second.h5", b"whole")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("first.h5", b"whole")]
