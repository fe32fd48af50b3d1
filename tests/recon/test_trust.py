from dataclasses import replace

import numpy as np
import pytest

from recon.capture import Capture, Frame
from recon.methods import reconstruct
from recon.rig import Rig
from recon.settings import Settings
from recon.trust.objects import Objects
from tests.recon.scenes import GEOMETRIES, dome, errors_nm, scene, scene_of, stating, step_nm


def wrong_yet_trusted(result, truth_nm):
    return int(((abs(errors_nm(result, truth_nm)) > 80) & result.trusted).sum())


@pytest.mark.parametrize("colours", [(532e-9,), (647e-9, 485e-9)])
def test_pure_noise_is_not_trusted(colours):
    noise = np.random.default_rng(3).uniform(0, 2, (len(colours), 96, 96))
    result = reconstruct(Capture(Rig(colours, 5.5e-6, 5e-3, 20, 0.55), (Frame(noise),)))
    assert not result.trusted.any()
    assert "noise" in result.verdict


def test_an_empty_slide_is_flat_and_trusted():
    result = reconstruct(scene("empty", shape=(96, 96))[0])
    assert abs(result.optical_thickness_m).max() < 5e-9
    assert result.trusted.all()


@pytest.mark.parametrize("bench", GEOMETRIES.values(), ids=GEOMETRIES)
@pytest.mark.parametrize(("name", "factor"), [("step", 1.3), ("terraces", 0.7)])
def test_a_distance_30_percent_off_is_never_wrong_and_trusted(name, factor, bench):
    capture, truth_nm = scene(name, **bench)
    result = reconstruct(stating(capture, capture.rig.distance_m * factor))
    assert wrong_yet_trusted(result, truth_nm) < 50
    assert "distance" in result.verdict


@pytest.mark.parametrize("bench", GEOMETRIES.values(), ids=GEOMETRIES)
def test_an_object_too_steep_to_solve_is_flagged(bench):
    shape = (160, 256)
    gentle = dome(shape, (80, 190), 40, 500)
    truth_nm = gentle + dome(shape, (80, 55), 22, 3500)
    result = reconstruct(scene_of(truth_nm, **bench), Settings(sample="phase"))
    assert wrong_yet_trusted(result, truth_nm) < 50
    assert not result.trusted[80, 55]
    assert "does not fit" in result.verdict


def test_a_lone_step_with_an_arm_and_no_flat_is_right_or_flagged():
    capture, truth_nm = scene("step", **GEOMETRIES["arm"])
    result = reconstruct(replace(capture, flat=None))
    assert step_nm(result, truth_nm) == pytest.approx(180, abs=6) or not result.trusted[truth_nm > 0].any()


def test_a_clipped_patch_is_flagged_and_named():
    capture, _ = scene("terraces", shape=(256, 256))
    pixels = capture.frames[0].pixels.copy()
    pixels[55:100, 55:100] = 4095
    result = reconstruct(replace(capture, frames=(Frame(pixels),)))
    assert not result.trusted[65:95, 65:95].any()
    assert result.trusted[:40, 200:].all()
    assert "clipped" in result.verdict


def test_the_verdict_states_the_range_of_steps_and_the_result_its_specimen_and_starts():
    result = reconstruct(scene("step", shape=(96, 96), distance_m=3e-3)[0])
    assert "between -200 and 1737 nm" in result.verdict
    assert result.details["specimen"] == "clear"
    assert result.details["starts"]


def test_backprop_is_labelled_a_preview():
    result = reconstruct(scene("step")[0], Settings(method="backprop"))
    assert not result.quantitative
    assert "not quantitative" in result.verdict


@pytest.mark.parametrize("shape", [(256, 256), (192, 192)])
def test_a_cell_just_outside_the_frame_does_not_sink_the_ground_within(shape):
    capture, truth_nm = scene("cells", shape=shape, distance_m=10e-3)
    assert 0 < truth_nm[:, 0].max() < 100
    result = reconstruct(capture)
    assert np.nanmax(abs(errors_nm(result, truth_nm))[result.trusted]) < 20
    assert result.trusted.mean() > 0.95


def test_a_crater_s_rim_is_one_object_and_touching_cells_are_two():
    y, x = np.indices((100, 220))
    rim = np.exp(-(((np.hypot(y - 50, x - 50) - 25) / 10) ** 2)) * (
        8 + np.cos(3 * np.arctan2(y - 50, x - 50)) / 2
    )
    relief = np.float32(rim + np.maximum(*(dome(y.shape, (50, left), 26, 8) for left in (135, 180))))
    parted = Objects.of(relief, relief, 5)
    assert len(parted.areas) > 4
    assert len(parted.joined(relief).areas) == 4
