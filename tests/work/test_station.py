from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from app.profiles import simulated_profile
from app.work.day import entries_in, save_numbered
from app.work.solving import optics_of
from app.work.station import Station
from drivers.errors import DeviceError, OutOfTravel, Stopped
from drivers.setup import BenchSetup, Devices
from drivers.simulated import simulate_capture
from recon.files.capture_file import read_capture
from recon.files.other_optics import with_optics


def connected(**bench):
    setup = BenchSetup(**{"shape": (64, 64), "distance_m": 3e-3, "stage_speedup": 1e4} | bench)
    station = Station(simulated_profile(Devices(bench=setup)))
    station.instrument.connect().result()
    return closing(station)


def test_a_capture_asked_for_during_a_move_is_taken_after_it(tmp_path):
    with connected(stage_speedup=20) as station:
        station.instrument.stage.move_to(17e-3)
        capture = read_capture(station.capture(tmp_path).result())
    assert capture.distances_m == pytest.approx((5e-3,), abs=1e-6)
    assert (capture.simulated, capture.metadata["devices"]["simulated"]) == (True, True)


def test_numbers_go_on_after_the_highest_and_never_overwrite(tmp_path):
    (tmp_path / "0007 mine.txt").write_text("kept")
    capture = simulate_capture("step", shape=(64, 64))
    with ThreadPoolExecutor(4) as windows:
        paths = [path for path, _ in windows.map(lambda _: save_numbered(tmp_path, capture), range(8))]
    assert sorted(path.name for path in paths) == [
        f"{number:04d} {capture.name}.h5" for number in range(8, 16)
    ]


@pytest.mark.parametrize(
    ("bench", "step_m", "error"), [({}, 6e-3, OutOfTravel), ({"homed": False}, 1e-3, DeviceError)]
)
def test_distances_that_cannot_be_reached_or_known_move_nothing(tmp_path, bench, step_m, error):
    with connected(**bench) as station:
        with pytest.raises(error):
            station.capture_distances(tmp_path, 3, step_m).result()
        assert station.instrument.bench.distance_m == pytest.approx(3e-3)
    assert entries_in(tmp_path) == []


def test_stop_between_two_distances_keeps_the_frames_and_moves_no_further(tmp_path, monkeypatch):
    with connected() as station:
        monkeypatch.setattr(station, "to_capture", _after(station.to_capture, calls=2, then=station.stop))
        with pytest.raises(Stopped, match="keeps 2 of 4 frames"):
            station.capture_distances(tmp_path, 4, 1e-3).result()
        assert station.instrument.bench.distance_m == pytest.approx(4e-3, abs=1e-6)
    assert read_capture(entries_in(tmp_path)[0]).distances_m == pytest.approx((3e-3, 4e-3), abs=1e-6)


def _after(function, calls, then):
    made = []

    def counted(*args):
        made.append(function(*args))
        if len(made) == calls:
            then()
        return made[-1]

    return counted


def test_a_corrected_distance_moves_every_frame_alike():
    capture = simulate_capture("step", shape=(64, 64), distance_m=3e-3, also_at_m=(5e-3,))
    corrected = with_optics(capture, replace(optics_of(capture), distance_m=3.2e-3))
    assert corrected.distances_m == pytest.approx((3.2e-3, 5.2e-3))
