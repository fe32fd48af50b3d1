from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from recon.capture import Capture, Frame
from recon.compute.waves import phasor
from recon.errors import InputError
from recon.model.alignment.peaks import peaks
from recon.model.alignment.reference import possible_references
from recon.model.camera.mosaic import clipped
from recon.model.crop import busiest_part
from recon.model.grid.filters import decimate
from recon.model.grid.propagate import Canvas, propagate, transfer_function
from recon.model.instrument.microscope import Microscope
from recon.model.observation import observe
from recon.preview import Preview
from recon.rig import BAYER_PATTERNS, Rig, beat_wavelength_m
from recon.settings import Region
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.fitting.multiscale import Multiscale
from recon.solvers.joint.search.reference import with_arm
from recon.solvers.steps import finish
from recon.solvers.thickness import beat_phase
from tests.recon.scenes import GEOMETRIES, dome, scene, scene_of

CROSSTALK = ((1.0, 0.16, 0.05), (0.06, 0.52, 0.88))
TWO_COLOURS = Rig((647e-9, 485e-9), 5.5e-6, 5e-3, 20, 0.55)


def observed(capture):
    return observe(capture, Region(0, 0, *capture.shape[::-1]), torch.device("cpu"))


@pytest.mark.parametrize(("distance_m", "index"), [(8e-3, 1.0), (-8e-3, 1.0), (8e-3, 1.5)])
def test_a_gaussian_beam_spreads_as_its_closed_form_says(distance_m, index):
    rig, waist_m = Rig((532e-9,), 5e-6, distance_m, medium_index=index), 30e-6
    axis = (np.arange(192) - 96) * 5e-6
    r2 = axis[:, None] ** 2 + axis**2
    spread = 1 + 1j * distance_m * 532e-9 / (np.pi * index * waist_m**2)
    beam = torch.tensor(np.exp(-r2 / waist_m**2), dtype=torch.complex64)
    found = propagate(beam, transfer_function((192, 192), 5e-6, rig, distance_m))[0]
    assert found.numpy() == pytest.approx(np.exp(-r2 / (waist_m**2 * spread)) / spread, abs=1e-3)


@pytest.mark.parametrize("geometry", GEOMETRIES)
@pytest.mark.parametrize("shape", [(160, 160), (131, 173)])
def test_the_true_sample_explains_its_raw_frame_to_the_noise(geometry, shape):
    capture, truth_nm = scene("lens", shape=shape, **GEOMETRIES[geometry])
    seen = observed(capture)
    model = Microscope(seen)
    if arm_rad := GEOMETRIES[geometry].get("reference_phase_rad"):
        model = model.with_values({"reference phase": torch.tensor(arm_rad)})
    phase = seen.canvas.extend(torch.tensor(truth_nm * 2 * np.pi / 647, dtype=torch.float32))
    errors = model.predict(phasor(phase * seen.wavenumbers)) - seen.values
    assert 0.6 < float((errors.square() * seen.weights).mean()) < 1.6


@pytest.mark.parametrize(
    "colours", [{}, {"wavelengths_m": (647e-9,), "bayer_pattern": ""}], ids=["mosaic", "mono"]
)
def test_hot_and_dead_pixels_are_left_out_and_no_others(colours):
    capture = scene("terraces", shape=(96, 96), **colours)[0]
    clean, pixels = observed(capture), capture.frames[0].pixels.copy()
    hot, dead = ([0, 5, 3, 90], [0, 8, 91, 13]), ([7, 88, 95], [4, 85, 30])
    pixels[hot], pixels[dead] = 4000, 0
    seen = observed(replace(capture, frames=(Frame(pixels),)))
    left_out = pixels == 4095
    assert np.array_equal(clean.weights[0, 0] == 0, left_out)
    left_out[hot] = left_out[dead] = True
    assert np.array_equal(seen.weights[0, 0] == 0, left_out)
    assert float((seen.planes - clean.planes).abs().max()) < 0.15


@pytest.mark.parametrize("pattern", [*BAYER_PATTERNS, "RGB image"])
def test_unmixing_returns_each_laser_s_own_hologram(pattern):
    y, x = np.indices((64, 80))
    holograms = np.stack([1 + 0.3 * np.sin(x / 5), 1 + 0.2 * np.cos(y / 6)])

    def recorded(planes):
        rgb = np.einsum("wc,wyx->yxc", CROSSTALK, planes) * 900 + 50
        if pattern == "RGB image":
            return rgb
        channel = np.array(["RGB".index(letter) for letter in pattern])[y % 2 * 2 + x % 2]
        return rgb[y, x, channel]

    rig = replace(
        TWO_COLOURS, crosstalk=CROSSTALK, bayer_pattern=pattern if pattern in BAYER_PATTERNS else None
    )
    frame = recorded(holograms)
    capture = Capture(rig, (Frame(frame),), recorded(0 * holograms), recorded(0 * holograms + 1))
    for region in (Region(0, 0, 80, 64), Region(7, 5, 60, 41)):
        found = Preview(capture, region).planes(frame)
        assert found[:, 4:-4, 4:-4] == pytest.approx(holograms[:, *region.slices][:, 4:-4, 4:-4], abs=0.01)


