"""The pitfalls of Kinesis controllers, on their emulator."""

import atexit
from contextlib import closing
from dataclasses import replace

import pytest

from drivers.connect import open_stage
from drivers.discover import discover
from drivers.errors import DeviceError, DeviceLost, NotHomed, OutOfTravel, Stopped
from drivers.kinesis.models import STAGES
from drivers.setup import StageSetup
from recon.errors import InputError
from tests.drivers.rigs.fixtures import eventually
from tests.drivers.rigs.kinesis import CONNECTED, COUNTS_PER_MM, ENABLED, MTS25, Mechanics

NEAR = {"abs": 0.2e-6}


def opened(rig, **changes):
    return closing(open_stage(replace(rig.setup, **changes)))


@pytest.fixture
def quick_to_give_up(monkeypatch):
    monkeypatch.setattr("drivers.kinesis.controller.STANDSTILL_S", 0.1)


def test_an_independent_client_homes_moves_reads_and_stops_the_emulator(rigs):
    from thorlabs_apt_device import KDC101

    rig = rigs.stage(homed=False)
    client = KDC101(rig.port, home=False, invert_direction_logic=False, swap_limit_switches=False)
    client.read_interval = client._port.timeout = 0.002
    try:
        client.home()
        eventually(lambda: client.status["homed"] and client.status["position"] == -2)
        client.move_absolute(172775)
        eventually(lambda: client.status["position"] == 172775 + 2)
        assert rig.true_position_m() == pytest.approx(5e-3, **NEAR)
        rig.speedup = 0.05
        client.move_relative(600_000)
        eventually(lambda: client.status["moving_forward"])
        client.stop(immediate=True)
        rig.speedup = 1
        eventually(lambda: not rig.moving and not client.status["moving_forward"])
        assert rig.true_position_m() < 20e-3
    finally:
        atexit.unregister(client._atexit)
        client._atexit()


def test_connecting_ends_the_streaming_sets_the_scale_and_sends_no_motion(rigs):
    rig = rigs.stage(homed=False)
    with opened(rig, velocity_m_per_s=1e-3) as stage:
        assert not stage.status().moving
        assert stage.info.serial == "27250001"
    assert not (rig.ever_moved or rig.streaming or rig.own_backlash)
    assert rig.velocity == pytest.approx((0, 1.5 * 263.844, 772981.37), abs=0.6)


def test_counts_per_millimetre_are_a_setting(rigs):
    rig = rigs.stage()
    with opened(rig, counts_per_mm=34304) as stage:
        stage.move_to(20e-3)
    assert rig.true_position_m() == pytest.approx(20e-3 * 34304 / COUNTS_PER_MM, **NEAR)


def test_at_a_real_unit_s_pace_with_junk_between_split_replies(rigs):
    rig = rigs.stage(speedup=1, latency_s=0.016)
    rig.junk, rig.start_delay_s = b"\xff\x00\xfe", 0.15  # it reads as at rest long after the command
    with opened(rig) as stage:
        stage.move_to(11.8e-3)
    assert rig.true_position_m() == pytest.approx(11.8e-3, **NEAR)


def test_a_late_reply_does_not_leave_every_later_status_one_behind(rigs):
    rig = rigs.stage()
    with opened(rig) as stage:
        rig.send(b"", after_s=1.15)  # holds up the reply until the request has been repeated
        stage.status()
        rig.turn_wheel(13.0)
        eventually(lambda: not rig.moving and rig.all_sent)
        assert stage.status().position_m == pytest.approx(13e-3, **NEAR)


def test_status_keeps_coming_after_fifty_reports(rigs):
    with opened(rigs.stage(latency_s=0)) as stage:
        assert all(stage.status().homed for _ in range(70))


def test_a_disabled_channel_is_enabled_for_a_move(rigs):
    rig = rigs.stage()
    rig.flags &= ~ENABLED
    with opened(rig) as stage:
        stage.move_by(1e-3)
    assert rig.true_position_m() == pytest.approx(13e-3, **NEAR)


def test_the_run_up_stays_within_the_soft_limits(rigs):
    rig = rigs.stage()
    with opened(rig, limits_m=(5e-3, 20e-3)) as stage:
        stage.move_to(5.02e-3)
        assert rig.true_position_m() == pytest.approx(5.02e-3, **NEAR)
        stage.move_to(20e-3)
    assert (rig.lowest_mm, rig.highest_mm) == pytest.approx((5, 20), abs=1e-4)


def test_after_the_wheel_has_moved_it_the_backlash_is_taken_up_again(rigs):
    rig = rigs.stage()
    with opened(rig) as stage:
        stage.move_to(13e-3)
        rig.turn_wheel(12.0)
        eventually(lambda: not rig.moving)
        stage.move_by(2e-6)
        assert rig.true_position_m() == pytest.approx(12.002e-3, **NEAR)
        rig.speedup = 0.01
        rig.turn_wheel(1.0)
        with pytest.raises(DeviceError, match="already moving"):
            stage.move_to(13e-3)


