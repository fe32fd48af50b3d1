"""The pitfalls of the UI-3370CP, through the real pyueye on a stand-in for IDS's library."""

import os
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from drivers.connect import open_camera
from drivers.errors import DeviceError, DeviceLost, LibraryMissing
from drivers.ueye import library
from tests.drivers.rigs.scene import at_depth, grabbed, show_noise, small_bench


@pytest.mark.parametrize(("asked", "bits"), [(None, 12), (8, 8), (10, 10), (12, 12), (16, 12)])
def test_padded_rows_arrive_exactly_and_low_aligned_without_the_two_dark_ones(rigs, asked, bits):
    rig = rigs.ueye()
    counts = show_noise(rig)
    pixels, info = grabbed(rig, bit_depth=asked)
    assert info.bit_depth == rig.state.sensor_bits == bits
    assert np.array_equal(pixels, at_depth(counts[:-2], bits))


def test_the_whole_sensor_of_2048_pixels(rigs):
    rig = rigs.ueye(small_bench(shape=(2048, 2048)))
    counts = show_noise(rig)
    pixels, info = grabbed(rig)
    assert np.array_equal(pixels, counts[:2046])
    assert (info.model, info.serial, info.pitch_m) == ("UI337xCP-C-HQ", "4103000001", 5.5e-6)


def test_a_camera_with_only_raw16_or_without_the_asked_depth(rigs):
    rig = rigs.ueye(only_mode=29)
    assert grabbed(rig)[1].details["pixel format"] == "RAW16"
    with pytest.raises(DeviceError, match="no raw data at 10 bits"):
        grabbed(rig, bit_depth=10)
    assert rig.open_devices == 0


def test_data_that_is_not_low_aligned_after_all_is_refused(rigs):
    with pytest.raises(DeviceError, match="beyond 10 bits"):
        grabbed(rigs.ueye(high_aligned=1), bit_depth=10)


@pytest.mark.parametrize("pattern", ["GBRG", "RGGB", "BGGR", ""])
def test_the_first_pixel_gives_the_bayer_order(rigs, pattern):
    assert grabbed(rigs.ueye(small_bench(bayer_pattern=pattern)))[1].bayer_pattern == (pattern or None)


def test_processing_is_switched_off_and_read_back(rigs):
    rig = rigs.ueye()
    _, info = grabbed(rig)
    state = rig.state
    assert state.automatic == state.hardware_gamma == state.boost == state.hot_pixels == 0
    assert (state.mirror, state.colour_gain, state.gamma) == (0, 0, 100)
    assert list(info.details.values()).count("Off") == 10
    assert grabbed(rigs.ueye(gamma_sticks=1))[1].warnings == ("Its gamma stays on.",)


def test_the_pixel_clock_fits_the_bit_depth_and_is_recorded(rigs):
    rig = rigs.ueye()
    assert grabbed(rig, bit_depth=8)[1].details["pixel clock"] == "200 MHz"
    assert grabbed(rig)[1].details["pixel clock"] == "120 MHz"
    assert grabbed(rig, pixel_clock_hz=60e6)[1].details["pixel clock"] == "60 MHz"
    with pytest.raises(DeviceError, match="between 38 and 120 MHz"):
        grabbed(rig, pixel_clock_hz=200e6)


def test_the_rounded_exposure_is_the_one_recorded(rigs):
    with closing(open_camera(replace(rigs.ueye().setup, exposure_s=1.013e-3))) as camera:
        assert camera.grab().exposure_s == pytest.approx(1e-3)


@pytest.mark.parametrize("has_trigger", [0, 1])
def test_a_capture_error_means_wait_again_and_silence_means_lost(rigs, impatient, has_trigger):
    rig = rigs.ueye(capture_errors=5, has_trigger=has_trigger)
    with closing(open_camera(rig.setup)) as camera:
        assert camera.grab().pixels.mean() > 500
        impatient()
        rig.state.silent = 1
        with pytest.raises(DeviceLost, match="sends no frames"):
            camera.grab(fresh=True)
    assert rig.open_devices == 0


def test_cameras_are_chosen_by_serial_and_a_busy_one_is_named_as_such(rigs):
    rig = rigs.ueye(cameras=2)
    assert grabbed(rig, serial="4103000001")[1].serial == "4103000001"
    with pytest.raises(DeviceError, match="4103000001, 4103000002"):
        grabbed(rig)
    with pytest.raises(DeviceError, match="other program"):
        grabbed(rigs.ueye(busy=1))


def test_a_library_that_lacks_a_function_is_named(rigs, monkeypatch):
    rig = rigs.ueye()
    monkeypatch.setattr(library.load(), "_is_ImageQueue", None)
    with pytest.raises(LibraryMissing, match="lacks is_ImageQueue"):
        grabbed(rig)
    assert rig.open_devices == 0


def test_without_ids_s_library_the_message_says_what_to_install_and_the_rest_works(tmp_path):
    program = """
import ctypes.util
ctypes.util.find_library = lambda name: None
from app.instrument import Instrument
from drivers.setup import BenchSetup, CameraSetup, Devices
small = Devices(bench=BenchSetup(shape=(16, 16)))
with Instrument(Devices(CameraSetup("ueye"), None, ())) as real, Instrument(small) as simulated:
    print(real.camera.health.message, simulated.camera.ready)
"""
    environment = os.environ | {"PYUEYE_DLL_PATH": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert (run.stdout, run.stderr) == (f"{library.INSTALL_UEYE} True\n", "")
