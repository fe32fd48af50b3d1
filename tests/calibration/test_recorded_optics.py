"""`calibrate --scan --out`, and the measured terms in rig and capture files."""

import numpy as np
import pytest
import tifffile

from drivers.setup import SIMULATED_FLAWS, BenchSetup
from drivers.simulated import Bench
from recon.calibration import NoDrift, fit_fringes
from recon.capture import Frame
from recon.errors import InputError
from recon.files.capture_file import read_capture, write_capture
from recon.files.rig_file import read_rig, rig_from_table, rig_to_table, write_rig
from recon.rig import Rig
from tests.calibration.test_recorded import calibrate, refusal

PLAIN = {"wavelengths_nm": [647, 485], "camera_pixel_um": 5.5, "distance_mm": 10}


def flawed_bench(**more):
    arm = {"reference_ratio": (1.0, 1.0), "arm_drift_rad": 0.9}
    return Bench(
        BenchSetup(sample="etched", shape=(160, 160), flaws=SIMULATED_FLAWS, flaw_seed=7, **arm | more)
    )


def test_a_recorded_scan_and_fringes_give_a_rig_file_with_the_bench_s_flaws(tmp_path, capsys):
    bench, scan = flawed_bench(), tmp_path / "scan"
    blanks, truth = bench.capture_of([Frame(bench.expose(), 8e-3)]), bench.true_rig(8e-3)
    scan.mkdir()
    bench.reference_arm_open = False
    for position_mm in (1, 2, 3, 4, 5, 6, 7, 9, 11, 13):
        tifffile.imwrite(scan / f"z{position_mm}mm.tif", bench.expose((position_mm - 4.7) / 1e3))
    bench.reference_arm_open = True
    bench.change(sample="empty")
    files = {
        "dark": blanks.dark,
        "background": blanks.flat,
        "fringes": [bench.expose(8e-3) for _ in range(8)],
    }
    words = ["--scan", scan, "--rig", tmp_path / "rig.toml", "--out", tmp_path / "out.toml"]
    for name, pixels in files.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", np.array(pixels), photometric="minisblack")
        words += [f"--{name}", tmp_path / f"{name}.tif"]
    told = {key: value for key, value in rig_to_table(truth).items() if key != "measured"}
    write_rig(tmp_path / "rig.toml", rig_from_table(told | {"distance_mm": 13}))

    answer, rig = calibrate(capsys, *words), read_rig(tmp_path / "out.toml")
    assert answer["focus_position_mm"] == pytest.approx(4.7, abs=0.06)
    assert rig.distance_m == pytest.approx(8.3e-3, abs=60e-6)
    assert 0.1 < answer["noise_floor_nm"] < 5
    limits = {"colour_focus_m": 50e-6, "aberrations_waves": 0.01, "colour_shift_px": 0.05, "visibility": 0.04}
    for name, limit in (limits | {"walk_px_per_m": 15}).items():
        assert rig.optics.measured[name].values == pytest.approx(
            truth.optics.measured[name].values, abs=limit
        )
    assert "--overwrite" in refusal(capsys, *words)


def test_backgrounds_whose_phase_stood_still_are_refused():
    bench = flawed_bench(arm_drift_rad=0.0)
    bench.change(sample="empty")
    with pytest.raises(NoDrift, match="nudge"):
        fit_fringes(bench.capture_of([Frame(bench.expose(), 8e-3) for _ in range(6)]))


def test_measured_terms_and_a_source_come_back_from_rig_and_capture_files(tmp_path):
    bench = flawed_bench()
    capture = bench.capture_of([Frame(bench.expose(), 8e-3)])
    write_capture(tmp_path / "a.h5", capture)
    assert read_capture(tmp_path / "a.h5").rig == capture.rig
    table = rig_to_table(capture.rig) | {"sample_distance_um": 25, "source_distance_mm": 150}
    del table["distance_mm"]
    write_rig(tmp_path / "rig.toml", rig := rig_from_table(table))
    assert read_rig(tmp_path / "rig.toml") == rig
    assert (rig.distance_m, rig.source_distance_m, rig.sample_defocused) == (10e-3, 0.15, True)
    assert rig.optics.colour_focus_m.values == pytest.approx(capture.rig.optics.colour_focus_m.values)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sample_distance_um": 25}, "both give the distance"),
        ({"source_distance_mm": 5, "distance_mm": -6}, "before the source"),
        ({"measured": 3}, "section that a calibration wrote"),
        ({"measured": {"bit_depth": 12}}, "stand above"),
        ({"measured": {"blur_px2": 0.2}}, "not as a calibration writes it"),
        ({"measured": {"visibility": {"values": [0.9], "uncertainty": 0.01}}}, "holds 1 values, not 2"),
        ({"measured": {"blur_px2": {"values": [float("nan")], "uncertainty": 0.01}}}, "beyond any"),
        ({"measured": {"colour_scale": {"values": [0.001], "uncertainty": 0.01}}}, "frame_px"),
    ],
)
def test_a_wrong_term_is_named(keys, message):
    with pytest.raises(InputError, match=message):
        rig_from_table(PLAIN | keys)


def test_the_collimated_distance_has_an_inverse():
    rig = Rig((532e-9,), 5e-6, 10e-3, magnification=2, source_distance_m=5e-3)
    for distance_m in (-5e-3, 1e-4, 0.2):
        assert rig.uncollimated_m(rig.collimated_m(distance_m)) == pytest.approx(distance_m)
