"""Real holograms, and dense samples made from photographs."""

import numpy as np
import pytest
import skimage.data
import tifffile

from recon.capture import Capture, Frame
from recon.methods import reconstruct
from recon.rig import Rig
from recon.settings import Settings
from tests.recon.scenes import phase_error_rad, plain_hologram


@pytest.mark.parametrize(("distance_mm", "limit_rad"), [(7, 0.085), (10, 0.060), (17, 0.085)])
def test_real_beads_match_their_authors_reference(holograms, distance_mm, limit_rad):
    frame = Frame(tifffile.imread(holograms / f"beads/z{distance_mm:02}mm.tif"))
    result = reconstruct(Capture(Rig((532e-9,), 6.5e-6, distance_mm * 1e-3), (frame,)))
    reference = tifffile.imread(holograms / "beads/reference_phase.tif")
    assert phase_error_rad(result.phase_rad[0], reference) < limit_rad
    assert result.trust_of("phase").mean() > 0.9


@pytest.mark.parametrize(
    ("photograph", "delay_rad", "absorption"),
    [("brick", 1.5, 0), ("gravel", 1, 0.3), ("grass", 0.6, 0), ("camera", 2, 0.5)],
)
def test_on_dense_texture_the_default_beats_backprop(photograph, delay_rad, absorption):
    picture = getattr(skimage.data, photograph)()[100:388, 100:388] / 255
    phase = delay_rad * (1 - picture)
    capture = plain_hologram((1 - absorption * picture.T) * np.exp(1j * phase))
    default, preview = (
        phase_error_rad(reconstruct(capture, Settings(method=method)).phase_rad[0], phase[64:-64, 64:-64])
        for method in ("joint", "backprop")
    )
    assert default < preview


@pytest.mark.parametrize("sample", ["mixed", "absorbing"])
def test_absorbing_bars_come_out_without_their_twin(sample):
    amplitude = np.ones((288, 288))
    amplitude[120:170, 110:118] = amplitude[120:170, 130:150] = amplitude[100:106, 110:180] = 0.2
    result = reconstruct(plain_hologram(amplitude), Settings(sample=sample))
    assert np.sqrt(np.mean((result.intensity[0] - amplitude[64:-64, 64:-64] ** 2) ** 2)) < 0.04
