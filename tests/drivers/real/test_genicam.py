"""The pitfalls of harvesters and of GenICam cameras, on a real GenTL producer."""

import signal
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivers.connect import open_camera
from drivers.discover import discover
from drivers.errors import DeviceError, DeviceLost, LibraryMissing
from drivers.genicam import producers
from drivers.genicam.formats import choose_format, decode, raw_format
from drivers.setup import CameraSetup, Devices
from recon.settings import Region
from tests.drivers.rigs.gentl import BASLER_COLOUR, VIKY, pack
from tests.drivers.rigs.node_map import Feature, between, choice
from tests.drivers.rigs.scene import at_depth, compile_library, grabbed, need_linux, show_noise, small_bench

ENCODINGS = ["8", "10", "12", "16", "10p", "12p", "10Packed", "12Packed", "10g40IDS", "12g24IDS"]


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize(
    "name", [f"{kind}{bits}" for kind in ("Mono", "BayerGB") for bits in ENCODINGS] + ["Mono14"]
)
def test_every_raw_format_arrives_exactly_at_an_awkward_width(rigs, name, padding):
    rig = rigs.genicam(small_bench(shape=(18, 22)), formats=[name], padding=padding)
    rig.image_offset = 8 * padding
    counts = show_noise(rig)
    pixels, info = grabbed(rig)
    assert name.startswith(
        ("Mono" if info.bayer_pattern is None else f"Bayer{info.bayer_pattern[:2]}") + str(info.bit_depth)
    )
    assert np.array_equal(pixels, at_depth(counts, info.bit_depth))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sampled_from([*ENCODINGS, "14p"]), st.integers(1, 5), st.integers(1, 13), st.integers(0, 3))
def test_decoding_undoes_packing_at_any_size(encoding, rows, columns, padding):
    form = raw_format(f"Mono{encoding}")
    pixels = np.random.default_rng(columns).integers(0, 2**form.bit_depth, (rows, columns))
    data = np.frombuffer(pack(pixels, form.name, padding), np.uint8)
    assert np.array_equal(decode(data, form, (rows, columns), padding), pixels)
    with pytest.raises(DeviceError, match="too small"):
        decode(data[:-1], form, (rows, columns), padding)


@pytest.mark.parametrize("name", ["Mono10p", "Mono12p", "Mono12Packed", "Mono10Packed"])
def test_the_rig_packs_as_harvesters_unpacks(name):
    pixels = np.random.default_rng(1).integers(0, 1024, (2, 8))
    data = np.frombuffer(pack(pixels, name, 0), np.uint8)
    assert np.array_equal(producers.harvesters().Dictionary.get_proxy(name).expand(data), pixels.ravel())


def test_unpacked_raw_bayer_is_preferred_to_all_else():
    offered = ["RGB8", "Mono16", "BayerRG8", "BayerRG16", "BayerRG12p", "BayerBG12", "BayerRG12"]
    assert choose_format(offered, "BayerRG8", None).name == "BayerRG12"
    assert choose_format(offered, "RGB8", 16).name == "BayerRG16"
    with pytest.raises(DeviceError, match="at 8, 12, 16 bits, not 10"):
        choose_format(offered, "RGB8", 10)
    with pytest.raises(DeviceError, match="no mono or raw Bayer"):
        choose_format(["RGB8", "Mono8s", "Mono10g40"], "RGB8", None)


def test_the_format_is_taken_from_the_buffer_not_from_the_camera_s_word(rigs):
    rig = rigs.genicam()
    rig.sends_format = "Mono8"
    counts = show_noise(rig)
    pixels, info = grabbed(rig)
    assert (info.bit_depth, info.bayer_pattern) == (8, None)
    assert info.warnings == ("It sends Mono8, though it was set to BayerRG12.",)
    assert np.array_equal(pixels, counts >> 4)


