"""From the real drivers to a thickness map."""

from dataclasses import replace

import numpy as np
import pytest

from app.instrument import Instrument
from recon.capture import Capture
from recon.methods import reconstruct
from recon.rig import BAYER_PATTERNS, Rig
from recon.settings import Settings
from tests.instrument.whole_rig import whole_rig


@pytest.mark.parametrize("pattern", BAYER_PATTERNS)
def test_the_180_nm_step_through_genicam_kdc101_and_obis_with_the_colours_the_right_way_round(rigs, pattern):
    rig = whole_rig(rigs, homed=False, sample="empty", shape=(96, 96), bayer_pattern=pattern)
    with Instrument(rig.devices, live=False) as instrument:
        camera, stage = instrument.camera, instrument.stage

        def averaged():
            return np.mean(
                [frame.pixels for frame in camera.fresh_frames(8).result()], axis=0, dtype=np.float32
            )

        camera.set_exposure(4e-3)
        dark = averaged()
        instrument.laser(647e-9).switch(True)
        red_only = averaged() - dark
        instrument.laser(485e-9).switch(True)
        stage.home()
        stage.move_to(17e-3).result()
        flat = averaged()
        rig.bench.change(sample="step")
        frame, info = camera.fresh_frame().result(), camera.info

    brightest_site = np.argmax(red_only.reshape(48, 2, 48, 2).mean(axis=(0, 2)))
    assert info.bayer_pattern[brightest_site] == "R"
    truth = rig.bench.setup
    optics = Rig(
        truth.wavelengths_m,
        truth.sensor_pitch_m,
        frame.stage_position_m - truth.focus_position_m,
        magnification=20,
        numerical_aperture=0.55,
        crosstalk=truth.crosstalk,
    )
    optics = replace(optics, bayer_pattern=info.bayer_pattern, bit_depth=info.bit_depth)
    result = reconstruct(Capture(optics, (frame,), dark=dark, background=flat), Settings(device="cpu"))
    bar, ground = np.s_[30:66, 42:54], np.s_[30:66, 10:25]
    step_m = result.optical_thickness_m[bar].mean() - result.optical_thickness_m[ground].mean()
    assert step_m == pytest.approx(180e-9, abs=5e-9)
    assert result.trusted[bar].all()
