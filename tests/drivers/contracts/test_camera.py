"""What holds for every camera: the simulated one, and each driver through its real library."""

from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from drivers.connect import open_camera
from drivers.errors import DeviceError, DeviceLost
from recon.settings import Region
from tests.drivers.rigs.simulated import SimulatedRig

RIGS = {
    "simulated": lambda rigs: SimulatedRig("camera"),
    "genicam": lambda rigs: rigs.genicam(),
    "genicam-free-running": lambda rigs: rigs.genicam(without=["Trigger"]),
    "ueye": lambda rigs: rigs.ueye(),
    "ueye-free-running": lambda rigs: rigs.ueye(has_trigger=0),
}
BLACK = 60


@pytest.fixture(params=RIGS)
def rig(request, rigs):
    rig = RIGS[request.param](rigs)
    rig.bench.change(sample="empty")
    yield rig
    assert getattr(rig, "open_devices", 0) == 0


@pytest.fixture
def camera(rig):
    with closing(open_camera(rig.setup, rig.bench)) as camera:
        yield camera


def light(frame):
    return frame.pixels.mean() - BLACK


def red_pixels(frame, pattern):
    row, column = divmod(pattern.index("R"), 2)
    return frame.pixels[row::2, column::2] - float(BLACK)


def test_frames_are_raw_and_carry_their_number_time_and_exposure(camera):
    before = datetime.now(UTC)
    first, second = camera.grab(fresh=True), camera.grab()
    info = camera.info
    assert first.pixels.shape == info.sensor_shape == (info.region.height, info.region.width)
    assert (first.pixels.dtype, info.bit_depth, info.gain_db, info.warnings) == (np.uint16, 12, 0, ())
    assert second.number == first.number + 1
    assert first.exposure_s == info.exposure_s
    assert before.timestamp() - first.exposure_s <= first.time.timestamp() <= second.time.timestamp()


def test_a_frame_is_not_overwritten_by_later_ones(camera, rig):
    frame = camera.grab()
    kept = frame.pixels.copy()
    rig.bench.lasers_on = [False, False]
    for _ in range(8):
        camera.grab()
    assert np.array_equal(frame.pixels, kept)


def test_a_fresh_frame_shows_the_scene_as_it_is_now(camera, rig):
    for lit in (False, True, False):
        camera.grab()
        rig.bench.lasers_on = [lit, lit]
        assert (light(camera.grab(fresh=True)) > 500) == lit


def test_the_very_next_frame_has_a_new_exposure_or_gain(camera):
    camera.set_exposure(2e-3)
    dim = light(camera.grab())
    camera.set_exposure(4e-3)
    frame = camera.grab()
    assert frame.exposure_s == pytest.approx(4e-3)
    assert light(frame) == pytest.approx(2 * dim, rel=0.01)
    camera.set_gain(6.02)
    assert camera.info.gain_db == pytest.approx(6.02, abs=0.05)
    assert light(camera.grab()) == pytest.approx(4 * dim, rel=0.01)


def test_a_long_exposure_is_not_cut_to_the_frame_time(camera):
    camera.set_exposure(np.float32(0.2))
    assert camera.info.exposure_s == pytest.approx(0.2, rel=1e-3)


@pytest.mark.parametrize("exposure_s", [1e-9, 100.0, float("nan")])
def test_an_impossible_exposure_is_refused_and_changes_nothing(camera, exposure_s):
    before = camera.info
    with pytest.raises(DeviceError, match=r"exposure must lie between .* ms"):
        camera.set_exposure(exposure_s)
    assert camera.info == before
    assert light(camera.grab()) > 500


def test_a_region_covers_what_was_asked_and_keeps_colours_and_exposure(camera, rig):
    rig.bench.lasers_on = [True, False]
    camera.set_exposure(4e-3)
    whole = camera.grab().pixels
    for asked in (Region(*np.array([33, 7, 41, 30])), Region(1, 1, 17, 17), Region(75, 40, 21, 21)):
        camera.set_region(asked)
        frame, (x, y, width, height) = camera.grab(), camera.info.region
        assert x <= asked.x <= asked.x + asked.width <= x + width
        assert y <= asked.y <= asked.y + asked.height <= y + height
        assert frame.pixels == pytest.approx(whole[y : y + height, x : x + width], abs=170)
        assert red_pixels(frame, camera.info.bayer_pattern).min() > 600
        assert frame.exposure_s == pytest.approx(4e-3)
    camera.set_region(None)
    assert camera.grab().pixels.shape == whole.shape


def test_a_region_beyond_the_sensor_is_refused(camera):
    with pytest.raises(DeviceError, match="inside the sensor"):
        camera.set_region(Region(90, 0, 32, 32))


def test_the_setup_is_applied_on_opening(rig):
    setup = replace(rig.setup, exposure_s=2e-3, gain_db=3.0, region=Region(16, 8, 32, 24))
    with closing(open_camera(setup, rig.bench)) as camera:
        info = camera.info
    assert (info.exposure_s, info.gain_db) == pytest.approx((2e-3, 3.0), rel=0.01)
    assert info.region == setup.region


def test_a_setup_that_does_not_fit_leaves_the_camera_free(rig):
    with pytest.raises(DeviceError, match="exposure"):
        open_camera(replace(rig.setup, exposure_s=1000.0), rig.bench)
    open_camera(rig.setup, rig.bench).close()


def test_an_unplugged_camera_is_lost_and_can_be_opened_again(camera, rig):
    camera.grab()
    rig.unplug()
    with pytest.raises(DeviceLost, match="cable"):
        camera.grab()
    camera.close()
    with pytest.raises(DeviceError):
        open_camera(rig.setup, rig.bench)
    rig.plug_in()
    with closing(open_camera(rig.setup, rig.bench)) as again:
        assert light(again.grab()) > 500


def test_closing_twice_is_harmless_and_a_closed_camera_gives_no_frames(camera):
    camera.grab()
    camera.close()
    camera.close()
    with pytest.raises(DeviceError):
        camera.grab()