@pytest.mark.parametrize("name", ["Secret12", "RGB8"])
def test_a_vendor_s_own_or_processed_format_gets_a_sentence(rigs, name):
    rig = rigs.genicam()
    rig.sends_format = name
    with pytest.raises(DeviceError, match="neither mono nor raw Bayer"):
        grabbed(rig)


@pytest.mark.parametrize("code", [-1014, -1009, -1008, -1003, -1001])
def test_a_producer_that_tells_nothing_about_its_buffers_still_works(rigs, code):
    rig = rigs.genicam(padding=0)
    rig.refusal = code
    rig.hidden_facts = (10, 11, 14, 18, 20)
    counts = show_noise(rig)
    assert np.array_equal(grabbed(rig)[0], counts)


def test_without_the_restart_a_free_running_camera_does_give_stale_frames(rigs):
    rig = rigs.genicam(without=["Trigger"])
    with closing(open_camera(rig.setup)) as camera:
        camera.grab()
        rig.bench.lasers_on = [False, False]
        assert camera.grab().pixels.mean() > 500
        assert camera.grab(fresh=True).pixels.mean() < 70


@pytest.mark.parametrize("without", [(), ("Trigger",)])
def test_incomplete_buffers_are_passed_over_but_not_for_ever(rigs, impatient, without):
    rig = rigs.genicam(without=without)
    counts = show_noise(rig)
    with closing(open_camera(rig.setup)) as camera:
        rig.incomplete = 7
        assert np.array_equal(camera.grab().pixels, counts)
        assert rig.incomplete == 0
        impatient()
        rig.incomplete = 10**9
        with pytest.raises(DeviceLost, match="incomplete frames"):
            camera.grab()


def test_one_lost_trigger_is_made_good_and_lasting_silence_means_lost(rigs, impatient, monkeypatch):
    rig = rigs.genicam()
    with closing(open_camera(rig.setup)) as camera:
        camera.grab()
        impatient()
        rig.lost_triggers = 1
        with monkeypatch.context() as patch:
            patch.setattr("drivers.common.acquisition.ATTEMPTS", 50)  # a busy computer may miss more
            assert camera.grab().pixels.mean() > 500
        rig.silent = True
        with pytest.raises(DeviceLost, match="sends no frames"):
            camera.grab()


def test_automatic_processing_is_switched_off_and_read_back(rigs):
    rig = rigs.genicam()
    _, info = grabbed(rig)
    expected = {
        "ExposureAuto": "Off",
        "GainAuto": "Off",
        "BalanceWhiteAuto": "Off",
        "Gamma": 1.0,
        "ReverseX": False,
    }
    assert {name: rig.value(name) for name in expected} == expected
    assert {name: info.details[name] for name in expected} == {
        name: str(value) for name, value in expected.items()
    }
    assert rig.value("BalanceRatio", "Red") == rig.value("BalanceRatio", "Blue") == 1
    assert info.details["trigger"] == "software"
    assert rig.value("TriggerMode", "FrameStart") == "Off"  # left free-running for the next program


def test_processing_that_stays_on_is_reported(rigs):
    stuck = {"Gamma": Feature(0.8, writable=False), "GainAuto": choice("Continuous", "Once")}
    _, info = grabbed(rigs.genicam(changed=stuck))
    assert info.warnings == (
        "GainAuto stays at Continuous, where raw frames need Off.",
        "Gamma stays at 0.8, where raw frames need 1.0.",
    )


def test_an_integer_exposure_under_its_old_name_and_a_gain_factor(rigs):
    older = {
        "ExposureTimeAbs": Feature(1000, between(35, 999_985, "<Inc>35</Inc>")),
        "Gain": Feature(2.0, between(1, 8)),
    }
    rig = rigs.genicam(changed=older)
    del rig.features["ExposureTime"]
    rig.describe()
    assert grabbed(rig)[1].gain_db == 0
    _, info = grabbed(rig, exposure_s=np.float64(2e-3), gain_db=6.0)
    assert info.exposure_s == pytest.approx(1995e-6)
    assert rig.value("Gain") == pytest.approx(10 ** (6 / 20))


