from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recon.errors import InputError
from recon.files.rig_file import read_rig, rig_from_table, rig_to_table, write_rig
from recon.rig import Rig

LEAST = {"wavelengths_nm": [647, 485], "camera_pixel_um": 5.5, "distance_mm": 10}
FULL = """\
wavelengths_nm = [647, 485]  # µ in a comment
camera_pixel_um = 5.5
distance_mm = -10
magnification = 20
numerical_aperture = 0.55
medium_index = 1.0
reference_ratio = [1.0, 0.8]
thickness_range_nm = [-200, 1737]
bayer_pattern = "RGGB"
bit_depth = 12
crosstalk = [[1.0, 0.16, 0.05], [0.06, 0.52, 0.88]]
"""
EXPECTED = Rig(
    (647e-9, 485e-9), 5.5e-6, -10e-3, 20, 0.55, 1.0, (1.0, 0.8), (-200e-9, 1737e-9), "RGGB", 12,
    ((1.0, 0.16, 0.05), (0.06, 0.52, 0.88)),
)  # fmt: skip


def read(folder, content):
    path = folder / "rig é.TOML"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_rig(path)


@pytest.mark.parametrize(
    "text",
    [FULL, "\ufeff" + FULL.replace("\n", "\r\n"), FULL.replace("RGGB", "rggb"), FULL.replace("12", "12.0")],
)
def test_a_rig_typed_on_windows_reads_like_a_clean_one(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


def test_brackets_may_be_left_off_single_values():
    rig = rig_from_table(LEAST | {"wavelengths_nm": 532, "reference_ratio": 1, "crosstalk": [0.1, 1, 0.2]})
    assert (rig.wavelengths_m, rig.reference_ratio, rig.crosstalk) == ((532e-9,), (1,), ((0.1, 1, 0.2),))
    assert rig_from_table(LEAST | {"reference_ratio": 0.5}).reference_ratio == (0.5, 0.5)


def test_wavelengths_keep_their_order_and_their_beat():
    turned = rig_from_table(LEAST | {"wavelengths_nm": [485, 647]})
    assert turned.wavelengths_m == (485e-9, 647e-9)
    assert (
        turned.step_range_m == rig_from_table(LEAST).step_range_m == pytest.approx((-200e-9, 1737e-9), 1e-4)
    )


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("wavelengths_nm", [0.647, 0.485]),
        ("wavelengths_nm", [647e-9]),
        ("wavelengths_nm", []),
        ("wavelengths_nm", [647, 647]),
        ("wavelengths_nm", [647, 532, 485]),
        ("wavelengths_nm", "647 nm"),
        ("camera_pixel_um", 5.5e-6),
        ("camera_pixel_um", 0.0055),
        ("camera_pixel_um", 5500),
        ("camera_pixel_um", True),
        ("camera_pixel_um", [5.5, 5.5]),
        ("distance_mm", 10_000),
        ("distance_mm", float("nan")),
        ("magnification", 0),
        ("numerical_aperture", 55),
        ("medium_index", 0.5),
        ("reference_ratio", [1]),
        ("reference_ratio", [-1, 1]),
        ("thickness_range_nm", [-0.2, 1.7]),
        ("thickness_range_nm", [1737, -200]),
        ("thickness_range_nm", [0, 5000]),
        ("bayer_pattern", "RGBG"),
        ("bit_depth", 4095),
        ("bit_depth", 12.5),
        ("crosstalk", [[1, 0], [0.2, 0.5], [0, 1]]),
        ("crosstalk", [[1, 0.2, 0], [2, 0.4, 0]]),
        ("crosstalk", [[1, 0.2, 0], [0, 0, 0]]),
        ("format_version", 2),
    ],
)
def test_a_bad_value_is_named(key, value):
    with pytest.raises(InputError, match=key):
        rig_from_table(LEAST | {key: value})


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            FULL.replace("wavelengths_nm", "Wavelength_nm"),
            "Wavelength_nm is not a key.*nearest is wavelengths_nm",
        ),
        (FULL.replace("distance_mm = -10", ""), "distance_mm must be given"),
        (FULL.replace("5.5", "5,5"), "line 2.*decimal point"),
        ("[rig]\n" + FULL, r"\[rig\] starts a section"),
        (FULL.encode("utf-16"), "not UTF-8"),
        ("", "is empty"),
        ("#" * 1_000_001, "larger than 1 MB"),
    ],
    ids=["misspelt", "missing", "comma", "section", "utf-16", "empty", "huge"],
)
def test_a_bad_file_is_explained(tmp_path, content, words):
    with pytest.raises(InputError, match=f"rig é.*{words}"):
        read(tmp_path, content)


# Wavelength, pixel and distance of real rigs, the side of their frames, and what else they state.
REAL = [
    (647, 5.5, 1, 128, {"magnification": 20, "numerical_aperture": 0.55}),
    (647, 5.5, 50, 128, {"magnification": 20, "numerical_aperture": 0.55}),
    (532, 6.5, 17, 256, {}),
    (532, 1.12, 0.315, 512, {}),
    (532, 0.0388, 0.00728, 1920, {"medium_index": 1.52}),
]


@pytest.mark.parametrize(("nm", "um", "mm", "side", "more"), REAL)
def test_real_optics_pass_and_their_distance_in_another_unit_does_not(nm, um, mm, side, more):
    rig = rig_from_table({"wavelengths_nm": nm, "camera_pixel_um": um, "distance_mm": mm, **more})
    for factor in (0.5, 1, -2):
        replace(rig, distance_m=rig.distance_m * factor).check_fringes((side, side))
    for factor in (0, 1e-3, 1e3):
        with pytest.raises(InputError, match="distance_mm"):
            replace(rig, distance_m=rig.distance_m * factor).check_fringes((side, side))


def test_a_written_rig_reads_back(tmp_path):
    write_rig(tmp_path / "rig.toml", EXPECTED)
    assert read_rig(tmp_path / "rig.toml") == EXPECTED


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(st.integers(2000, 25_000), st.integers(10, 100_000), st.integers(-(10**6), 10**6))
def test_typed_numbers_come_back_as_typed(tenths_nm, pixel_nm, distance_um):
    table = {
        "wavelengths_nm": (tenths_nm / 10,),
        "camera_pixel_um": pixel_nm / 1e3,
        "distance_mm": distance_um / 1e3,
    }
    assert table.items() <= rig_to_table(rig_from_table(table)).items()