def test_an_unhomed_step_ends_at_the_limit_switch_with_a_reason(rigs, quick_to_give_up):
    rig = rigs.stage(homed=False)
    rig.start_delay_s = 0
    with opened(rig) as stage:
        with pytest.raises(OutOfTravel, match="whole travel"):
            stage.move_by(1.0)
        with pytest.raises(DeviceError, match="limit switch"):
            stage.move_by(20e-3)


def test_a_blocked_or_absent_motor_and_the_controller_s_stop_are_named(rigs, quick_to_give_up):
    rig = rigs.stage()
    rig.blocked_at_mm = 12.5
    with opened(rig) as stage:
        with pytest.raises(DeviceError, match="blocked"):
            stage.move_to(14e-3)
        rig.blocked_at_mm, rig.speedup = None, 1
        pressed = []
        with pytest.raises(DeviceError, match="stopped at the controller"):
            stage.move_to(25e-3, watch=lambda status: pressed or pressed.append(rig.press_stop()))
        rig.flags &= ~CONNECTED
        with pytest.raises(DeviceError, match="no motor"):
            stage.move_to(24e-3)


def test_a_move_that_is_never_announced_as_done_runs_out_of_time(rigs, monkeypatch):
    monkeypatch.setattr("drivers.common.stage.SPARE_S", 0.1)
    rig = rigs.stage()
    rig.announces = False
    with opened(rig) as stage, pytest.raises(DeviceError, match="in time"):
        stage.move_to(12.1e-3)
    assert 0x0465 in rig.received


def test_a_controller_that_falls_silent_is_lost_and_is_still_told_to_stop(rigs, impatient):
    def fall_silent(status):
        impatient()
        rig.silent = True

    rig = rigs.stage(speedup=0.1)
    with opened(rig) as stage, pytest.raises(DeviceLost, match="does not answer"):
        stage.move_to(25e-3, watch=fall_silent)
    eventually(lambda: 0x0465 in rig.received)
    with pytest.raises(DeviceError, match="No KDC101 answers"):
        opened(rig)


def test_the_controller_is_found_by_its_serial_number_on_whichever_port(rigs, usb):
    with pytest.raises(DeviceError, match="Load VCP"):
        open_stage(StageSetup("kdc101"))
    first, second = rigs.stage(), rigs.stage(serial=27250002)
    usb(first.port, 0x0403, 0xFAF0, "27250001")
    usb(second.port, 0x0403, 0xFAF0, "27250002A")
    usb("another Thorlabs device", 0x0403, 0xFAF0, "29000001")
    with opened(first, serial="27250002") as stage:
        assert stage.info.serial == "27250002"
    with pytest.raises(DeviceError, match=r"more than one KDC101 \(27250001, 27250002\)"):
        open_stage(StageSetup("kdc101"))
    with pytest.raises(DeviceError, match="27250001, not 27999999"):
        opened(first, serial="27999999")
    with pytest.raises(DeviceError, match="not a KDC101"):
        opened(rigs.stage(serial=83000001))


def test_a_port_in_use_is_refused(rigs):
    rig = rigs.stage()
    with opened(rig), pytest.raises(DeviceError, match=r"in use\. Close Kinesis"):
        opened(rig)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"home_direction": 1, "home_switch": 4}, "to home forwards"),
        ({"switch_modes": (2, 1)}, "ignore a limit switch"),
        ({"switch_modes": (4, 1), "home_mm_s": 25.0}, "limit switch and to home at 25 mm/s"),
        ({"home_mm_s": 0.0}, "at 0 mm/s"),
        ({"home_offset_mm": 40.0}, "offset of 40 mm"),
    ],
)
def test_homing_reads_the_controller_s_settings_anew_and_refuses_another_stage_s(rigs, settings, cause):
    rig = rigs.stage(homed=False)
    rig.switch_modes = 0x82, 0x82
    with opened(rig) as stage:
        assert not stage.info.homing.refusal
        vars(rig).update(settings)
        with pytest.raises(DeviceError, match=f"{cause}.*has not moved"):
            stage.home()
    assert not rig.ever_moved


def test_an_unhomed_step_is_refused_where_nothing_would_bound_it(rigs):
    rig = rigs.stage(homed=False)
    with opened(rig, limits_m=(5e-3, 20e-3)) as stage:
        with pytest.raises(NotHomed, match="soft limits"):
            stage.move_by(1e-3)
        assert "down" in stage.info.homing_notice()
        assert "leaves the soft limits (5 to 20 mm)" in stage.info.homing_notice()
    rig.switch_modes = 1, 1
    with opened(rig) as stage, pytest.raises(NotHomed, match="ignore a limit switch"):
        stage.move_by(1e-3)
    assert not rig.ever_moved


