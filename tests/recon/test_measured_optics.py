"""The solver and the preview on a calibrated bench, in a diverging beam, and with the sample defocused."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from drivers.setup import SIMULATED_FLAWS
from recon.calibration import fit_scan
from recon.capture import Capture, Frame
from recon.errors import InputError
from recon.files.opening import open_capture
from recon.files.rig_file import rig_from_table
from recon.focus import find_focus
from recon.methods import reconstruct
from recon.model.alignment.wavefront import measured_wavefront
from recon.model.instrument.microscope import Microscope
from recon.model.observation import observe
from recon.optics import Measured, Optics
from recon.preview import Preview
from recon.rig import Rig
from recon.settings import Region
from recon.solvers.steps import finish
from tests.recon.scenes import GEOMETRIES, dome, plateau, scene, step_nm

CPU = torch.device("cpu")


def with_optics(capture, optics):
    return replace(capture, rig=replace(capture.rig, optics=optics))


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_a_step_on_a_calibrated_bench_is_right_and_trusted(geometry):
    capture, truth_nm = scene("step", flaws=SIMULATED_FLAWS, flaw_seed=5, **GEOMETRIES[geometry])
    result = reconstruct(capture)
    assert step_nm(result, truth_nm) == pytest.approx(180, abs=2.5)
    assert result.trusted.mean() > 0.95


@pytest.mark.parametrize("distance_m", [6e-3, -2e-3])
def test_a_change_of_scale_is_about_the_middle_of_the_sensor_wherever_the_region_lies(distance_m):
    capture = scene("lens", distance_m=distance_m)[0]
    region = Region(64, 16, 96, 80)
    plain, zoomed = (
        Microscope(observe(with_optics(capture, optics), region, CPU))
        for optics in (None, Optics(colour_scale=Measured((0.01,), 1e-4), frame_px=capture.shape))
    )
    (top, left), (y, x) = plain.canvas.corner, np.indices(plain.canvas.shape) + 0.5

    def bump(scale):
        down, across = (y - top + region.y - 80) / scale, (x - left + region.x - 80) / scale
        field = np.exp(1j * np.exp(-((down + 30) ** 2 + (across - 50) ** 2) / 18))
        return torch.tensor(np.stack([field, field]), dtype=torch.complex64)

    def apart(scale):
        return float((zoomed.at_sensor(bump(1)).abs() - plain.at_sensor(bump(scale)).abs())[0, 1].abs().max())

    assert apart(1.01) < 0.15 * apart(1)


def test_a_region_gets_its_own_part_of_the_measured_wavefront():
    capture = scene("lens", flaws=("arm",), **GEOMETRIES["arm"])[0]
    whole, part = Region(0, 0, 160, 160), Region(60, 20, 90, 64)
    seen = [observe(capture, region, CPU) for region in (whole, part)]
    phases = [Microscope(one).over_frame.surface(measured_wavefront(one, 1).phase_rad) for one in seen]
    assert float(phases[0].std()) > 0.3
    assert torch.allclose(phases[0][part.slices], phases[1], atol=2e-3)


def test_a_frame_of_another_shape_keeps_only_what_does_not_vary_over_the_field():
    capture = scene("lens", flaws=SIMULATED_FLAWS, **GEOMETRIES["arm"])[0]
    optics = observe(capture.with_pixels(lambda pixels: pixels[:96]), Region(0, 0, 160, 96), CPU).optics
    assert optics.aberrations_waves == capture.rig.optics.aberrations_waves
    assert not (optics.wavefront_rad or optics.colour_scale or optics.colour_shift_px)


def test_a_measured_nonlinearity_is_undone():
    light = np.linspace(0.1, 0.9, 32 * 32, dtype=np.float32).reshape(32, 32)
    hologram, flat = (100 + 4095 * s * (1 - 0.1 * s) for s in (light, 0.5 + 0 * light))
    rig = Rig((532e-9,), 5e-6, 1e-3, bit_depth=12, optics=Optics(nonlinearity=Measured((0.1,), 0.01)))
    planes = Preview(Capture(rig, (Frame(hologram),), 100 + 0 * light, flat)).planes(hologram)
    assert planes[0] == pytest.approx(2 * light, rel=1e-4)


def test_the_preview_undoes_the_colours_errors_and_the_aberrations():
    flawed, ideal = (scene("step", flaws=flaws, flaw_seed=2)[0] for flaws in (("colour", "pupil"), ()))

    def edges(capture):
        """The twin image keeps its errors, and has no edges."""
        phase = np.angle(Preview(capture).field(capture.frames[0].pixels, 5e-3))
        return np.diff(phase, axis=2)[:, 20:-20, 20:-20]

    sharp = abs(edges(ideal)) > 0.6 * abs(edges(ideal)).max()
    corrected, plain = (
        (edges(one) - edges(ideal))[sharp].std() for one in (flawed, with_optics(flawed, None))
    )
    assert corrected < 0.6 * plain


def lensless(thickness_nm, distance_m, source_m=20e-3, pitch_m=4e-6, wavelength_m=532e-9):
    """Carry a spherical wave through a map, which has half the sensor's pitch, on a fine grid."""
    fine_m, side = pitch_m / 2, 2 * len(thickness_nm)
    y, x = (np.indices((side, side)) - (side - 1) / 2) * fine_m
    beam = np.exp(
        1j * np.pi * (y**2 + x**2) / (wavelength_m * source_m) - (np.hypot(y, x) / y.max() / 0.8) ** 12
    )
    f = np.fft.fftfreq(side, fine_m)
    transfer = np.exp(-1j * np.pi * wavelength_m * distance_m * (f[:, None] ** 2 + f**2))

    def recorded(field):
        intensity = abs(np.fft.ifft2(np.fft.fft2(field) * transfer)) ** 2
        return intensity.reshape(side // 2, 2, -1, 2).mean((1, 3))[48:-48, 48:-48].astype(np.float32)

    sample = np.exp(2j * np.pi * np.pad(thickness_nm, side // 4) * 1e-9 / wavelength_m)
    return recorded(beam * sample) / recorded(beam)


def test_a_point_source_magnifies_and_the_map_is_on_the_sample_s_scale():
    truth_nm = dome((224, 224), (112, 112), 24, 250)
    rig = Rig((532e-9,), 4e-6, 2e-3, source_distance_m=10e-3)
    hologram = lensless(truth_nm, 2e-3, 10e-3)
    result = reconstruct(Capture(rig, (Frame(hologram),), flat=np.ones_like(hologram)))
    assert result.rig.sample_pitch_m == pytest.approx(4e-6 / 1.2, rel=0.01)
    volume_m3 = result.optical_thickness_m.sum() * result.rig.sample_pitch_m**2
    assert volume_m3 == pytest.approx(truth_nm.sum() * 1e-9 * 2e-6**2, rel=0.05)
    assert result.trusted.mean() > 0.9


def test_frames_in_a_diverging_beam_are_focused_and_combined_at_their_own_scales():
    truth_nm = plateau((224, 224), (90, 130), (80, 150), 100)
    frames = tuple(Frame(lensless(truth_nm, z), z) for z in (2e-3, 3e-3))
    capture = Capture(Rig((532e-9,), 4e-6, 2e-3, source_distance_m=20e-3), frames)
    result = reconstruct(capture)
    assert result.details["distances_m"] == pytest.approx([2e-3, 3e-3], rel=0.015)
    assert 1e9 * result.optical_thickness_m[58:66, 55:75].mean() == pytest.approx(100, abs=5)
    guess = replace(capture, frames=(Frame(frames[0].pixels, 2.6e-3),))
    assert find_focus(guess).distance_m == pytest.approx(2e-3, rel=0.03)
    with pytest.raises(InputError, match="closer together"):
        reconstruct(replace(capture, frames=(frames[0], Frame(frames[1].pixels, 40e-3))))


@pytest.mark.parametrize("stated_m", [None, 0.3])
def test_a_scan_finds_or_keeps_the_source_of_a_diverging_beam(stated_m):
    places = np.random.default_rng(1).uniform(20, 204, (16, 2))
    truth_nm = 90.0 * (sum(dome((224, 224), place, 11, 1) for place in places) > 0)
    frames = tuple(Frame(lensless(truth_nm, mm / 1e3, 0.3), mm / 1e3) for mm in (-2, -1, 1, 2, 3))
    rig = Rig((532e-9,), 4e-6, 2e-3, source_distance_m=stated_m)
    fit = finish(fit_scan(Capture(rig, frames, flat=np.ones_like(frames[0].pixels))))
    assert fit.rig.source_distance_m == pytest.approx(0.3, rel=0.15)
    assert fit.rig.optics.distance_scale.values == pytest.approx([0], abs=0.01)
    assert abs(fit.focus_offset_m) < 30e-6


def test_a_distance_on_the_sample_s_side_gives_the_fringes_of_that_side():
    common = {"wavelengths_nm": 532, "numerical_aperture": 0.55}
    at_sample = rig_from_table(common | {"camera_pixel_um": 0.275, "distance_mm": 0.025})
    behind, at_camera = (
        rig_from_table(common | {"camera_pixel_um": 5.5, "magnification": 20, key: value})
        for key, value in (("sample_distance_um", 25), ("distance_mm", 10))
    )
    frame = Frame(np.random.default_rng(0).uniform(1, 2, (64, 64)).astype(np.float32))
    wanted, same, other = (
        Preview(Capture(rig, (frame,))).field(frame.pixels, rig.distance_m)
        for rig in (at_sample, behind, at_camera)
    )
    assert abs(same - wanted).max() < 1e-3 < 0.05 < abs(other - wanted).max()


def test_the_real_point_source_hologram_is_sharpest_at_its_own_rig_s_distance(holograms):
    folder = holograms / "point-source"
    capture = open_capture(folder / "hologram.tif", folder / "rig.toml", background=folder / "background.tif")
    assert capture.rig.sample_pitch_m == pytest.approx(12e-6 / 36, rel=0.01)
    preview, tip = Preview(capture), (0, slice(230, 290), slice(220, 300))
    steepest = [
        abs(np.diff(abs(preview.field(capture.frames[0].pixels, mm / 1e3)[tip]), axis=0)).max()
        for mm in (33, 39.57, 46)
    ]
    assert np.argmax(steepest) == 1
