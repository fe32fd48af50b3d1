"""The process is killed while it writes. Run as a script, this file is that process."""

import os
import subprocess
import sys
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from app.profiles import simulated_profile
from app.work.day import entries_in, open_entry, summarise
from app.work.series import Plan, read_series
from app.work.station import Station
from drivers.setup import BenchSetup, Devices
from recon.files.capture_file import add_result, read_capture, read_result
from recon.result import Result
from recon.settings import Settings

SHAPE = (64, 64)
FATAL_WRITE = 4


def halt_in_the_middle_of_a_write():
    writes, write_bytes = count(1), Path.write_bytes

    def write(path, content):
        if path.suffix == ".h5" and next(writes) == FATAL_WRITE:
            write_bytes(path, content[: len(content) // 2])
            print("writing", flush=True)
            sys.stdin.read()
            os._exit(1)
        return write_bytes(path, content)

    Path.write_bytes = write


def connected():
    station = Station(
        simulated_profile(Devices(bench=BenchSetup(shape=SHAPE, distance_m=2e-3, stage_speedup=1e4)))
    )
    station.instrument.connect().result()
    return station


def work(activity, day):
    station = connected()
    halt_in_the_middle_of_a_write()
    if activity == "time-lapse":
        station.record(day, Plan(0, 100), lambda tally: None).result()
    if activity == "distances":
        station.capture_distances(day, 6, 1e-3).result()
    path = station.capture(day).result()
    for number in range(1, 10):
        if activity == "captures":
            station.capture(day).result()
        else:
            maps = np.full((2, *SHAPE), number, np.float32)
            add_result(path, Result(maps[0], maps, maps, maps[0] > 0, "", station.profile.rig, Settings()))


def kill_during(activity, day):
    command = [sys.executable, __file__, activity, str(day)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        said = process.stdout.readline()
        process.kill()
    assert said == "writing\n"
    entries = entries_in(day)
    assert all(summarise(entry).simulated for entry in entries)
    return entries


def test_every_finished_capture_survives(tmp_path):
    assert [read_capture(path).shape for path in kill_during("captures", tmp_path)] == [SHAPE] * 3


def test_every_finished_distance_survives(tmp_path):
    (path,) = kill_during("distances", tmp_path)
    assert read_capture(path).distances_m == pytest.approx((2e-3, 3e-3, 4e-3), abs=1e-6)


def test_every_finished_frame_of_a_time_lapse_survives_and_it_can_be_resumed(tmp_path):
    (folder,) = kill_during("time-lapse", tmp_path)
    assert read_series(folder).account() == "3 of 100 frames saved, 97 not taken."
    assert all(open_entry(folder, frame).capture.background is not None for frame in range(3))
    before = [path.read_bytes() for path in read_series(folder).frames]
    with closing(connected()) as station:
        series = station.resume(folder, lambda tally: tally.saved == 6 and station.end_recording()).result()
    assert series.account() == "6 of 100 frames saved, 94 not taken."
    assert [path.read_bytes() for path in series.frames[:3]] == before
    assert all(open_entry(folder, frame).capture.background is not None for frame in range(6))


def test_the_raw_frame_and_earlier_results_survive(tmp_path):
    (path,) = kill_during("results", tmp_path)
    opened = open_entry(path)
    assert (opened.capture.shape, len(opened.results)) == (SHAPE, 2)
    assert [read_result(path, index).phase_rad.mean() for index in (0, 1)] == [1, 2]


if __name__ == "__main__":
    work(sys.argv[1], Path(sys.argv[2]))
