"""Each export is read back by another project's reader, on a map that no flip or turn leaves alike."""

import json
import os
import shutil
import struct
import subprocess
import warnings
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import ome_types
import pandas
import pypdf
import pytest
from PIL import Image, ImageSequence
from python_calamine import CalamineWorkbook
from scipy import ndimage

from recon.errors import InputError
from recon.files.disk import AlreadyExists
from recon.files.export.maps import MAP_SUFFIXES, export_map
from recon.files.export.tables import export_measurements, export_profile
from recon.measure.plan import Plan
from recon.measure.shapes import Line, Zone
from recon.measure.surface import Material
from tests.files.samples import PITCH_M, SHAPE, lopsided_m, make_result, make_study

NAME = '=1+1 <b>& "$x$" é'
TRUSTED = np.ones(SHAPE, bool)
TRUSTED[30:34, 50:60] = False
EXPECTED_NM = np.where(TRUSTED, lopsided_m() * 1e9, np.nan)
LINE = Line((40, 31), (70, 31))
PLAN = Plan().adding("profile", LINE).adding("region", Zone(6, 4, 14, 6))
GLASS = Material(1.5, 1.0)


@pytest.fixture
def study():
    return make_study(trusted=TRUSTED, name=NAME, plan=PLAN)


def quiet_reader():
    """Another project's deprecations, which differ between its releases, say nothing about the file."""
    return warnings.catch_warnings(action="ignore")


def tiff_planes(path):
    with Image.open(path) as picture:
        return np.array([np.array(page) for page in ImageSequence.Iterator(picture)])


def test_ome_tiff_has_its_values_and_both_kinds_of_scale(study, tmp_path):
    export_map(study, path := tmp_path / "a.tif")
    assert tiff_planes(path).dtype == np.float32
    np.testing.assert_allclose(tiff_planes(path), [EXPECTED_NM], rtol=1e-6)
    with Image.open(path) as picture:
        assert np.array(picture.info["dpi"], float) == pytest.approx(0.0254 / PITCH_M)
    (image,) = ome_types.from_tiff(path).images
    pixels = image.pixels
    assert (pixels.size_y, pixels.size_x) == SHAPE
    assert (pixels.physical_size_x, pixels.physical_size_y) == pytest.approx((0.275, 0.275))
    assert pixels.physical_size_x_unit.value == pixels.physical_size_y_unit.value == "µm"
    assert (image.name, pixels.channels[0].name) == (NAME, "optical thickness (nm)")
    assert "method: joint" in image.description


def test_phase_and_intensity_have_a_plane_per_wavelength(study, tmp_path):
    for name, expected in (("phase", study.result.phase_rad), ("intensity", study.result.intensity)):
        export_map(study, path := tmp_path / f"{name}.tif", name, keep_untrusted=True)
        np.testing.assert_array_equal(tiff_planes(path), expected)
    channels = ome_types.from_tiff(tmp_path / "phase.tif").images[0].pixels.channels
    assert [channel.name for channel in channels] == ["phase at 647 nm (rad)", "phase at 485 nm (rad)"]
    export_map(study, path := tmp_path / "blue.tif", "phase", wavelength_m=485e-9, keep_untrusted=True)
    np.testing.assert_array_equal(tiff_planes(path), study.result.phase_rad[1:])


def test_the_spread_is_exported_where_there_is_one(study, tmp_path):
    with pytest.raises(InputError, match="no spread"):
        export_map(study, tmp_path / "a.tif", spread=True)
    result = make_result(spread={"optical_thickness_m": np.full(SHAPE, 2e-9, np.float32)})
    export_map(replace(study, result=result), tmp_path / "a.tif", spread=True)
    np.testing.assert_allclose(tiff_planes(tmp_path / "a.tif"), 2, rtol=1e-6)


