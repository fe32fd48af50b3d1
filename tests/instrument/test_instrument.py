import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import serial

from app.instrument import Instrument, State
from drivers.errors import DeviceError, DeviceLost, OutOfTravel, Stopped
from drivers.setup import BenchSetup, CameraSetup, Devices
from recon.settings import Region
from tests.drivers.rigs.fixtures import eventually
from tests.instrument.whole_rig import whole_rig


def simulated(live=False, **fields):
    return Instrument(
        Devices(bench=BenchSetup(**{"shape": (32, 48), "stage_speedup": 1e3} | fields)), live=live
    )


def red(frame):
    return frame.pixels[::2, ::2].mean() - 60


@pytest.fixture(autouse=True)
def no_thread_is_left():
    before = set(threading.enumerate())
    yield
    assert {thread for thread in threading.enumerate() if "Rig" not in thread.name} <= before


def test_the_live_view_follows_and_its_frames_cannot_be_altered():
    with simulated(live=True) as instrument:
        first = instrument.camera.latest
        later = instrument.camera.newer_than(first.number, 30)
        assert later.number > first.number
        assert later.time > first.time
        assert (later.exposure_s, later.stage_position_m) == pytest.approx((5e-3, 22e-3))
        assert not later.pixels.flags.writeable
        assert json.loads(json.dumps(instrument.record()))["simulated"]


@pytest.mark.parametrize("live", [False, True])
def test_commands_take_effect_in_the_order_given_without_any_waiting(live):
    with simulated(live, sample="empty", stage_speedup=20) as instrument:
        camera, stage, laser = instrument.camera, instrument.stage, instrument.laser(647e-9)
        here = camera.fresh_frame()
        stage.move_to(20e-3)
        moved = camera.fresh_frame()
        laser.set_power(0.04)
        brighter = camera.fresh_frame()
        camera.set_exposure(2.5e-3)
        stage.move_by(-1e-3)
        shorter = camera.fresh_frames(3)
        frames = [here.result(), moved.result(), brighter.result(), *shorter.result()]
    assert [frame.stage_position_m * 1e3 for frame in frames] == pytest.approx([22, 20, 20, 19, 19, 19])
    assert [red(frame) / red(frames[0]) for frame in frames] == pytest.approx(
        [1, 1, 1.95, *[0.975] * 3], abs=0.02
    )
    assert len({frame.number for frame in frames}) == 6


def test_the_live_view_goes_on_while_a_capture_waits_for_the_stage():
    with simulated(live=True, sample="empty", stage_speedup=1e-3) as instrument:
        move, frame = instrument.stage.move_to(1e-3), instrument.camera.fresh_frame()
        number = instrument.camera.latest.number
        eventually(lambda: instrument.camera.latest.number > number + 2 and instrument.stage.status.moving)
        assert not (move.done() or frame.done())
        assert frame.cancel()


def test_stop_from_another_thread_ends_the_move_and_those_queued():
    with simulated(stage_speedup=1e-3) as instrument, ThreadPoolExecutor(1) as pool:
        moves = [instrument.stage.move_to(1e-3), instrument.stage.home()]
        eventually(lambda: instrument.stage.status.moving)
        pool.submit(instrument.stop)
        assert [type(move.exception()) for move in moves] == [Stopped, Stopped]
        assert instrument.stage.status.homed
        assert not instrument.bench.carriage.moving
        instrument.bench.change(stage_speedup=1e3)
        assert instrument.stage.move_to(21e-3).result().position_m == pytest.approx(21e-3)


def test_a_refusal_comes_through_the_future_and_the_device_stays_ready():
    with simulated() as instrument:
        assert isinstance(instrument.stage.move_to(0.03).exception(), OutOfTravel)
        assert isinstance(instrument.camera.set_exposure(99).exception(), DeviceError)
        assert {health.state for health in instrument.health} == {State.READY}
        assert instrument.camera.fresh_frame().result().stage_position_m == pytest.approx(22e-3)


def test_switching_off_waits_for_nothing_and_fails_the_frames_that_it_would_spoil():
    with simulated(stage_speedup=1e-3) as instrument:
        instrument.stage.move_to(1e-3)
        frame = instrument.camera.fresh_frame()
        power = instrument.lasers[0].set_power(0.05)
        assert not instrument.lasers[0].switch(False).result().on
        instrument.stop()
        assert isinstance(frame.exception(), Stopped)
        assert power.done()