def test_the_beat_formula_reads_thickness_over_1937_nm():
    assert beat_wavelength_m(647e-9, 485e-9) == pytest.approx(1937e-9, abs=1e-9)
    seen = observed(scene("lens", shape=(32, 32))[0])
    phase = torch.linspace(-190, 1730, 50)[None] * 2 * np.pi / 647
    assert beat_phase(phasor(phase * seen.wavenumbers), seen).numpy() == pytest.approx(
        phase.numpy(), abs=1e-3
    )


@pytest.mark.parametrize(
    ("full_scale", "dtype", "bit_depth"),
    [
        (4095, np.uint16, 12),
        (65520, np.uint16, 12),
        (4095, np.uint16, None),
        (255, np.uint8, 12),
        (255, np.uint8, None),
    ],
)
def test_only_full_scale_counts_as_clipped(full_scale, dtype, bit_depth):
    assert clipped(np.array([3, full_scale - 20, full_scale], dtype), bit_depth).tolist() == [
        False,
        False,
        True,
    ]


def test_the_substrate_gives_a_tilted_and_drifted_arm_up_to_its_sign():
    tilt = 1.2 + 0.5 * np.linspace(-1, 1, 96)[None, None] + np.zeros((2, 96, 1))
    drift = np.array([0.2, 0.267])[:, None, None]
    hologram, background = (2 + 2 * np.cos(phase, dtype=np.float32) for phase in (tilt + drift, tilt))
    capture = Capture(
        replace(TWO_COLOURS, reference_ratio=(1, 1)), (Frame(hologram),), None, 0 * hologram + 1, background
    )
    empty = Candidate.blank(Microscope(observed(capture)))
    guesses = possible_references(empty.model, 4)
    assert all(torch.equal(one.phase_rad, -other.phase_rad) for one, other in zip(*guesses[:2], strict=True))
    fitted = (finish(with_arm(empty, guess)).model.terms.reference_rad[0, :, 0, :2] for guess in guesses)
    assert any(np.allclose(found.abs(), [[1.4, 0.5], [1.467, 0.5]], atol=0.02) for found in fitted)


def test_the_busiest_part_holds_the_sample_and_sees_the_same_arm():
    seen = observed(scene_of(dome((200, 300), (140, 230), 25, 400), **GEOMETRIES["arm"]))
    noise = torch.Generator().manual_seed(0)
    values = {
        "reference phase": torch.randn(2, generator=noise),
        "reference tilt": torch.randn(4, generator=noise),
    }
    model, part = Microscope(seen).with_values(values), busiest_part(seen, 112)
    [[top, left]] = (seen.planes[0, 0] == part.planes[0, 0, 56, 56]).nonzero() - 56
    assert top < 115 < 165 < top + 112
    assert left < 205 < 255 < left + 112
    whole = model.arm[..., top : top + 112, left : left + 112]
    torch.testing.assert_close(Microscope(part, model.parameters).arm, whole, atol=1e-3, rtol=0)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(16, 300), st.integers(16, 300), st.floats(0, 500))
def test_a_canvas_holds_its_window_at_every_binning(rows, columns, reach):
    canvas = Canvas.around((rows, columns), reach)
    for factor in (1, 2, 4):
        binned = canvas.binned(factor)
        window = torch.rand(rows // factor, columns // factor)
        assert binned.embed(window).shape == tuple(n // factor for n in canvas.shape)
        assert torch.equal(binned.crop(binned.extend(window)), window)
        assert tuple(start * factor for start in binned.corner) == canvas.corner


def test_a_frame_binned_as_far_as_it_may_be_has_no_binning_to_spare():
    rig = Rig((532e-9,), 2.2e-6, 5e-3, 100, 0.55)
    seen = observed(Capture(rig, (Frame(np.random.default_rng(0).uniform(0.9, 1.1, (256, 256))),)))
    assert seen.spare_binning == 4
    assert seen.binned(4).spare_binning == 1


def test_binning_keeps_a_fringe_s_strength_and_place():
    wave = torch.cos(0.9 * torch.arange(200.0)).expand(40, 200)
    centres = 2 * torch.arange(100.0) + 0.5
    assert decimate(wave, 2)[10, 10:-10].numpy() == pytest.approx(
        torch.cos(0.9 * centres)[10:-10].numpy(), abs=0.03
    )


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(3, 200))
def test_peaks_are_those_of_scipy(seed, length):
    curve = np.random.default_rng(seed).normal(size=length).cumsum()
    places, found = signal.find_peaks(curve, prominence=0, width=0)
    expected = sorted(zip(found["prominences"], places, found["widths"], strict=True), reverse=True)
    assert np.array(peaks(curve)) == pytest.approx(np.array(expected))


def test_the_preconditioner_is_symmetric_and_positive():
    first, second, weights = torch.rand(3, 48, 64, generator=torch.Generator().manual_seed(0)) - 0.5
    apply = Multiscale(weights.abs()[None], lambda width: (1 / width,), *(weights.square(),) * 3)
    assert float((first * apply(second)).sum()) == pytest.approx(
        float((second * apply(first)).sum()), rel=1e-3
    )
    assert float((first * apply(first)).sum()) > 0


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [(np.zeros((32, 32), np.uint16), "all black"), (np.full((32, 32), 255, np.uint8), "all clipped"),
     (np.full((32, 32), np.nan), "NaN"), (np.full((32, 32), 9, np.uint8), "bayer_pattern")],
)  # fmt: skip
def test_a_frame_that_holds_no_hologram_is_refused_with_its_cause(pixels, cause):
    with pytest.raises(InputError, match=cause):
        observed(Capture(TWO_COLOURS, (Frame(pixels),)))
