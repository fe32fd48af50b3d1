import json
import tomllib

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from drivers.common.limits import covering_region
from drivers.setup import BenchSetup, CameraSetup, Devices, LaserSetup, StageSetup
from recon.errors import InputError
from recon.settings import Region

REAL = Devices(
    CameraSetup("genicam", "007", r"C:\Program Files\ä\x.cti", 12, 2e-3, 0.0, Region(2, 4, 64, 32)),
    StageSetup("kdc101", "27250001", counts_per_mm=34304, limits_m=(1e-3, 20e-3)),
    (LaserSetup(647e-9, "obis", "R1", "COM3", 2, 0.01),),
)
OTHER_BENCH = BenchSetup("step", (30, 41), reference_ratio=(1.0, 0.5), bayer_pattern="")


@pytest.mark.parametrize("devices", [Devices(), REAL, Devices(stage=None, lasers=(), bench=OTHER_BENCH)])
def test_devices_come_back_from_toml_and_json(devices):
    tables = devices.to_dict()
    assert Devices.from_dict(tomllib.loads(tomli_w.dumps(tables))) == devices
    assert Devices.from_dict(json.loads(json.dumps(tables))) == devices


def test_a_region_comes_back_as_a_region():
    assert Devices.from_dict(REAL.to_dict()).camera.region.width == 64


def test_a_serial_number_typed_without_quotes_is_the_same():
    assert Devices.from_dict({"stage": {"serial": 27250001}}).stage.serial == "27250001"


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"stage": {"limits_mm": [1, 2]}}, "stage.limits_mm .* no such setting"),
        ({"stage": {"limits_m": [1, 20]}}, "within 0 to 25 mm"),
        ({"stage": {"velocity_m_per_s": 2}}, "velocity"),
        ({"stage": {"model": "Z806", "limits_m": [0, 0.025]}}, "within 0 to 6 mm"),
        ({"stage": {"model": "ZFS13", "counts_per_mm": 34554.96}}, "about 2184533 counts"),
        ({"stage": {"model": "Z999"}}, "'Z999' is not one of"),
        ({"camera": {"driver": "ueye"}, "stage": {"driver": "kinesis"}}, "Say which stage"),
        ({"camera": {"exposure_s": "long"}}, "camera.exposure_s"),
        ({"camera": {"gain_db": float("nan")}}, "camera.gain_db"),
        ({"camera": {"driver": "webcam"}}, "'webcam' is not one of"),
        ({"camera": {"driver": "ueye"}, "stage": {}}, "mix simulated and real"),
        ({"lasers": [{"wavelength_m": 647}]}, "200 and 2000 nm"),
        ({"lasers": [{"wavelength_m": 647e-9}] * 2}, "wavelength of its own"),
        ({"bench": {"shape": [100_000, 16]}}, "4096 pixels"),
        ({"bench": {"wavelengths_m": [0, 1]}}, "200 and 2000 nm"),
    ],
)
def test_nonsense_gets_a_sentence_that_names_it(tables, cause):
    with pytest.raises(InputError, match=cause):
        Devices.from_dict(tables)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.data(), st.integers(1, 16), st.integers(1, 32), st.integers(40, 200))
def test_a_region_is_covered_on_the_camera_s_grid_with_even_offsets(data, offset_step, size_step, whole):
    x = data.draw(st.integers(0, whole - 16))
    asked = Region(x, 0, data.draw(st.integers(16, whole - x)), 16)
    got = covering_region(asked, (16, whole), (2, offset_step), (2, size_step))
    assert got.x <= asked.x < asked.x + asked.width <= got.x + got.width <= whole
    assert got.x % 2 == got.x % offset_step == (whole - got.width) % size_step == 0