def test_genicam_s_own_bare_camera_works_without_exposure_gain_trigger_or_offsets():
    need_linux()
    with closing(open_camera(CameraSetup("genicam", "2", str(VIKY)))) as camera:
        camera.set_region(Region(20, 30, 100, 120))
        frame = camera.grab(fresh=True)
        assert (frame.pixels.shape, frame.pixels.dtype, frame.exposure_s) == ((150, 120), np.uint8, None)
        with pytest.raises(DeviceError, match="exposure cannot be set"):
            camera.set_exposure(1e-3)


def test_cameras_are_found_through_the_search_path_and_chosen_by_serial(rigs, monkeypatch, tmp_path):
    rig = rigs.genicam()
    (tmp_path / "broken.cti").write_text("not a library")
    monkeypatch.setenv(
        "GENICAM_GENTL64_PATH", f"{tmp_path}::/nowhere:{rig.setup.producer.rpartition('/')[0]}"
    )
    assert grabbed(rig, producer="", serial="2")[1].serial == "2"
    with pytest.raises(DeviceError, match=r"more than one GenICam camera \(0, 1, 2\)"):
        grabbed(rig, serial="")
    with pytest.raises(DeviceError, match="serial number 77"):
        grabbed(rig, serial="77")
    rig.busy = True
    with pytest.raises(DeviceError, match="other program"):
        grabbed(rig)


def test_listing_cameras_does_not_disturb_the_open_one(rigs):
    rig = rigs.genicam()
    with closing(open_camera(rig.setup)) as camera:
        camera.grab()
        assert [listing.serial for listing in producers.list_cameras(rig.setup.producer)] == ["0", "1", "2"]
        with pytest.raises(DeviceError, match="already open"):
            open_camera(replace(rig.setup, serial="2"))
        assert camera.grab().number == 2


def test_a_missing_or_broken_producer_says_what_to_install(tmp_path):
    (broken := tmp_path / "broken.cti").write_text("not a library")
    for producer, advice in (
        ("", "Install the camera maker's"),
        ("gone.cti", "does not exist"),
        (broken, "does not load"),
    ):
        with pytest.raises(LibraryMissing, match=advice):
            open_camera(CameraSetup("genicam", producer=str(producer)))


def test_ctrl_c_stays_ours(rigs):
    before = signal.getsignal(signal.SIGINT)
    with closing(open_camera(rigs.genicam().setup)):
        assert signal.getsignal(signal.SIGINT) is before


