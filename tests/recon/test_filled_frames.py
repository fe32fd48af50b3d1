"""With an arm: samples that leave no substrate to read its phase from, and summits that read as craters."""

import numpy as np
import pytest

from recon.methods import reconstruct
from tests.recon.scenes import errors_nm, scene_of

Y, X = np.indices((160, 160))


def levelled_rms_nm(result, truth_nm):
    return np.nanstd(errors_nm(result, truth_nm))


@pytest.mark.parametrize("phases_rad", [(1.1, -1.9), (-0.4, 2.6)])
def test_a_grating_that_fills_the_frame_is_found_whatever_the_arm_s_phase(phases_rad):
    truth_nm = 230.0 * ((X + 0.3 * Y) % 30 < 14)
    result = reconstruct(scene_of(truth_nm, reference_ratio=(1.0, 1.0), reference_phase_rad=phases_rad))
    assert levelled_rms_nm(result, truth_nm) < 8
    assert result.trusted.mean() > 0.8


def test_a_lens_array_that_fills_the_frame_is_found():
    truth_nm = 560 * (1 - (((Y + 9) % 62 - 31) ** 2 + ((X + 20) % 62 - 31) ** 2) / 28**2).clip(0)
    result = reconstruct(scene_of(truth_nm, reference_ratio=(1.0, 1.0), reference_phase_rad=(0.7, 2.0)))
    assert levelled_rms_nm(result, truth_nm) < 8
    assert result.trusted.mean() > 0.7