@pytest.mark.skipif(not shutil.which("gwyddion"), reason="Gwyddion is not installed")
def test_gwyddion_reads_its_file(study, tmp_path):
    export_map(study, tmp_path / "a.gsf")
    command = ["gwyddion", f"--convert-to-gwy={tmp_path / 'a.gwy'}", tmp_path / "a.gsf"]
    subprocess.run(
        command, check=True, capture_output=True, env={"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    )
    native = (tmp_path / "a.gwy").read_bytes()

    def after(key):
        """In Gwyddion's own format a value follows its name, a zero and a letter for its type."""
        return [part[1:] for part in native.split(key + b"\0")[1:]]

    assert struct.unpack_from("<d", after(b"xreal")[0])[0] == pytest.approx(SHAPE[1] * PITCH_M)
    assert struct.unpack_from("<d", after(b"yreal")[0])[0] == pytest.approx(SHAPE[0] * PITCH_M)
    assert [part[:2] for part in after(b"unitstr")[:2]] == [b"m\0", b"m\0"]
    arrays = [
        np.frombuffer(part, "<f8", TRUSTED.size, 4).reshape(SHAPE) for part in native.split(b"data\0D")[1:]
    ]
    mask, values = sorted(arrays, key=np.max, reverse=True)
    np.testing.assert_array_equal(mask, ~TRUSTED)
    np.testing.assert_allclose(values[TRUSTED] * 1e9, EXPECTED_NM[TRUSTED], rtol=1e-6)
    assert f"{NAME.replace('=', '＝')}: optical thickness, joint".encode() in native


def test_x3p_holds_heights_and_is_not_mirrored(study, tmp_path):
    with pytest.raises(InputError, match="indices of both"):
        export_map(study, tmp_path / "a.x3p")
    study = study.with_plan(Plan(material=GLASS))
    with pytest.raises(InputError, match="heights only"):
        export_map(study, tmp_path / "a.x3p", "thickness")
    export_map(study, tmp_path / "a.x3p")
    with quiet_reader():
        import SurfaceTopography

        found = SurfaceTopography.read_topography(str(tmp_path / "a.x3p")).to_unit("m")
        heights_m = np.ma.filled(found.heights(), np.nan)
    assert found.physical_sizes == pytest.approx((SHAPE[1] * PITCH_M, SHAPE[0] * PITCH_M))
    # Its axes are (x, y) with y upwards, so the picture's top-left corner has the least x and the most y.
    np.testing.assert_allclose(heights_m.T[::-1] * 1e9, EXPECTED_NM / 0.5, rtol=1e-6)
    with zipfile.ZipFile(tmp_path / "a.x3p") as archive:
        assert NAME in ElementTree.fromstring(archive.read("main.xml")).findtext("Record2/Comment")


def test_npz_opens_without_pickle(study, tmp_path):
    export_map(study, tmp_path / "a.NPZ")
    with np.load(tmp_path / "a.NPZ", allow_pickle=False) as arrays:
        np.testing.assert_allclose(arrays["optical_thickness_m"] * 1e9, EXPECTED_NM, rtol=1e-6)
        np.testing.assert_array_equal(arrays["trusted"], TRUSTED)
        assert arrays["sample_pitch_m"] == pytest.approx(PITCH_M)
        assert json.loads(str(arrays["about"])).items() >= {"capture": NAME, "method": "joint"}.items()


def test_a_profile_in_csv_is_plain_numbers(study, tmp_path):
    export_profile(study, LINE, path := tmp_path / "a.csv")
    assert path.read_bytes().startswith(b"distance_um,optical_thickness_nm\r\n")
    expected = np.transpose([0.275 * np.arange(31), EXPECTED_NM[31, 40:71]])
    np.testing.assert_allclose(pandas.read_csv(path), expected, rtol=1e-6)
    np.testing.assert_allclose(np.loadtxt(path, delimiter=",", skiprows=1), expected, rtol=1e-6)
    about = json.loads((tmp_path / "a.csv.json").read_bytes())
    assert (about["capture"], about["method"]) == (NAME, "joint")

    export_profile(study.with_plan(Plan(material=GLASS)), LINE, path, overwrite=True)
    np.testing.assert_allclose(pandas.read_csv(path)["height_nm"], 2 * expected[:, 1], rtol=1e-6)


@pytest.mark.parametrize("name", [NAME, "<r>x</r>", "{=A1}", "http://example.org"])
def test_a_workbook_has_numbers_blanks_and_no_formulas(study, tmp_path, name):
    export_measurements(replace(study, name=name), tmp_path / "a.xlsx")
    with CalamineWorkbook.from_path(tmp_path / "a.xlsx") as book, quiet_reader():
        table, profile, about = (book.get_sheet_by_name(one).to_python() for one in book.sheet_names)
    rows = [dict(zip(table[0], row, strict=True)) for row in table[1:]]
    area = next(row for row in rows if row["quantity"] == "area")
    assert (area["capture"].strip(), area["method"], area["unit"]) == (name, "joint", "um2")
    assert area["value"] == pytest.approx(14 * 6 * 0.275**2)
    assert profile[0] == ["distance_um", "optical_thickness_nm"]
    assert profile[1] == pytest.approx([0, EXPECTED_NM[31, 40]])
    assert profile[11] == [pytest.approx(2.75), ""]
    assert dict(about)["capture"].strip() == name


def test_a_name_in_csv_cannot_become_a_formula(study, tmp_path):
    export_measurements(study, tmp_path / "a.csv")
    table = pandas.read_csv(tmp_path / "a.csv")
    assert set(table["capture"]) == {f"'{NAME}"}
    mean = table.set_index("quantity").loc["mean (optical thickness)"]
    assert (mean["value"], mean["unit"]) == (pytest.approx(EXPECTED_NM[4:10, 6:20].mean()), "nm")


def test_a_figure_is_upright_and_its_scale_bar_is_true(study, tmp_path):
    export_map(study, tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.text["Title"] == f"{NAME} · joint"
        rgb = np.array(picture.convert("RGB"), int)

    def largest(mask):
        labels = ndimage.label(mask)[0]
        return ndimage.find_objects(labels)[np.bincount(labels[mask]).argmax() - 1]

    rows, columns = largest(np.ptp(rgb, axis=-1) > 20)
    scale = (columns.stop - columns.start) / SHAPE[1]
    inside = rgb[rows, columns]
    block = largest((inside[..., 0] > 150) & (inside[..., 2] < 80))  # the top of the colour scale
    assert [block[0].start / scale, block[1].start / scale] == pytest.approx([4, 6], abs=0.5)
    bar = largest(inside.max(axis=-1) < 10)[1]
    assert (bar.stop - bar.start) / scale * 0.275 == pytest.approx(5, rel=0.03)


def test_drawings_keep_their_text(study, tmp_path):
    export_map(study, tmp_path / "a.svg", "phase")
    texts = {
        one.text for one in ElementTree.parse(tmp_path / "a.svg").iter("{http://www.w3.org/2000/svg}text")
    }
    assert texts >= {f"{NAME} · joint", "5 µm", "phase at 485 nm (rad)", "pink: 40 untrusted pixels"}
    export_profile(study, LINE, tmp_path / "a.pdf")
    text = pypdf.PdfReader(tmp_path / "a.pdf").pages[0].extract_text()
    assert all(part in text for part in (NAME, "distance (µm)", "optical thickness (nm)"))


@pytest.mark.parametrize("suffix", MAP_SUFFIXES)
def test_nothing_is_overwritten_unasked_and_odd_names_do_no_harm(study, tmp_path, suffix):
    study = replace(study, name="a\x01\nXRes = 1 日本", plan=Plan(material=GLASS))
    (path := tmp_path / f"a{suffix.upper()}").write_text("mine")
    with pytest.raises(AlreadyExists):
        export_map(study, path)
    assert path.read_text() == "mine"
    export_map(study, path, overwrite=True)
    assert path.stat().st_size > 1000
    assert list(tmp_path.iterdir()) == [path]


def test_a_refused_export_leaves_nothing(study, tmp_path):
    for name, map_name, cause in (
        ("a.gsf", "phase", "holds one map"),
        ("a.jpg", None, "must end in"),
        ("no/a.tif", None, "does not exist"),
    ):
        with pytest.raises(InputError, match=cause):
            export_map(study, tmp_path / name, map_name)
    assert not list(tmp_path.iterdir())