def test_vendor_libraries_load_only_on_connect_and_leave_the_warning_filters_alone():
    program = """
import sys, warnings
import app.instrument, drivers.discover
vendors = {"harvesters", "genicam", "pyueye", "pyvisa", "serial", "thorlabs_apt_protocol", "torch", "PySide6"}
assert not vendors & set(sys.modules), vendors & set(sys.modules)
filters = list(warnings.filters)
drivers.genicam.producers.harvesters()
assert warnings.filters == filters
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize(
    ("name", "data", "counts"),
    [
        ("BayerRG10g40IDS", "123456789c", [72, 211, 345, 482]),
        ("BayerRG12g24IDS", "123456789cde", [294, 837, 1934, 2509]),
    ],
)
def test_ids_groups_unpack_to_the_counts_that_ids_peak_ipl_gives(name, data, counts):
    assert decode(np.frombuffer(bytes.fromhex(data), np.uint8), raw_format(name), (1, 4), 0).tolist() == [
        counts
    ]


def test_a_camera_whose_deep_formats_are_its_maker_s_own_never_drops_to_8_bits_in_silence(rigs):
    _, info = grabbed(rigs.genicam(formats=["BayerRG8", "BayerRG10g40IDS", "BayerRG12g24IDS"]))
    assert (info.bit_depth, info.warnings) == (12, ())
    _, info = grabbed(rigs.genicam(formats=["BayerRG8", "BayerRG12Secret"]))
    assert info.warnings == ("It runs at 8 bits, as BayerRG12Secret cannot be read.",)


@pytest.mark.parametrize("name", BASLER_COLOUR)
def test_basler_s_light_source_and_colour_space_leave_the_counts_alone(rigs, name):
    rig = rigs.genicam(changed={name: choice(*BASLER_COLOUR[name])})
    counts = show_noise(rig)
    assert np.array_equal(grabbed(rig)[0], counts)


def test_every_gain_and_table_behind_a_selector_is_reset_and_the_master_is_the_one_that_is_set(rigs):
    entries = ("DigitalRed", "DigitalBlue", "DigitalAll", "AnalogAll")
    ids = {
        "GainSelector": choice(*entries),
        "Gain": Feature(2.0, between(1, 8), selected_by="GainSelector"),
        "LUTSelector": choice("Red", "Blue"),
        "LUTEnable": Feature(True, selected_by="LUTSelector"),
    }
    rig = rigs.genicam(changed=ids)
    counts = show_noise(rig)
    pixels, info = grabbed(rig)
    assert np.array_equal(pixels, counts)
    assert (info.gain_db, info.details["GainDigitalRed"], info.warnings) == (0, "1.0", ())
    assert not (rig.value("LUTEnable", "Red") or rig.value("LUTEnable", "Blue"))
    grabbed(rig, gain_db=6.0)
    assert [rig.value("Gain", entry) for entry in entries] == pytest.approx([1, 1, 1, 2], abs=0.01)
    ids["Gain"].writable = False
    assert "GainDigitalRed stays at 2.0" in grabbed(rigs.genicam(changed=ids))[1].warnings[0]


def test_a_camera_that_ignores_early_triggers_connects_and_is_not_a_frame_behind(rigs):
    rig = rigs.genicam()
    rig.arming_s = 0.02
    with closing(open_camera(rig.setup)) as camera:
        assert camera.grab().pixels.mean() > 500
        camera.set_exposure(4e-3)
        assert camera.grab().pixels.mean() > 500
        rig.bench.lasers_on = [False, False]
        assert camera.grab().pixels.mean() < 70


def test_one_denied_trigger_costs_no_frame_and_no_connection(rigs):
    rig = rigs.genicam()
    with closing(open_camera(rig.setup)) as camera:
        camera.grab()
        rig.denied_triggers = 1
        assert (camera.grab().number, rig.denied_triggers) == (2, 0)


def test_a_producer_that_fails_is_named_and_hides_no_other_s_cameras(rigs, monkeypatch, tmp_path):
    rig = rigs.genicam()
    link = "-Wl,--no-as-needed", VIKY, f"-Wl,-rpath,{VIKY.parent}"
    broken = compile_library("broken_producer.c", tmp_path / "broken.cti", *link)
    monkeypatch.setenv("GENICAM_GENTL64_PATH", f"{tmp_path}:{rig.setup.producer.rpartition('/')[0]}")
    notes = []
    assert [listing.serial for listing in producers.list_cameras("", notes.append)] == ["0", "1", "2"]
    assert [f"{broken} cannot list its cameras" in note for note in notes] == [True]
    assert grabbed(rig, producer="")[1].serial == "1"


def test_a_ueye_that_a_producer_lists_too_keeps_its_driver_and_its_settings(rigs, monkeypatch):
    rigs.ueye()
    serial = discover().cameras[0].setup.serial
    listing = producers.Listing("UI337xCP-C", serial, "ueye.cti")
    monkeypatch.setattr(producers, "list_cameras", lambda *_: [listing])
    found = discover()
    assert found.as_devices(Devices(), ()).camera == CameraSetup("ueye", serial)
    for old in (
        CameraSetup("ueye", serial, exposure_s=2e-3, pixel_clock_hz=60e6),
        CameraSetup("ueye", exposure_s=2e-3),
        CameraSetup("genicam", serial, "ueye.cti", exposure_s=2e-3),
    ):
        assert found.as_devices(Devices(old, None, ()), ()).camera == replace(old, serial=serial)
