from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from scipy import ndimage

from recon.capture import Frame
from recon.methods import reconstruct
from recon.preview import Preview
from recon.settings import Region, Settings
from tests.recon.scenes import (
    GEOMETRIES,
    dome,
    phase_error_rad,
    plateau,
    rms_nm,
    scene,
    scene_of,
    stating,
    step_nm,
)

SHAPE = (160, 160)
both_geometries = pytest.mark.parametrize("bench", GEOMETRIES.values(), ids=GEOMETRIES)


@both_geometries
def test_a_180_nm_step_measures_180_nm(bench):
    capture, truth_nm = scene("step", **bench)
    result = reconstruct(capture)
    assert step_nm(result, truth_nm) == pytest.approx(180, abs=1)
    assert result.trusted.all()
    assert result.phase_rad[:, 80, 80] == pytest.approx(2 * np.pi * 180 / np.array([647, 485]), abs=0.03)


@both_geometries
@pytest.mark.parametrize(("name", "limit_nm"), [("lens", 4), ("terraces", 12), ("cells", 20)])
def test_smooth_and_sheer_samples_need_no_hint(name, limit_nm, bench):
    capture, truth_nm = scene(name, **bench)
    result = reconstruct(capture)
    assert rms_nm(result, truth_nm) < limit_nm
    assert result.trusted.mean() > 0.9


@both_geometries
def test_a_lens_a_plateau_and_a_pit_share_a_frame_of_odd_size(bench):
    shape = (171, 205)
    truth_nm = dome(shape, (60, 60), 40, 900) + plateau(shape, (40, 90), (130, 175), 1150)
    truth_nm += plateau(shape, (120, 150), (70, 140), -120)
    assert rms_nm(reconstruct(scene_of(truth_nm, **bench)), truth_nm) < 5


@both_geometries
def test_the_papers_heavy_noise_leaves_a_lens_within_10_nm(bench):
    capture, truth_nm = scene("lens", shape=(256, 256), distance_m=10e-3, **bench)
    preview, rng = Preview(capture), np.random.default_rng(4)
    hologram, background = (
        preview.planes(pixels)
        for pixels in (capture.frames[0].pixels, capture.background if bench else capture.flat)
    )
    noisy = 0.02 * rng.poisson(hologram.clip(0) / 0.02) + rng.normal(0, 0.3, hologram.shape)
    rig = replace(capture.rig, bayer_pattern=None, crosstalk=None, bit_depth=None)
    capture = replace(
        capture, rig=rig, frames=(Frame(noisy),), dark=None, flat=np.ones_like(noisy), background=background
    )
    assert rms_nm(reconstruct(capture, Settings(sample="phase")), truth_nm) < 10


@both_geometries
def test_a_stain_stays_out_of_the_thickness(bench):
    truth_nm = dome(SHAPE, (80, 80), 45, 800)
    amplitude = np.exp(-0.25 * truth_nm / 800)
    result = reconstruct(scene_of(truth_nm, amplitude=amplitude, **bench))
    assert rms_nm(result, truth_nm) < 10
    assert result.intensity[:, 80, 80] == pytest.approx(np.exp(-0.5), abs=0.02)


def test_a_dark_patch_beside_a_clear_lens_is_no_thickness():
    shape = (160, 224)
    truth_nm, patch = dome(shape, (80, 60), 40, 700), plateau(shape, (60, 100), (150, 190), 1)
    result = reconstruct(scene_of(truth_nm, amplitude=1 - 0.6 * patch))
    assert rms_nm(result, truth_nm) < 25
    assert result.intensity[:, 70:90, 160:180].mean() == pytest.approx(0.16, abs=0.03)


def test_dispersion_is_fitted():
    truth_nm = dome(SHAPE, (80, 80), 45, 900)
    planes = []
    for colour, scale in enumerate((1, 1.02)):
        capture = scene_of(truth_nm * scale, **GEOMETRIES["arm"])
        planes.append(Preview(capture).planes(capture.frames[0].pixels)[colour])
    background = Preview(capture).planes(capture.background)
    rig = replace(capture.rig, bayer_pattern=None, crosstalk=None, bit_depth=None)
    result = reconstruct(
        replace(
            capture,
            rig=rig,
            frames=(Frame(np.stack(planes)),),
            dark=None,
            flat=np.ones_like(background),
            background=background,
        )
    )
    assert result.details["dispersion"] == pytest.approx(1.02, abs=0.004)
    assert rms_nm(result, truth_nm) < 4


