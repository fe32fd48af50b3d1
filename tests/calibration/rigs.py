"""A simulated rig whose profile knows only what is printed on its parts."""

from contextlib import contextmanager

from app.calibration.session import Session
from app.calibration.steps import STEPS
from app.instrument import Instrument
from app.profiles import Profile
from drivers.setup import BenchSetup, Devices
from recon.rig import Rig

HIDDEN_CROSSTALK = ((1.0, 0.21, 0.07), (0.09, 0.58, 1.0))


def hidden_profile(arm=False, name="Hidden bench", **bench):
    """The truth is in `profile.devices.bench`."""
    hidden = {
        "sample": "step",
        "shape": (192, 192),
        "distance_m": 2e-3,
        "focus_position_m": 16.37e-3 if arm else 7.43e-3,
        "stage_direction": -1 if arm else 1,
        "crosstalk": HIDDEN_CROSSTALK,
        "bayer_pattern": "GBRG" if arm else "BGGR",
        "claimed_pattern": "RGGB",
        "reference_ratio": (0.8, 1.15) if arm else (),
        "magnification": 20.8,
        "stage_speedup": 1e4,
        "frame_rate_hz": 100.0,
    }
    setup = BenchSetup(**hidden | bench)
    ratio = (1.0,) * len(setup.wavelengths_m) if arm else ()
    return Profile(name, Rig(setup.wavelengths_m, 5.5e-6, 10e-3, 20, 0.55, 1.0, ratio), Devices(bench=setup))


@contextmanager
def sitting(profile, **callbacks):
    with Instrument(profile.devices, live=False) as instrument:
        yield Session(instrument, profile, **callbacks)


def do(session, *names, **choices):
    for name in names:
        STEPS[name].run(session, **choices)
    return session.profile.calibration.steps[names[-1]]


def with_sample(session, sample, monkeypatch):
    """Have this sample stay in view, whatever the operator is asked."""
    session.instrument.bench.change(sample=sample)
    monkeypatch.setattr(session, "work_simulated_bench", lambda *_: None)
