"""Under default settings, a thickness is right within its error bar or is not trusted."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile

import recon
from recon.capture import Capture, Frame
from recon.measure.plan import Measurement
from recon.measure.shapes import Zone
from recon.measure.study import Study
from recon.rig import Rig
from tests.recon.scenes import GEOMETRIES, dome, errors_nm, plain_hologram, plateau, scene_of, stating

ONE_COLOUR = {"wavelengths_m": (532e-9,), "crosstalk": ((1, 1, 1),), "bayer_pattern": ""}


def assert_covered(result, truth_nm, least_trusted):
    sample, errors = truth_nm > 5, abs(errors_nm(result, truth_nm))
    assert result.trusted[sample].mean() >= least_trusted
    judged = sample & result.trusted & np.isfinite(errors)
    assert (errors > 3e9 * result.uncertainty_m + 3)[judged].sum() <= 0.05 * judged.sum()


def test_a_lens_array_that_fills_the_frame_needs_no_arm():
    centres = [(y, x) for y in range(-20, 240, 60) for x in range(5, 240, 60)]
    truth_nm = sum(dome((192, 192), centre, 26, 600) for centre in centres)
    result = recon.reconstruct(scene_of(truth_nm))
    assert_covered(result, truth_nm, 0.5)
    assert result.optical_thickness_m[100, 125] == pytest.approx(600e-9, rel=0.03)


def test_a_smooth_bump_at_one_wavelength_is_not_read_as_absorption():
    y, x = np.indices((288, 288)) - 144
    truth_nm = 350 * np.exp(-(y**2 + x**2) / (2 * 18**2))
    result = recon.reconstruct(plain_hologram(np.exp(2j * np.pi * truth_nm / 532)))
    assert result.details["specimen"] == "clear"
    assert_covered(result, truth_nm[64:-64, 64:-64], 0.9)


@pytest.mark.parametrize(
    ("distance_m", "least_trusted"), [(1.5e-3, 0.9), (0.25e-3, 0)], ids=["near", "coarse"]
)
def test_a_step_with_fringes_a_few_pixels_wide(distance_m, least_trusted):
    truth_nm = plateau((128, 128), (40, 90), (45, 80), 120)
    result = recon.reconstruct(scene_of(truth_nm, distance_m=distance_m, **ONE_COLOUR))
    assert_covered(result, truth_nm, least_trusted)
    assert result.trusted[64, 64] or "too coarse" in result.verdict


def test_an_opaque_bar_has_no_thickness_but_a_picture():
    amplitude = 1 - plateau((288, 288), (115, 175), (130, 150), 1)
    result = recon.reconstruct(plain_hologram(amplitude))
    assert not result.trusted[55:107, 68:84].any()
    assert result.trust_of("intensity").mean() > 0.95
    assert result.intensity[0, 60:100, 72:80].mean() < 0.05


@pytest.mark.parametrize("colours", [{}, ONE_COLOUR], ids=["two colours", "one colour"])
@pytest.mark.parametrize("loss", [1, 0.6])
def test_with_an_arm_a_dark_bar_does_not_pass_for_a_step(loss, colours):
    bar, count = plateau((128, 128), (35, 95), (45, 85), 1), 1 if colours else 2
    arm = {"reference_ratio": (1.0, 0.9)[:count], "reference_phase_rad": (1.1, -1.9)[:count]}
    result = recon.reconstruct(scene_of(0 * bar, amplitude=1 - loss * bar, distance_m=3e-3, **colours, **arm))
    assert not result.trusted[bar > 0].any()


def test_a_stained_bump_without_a_rim_is_right_or_flagged():
    y, x = np.indices((192, 192)) - 96
    truth_nm = 700 * np.exp(-(y**2 + x**2) / (2 * 24**2))
    capture = scene_of(truth_nm, amplitude=np.exp(-truth_nm / 7000), **ONE_COLOUR)
    assert_covered(recon.reconstruct(capture), truth_nm, 0)


def test_with_one_colour_and_an_arm_a_dome_is_counted_through_the_fringes():
    truth_nm = dome((160, 160), (80, 80), 45, 760)
    arm = {"reference_ratio": (1.0,), "reference_phase_rad": (-0.6,)}
    assert_covered(recon.reconstruct(scene_of(truth_nm, **ONE_COLOUR, **arm)), truth_nm, 0.5)


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_a_lens_s_sag_carries_the_doubt_in_the_distance_only_without_an_arm(geometry):
    capture = scene_of(dome((128, 128), (64, 64), 40, 800), **GEOMETRIES[geometry])
    study = Study(recon.reconstruct(stating(capture, 1.02 * capture.rig.distance_m)))
    sag = study.measure(Measurement("lens", "lens", Zone(14, 14, 101, 101, True))).quantities[0]
    assert abs(sag.value - 800e-9) < 1.5 * sag.uncertainty
    assert sag.uncertainty / 800e-9 == pytest.approx(0.024 if geometry == "gabor" else 0.008, rel=0.3)


def test_a_layer_without_substrate_is_counted_from_its_valleys_only_with_a_flat():
    rng = np.random.default_rng(0)
    centres = [rng.uniform(-6, 6, 2) + np.array([y, x]) for y in range(0, 260, 44) for x in range(0, 260, 44)]
    y, x = np.indices((224, 224))
    truth_nm = np.max([250 * np.exp(-((y - cy) ** 2 + (x - cx) ** 2) / 300) for cy, cx in centres], 0)
    capture = scene_of(truth_nm, distance_m=3e-3)
    result = recon.reconstruct(capture)
    assert result.trusted[90:130, 90:130].all()
    assert np.std(errors_nm(result, truth_nm)[result.trusted]) < 12
    assert "thinnest places" in result.verdict
    assert not recon.reconstruct(replace(capture, flat=None, background=None)).trusted.any()


def test_the_real_cell_has_its_volume(holograms):
    hologram, background = (
        tifffile.imread(holograms / f"scan/{name}.tif") for name in ("z-080um", "background")
    )
    rig = Rig((532e-9,), 0.32e-6, 87e-6, numerical_aperture=0.5)
    result = recon.reconstruct(Capture(rig, (Frame(hologram),), background=background))
    y, x = np.indices(hologram.shape)
    reach = np.hypot((y - 255) / 115, (x - 258) / 160)
    assert 550 < result.optical_thickness_m[reach < 1].sum() * 1e6 * 0.32**2 < 850
    assert result.trusted[reach < 0.5].mean() > 0.7


def test_a_real_sphere_has_its_volume(holograms):
    folder = holograms / "sphere-1um"
    capture = recon.open_capture(
        folder / "hologram.tif", folder / "rig.toml", background=folder / "background.tif"
    )
    result = recon.reconstruct(capture)
    thickness_um = result.optical_thickness_m * 1e6
    top = np.unravel_index(thickness_um.argmax(), thickness_um.shape)
    y, x = np.indices(thickness_um.shape)
    near = np.hypot(y - top[0], x - top[1]) < 12
    assert thickness_um[near].sum() * 0.0851**2 == pytest.approx(0.193, rel=0.2)
    assert result.trusted[near].all()
