import json

import pytest
import tifffile

from app.cli import main
from recon.capture import Capture, Frame
from recon.files.capture_file import write_capture
from recon.focus import TooSmooth, find_focus
from recon.rig import Rig
from tests.recon.scenes import GEOMETRIES, scene, stating


@pytest.mark.parametrize("guess", [0.56, 1.0, 1.8])
@pytest.mark.parametrize(
    ("file", "pitch_m", "distance_m", "index"),
    [
        ("beads/z07mm.tif", 6.5e-6, 7.05e-3, 1),
        ("beads/z14mm.tif", 6.5e-6, 13.95e-3, 1),
        ("usaf/hologram.tif", 1.12e-6, 1.054e-3, 1),
        ("blood/hologram.tif", 1.12e-6, 0.315e-3, 1),
        ("immersed/hologram.tif", 0.0388e-6, 7.2e-6, 1.52),
    ],
)
def test_real_holograms_focus_within_3_percent(holograms, file, pitch_m, distance_m, index, guess):
    rig = Rig((532e-9,), pitch_m, distance_m * guess, medium_index=index)
    focus = find_focus(Capture(rig, (Frame(tifffile.imread(holograms / file)),)))
    assert focus.distance_m == pytest.approx(distance_m, rel=0.03)


@pytest.mark.parametrize("bench", GEOMETRIES.values(), ids=GEOMETRIES)
@pytest.mark.parametrize(
    ("name", "distance_m"), [("step", 10e-3), ("terraces", -10e-3), ("target", 10e-3), ("target", 7e-3)]
)
def test_clear_and_absorbing_edges_focus_within_2_percent(name, distance_m, bench):
    capture, _ = scene(name, shape=(512, 512), distance_m=distance_m, **bench)
    assert find_focus(stating(capture, 1.4 * distance_m)).distance_m == pytest.approx(distance_m, rel=0.02)


def test_an_empty_slide_has_no_focus():
    with pytest.raises(TooSmooth):
        find_focus(scene("empty")[0])


def test_the_command_prints_the_distance_as_json(tmp_path, capsys):
    capture, _ = scene("terraces", shape=(384, 384), distance_m=10e-3)
    write_capture(tmp_path / "terraces.h5", stating(capture, 7e-3))
    assert main(["focus", str(tmp_path / "terraces.h5"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["distance_mm"] == pytest.approx(10, rel=0.02)