def test_closing_stops_the_stage_ends_what_waits_and_switches_off_only_our_laser():
    with simulated(stage_speedup=1e-3) as instrument:
        instrument.lasers[0].switch(False)
        instrument.lasers[0].switch(True).result()
        waiting = [instrument.stage.move_to(1e-3), instrument.camera.fresh_frame()]
        eventually(lambda: instrument.stage.status.moving)
    assert all(isinstance(future.exception(0), DeviceError) for future in waiting)
    assert not instrument.bench.carriage.moving
    assert instrument.bench.lasers_on == [False, True]
    assert "closed" in str(instrument.camera.fresh_frame().exception(0))
    instrument.close()


def test_an_unplugged_camera_says_so_keeps_its_last_frame_and_returns_as_it_was_set(rigs):
    rig = whole_rig(rigs)
    states = []
    with Instrument(rig.devices) as instrument:
        camera = instrument.camera
        instrument.subscribe(lambda: states.append(camera.health.state))
        camera.set_exposure(2e-3)
        camera.set_region(Region(8, 4, 32, 32)).result()
        kept = camera.fresh_frame().result()
        rig.camera.unplug()
        eventually(lambda: State.LOST in states)
        assert "cable" in camera.health.message
        assert "cable" in str(camera.fresh_frame().exception())
        assert camera.latest.number >= kept.number
        assert instrument.connect().result()[0].state is State.FAILED
        assert instrument.stage.move_to(14e-3).result().homed
        rig.camera.plug_in()
        assert instrument.connect().result()[0].state is State.READY
        frame = camera.fresh_frame().result()
        assert (frame.pixels.shape, frame.exposure_s) == ((32, 32), 2e-3)
        assert frame.number > kept.number
        assert instrument.devices.camera == replace(
            rig.devices.camera, exposure_s=2e-3, region=Region(8, 4, 32, 32)
        )


def test_moves_queued_when_the_stage_is_lost_do_not_run_after_a_reconnection():
    with simulated(stage_speedup=1e-3) as instrument:
        moves = [instrument.stage.move_to(1e-3), instrument.stage.move_to(2e-3)]
        eventually(lambda: instrument.stage.status.moving)
        instrument.bench.unplugged.add("stage")
        assert isinstance(moves[0].exception(), DeviceLost)
        assert instrument.stage.status is None
        instrument.bench.unplugged.clear()
        instrument.connect().result()
        assert isinstance(moves[1].exception(), DeviceError)
        assert not instrument.bench.carriage.moving


@pytest.mark.parametrize("then", ["connect", "close"])
def test_a_laser_lost_while_on_warns_and_goes_off_as_soon_as_it_can_be_reached(rigs, then):
    rig = whole_rig(rigs)
    with Instrument(rig.devices, live=False) as instrument:
        laser = instrument.lasers[0]
        laser.switch(True).result()
        rig.lasers[0].unplug()
        eventually(lambda: laser.health.state is State.LOST)
        assert "may still be emitting" in laser.health.message
        rig.lasers[0].plug_in()
        getattr(instrument, then)()
        eventually(lambda: not rig.lasers[0].head.on)


def test_connecting_moves_and_lights_nothing_and_a_frame_waits_for_the_light(rigs):
    rig = whole_rig(rigs, homed=False, sample="empty")
    rig.lasers[0].head.delay_s = 0.3
    lasers = (replace(rig.devices.lasers[0], power_w=0.01), rig.devices.lasers[1])
    with Instrument(replace(rig.devices, lasers=lasers)) as instrument:
        dark = instrument.camera.fresh_frame().result()
        assert not (rig.stage.ever_moved or rig.lasers[0].head.on or rig.lasers[1].head.on)
        assert dark.stage_position_m is None
        instrument.lasers[0].switch(True)
        assert red(dark) < 1 < 600 < red(instrument.camera.fresh_frame().result()) < 700
        assert instrument.lasers[0].status.on


def test_a_frame_exposed_while_the_wheel_moves_the_stage_is_refused(rigs):
    rig = whole_rig(rigs, sample="empty")
    with Instrument(rig.devices, live=False) as instrument:
        rig.stage.speedup = 0.01
        rig.stage.turn_wheel(1.0)
        assert "moving" in str(instrument.camera.fresh_frame().exception())
        instrument.stop()
        eventually(lambda: 0x0465 in rig.stage.received)
        rig.stage.speedup = 100
        eventually(lambda: not rig.stage.moving)
        assert rig.stage.true_position_m() > 10e-3


