from dataclasses import replace

import numpy as np
import pytest

from drivers.simulated import simulate_capture
from recon.capture import Frame
from recon.methods import reconstruct
from recon.settings import Settings
from tests.papers.scenes import amplitude_error, stained_discs
from tests.recon.scenes import GEOMETRIES, scene


@pytest.mark.parametrize("noise", [0.005, 0.05, 0.2])
def test_it_halves_the_error_of_back_propagation_at_any_noise(noise):
    capture, amplitude = stained_discs(noise=noise)
    cs, backprop = (reconstruct(capture, Settings(m, sample="absorbing")) for m in ("cs", "backprop"))
    assert amplitude_error(cs, amplitude) < amplitude_error(backprop, amplitude) / 2


def test_with_an_arm_a_shorter_exposure_is_not_taken_for_absorption():
    capture, _ = scene("step", **GEOMETRIES["arm"])
    capture = replace(capture, background=scene("empty", **GEOMETRIES["arm"])[0].frames[0].pixels)
    dimmer = capture.dark + 0.7 * (capture.frames[0].pixels - capture.dark)
    result = reconstruct(replace(capture, frames=(Frame(dimmer),)), Settings("cs"))
    assert np.median(result.intensity, (1, 2)) == pytest.approx([1, 1], abs=0.05)


def test_a_sample_that_dims_the_whole_frame_is_not_taken_for_a_dim_laser():
    shape = (64, 64)
    capture = simulate_capture(np.zeros(shape), amplitude=np.full(shape, 0.6), distance_m=3e-3)
    result = reconstruct(capture, Settings("cs", sample="absorbing"))
    assert result.intensity.mean((1, 2)) == pytest.approx([0.36, 0.36], abs=0.01)


def test_a_narrow_100_nm_bar_reads_100_nm():
    thickness_m = np.zeros((96, 96))
    thickness_m[30:66, 44:52] = 100e-9
    result = reconstruct(simulate_capture(thickness_m), Settings("cs", sample="phase"))
    assert result.optical_thickness_m[36:60, 46:50].mean() == pytest.approx(100e-9, abs=15e-9)
