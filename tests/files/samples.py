"""A small rig, capture and result whose values are known, with no solver involved."""

from datetime import UTC, datetime

import numpy as np

from recon.capture import Capture, Frame
from recon.measure.study import Study
from recon.result import Result
from recon.rig import Rig
from recon.settings import Settings
from recon.uncertainty import ErrorModel

RIG = Rig((647e-9, 485e-9), 5.5e-6, 2e-3, magnification=20, numerical_aperture=0.55)
MONO_RIG = Rig((532e-9,), 5.5e-6, 2e-3)
PITCH_M = 0.275e-6
SHAPE = (48, 80)
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def speckle(dtype=np.uint16, highest=4095, shape=SHAPE, seed=0):
    return np.random.default_rng(seed).integers(1, highest, shape).astype(dtype)


def make_capture(seed=0, time=NOON, **fields):
    planes = speckle(shape=(2, *SHAPE), seed=seed)
    return Capture(
        RIG, (Frame(planes, number=seed, time=time, exposure_s=0.005),), **{"name": "wafer"} | fields
    )


def lopsided_m():
    """A ramp that is steeper downwards, with a block near the top left: no flip or turn leaves it alike."""
    y, x = np.indices(SHAPE)
    thickness_nm = 1.0 * x + 3.0 * y
    thickness_nm[4:10, 6:20] += 500
    return thickness_nm * 1e-9


def make_result(thickness_m=None, trusted=None, **fields):
    thickness_m = np.float32(lopsided_m() if thickness_m is None else thickness_m)
    waves = thickness_m / np.reshape(RIG.wavelengths_m, (2, 1, 1))
    return Result(
        thickness_m,
        np.angle(np.exp(2j * np.pi * waves)).astype(np.float32),
        np.exp(-waves).astype(np.float32),
        np.ones(thickness_m.shape, bool) if trusted is None else trusted,
        **{"verdict": "The maps fit the hologram.", "rig": RIG, "settings": Settings()} | fields,
    )


def make_errors(shape=SHAPE, scale=0.0, modes_nm=(), local_nm=0.0, correlation_px=0.0):
    """Each of `modes_nm` is a pattern on a coarse grid."""
    modes_m = np.float32(modes_nm if len(modes_nm) else np.zeros((0, 1, 1))) * np.float32(1e-9)
    return ErrorModel(scale, modes_m, np.full(shape, local_nm * 1e-9, np.float32), correlation_px)


def make_uncertain_result(untrusted_rows=4):
    """A bar of 180 nm, to 2% and an offset of 4.8 nm: 6 nm in all. Only its thickness is ever untrusted."""
    trusted, everywhere = np.ones((2, 64, 200), bool)
    trusted[:untrusted_rows] = False
    details = {"specimen": "clear", "starts": ["smooth", "step edges"]}
    errors = make_errors(trusted.shape, 0.02, [[[4.8]]])
    return make_result(bar_m(), trusted, errors=errors, field_trusted=everywhere, details=details)


def make_study(thickness_m=None, trusted=None, **fields):
    return Study(make_result(thickness_m, trusted), **{"name": "wafer"} | fields)


def bar_m(height_m=180e-9, shape=(64, 200), left=80, right=120):
    thickness_m = np.zeros(shape)
    thickness_m[:, left:right] = height_m
    return thickness_m


def cap_height_m(radius_m, sag_m, shape=(160, 180), centre=(93.3, 77.6)):
    y, x = np.indices(shape)
    r2 = ((x - centre[0]) ** 2 + (y - centre[1]) ** 2) * PITCH_M**2
    return np.clip(np.sqrt(np.clip(radius_m**2 - r2, 0, None)) - (radius_m - sag_m), 0, None)