ZST, ZFS = Mechanics(2008645.63, 0, 107824097.5, 22097.3), Mechanics(2184533.33, 0, 117265749.2, 24032.3)
DDS = Mechanics(2000, 0, 13421.77, 1.374)
FITTED = {
    "MTS25-Z8": ("KDC101", 27, MTS25, 25, None),
    "MTS50-Z8": ("TDC001", 83, MTS25, 50, None),
    "Z806": ("KDC101", 27, MTS25, 6, None),
    "Z812": ("TDC001", 83, MTS25, 12, None),
    "Z825": ("KDC101", 27, MTS25, 25, None),
    "ZST206": ("KST101", 26, ZST, 6, 0x30),
    "ZST213": ("KST201", 26, ZST, 13, 0x31),
    "ZST225": ("KST101", 26, ZST, 25, 0x32),
    "ZFS06": ("KST201", 26, ZFS, 6, 0x40),
    "ZFS13": ("KST101", 26, ZFS, 13, 0x41),
    "ZFS25": ("KST201", 26, ZFS, 25, 0x42),
    "DDS050": ("KBD101", 28, DDS, 50, None),
    "DDS100": ("KBD101", 28, DDS, 100, None),
}


def fitted(rigs, usb, name):
    model, prefix, mechanics, travel_mm, _ = FITTED[name]
    mechanics = mechanics._replace(travel_mm=travel_mm)
    rig = rigs.stage(3.0, False, 2000, 0, prefix * 10**6 + 1234, model, mechanics)
    usb(rig.port, 0x0403, 0xFAF0, str(rig.serial))
    return rig


@pytest.mark.parametrize("name", STAGES)
def test_each_stage_homes_and_goes_its_true_travel_at_its_true_pace(rigs, usb, name):
    rig = fitted(rigs, usb, name)
    travel_m = rig.mechanics.travel_mm / 1e3
    [found] = discover().stages
    assert found.setup.model == (name if rig.model == "KBD101" else "")
    with closing(open_stage(StageSetup("kinesis", found.setup.serial, model=name))) as stage:
        assert (stage.info.model, rig.ever_moved) == (f"Thorlabs {rig.model} with {name}", False)
        stage.home()
        stage.move_to(travel_m)
        assert rig.true_position_m() == pytest.approx(travel_m, abs=2.5e-3 / rig.mechanics.counts_per_mm)
        with pytest.raises(OutOfTravel):
            stage.move_by(0.1e-3)
    assert rig.velocity[2] / rig.mechanics.per_mm_s == pytest.approx(stage.info.velocity_m_per_s * 1e3, 1e-3)
    assert rig.velocity[1] / rig.mechanics.per_mm_s2 == pytest.approx(
        STAGES[name].acceleration_m_per_s2 * 1e3, 0.01
    )
    assert rig.actuator == FITTED[name][4]


@pytest.mark.parametrize(
    ("real", "claimed", "cause"),
    [
        ("ZFS13", "", "Say which stage"),
        ("ZFS13", "MTS25-Z8", "KST101 cannot drive the MTS25-Z8"),
        ("DDS050", "DDS100", "drives a DDS050, not a DDS100"),
    ],
)
def test_a_stage_that_is_not_named_or_cannot_be_the_one_is_refused(rigs, usb, real, claimed, cause):
    rig = fitted(rigs, usb, real)
    with pytest.raises((DeviceError, InputError), match=cause):
        open_stage(StageSetup("kinesis", model=claimed))
    assert 0x0413 not in rig.received


def test_a_controller_without_a_com_port_is_found_driven_stopped_and_replugged_through_d2xx(rigs, usb):
    rig = rigs.stage(homed=False)
    ftdi = rigs.d2xx(rig)
    assert [found.label for found in discover().stages] == ["Thorlabs KDC101, serial 27250001, on D2XX"]
    with closing(open_stage(StageSetup("kdc101"))) as stage:
        stage.home()
        stage.move_to(5e-3)
        assert rig.true_position_m() == pytest.approx(5e-3, **NEAR)
        with pytest.raises(DeviceError, match="in use"):
            open_stage(StageSetup("kdc101"))
        rig.speedup = 1
        with pytest.raises(Stopped):
            stage.move_to(20e-3, watch=lambda status: stage.stop())
        assert (rig.moving, rig.true_position_m() < 6e-3) == (False, True)
        rig.unplug()
        with pytest.raises(DeviceLost, match="cable"):
            stage.status()
    assert not ftdi.open.value
    rig.plug_in()
    with closing(open_stage(StageSetup("kdc101", "27250001"))) as stage:
        assert stage.status().homed
    usb(rig.port, 0x0403, 0xFAF0, "27250001A")
    assert [found.label.endswith(rig.port) for found in discover().stages] == [True]


def test_a_controller_that_kinesis_holds_is_hidden_from_d2xx_and_the_message_says_so(rigs):
    rigs.d2xx(rigs.stage()).held.value = 1
    with pytest.raises(DeviceError, match="close Kinesis"):
        open_stage(StageSetup("kdc101"))
