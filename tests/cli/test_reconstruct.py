import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas
import pytest
import tifffile

from drivers.simulated import simulate_capture
from recon.files.capture_file import read_capture, read_contents, write_capture
from recon.files.rig_file import write_rig
from tests.cli.running import *  # noqa: F403

QUICK = "--method backprop --dark dark.tif --flat flat.tif"


@pytest.fixture(scope="module")
def capture():
    return simulate_capture("step", shape=(64, 96), distance_m=2e-3)


@pytest.fixture
def files(capture, tmp_path):
    write_rig(tmp_path / "rig.toml", capture.rig)
    for name, pixels in {"h": capture.frames[0].pixels, "dark": capture.dark, "flat": capture.flat}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", pixels)
    return tmp_path


def test_a_hologram_becomes_a_capture_file_that_gains_results(duoholo, refused, files, capture):
    assert "result 1 of a.h5" in duoholo(f"reconstruct h.tif --rig rig.toml {QUICK} --out a.h5").out
    duoholo(f"reconstruct h.tif --rig rig.toml {QUICK} --seed 1 --out a.h5")
    assert "result 3" in duoholo("reconstruct a.h5 --method backprop --region 8,16,48,32").out
    assert [one.seed for one in read_contents("a.h5").results] == [0, 1, 0]
    np.testing.assert_array_equal(
        read_capture("a.h5").frames[0].pixels, capture.frames[0].pixels, strict=True
    )
    assert "preview" in duoholo("export a.h5 --map phase --to a.tif").err
    assert tifffile.imread("a.tif").shape == (2, 32, 48)

    assert "never altered" in refused("reconstruct a.h5 --flat h.tif --overwrite")
    assert "has no pages" in refused("reconstruct a.h5 --page 2")
    assert "already exists" in refused("reconstruct flat.tif --rig rig.toml --out a.h5")
    duoholo(f"reconstruct h.tif --rig rig.toml {QUICK} --also h.tif -3 --out b.h5")
    assert read_capture("b.h5").distances_m == (2e-3, -3e-3)


def test_alignment_and_the_order_of_wavelengths_do_not_change_the_map(duoholo, files, capture):
    rig = capture.rig
    write_rig(
        "turned.toml", replace(rig, wavelengths_m=rig.wavelengths_m[::-1], crosstalk=rig.crosstalk[::-1])
    )
    np.save("top.npy", capture.frames[0].pixels << 4)
    np.save("top-dark.npy", capture.dark * 16)
    np.save("top-flat.npy", capture.flat * 16)
    top = "top.npy --method backprop --dark top-dark.npy --flat top-flat.npy"
    for n, line in enumerate(
        [f"h.tif {QUICK} --rig rig.toml", f"h.tif {QUICK} --rig turned.toml", f"{top} --rig rig.toml"]
    ):
        duoholo(f"reconstruct {line} --out {n}.h5")
        duoholo(f"export {n}.h5 --keep-untrusted --to {n}.tif")
        np.testing.assert_allclose(tifffile.imread(f"{n}.tif"), tifffile.imread("0.tif"), atol=0.1)


def test_choices_may_be_typed_in_capitals_and_an_idle_option_is_named(duoholo, files):
    printed = duoholo(
        "reconstruct h.tif --rig rig.toml --method Backprop --device CPU --repeats 4 --out a.h5"
    )
    assert "do nothing for backprop" in printed.err
    assert read_contents("a.h5").results[0].method == "backprop"


def test_a_capture_is_not_saved_under_an_image_s_name(refused, files, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("DUOHOLO_HOME", str(tmp_path_factory.mktemp("home")))
    assert "must end in one of .h5" in refused("capture --out h.tif --overwrite")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("gone.tif --rig rig.toml --out a.h5", "gone.tif does not exist"),
        ("h.tif --out a.h5", "--rig"),
        ("h.tif --rig h.tif --out a.h5", "UTF-8"),
        ("h.tif --rig rig.toml", "--out"),
        ("h.tif --rig rig.toml --out h.tif --overwrite", ".h5"),
        ("h.tif --rig rig.toml --out no/a.h5", "folder no does not exist"),
        ("h.tif --rig rig.toml --flat small.tif --out a.h5", "flat"),
        ("black.tif --rig rig.toml --out a.h5", "black"),
        ("white.tif --rig rig.toml --out a.h5", "clipped"),
        ("h.tif --rig rig.toml --region 90,0,32,32 --out a.h5", "region"),
        ("h.tif --rig rig.toml --also h.tif far --out a.h5", "'far' is no number"),
        ("h.tif --rig rig.toml --device abacus --out a.h5", "abacus"),
    ],
)
def test_bad_input_gets_one_sentence_and_no_output(refused, files, line, cause):
    tifffile.imwrite("small.tif", tifffile.imread("flat.tif")[:32])
    tifffile.imwrite("black.tif", np.zeros((64, 96), np.uint16))
    tifffile.imwrite("white.tif", np.full((64, 96), 4095, np.uint16))
    assert cause in refused(f"reconstruct {line}")


def test_a_cut_file_leaves_one_line_on_standard_error(files):
    tifffile.imwrite(files / "cut.tif", np.ones((2, 64, 96), np.uint16))
    (files / "cut.tif").write_bytes((files / "cut.tif").read_bytes()[:-200])
    start = [sys.executable, "-c", "import sys; from app.cli import main; sys.exit(main())", "reconstruct"]
    done = subprocess.run(
        [*start, "cut.tif", "--rig=rig.toml", "--out=a.h5"], cwd=files, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (1, "cut.tif is damaged, cut short or not a .tif image.\n")


def test_nan_pixels_are_masked(duoholo, files, capture):
    pixels = capture.frames[0].pixels.astype(np.float32)
    pixels[10, 10:13] = np.nan, np.inf, -np.inf
    np.save("holes.npy", pixels)
    duoholo(f"reconstruct holes.npy --rig rig.toml {QUICK} --out a.h5")
    assert "result 2" in duoholo("reconstruct a.h5 --method backprop").out
    duoholo("export a.h5 --keep-untrusted --to a.tif")
    assert np.isfinite(tifffile.imread("a.tif")).all()


def test_the_exported_profile_of_a_simulated_step_is_within_1_nm(duoholo):
    write_capture("a.h5", simulate_capture("step", shape=(128, 256), distance_m=5e-3))
    duoholo("reconstruct a.h5 --sample phase")
    duoholo("profile a.h5 --from 0,64 --to 255,64 --width 21 --out a.csv")
    found_nm = pandas.read_csv("a.csv")["optical_thickness_nm"].to_numpy()
    assert found_nm[123:133].mean() - np.r_[found_nm[70:90], found_nm[166:186]].mean() == pytest.approx(
        180, abs=1
    )


def test_the_radius_of_a_simulated_lens_is_within_1_percent(duoholo):
    write_capture("a.h5", simulate_capture("lens", shape=(256, 256), distance_m=5e-3))
    duoholo("reconstruct a.h5 --sample phase")
    rows = json.loads(duoholo("measure a.h5 --lens 48,48,160,160 --indices 1.5,1 --json").out)
    (radius_um,) = (row["value"] for row in rows if row["quantity"] == "radius")
    half_um, sag_um = 60 * 0.275, 0.8 / 0.5
    assert radius_um == pytest.approx((half_um**2 + sag_um**2) / (2 * sag_um), rel=0.01)
