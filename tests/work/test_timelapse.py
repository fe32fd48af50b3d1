import json
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from app.work import timelapse
from app.work.day import entries_in
from app.work.series import Plan, read_series
from app.work.solving import Reconstruction
from app.work.timelapse import bytes_free
from drivers.errors import DeviceLost
from drivers.simulated import simulate_capture
from recon.errors import DuoHoloError
from recon.files.capture_file import read_capture, read_contents
from recon.files.results import find_result
from recon.settings import Settings
from tests.work.disk import fillable_disk


class Camera:
    """Frames and time under the test's control: `events` says what happens as the nth frame is asked for."""

    def __init__(self, monkeypatch):
        self.now_s, self.asked_at_s, self.events = 0.0, [], {}
        self._capture = simulate_capture("step", shape=(64, 64), distance_m=2e-3)
        monkeypatch.setattr(timelapse, "time", SimpleNamespace(monotonic=lambda: self.now_s))

    def wait(self, seconds):
        self.now_s += seconds
        return False

    def take(self):
        self.asked_at_s.append(self.now_s)
        self.events.get(len(self.asked_at_s), lambda: self.wait(0.3))()
        return replace(self._capture, frames=(replace(self._capture.frames[0], number=len(self.asked_at_s)),))


@pytest.fixture
def camera(monkeypatch):
    return Camera(monkeypatch)


def test_frames_keep_to_the_plan_and_the_missed_ones_are_named(camera, tmp_path):
    def unplugged():
        raise DeviceLost("Gone.")

    camera.events = {2: lambda: camera.wait(3.5), 5: unplugged, 7: unplugged}
    series = timelapse.record(camera.take, tmp_path, Plan(1.0, 9), camera)
    assert camera.asked_at_s == pytest.approx([0, 1, 4.5, 5, 6, 7, 8])
    assert series.account() == "5 of 9 frames saved, 4 missed (3–4, 7, 9)."
    assert [read_capture(path).frames[0].number for path in series.frames] == [1, 2, 3, 4, 6]
    assert read_series(entries_in(tmp_path)[0]) == series


def test_the_disk_space_that_is_stated_is_enough_and_not_far_more(camera, tmp_path):
    plan = Plan(0, 20)
    series = timelapse.record(camera.take, tmp_path, plan, threading.Event())
    used = sum(path.stat().st_size for path in series.folder.iterdir())
    assert used <= timelapse.bytes_needed(plan, camera.take()) <= 2 * used
    series.frames[0].unlink()
    assert np.array_equal(read_capture(series.frames[-1]).background, camera.take().background)


def test_a_time_lapse_that_cannot_fit_is_refused_before_it_starts(camera, tmp_path, monkeypatch):
    monkeypatch.setattr(timelapse, "bytes_free", lambda folder: 1_000_000)
    with pytest.raises(DuoHoloError, match="the disk has 1 MB free"):
        timelapse.record(camera.take, tmp_path, Plan(1, 1000), camera)
    assert list(tmp_path.iterdir()) == []


def test_a_disk_that_fills_ends_the_recording_and_damages_nothing(camera, tmp_path, monkeypatch):
    disk = fillable_disk(monkeypatch)
    camera.events = {4: lambda: setattr(disk, "full", True)}
    with pytest.raises(DuoHoloError, match="no space left"):
        timelapse.record(camera.take, tmp_path, Plan(1, 10), camera)
    series = read_series(entries_in(tmp_path)[0])
    assert [read_capture(path).frames[0].number for path in series.frames] == [1, 2, 3]
    assert series.account() == "3 of 10 frames saved, 7 not taken."
    kinds = sorted(path.suffix for path in series.folder.iterdir())
    assert kinds == [".calibration"] * 3 + [".h5"] * 3 + [".json"]


def test_a_cancelled_reconstruction_of_a_time_lapse_goes_on_where_it_was(camera, tmp_path):
    series = timelapse.record(camera.take, tmp_path, Plan(1, 4), camera)
    saved = []
    work = Reconstruction(series.folder, Settings("backprop"), on_saved=saved.append)
    for _ in work.steps(lambda: False):
        if len(saved) == 2:
            break
    fractions = [progress.fraction for progress in work.steps(lambda: False)]
    assert (fractions == sorted(fractions), fractions.count(1)) == (True, 1)
    assert [len(read_contents(path).results) for path in series.frames] == [1] * 4


def test_a_result_with_edited_optics_does_not_pass_for_one_with_the_recorded_optics(camera, tmp_path):
    [path] = timelapse.record(camera.take, tmp_path, Plan(1, 1), camera).frames
    capture, settings = read_capture(path), Settings("backprop")
    edited = replace(capture.rig, numerical_aperture=0.4)
    list(Reconstruction(path, settings, edited).steps(lambda: False))
    assert find_result(path, capture, settings) is None
    assert find_result(path, replace(capture, rig=edited), settings)[0] == 0


def test_a_drive_that_is_not_there_has_no_space(tmp_path, monkeypatch):
    assert bytes_free(tmp_path / "not" / "yet") > 0
    with monkeypatch.context() as patched:
        patched.setattr(Path, "exists", lambda _: False)
        assert bytes_free(tmp_path) == 0


def test_a_record_of_the_first_release_resumes_at_its_interval_but_only_on_a_like_rig(camera, tmp_path):
    folder = timelapse.record(camera.take, tmp_path, Plan(1, 2), camera).folder
    record = {"format_version": 1, "interval_s": 10.0, "count": 5, "came_due": 0, "ending": ""}
    (folder / "time-lapse.json").write_text(json.dumps(record))
    with pytest.raises(DuoHoloError, match="another rig"):
        timelapse.resume(lambda: simulate_capture("step", shape=(32, 32)), read_series(folder), camera)
    camera.now_s = 1000.0
    series = timelapse.resume(camera.take, read_series(folder), camera)
    assert camera.asked_at_s[2:] == pytest.approx([1000, 1010, 1020])
    assert series.account() == "5 of 5 frames saved."
