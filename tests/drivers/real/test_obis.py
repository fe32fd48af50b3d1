"""The pitfalls of OBIS lasers and of pyvisa, on the emulator."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, replace

import pytest
import serial

from drivers.connect import open_laser
from drivers.discover import discover
from drivers.errors import DeviceError, DeviceLost, Stopped
from drivers.obis import guard
from drivers.obis.head import list_heads
from drivers.obis.link import Link, resource_name
from drivers.setup import LaserSetup
from tests.drivers.rigs.fixtures import eventually
from tests.drivers.rigs.obis import Head

COHERENT = 0x0D4D


def opened(rig, **changes):
    return closing(open_laser(replace(rig.setup, **changes)))


@pytest.fixture(autouse=True)
def no_visa_listing(monkeypatch):
    """pyvisa's listing broadcasts on the network, so it must never be called."""
    monkeypatch.setattr(
        "pyvisa.ResourceManager.list_resources", lambda *_: pytest.fail("it listed resources")
    )


def test_port_names_become_visa_names():
    assert resource_name("COM3") == resource_name("com3") == "ASRL3::INSTR"
    assert resource_name("/dev/ttyACM0") == "ASRL/dev/ttyACM0::INSTR"


@pytest.mark.parametrize("handshake", [False, True])
def test_connecting_sets_the_handshake_and_leaves_emission_and_safety_settings_alone(rigs, handshake):
    rig = rigs.laser()
    rig.handshake, rig.late["*IDN?"] = handshake, 0.2
    with serial.Serial(rig.port) as interrupted_program:
        interrupted_program.write(b"*IDN?\rSOUR:POW:L")
    with opened(rig) as laser:
        assert (laser.info.model, laser.info.serial) == ("OBIS 647LX 120mW", "R001")
        assert laser.info.power_range_w == (0.001, 0.12)
    assert (rig.handshake, rig.prompt, rig.head.source) == (True, False, "DIGITAL")
    commands = {line for line in rig.received if "?" not in line}
    assert commands == {"SOUR:POW:L", "SYST:COMM:HAND ON", "SYST:COMM:PROM OFF", "SYST:ERR:CLE"}


def test_a_late_reply_is_not_taken_for_the_next_answer(rigs):
    rig = rigs.laser(Head(set_power_w=0.033))
    with opened(rig) as laser:
        rig.late["SYST:STAT?"] = 1.15
        for _ in range(2):
            status = laser.status()
            assert (status.on, status.set_power_w, status.power_w) == (False, 0.033, 0)


def test_silence_and_nonsense_mean_lost(rigs, impatient):
    rig = rigs.laser()
    with opened(rig) as laser:
        rig.garbled.add("SYST:STAT?")
        with pytest.raises(DeviceLost, match="makes no sense"):
            laser.status()
        impatient()
        rig.silent = True
        with pytest.raises(DeviceLost, match="does not answer"):
            laser.status()
    with pytest.raises(DeviceError, match="No OBIS answers"):
        opened(rig)


def test_a_refusal_is_put_into_words_and_the_next_answer_is_right(rigs):
    link = Link.to(rigs.laser().port)
    try:
        with pytest.raises(DeviceError, match="value is out of range"):
            link.ask("SOUR:POW:LEV:IMM:AMPL 20")
        assert link.ask("SYST:INF:WAV?") == "647"
    finally:
        link.release()


@pytest.mark.parametrize(
    ("state", "problems"),
    [
        ({"key_on": False}, ("Its key is turned off.",)),
        ({"interlock_closed": False}, ("Its interlock is open.",)),
        ({"faults": 0x401}, ("Its baseplate is too hot or too cold.", "Its cooler has failed.")),
        ({"faults": 0x80}, ("It reports fault 00000080; see Coherent's manual.",)),
    ],
)
def test_a_laser_that_cannot_emit_says_why_and_is_not_left_armed(rigs, state, problems):
    rig = rigs.laser(Head(**state))
    with opened(rig) as laser:
        assert laser.status().problems == problems
        with pytest.raises(DeviceError, match=problems[0]):
            laser.switch_on()
    assert "SOUR:AM:STAT ON" not in rig.received


def test_the_safety_delay_and_the_warm_up_are_waited_for_and_can_be_stopped(rigs):
    rig = rigs.laser(Head(warming_up=True, delay_s=0.3))
    with opened(rig) as laser, ThreadPoolExecutor(1) as pool:
        assert laser.status().waiting == "Warming up."
        with pytest.raises(Stopped):
            laser.switch_on(lambda: rig.head.on)
        assert not rig.head.on
        switching = pool.submit(laser.switch_on)
        eventually(lambda: rig.head.on)
        assert not switching.done()
        rig.head.warming_up = False
        switching.result()
        assert rig.light_w > 0


def test_a_laser_that_stays_dim_is_switched_off_again(rigs, monkeypatch):
    monkeypatch.setattr("drivers.obis.laser.LIGHT_S", 0.2)
    rig = rigs.laser(Head(dim=True, delay_s=0))
    with opened(rig) as laser:
        with pytest.raises(DeviceError, match="did not reach its set power"):
            laser.switch_on()
        assert not rig.head.on


