"""An operator's slips end in a verdict that names the cause, and trusts nothing."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile

from recon.capture import Capture, Frame
from recon.errors import InputError
from recon.methods import reconstruct
from recon.rig import Rig
from tests.recon.scenes import GEOMETRIES, plateau, scene, scene_of, stating

SMALL = {"shape": (128, 128), "distance_m": 3e-3}


def with_gamma(capture):
    black = float(capture.dark.mean())
    return replace(capture, dark=None).with_pixels(
        lambda pixels: np.uint16(4095 * ((pixels - black).clip(0) / 4095) ** (1 / 2.2))
    )


def typed(**values):
    return lambda capture: replace(capture, rig=replace(capture.rig, **values))


def scaled_to_one(capture):
    return replace(capture, dark=None, frames=(Frame(np.float32(capture.frames[0].pixels / 4095)),))


def with_a_sample_in_the_flat(capture):
    return replace(capture, flat=scene("terraces", **SMALL)[0].frames[0].pixels)


@pytest.mark.parametrize(
    ("sample", "slip", "cause"),
    [
        ("step", with_gamma, "gamma"),
        ("lens", with_gamma, "gamma"),
        ("step", scaled_to_one, "darker than its flat"),
        ("step", with_a_sample_in_the_flat, "without its flat"),
        ("step", typed(bayer_pattern="BGGR"), "Bayer order seems to be RGGB"),
        ("lens", typed(wavelengths_m=(485e-9, 647e-9)), "swapped"),
        ("lens", typed(reference_ratio=(1.0, 1.0)), "without a reference arm"),
    ],
    ids=["gamma", "gamma on a lens", "levels", "flat", "Bayer", "colours", "arm"],
)
def test_a_slip_is_named(sample, slip, cause):
    result = reconstruct(slip(scene(sample, **SMALL)[0]))
    assert cause in result.verdict
    assert not result.trusted.any()
    assert not result.trust_of("intensity").any()


def test_a_distance_threefold_too_long_is_found():
    result = reconstruct(stating(scene("step", shape=(256, 256), distance_m=8e-3)[0], 24e-3))
    found_mm = float(result.verdict.split("distance seems to be near ")[1].split()[0])
    assert found_mm == pytest.approx(8, rel=0.03)
    assert not result.trusted.any()


def test_gamma_shows_in_one_colour_by_the_fit_alone():
    capture = scene("step", wavelengths_m=(532e-9,), crosstalk=((1, 1, 1),), bayer_pattern="", **SMALL)[0]
    result = reconstruct(with_gamma(capture))
    assert "gamma" in result.verdict
    assert not result.trusted.any()


@pytest.mark.parametrize("height_nm", [50, 100])
def test_gamma_on_a_faint_step_shows_in_one_colour_s_noise(height_nm):
    one_colour = {"wavelengths_m": (532e-9,), "crosstalk": ((1, 1, 1),), "bayer_pattern": ""}
    capture = scene_of(plateau((192, 192), (60, 130), (70, 120), height_nm), **one_colour)
    assert "gamma" in reconstruct(with_gamma(capture)).verdict
    assert reconstruct(capture).trusted.mean() > 0.9


def test_an_open_arm_that_the_rig_lacks_gives_no_thickness():
    capture = scene("cells", **SMALL, **GEOMETRIES["arm"])[0]
    assert not reconstruct(typed(reference_ratio=())(capture)).trusted.any()


def test_an_arm_whose_phase_leaves_the_level_of_the_flat_is_no_slip():
    bench = {"reference_ratio": (1.0, 1.0), "reference_phase_rad": (2.094, -2.094)}
    result = reconstruct(scene_of(plateau((128, 128), (56, 72), (50, 76), 300), **SMALL, **bench))
    assert result.trusted.mean() > 0.9


def test_a_white_flat_is_refused():
    capture = scene("step", **SMALL)[0]
    with pytest.raises(InputError, match="flat or background is clipped"):
        reconstruct(replace(capture, flat=np.full_like(capture.frames[0].pixels, 4095)))


def test_real_beads_at_8_mm_instead_of_10_are_not_trusted(holograms):
    frame = Frame(tifffile.imread(holograms / "beads/z10mm.tif"))
    result = reconstruct(Capture(Rig((532e-9,), 6.5e-6, 8e-3), (frame,)))
    assert not result.trusted.any()
    assert "distance" in result.verdict