@pytest.mark.parametrize(
    "bench",
    [
        {"distance_m": -5e-3},
        {"distance_m": 1.5e-3},
        {"wavelengths_m": (633e-9, 532e-9)},
        {"wavelengths_m": (485e-9, 647e-9), "crosstalk": ((0.06, 0.52, 0.88), (1.0, 0.16, 0.05))},
        {"wavelengths_m": (532e-9,), "crosstalk": ((1, 1, 1),), "bayer_pattern": ""},
    ],
    ids=["negative", "near", "other pair", "short first", "one colour"],
)
def test_a_lens_measures_the_same_on_other_rigs(bench):
    capture, truth_nm = scene("lens", **bench)
    assert rms_nm(reconstruct(capture), truth_nm) < 8


@both_geometries
@pytest.mark.parametrize("missing", [("flat",), ("background",), ("flat", "background")], ids="+".join)
def test_terraces_need_no_flat_or_background(missing, bench):
    capture, truth_nm = scene("terraces", **bench)
    assert rms_nm(reconstruct(replace(capture, **dict.fromkeys(missing))), truth_nm) < 12


@both_geometries
def test_a_shorter_exposure_than_the_flat_s_changes_nothing(bench):
    capture, truth_nm = scene("lens", **bench)
    dimmer = (capture.frames[0].pixels - capture.dark) * 0.55 + capture.dark
    assert rms_nm(reconstruct(replace(capture, frames=(Frame(dimmer),))), truth_nm) < 5


@pytest.mark.parametrize("error", [0.002, -0.04, 0.05])
def test_edges_refine_a_distance_that_is_a_little_off(error):
    capture, truth_nm = scene("step", shape=(192, 192), distance_m=8e-3)
    result = reconstruct(stating(capture, 8e-3 * (1 + error)))
    assert result.rig.distance_m == pytest.approx(8e-3, rel=0.002)
    assert step_nm(result, truth_nm) == pytest.approx(180, abs=1.5)
    assert ("refined" in result.verdict) == (abs(error) > 0.01)


def test_a_second_distance_is_registered_and_settles_steep_cells():
    truth_nm = dome(SHAPE, (60, 60), 24, 1500) + dome(SHAPE, (105, 100), 28, 1300)
    capture = scene_of(truth_nm, distance_m=10e-3)
    shifted = scene_of(np.roll(truth_nm, (3, -2), (0, 1)), distance_m=4e-3, seed=9).frames[0]
    result = reconstruct(replace(capture, frames=(*capture.frames, replace(shifted, distance_m=4e-3))))
    assert result.details["shifts_px"][1] == pytest.approx([3, -2], abs=0.2)
    assert rms_nm(result, truth_nm) < 20


def test_a_region_is_solved_alone_and_keeps_its_place():
    capture, truth_nm = scene("lens", shape=(256, 320))
    region = Region(91, 57, 141, 143)
    result = reconstruct(capture, Settings(region=region))
    assert rms_nm(result, truth_nm[region.slices]) < 5


def test_dead_pixels_are_left_out():
    capture, truth_nm = scene("lens")
    pixels = capture.frames[0].pixels.astype(np.float32)
    pixels[np.random.default_rng(2).random(pixels.shape) < 0.01] = np.nan
    assert rms_nm(reconstruct(replace(capture, frames=(Frame(pixels),))), truth_nm) < 4


@both_geometries
@pytest.mark.parametrize(
    ("photograph", "height_nm", "absorption"), [("gravel", 150, 0), ("camera", 250, 0.3)]
)
def test_on_dense_texture_two_colours_beat_backprop(photograph, height_nm, absorption, bench):
    picture = ndimage.gaussian_filter(getattr(skimage.data, photograph)()[100:260, 180:340] / 255, 1)
    capture = scene_of(height_nm * picture, amplitude=1 - absorption * picture.T, **bench)
    default, preview = (
        phase_error_rad(
            reconstruct(capture, Settings(method)).phase_rad[0], 2 * np.pi * height_nm * picture / 647
        )
        for method in ("joint", "backprop")
    )
    assert default < preview