def test_a_rig_without_stage_and_lasers_captures():
    with Instrument(Devices(stage=None, lasers=(), bench=BenchSetup(shape=(32, 32)))) as instrument:
        instrument.stop()
        assert instrument.laser(647e-9) is None
        assert instrument.camera.fresh_frame().result().stage_position_m is None


def test_a_missing_library_spoils_only_its_own_device(rigs):
    devices = replace(whole_rig(rigs).devices, camera=CameraSetup("genicam"))
    with Instrument(devices) as instrument:
        assert [health.state for health in instrument.health] == [State.FAILED, *[State.READY] * 3]
        assert "Install" in instrument.camera.health.message


def test_a_driver_s_own_bug_or_a_failing_listener_does_not_end_the_thread(monkeypatch):
    with simulated() as instrument:
        unsubscribe = instrument.subscribe(lambda: 1 / 0)
        with monkeypatch.context() as patch:
            patch.setattr(instrument.bench, "expose", lambda: {}["bug"])
            assert "KeyError" in str(instrument.camera.fresh_frame().exception())
        assert instrument.connect().result()[0].state is State.READY
        unsubscribe()


def test_every_device_comes_back_by_itself_as_it_was_set_and_nothing_moves_or_lights(rigs):
    rig = whole_rig(rigs, sample="empty")
    cables = [rig.camera, rig.stage, *rig.lasers]
    with Instrument(rig.devices) as instrument:
        instrument.camera.set_exposure(2e-3).result()
        instrument.lasers[0].switch(True).result()
        for cable in cables:
            cable.unplug()
        eventually(lambda: {health.state for health in instrument.health} == {State.LOST})
        refused = [instrument.stage.move_to(1e-3), instrument.lasers[1].switch(True)]
        assert all(isinstance(command.exception(), DeviceError) for command in refused)
        for cable in cables:
            cable.plug_in()
        eventually(lambda: {health.state for health in instrument.health} == {State.READY})
        assert instrument.camera.fresh_frame().result().exposure_s == 2e-3
        assert not (rig.stage.ever_moved or rig.lasers[0].head.on or rig.lasers[1].head.on)


def test_a_stage_that_ran_on_while_it_was_lost_is_halted_when_it_returns(rigs):
    rig = whole_rig(rigs, sample="empty")
    rig.stage.speedup = 0.3
    with Instrument(replace(rig.devices, lasers=()), live=False) as instrument:
        move = instrument.stage.move_to(1e-3)
        eventually(lambda: rig.stage.moving)
        rig.stage.unplug()
        assert isinstance(move.exception(), DeviceLost)
        rig.stage.plug_in()
        eventually(lambda: not rig.stage.moving)
    assert rig.stage.true_position_m() > 10e-3


@pytest.mark.parametrize("meanwhile", ["nothing", "power cut", "switched off"])
def test_a_laser_that_a_recording_needs_is_lit_after_a_dropout_unless_it_was_switched_off(rigs, meanwhile):
    rig = whole_rig(rigs, sample="empty")
    with Instrument(
        replace(rig.devices, stage=None, lasers=rig.devices.lasers[:1]), live=False
    ) as instrument:
        laser, head = instrument.lasers[0], rig.lasers[0].head
        laser.switch(True).result()
        laser.keep_lit, lit_at = True, head.switched_at
        rig.lasers[0].unplug()
        eventually(lambda: not laser.ready)
        head.on = meanwhile != "power cut"
        if meanwhile == "switched off":
            assert isinstance(laser.switch(False).exception(), DeviceLost)
        rig.lasers[0].plug_in()
        eventually(lambda: laser.ready)
        assert (red(instrument.camera.fresh_frame().result()) > 500) == (meanwhile != "switched off")
        assert (head.switched_at != lit_at) == (meanwhile == "power cut")
    assert not head.on


def test_a_laser_that_could_not_be_set_up_leaves_its_port_to_other_programs(rigs):
    rig = rigs.laser()
    with Instrument(Devices(CameraSetup("genicam"), None, (replace(rig.setup, power_w=5.0),))) as instrument:
        assert "power must lie" in instrument.lasers[0].health.message
        serial.Serial(rig.port, exclusive=True).close()