def test_lasers_are_told_apart_by_wavelength_when_their_ports_swap(rigs, usb):
    red, blue = rigs.laser(), rigs.laser(Head(488, "B001"))
    for rig in (red, blue):
        usb(rig.port, COHERENT, 0x003B)
    usb(rigs.stage().port, 0x0403, 0xFAF0)
    setups = [LaserSetup(647e-9, "obis", port=blue.port), LaserSetup(485e-9, "obis", port=red.port)]
    with ThreadPoolExecutor(2) as pool:
        lasers = list(pool.map(open_laser, setups))
    assert [laser.info.serial for laser in lasers] == ["R001", "B001"]
    for laser in lasers:
        laser.close()
    with pytest.raises(DeviceError, match="No 647 nm OBIS with serial R002"):
        opened(red, serial="R002")


def test_heads_behind_one_controller_share_its_port_across_threads(rigs):
    rig = rigs.laser(Head(set_power_w=0.01), Head(485, "B001", set_power_w=0.09))
    assert [(head, info.serial) for head, info in list_heads(rig.port)] == [(1, "R001"), (2, "B001")]
    assert [head for head, _ in list_heads(rigs.laser().port)] == [None]
    with (
        opened(rig, head=1) as red,
        opened(rig, head=2, wavelength_m=485e-9) as blue,
        ThreadPoolExecutor(2) as pool,
    ):
        readings = pool.map(lambda laser: {laser.status().set_power_w for _ in range(8)}, (red, blue))
        assert list(readings) == [{0.01}, {0.09}]
        red.close()
        blue.switch_on()
        assert [head.on for head in rig.heads] == [False, True]


def test_a_port_that_another_program_holds_is_refused(rigs):
    rig = rigs.laser()
    with serial.Serial(rig.port, exclusive=True), pytest.raises(DeviceError, match="in use"):
        opened(rig)
    assert not rig.received


@pytest.mark.parametrize("ending", ["os.kill(os.getpid(), 9)", "os.killpg(0, 15)", "os.abort()", "1 / 0"])
def test_what_the_app_switched_on_goes_off_however_the_app_ends(rigs, ending):
    ours, theirs = rigs.laser(), rigs.laser(Head(485, on=True, source="CWP"))
    program = f"""
import os, resource
from app.instrument import Instrument
from drivers.setup import *
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
instrument = Instrument(Devices(CameraSetup("genicam"), None, ({ours.setup}, {theirs.setup})))
instrument.connect()
print([laser.switch(True).result().on for laser in instrument.lasers], flush=True)
{ending}
"""
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, start_new_session=True
    )
    assert (run.stdout, run.returncode != 0) == ("[True, True]\n", True)
    eventually(lambda: not ours.head.on and ours.head.source == "DIGITAL")
    assert theirs.head.on


@pytest.mark.parametrize("mode", ["DIGITAL", "ANALOG"])
def test_a_laser_that_is_on_but_awaits_modulation_is_ours_once_lit_and_gets_its_mode_back(rigs, mode):
    rig = rigs.laser(Head(on=True, source=mode))
    with opened(rig) as laser:
        laser.set_power(0.01)
        status = laser.status()
        assert (status.on, status.lit, rig.light_w) == (True, False, 0)
    assert (rig.head.on, rig.head.source) == (True, mode)
    with opened(rig) as laser:
        laser.switch_on()
        assert laser.status().lit
        assert rig.light_w > 0
    assert (rig.head.on, rig.head.source) == (False, mode)


def test_a_sleeping_laser_is_woken_only_to_be_lit(rigs):
    rig = rigs.laser(Head(asleep=True))
    with opened(rig) as laser:
        assert rig.head.asleep
        laser.switch_on()
        assert rig.light_w > 0


def test_the_guard_takes_over_a_laser_that_is_unplugged_at_closing(rigs):
    rig = rigs.laser()
    laser = open_laser(rig.setup)
    laser.switch_on()
    rig.unplug()
    with pytest.raises(DeviceError):
        laser.close()
    [process] = guard.at_work
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(1.0)
    rig.plug_in()
    assert process.wait(30) == 0
    assert (rig.head.on, rig.head.source) == (False, "DIGITAL")


def test_the_guard_follows_its_laser_to_another_port_and_believes_only_darkness(rigs, usb, monkeypatch):
    monkeypatch.setattr("drivers.obis.head.GOING_DARK_S", 0.01)
    monkeypatch.setattr(guard, "RETRY_S", 0)
    stranger, ours = rigs.laser(Head(serial="R002", on=True)), rigs.laser(Head(on=True, ignores_off=2))
    usb(ours.port, COHERENT, 0x003B)
    guard.darken(json.dumps(asdict(replace(stranger.setup, serial="R001"))), "DIGITAL")
    assert (ours.head.on, stranger.head.on) == (False, True)


def test_a_search_only_asks_another_coherent_device_for_its_name(rigs, usb):
    meter = rigs.laser(name="PowerMax USB")
    usb(meter.port, COHERENT, 0x0042)
    found = discover()
    assert (found.lasers, meter.received) == ([], {"*IDN?"})
    assert any("PowerMax" in note for note in found.notes)


def test_a_laser_is_listed_once_behind_a_single_remote_and_beside_its_own_usb_port(rigs, usb):
    head = Head()
    for rig in (rigs.laser(head, remote="REMOTE1"), rigs.laser(head)):
        usb(rig.port, COHERENT, 0x003B)
    [found] = discover().lasers
    assert (found.setup.serial, found.setup.head) == ("R001", 1)
    with closing(open_laser(found.setup)) as laser:
        laser.switch_on()
        assert head.power_w > 0
