"""The uncertainty and the two kinds of trust, from a saved result to what the commands write."""

import json
from dataclasses import replace

import numpy as np
import pandas
import pypdf
import pytest
import tifffile

from app.pictures import result_picture
from recon.files.capture_file import write_capture
from recon.files.export.maps import MAP_SUFFIXES
from recon.measure.study import Study
from tests.cli.running import *  # noqa: F403
from tests.files.samples import bar_m, make_capture, make_result, make_uncertain_result


@pytest.fixture(autouse=True)
def saved(tmp_path):
    write_capture(tmp_path / "u.h5", make_capture(), [make_result(bar_m()), make_uncertain_result()])


def test_the_uncertainty_is_exported_and_follows_the_levelling(duoholo, refused):
    for suffix in set(MAP_SUFFIXES) - {".x3p"}:
        assert "800 of 12800" in duoholo(f"export u.h5 --map uncertainty --to u{suffix}").err
    duoholo("export u.h5 --map uncertainty --keep-untrusted --to kept.tif")
    duoholo("export u.h5 --map uncertainty --level offset --zone 0,10,50,50 --to level.tif")
    found = [tifffile.imread(f"{name}.tif")[[0, 30, 30], [100, 100, 10]] for name in ("u", "kept", "level")]
    np.testing.assert_allclose(found, [[np.nan, 6, 4.8], [6, 6, 4.8], [np.nan, 3.6, 0]], atol=1e-4)
    assert found[0].dtype == np.float32
    with np.load("u.npz") as arrays:
        assert arrays["uncertainty_m"][30, 100] * 1e9 == pytest.approx(6)
    assert "heights only" in refused("export u.h5 --map uncertainty --to u.x3p")
    assert "no uncertainty map" in refused("export u.h5 --result 1 --map uncertainty --to none.tif")


def test_phase_and_intensity_have_their_own_trust(duoholo):
    for name in ("phase", "intensity"):
        assert duoholo(f"export u.h5 --map {name} --to {name}.npz").err == ""
    with np.load("phase.npz") as phase, np.load("intensity.npz") as intensity:
        assert np.isfinite([phase["phase_rad"], intensity["intensity"]]).all() and phase["trusted"].all()


def test_readings_carry_the_uncertainty_in_a_column_of_its_own(duoholo):
    line = "measure u.h5 --step 0,30,199,30"
    assert "step (optical thickness): 180.0 ± 3.6 nm" in duoholo(line).out
    step = json.loads(duoholo(f"{line} --json --out u.csv").out)[0]
    assert [step[key] for key in ("value", "spread", "uncertainty")] == pytest.approx([180, 0, 3.6], abs=1e-3)
    assert ",".join(pandas.read_csv("u.csv")) == (
        "capture,method,time_s,measurement,quantity,value,spread,unit,pixels_used,pixels_left_out,note,"
        "uncertainty,verdict"
    )
    assert json.loads(duoholo(f"{line} --result 1 --json").out)[0]["uncertainty"] is None


def test_a_profile_has_the_uncertainty_of_each_point(duoholo):
    duoholo("profile u.h5 --from 60,30 --to 100,30 --indices 1,1.5 --out p.csv")
    table = pandas.read_csv("p.csv")
    assert list(table)[2:] == ["height_nm", "optical_thickness_uncertainty_nm", "height_uncertainty_nm"]
    np.testing.assert_allclose(table.iloc[[0, -1], 3:], [[4.8, 9.6], [6, 12]], rtol=1e-5)


def test_the_report_and_info_name_the_specimen_and_the_starts(duoholo):
    duoholo("measure u.h5 --step 0,30,199,30 --save")
    duoholo("report u.h5 --out u.pdf")
    text = pypdf.PdfReader("u.pdf").pages[0].extract_text()
    parts = "180.0 ± 3.6 nm", "band: ± one standard", "Specimen clear", "Starts smooth, step edges"
    assert [part for part in parts if part not in text] == []
    assert "Specimen: clear\n  Starts: smooth, step edges" in duoholo("info u.h5").out


def test_a_result_with_no_trusted_thickness_still_gives_a_report(duoholo):
    write_capture("b.h5", make_capture(), [make_uncertain_result(untrusted_rows=64)])
    duoholo("report b.h5 --out b.pdf")
    text = pypdf.PdfReader("b.pdf").pages[0].extract_text()
    assert "No trusted thickness" in text and "optical thickness (nm)" not in text


def test_the_commands_say_to_solve_a_freely_fitted_result_again(duoholo):
    write_capture("b.h5", make_capture(), [make_result(verdict="Absorption was fitted freely.")])
    for line in ("info b.h5", "export b.h5 --to b.tif", "measure b.h5 --region 0,0,9,9"):
        assert "solve it again" in "".join(duoholo(line))


def test_a_finished_fit_without_a_thickness_is_not_called_a_preview(duoholo):
    result = replace(make_uncertain_result(untrusted_rows=64), quantitative=False, verdict="It absorbs.")
    write_capture("b.h5", make_capture(), [result])
    assert duoholo("export b.h5 --map intensity --to b.tif").err.strip() == "It absorbs."
    titles = [result_picture(Study(result), name).title for name in ("thickness", "intensity")]
    assert titles == ["Optical thickness, not quantitative", "Intensity, 647 nm"]
    assert Study(result).provenance["method"] == "joint (not quantitative)"
