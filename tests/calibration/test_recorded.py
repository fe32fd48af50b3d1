import io
import json
from dataclasses import replace
from pathlib import Path

import pytest
import tifffile

from app.calibration.recorded import position_in_name_m
from app.cli import main
from app.profiles import load_profile, save_profile, simulated_profile
from app.profiles.store import profile_file
from drivers.setup import CameraSetup, Devices
from drivers.simulated import Bench
from recon.errors import InputError
from tests.calibration.rigs import hidden_profile


def calibrate(capsys, *words):
    assert main(["calibrate", "--json", *map(str, words)]) == 0, capsys.readouterr().err
    return json.loads(capsys.readouterr().out)


def refusal(capsys, *words):
    assert main(["calibrate", *map(str, words)]) == 1
    return capsys.readouterr().err.splitlines()[-1]


def rig_file(folder, **values):
    (folder / "rig.toml").write_text("".join(f"{key} = {value}\n" for key, value in values.items()))
    return folder / "rig.toml"


def test_the_real_scan_has_its_focus_between_minus_10_and_20_um(holograms, tmp_path, capsys):
    rig = rig_file(
        tmp_path, wavelengths_nm=532, camera_pixel_um=0.32, distance_mm=0.1, numerical_aperture=0.5
    )
    background = ["--background", holograms / "scan" / "background.tif"]
    found = calibrate(capsys, "--scan", holograms / "scan", "--rig", rig, *background)
    assert -0.010 < found["focus_position_mm"] < 0.020
    assert found["stage_sign"] == -1
    assert found["distance_per_step_mm"] is None, "this scan drifts sideways"


def test_the_real_beads_lie_one_millimetre_apart(holograms, tmp_path, capsys):
    rig = rig_file(tmp_path, wavelengths_nm=532, camera_pixel_um=6.5, distance_mm=10)
    found = calibrate(capsys, "--scan", holograms / "beads", "--rig", rig)
    assert found["distance_per_step_mm"] == pytest.approx(1.0, rel=0.02)
    assert found["focus_position_mm"] is None
    assert "at the scan's end" in found["warnings"][0]


@pytest.mark.parametrize(
    ("name", "position_m"),
    [
        ("z-020um.tif", -20e-6),
        ("z+020um.tif", 20e-6),
        ("z07mm.tif", 7e-3),
        ("532nm_cell3_12,5 MM.png", 12.5e-3),
        ("scan_-0p25mm.tif", -0.25e-3),
        ("scan_z-3µm.tif", -3e-6),
        ("5um beads at 1.5mm.tif", 1.5e-3),
        ("background.tif", None),
    ],
)
def test_the_position_is_read_from_the_name(name, position_m):
    assert position_in_name_m(Path(name)) == pytest.approx(position_m)


def test_a_hyphen_after_a_word_is_not_guessed_at():
    with pytest.raises(InputError, match="may or may not be a minus"):
        position_in_name_m(Path("scan-020um.tif"))


def test_a_recorded_scan_sets_a_profiles_zero_and_measures_the_stages_scale(tmp_path, capsys):
    profile = simulated_profile(hidden_profile(stage_direction=-1).devices, "Bench")
    save_profile(profile)
    bench = Bench(profile.devices.bench)
    for position_mm in (-6, -5, -4, -3, -2, -1, -0.5, 0, 0.5, 1, 2, 3, 4, 5, 6):
        tifffile.imwrite(tmp_path / f"z{10 + position_mm}mm.tif", bench.expose(1.1e-3 * (0.2 - position_mm)))
    found = calibrate(capsys, "--scan", tmp_path, "--profile", "Bench")
    assert found["distance_per_step_mm"] == pytest.approx(1.1, rel=0.02)
    calibration = load_profile("Bench").calibration
    assert calibration.focus_position_m == pytest.approx(10.2e-3, abs=50e-6)
    assert calibration.stage_sign == -1

    (tmp_path / "z10mm.tif").rename(tmp_path / "z9000um.tif")
    assert "same position" in refusal(capsys, "--scan", tmp_path, "--profile", "Bench")


def test_a_folder_without_a_scan_is_refused(tmp_path, capsys):
    assert "a scan needs 5" in refusal(capsys, "--scan", tmp_path)
    assert "is not a folder" in refusal(capsys, "--scan", tmp_path / "absent")
    assert "--rig needs --scan" in refusal(capsys, "--rig", "rig.toml")
    assert "no profile named" in refusal(capsys, "--profile", "absent")


def test_the_command_calibrates_the_instrument_and_can_redo_one_step(capsys):
    save_profile(hidden_profile(arm=True))
    found = calibrate(capsys, "--profile", "Hidden bench", "--distance", 8, "--range", "10,22")
    assert found["focus_position_mm"] == pytest.approx(16.37, abs=0.05)
    assert found["rig"]["reference_ratio"] == pytest.approx([0.8, 1.15], rel=0.01)
    assert (found["rig"]["bayer_pattern"], found["stage_sign"], found["warnings"]) == ("GBRG", -1, [])
    assert load_profile("Hidden bench").working_position_m == pytest.approx(8.37e-3, abs=50e-6)

    again = calibrate(capsys, "--profile", "Hidden bench", "--length", "420,110")
    before, after = (one["rig"]["measured"].pop("aberrations_waves")["values"] for one in (found, again))
    assert again["rig"] == found["rig"] | {"magnification": 21}
    assert after[0] == pytest.approx(before[0] * (20 / 21) ** 4, abs=1e-5)
    assert 0 < found["noise_floor_nm"] < 2


def test_a_failed_step_leaves_the_profile_as_it_was(capsys):
    save_profile(hidden_profile())
    saved = profile_file("Hidden bench").read_bytes()
    assert "at the scan's end" in refusal(capsys, "--profile", "Hidden bench", "--range", "9,14")
    assert profile_file("Hidden bench").read_bytes() == saved


def test_a_real_rig_does_nothing_until_the_operator_answers(capsys, monkeypatch):
    profile = replace(hidden_profile(), devices=Devices(CameraSetup("ueye"), None, ()))
    save_profile(profile)
    monkeypatch.setattr("sys.stdin", io.StringIO())
    assert "Nobody answered" in refusal(capsys, "--profile", profile.name)
