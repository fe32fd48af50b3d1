"""What holds for the simulated laser and for the OBIS on its emulator."""

from contextlib import closing
from dataclasses import replace

import pytest

from drivers.connect import open_laser
from drivers.errors import DeviceError, DeviceLost, Stopped
from tests.drivers.rigs.obis import Head
from tests.drivers.rigs.simulated import SimulatedRig


@pytest.fixture(params=["simulated", "obis"])
def make_rig(request, rigs):
    def make(on=False):
        if request.param == "obis":
            return rigs.laser(Head(on=on, source="CWP" if on else "DIGITAL"))
        rig = SimulatedRig("lasers")
        rig.bench.lasers_on[0] = on
        return rig

    return make


def opened(rig, **changes):
    return closing(open_laser(replace(rig.setup, **changes), getattr(rig, "bench", None)))


def test_opening_and_setting_the_power_give_no_light(make_rig):
    rig = make_rig()
    with opened(rig) as laser:
        laser.set_power(0.05)
        status = laser.status()
        assert laser.info.wavelength_m == pytest.approx(647e-9)
    assert (status.on, status.set_power_w, status.power_w, status.problems) == (False, 0.05, 0, ())
    assert rig.light_w == 0


def test_switching_and_setting_return_once_the_light_has_followed(make_rig):
    rig = make_rig()
    with opened(rig) as laser:
        laser.switch_on()
        assert rig.light_w == pytest.approx(0.02, rel=0.01)
        laser.set_power(0.06)
        assert laser.status().on
        assert rig.light_w == pytest.approx(0.06, rel=0.01)
        assert laser.status().power_w == pytest.approx(0.06, rel=0.01)
        laser.switch_off()
        assert rig.light_w == 0
        assert not laser.status().on


@pytest.mark.parametrize("found_on", [False, True])
def test_closing_leaves_the_laser_as_it_was_found(make_rig, found_on):
    rig = make_rig(on=found_on)
    with opened(rig) as laser:
        laser.switch_on()
        laser.close()
    assert (rig.light_w > 0) == found_on


def test_a_stopped_switch_on_leaves_it_off(make_rig):
    rig = make_rig()
    with opened(rig) as laser:
        with pytest.raises(Stopped):
            laser.switch_on(lambda: True)
        assert not laser.status().on


@pytest.mark.parametrize("power_w", [20.0, 0.0, -0.01, float("nan")])
def test_a_power_out_of_range_is_refused(make_rig, power_w):
    with opened(make_rig()) as laser:
        with pytest.raises(DeviceError, match=r"power must lie between 1 and 1\d0 mW"):
            laser.set_power(power_w)
        assert laser.status().set_power_w == 0.02


def test_a_laser_of_another_wavelength_is_not_taken(make_rig):
    with pytest.raises(DeviceError, match="532 nm"):
        opened(make_rig(), wavelength_m=532e-9)


def test_an_unplugged_laser_is_lost_and_can_be_opened_again(make_rig):
    rig = make_rig()
    with opened(rig) as laser:
        rig.unplug()
        with pytest.raises(DeviceLost, match="cable"):
            laser.status()
    with pytest.raises(DeviceError):
        opened(rig)
    rig.plug_in()
    with opened(rig) as laser:
        assert not laser.status().on
