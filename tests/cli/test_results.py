"""The commands that work on a saved result."""

import json
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pandas
import pytest
import tifffile

from app.work.series import Plan, write_record
from recon.files.capture_file import write_capture
from recon.settings import Settings
from tests.cli.running import *  # noqa: F403
from tests.files.samples import NOON, bar_m, make_capture, make_result


@pytest.fixture(autouse=True)
def saved(tmp_path):
    trusted = np.ones((64, 200), bool)
    trusted[:4] = False
    results = [make_result(bar_m(90e-9)), make_result(bar_m() + 20e-9, trusted)]
    write_capture(tmp_path / "a.h5", make_capture(), results)


def value(printed, quantity):
    return [row["value"] for row in json.loads(printed.out) if row["quantity"] == quantity]


def test_export_takes_the_newest_result_and_blanks_what_is_untrusted(duoholo):
    assert "800 of 12800 pixels are untrusted" in duoholo("export a.h5 --map thickness --to a.tif").err
    duoholo("export a.h5 --map thickness --keep-untrusted --to b.tif")
    duoholo("export a.h5 --result 1 --to c.tif")
    found = [tifffile.imread(f"{name}.tif")[0, 100] for name in "abc"]
    np.testing.assert_allclose(found, [np.nan, 200, 90], rtol=1e-6)


def test_profile_writes_the_promised_columns(duoholo):
    duoholo("profile a.h5 --from 60,30 --to 100,30 --out a.csv")
    table = pandas.read_csv("a.csv")
    assert list(table) == ["distance_um", "optical_thickness_nm"]
    np.testing.assert_allclose(table.iloc[[0, -1]], [[0, 20], [11, 200]], rtol=1e-6)


def test_measurements_are_saved_shape_later_exports_and_are_undone(duoholo):
    duoholo("measure a.h5 --step 0,30,199,30 --width 5 --save")
    printed = duoholo("measure a.h5 --indices 1.5,1 --level offset --zone 0,10,50,50 --save --json")
    assert value(printed, "step (height)") == pytest.approx([360])
    assert "Measurements: Step 1" in duoholo("info a.h5").out
    assert "levelled" in duoholo("export a.h5 --map height --to a.tif").err
    assert tifffile.imread("a.tif")[30, 100] == pytest.approx(360)
    duoholo("report a.h5 --out a.pdf")

    printed = duoholo("measure a.h5 --undo")
    assert "step (optical thickness): 180.00" in printed.out
    assert "height" not in printed.out
    duoholo("measure a.h5 --undo")
    assert "Measurements" not in duoholo("info a.h5").out


def test_a_time_lapse_is_measured_against_time(duoholo, tmp_path):
    (tmp_path / "lapse").mkdir()
    for n in range(4):
        results = [make_result(bar_m(n * 50e-9)), make_result(settings=Settings("backprop"))][
            :: -1 if n < 2 else 1
        ]
        capture = make_capture(n, NOON + timedelta(seconds=2.5 * n))
        write_capture(tmp_path / f"lapse/{n}.h5", capture, results if n != 2 else [])
    printed = duoholo("measure lapse --region 90,0,10,10 --save --out a.csv")
    assert "2.h5 holds no joint result" in printed.err
    means = pandas.read_csv("a.csv").query("quantity == 'mean (optical thickness)'")
    np.testing.assert_allclose(means[["time_s", "value"]], [[0, 0], [2.5, 50], [7.5, 150]], rtol=1e-6)
    assert len(value(duoholo("measure lapse --json"), "area")) == 3

    write_record(tmp_path / "lapse", Plan(2.5, 4))
    alone = json.loads(duoholo("measure lapse/3.h5 --result 1 --region 90,0,10,10 --json --out b.csv").out)
    assert {row["time_s"] for row in alone} == set(pandas.read_csv("b.csv")["time_s"]) == {7.5}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("export gone.h5 --to a.tif", "gone.h5 does not exist"),
        ("export a.h5 --result 3 --to a.tif", "it holds 2"),
        ("export a.h5 --map depth --to a.tif", "not one of thickness"),
        ("export a.h5 --map height --to a.tif", "refractive indices"),
        ("export a.h5 --map phase --wavelength 532 --to a.tif", "647 nm and 485 nm only"),
        ("export a.h5 --to a.h5 --overwrite", "must end in"),
        ("export a.h5 --level plane --to a.tif", "--zone"),
        ("export a.h5 --level none --zone 0,0,9,9 --to a.tif", "cannot go with --level none"),
        ("export a.h5 --wavelength 485 --to a.tif", "one thickness map for all wavelengths"),
        ("measure a.h5 --step 0,30,199,30 --out a.txt", "must end in one of .csv, .xlsx"),
        ("profile a.h5 --from 0,0 --to 500,0 --out a.csv", "outside the map"),
        ("profile a.h5 --from 3,3 --to 3,3 --out a.csv", "one pixel long"),
        ("measure a.h5", "Nothing is to be measured"),
        ("measure a.h5 --undo", "nothing to undo"),
        ("measure a.h5 --step 0,30,60,30 --save", "No clear step"),
        ("measure a.h5 --region 190,0,20,20 --out a.csv", "outside the 200 × 64 map"),
    ],
)
def test_a_mistake_gets_one_sentence(refused, line, cause):
    assert cause in refused(line)


def test_one_index_with_a_decimal_comma_is_not_taken_for_two(duoholo, capsys):
    with pytest.raises(SystemExit):
        duoholo("export a.h5 --map height --indices 1,5 --to a.tif")
    assert "as in 1.5,1" in capsys.readouterr().err
    duoholo("export a.h5 --map Height --indices 1.0,2 --to a.tif")
    assert tifffile.imread("a.tif")[30, 100] == pytest.approx(-200)


def test_an_export_is_replaced_only_when_asked(duoholo, refused):
    duoholo("profile a.h5 --from 0,30 --to 9,30 --out a.csv")
    assert "--overwrite" in refused("profile a.h5 --from 0,30 --to 19,30 --out a.csv")
    duoholo("profile a.h5 --from 0,30 --to 19,30 --out a.csv --overwrite")
    assert len(pandas.read_csv("a.csv")) == 20


def test_help_export_and_profile_load_neither_torch_nor_qt(tmp_path):
    script = """
import sys
from app.cli import build_parser, main
build_parser().format_help()
assert "numpy" not in sys.modules
assert main("export a.h5 --to a.tif".split()) == 0
assert main("profile a.h5 --from 0,9 --to 9,9 --out a.csv".split()) == 0
assert not {"torch", "PySide6", "matplotlib", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
