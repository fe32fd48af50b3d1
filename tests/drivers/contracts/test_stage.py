"""What holds for the simulated stage and for the KDC101 on its emulator."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from drivers.connect import open_stage
from drivers.errors import DeviceError, DeviceLost, NotHomed, OutOfTravel, Stopped
from tests.drivers.rigs.fixtures import eventually
from tests.drivers.rigs.simulated import SimulatedRig

START_M = 12e-3
NEAR = {"abs": 0.2e-6}


@pytest.fixture(params=["simulated", "kdc101"])
def make_rig(request, rigs):
    def make(homed=True, speedup=200.0):
        if request.param == "simulated":
            return SimulatedRig("stage", homed=homed, stage_speedup=speedup, distance_m=0.0)
        return rigs.stage(homed=homed, speedup=speedup)

    return make


def opened(rig, **changes):
    return closing(open_stage(replace(rig.setup, **changes), getattr(rig, "bench", None)))


def test_opening_and_closing_move_nothing(make_rig):
    rig = make_rig(homed=False)
    with opened(rig) as stage:
        assert not stage.status().homed
        assert stage.status().position_m is None
        stage.close()
    assert not rig.moving
    assert rig.true_position_m() == pytest.approx(START_M, abs=1e-12)


def test_absolute_moves_need_homing_and_relative_ones_do_not(make_rig):
    rig = make_rig(homed=False)
    with opened(rig) as stage:
        with pytest.raises(NotHomed, match="has not moved"):
            stage.move_to(5e-3)
        assert rig.true_position_m() == pytest.approx(START_M)
        stage.move_by(-1e-3)
        assert rig.true_position_m() == pytest.approx(11e-3, **NEAR)
        stage.home()
        assert stage.status().position_m == pytest.approx(0, **NEAR)
        stage.move_to(5e-3)
        assert rig.true_position_m() == pytest.approx(5e-3, **NEAR)


def test_backlash_is_taken_up_from_either_side(make_rig):
    rig = make_rig()
    with opened(rig) as stage:
        for target_m in (15e-3, 10e-3, 10.002e-3, 10.001e-3, 10.001e-3, 25e-3):
            stage.move_to(target_m)
            assert rig.true_position_m() == pytest.approx(target_m, **NEAR)
            assert stage.status().position_m == pytest.approx(target_m, **NEAR)


def test_without_the_approach_the_backlash_shows(make_rig):
    rig = make_rig()
    with opened(rig, approach_m=0.0) as stage:
        stage.move_to(10e-3)
    assert rig.true_position_m() == pytest.approx(10.005e-3, **NEAR)


def test_small_steps_do_not_add_up_their_errors(make_rig):
    rig = make_rig()
    with opened(rig) as stage:
        for _ in range(12):
            stage.move_by(10e-6)
    assert rig.true_position_m() == pytest.approx(START_M + 120e-6, **NEAR)


@pytest.mark.parametrize("target_m", [20.001e-3, 4.999e-3, 30e-3, float("nan"), float("inf")])
def test_a_target_beyond_the_soft_limits_is_refused_before_anything_moves(make_rig, target_m):
    rig = make_rig()
    with opened(rig, limits_m=(5e-3, 20e-3)) as stage:
        with pytest.raises(OutOfTravel, match=r"travel \(5 to 20 mm\). The stage has not moved"):
            stage.move_to(target_m)
        with pytest.raises(OutOfTravel):
            stage.move_by(target_m - START_M)
    assert rig.true_position_m() == pytest.approx(START_M, abs=1e-12)


def test_another_thread_stops_a_move_and_the_next_one_is_exact(make_rig):
    rig = make_rig(speedup=20)
    with opened(rig, velocity_m_per_s=1e-5) as stage, ThreadPoolExecutor(1) as pool:
        move = pool.submit(stage.move_to, 1e-3)
        eventually(lambda: rig.true_position_m() < START_M - 5e-6)
        stage.stop()
        with pytest.raises(Stopped):
            move.result()
        assert not rig.moving
        assert not stage.status().moving
        stage.set_velocity(2e-3)
        target_m = stage.status().position_m + 2e-6  # within the backlash
        stage.move_to(target_m)
    assert rig.true_position_m() == pytest.approx(target_m, **NEAR)


def test_a_stopped_homing_does_not_count(make_rig):
    rig = make_rig(speedup=1)
    seen = []
    with opened(rig, velocity_m_per_s=1e-4) as stage:
        with pytest.raises(Stopped):
            stage.home(lambda: rig.true_position_m() < START_M and len(seen) > 1, seen.append)
        assert not stage.status().homed
    assert all(status.moving for status in seen)


def test_a_stop_at_rest_does_not_spoil_the_next_move(make_rig):
    rig = make_rig()
    with opened(rig) as stage:
        stage.stop()
        stage.move_to(13e-3)
    assert rig.true_position_m() == pytest.approx(13e-3, **NEAR)


def test_ctrl_c_during_a_move_halts_the_motor(make_rig):
    def interrupt(status):
        raise KeyboardInterrupt

    rig = make_rig(speedup=1)
    with opened(rig, velocity_m_per_s=1e-4) as stage, pytest.raises(KeyboardInterrupt):
        stage.move_to(20e-3, watch=interrupt)
    assert not rig.moving


def test_a_velocity_beyond_the_stage_is_refused(make_rig):
    with opened(make_rig()) as stage, pytest.raises(DeviceError, match=r"and 2\.4 mm/s, not 5 mm/s"):
        stage.set_velocity(5e-3)


def test_a_stage_unplugged_in_a_move_is_lost_and_can_be_opened_again(make_rig):
    rig = make_rig(speedup=1)
    with opened(rig) as stage, pytest.raises(DeviceLost, match="cable"):
        stage.move_to(12.5e-3, watch=lambda status: rig.unplug())
    with pytest.raises(DeviceError):
        opened(rig)
    rig.plug_in()
    with opened(rig) as stage:
        assert stage.status().homed
