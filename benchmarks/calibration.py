"""How close the calibration steps come to a simulated rig's hidden values, at worst over eight rigs."""

import time

import numpy as np

from app.calibration.focus_curve import scan_point
from app.calibration.session import Session
from app.calibration.steps import STEPS
from app.colours import laser_planes
from app.instrument import Instrument
from app.profiles import Profile
from drivers.setup import BenchSetup, Devices
from drivers.simulated import simulate_capture
from recon.rig import BAYER_PATTERNS, Rig

RIGS = 8
SIDE = 256


def errors(seed):
    rng = np.random.default_rng(seed)
    truth = BenchSetup(
        shape=(SIDE, SIDE),
        focus_position_m=rng.uniform(10.5e-3, 14.5e-3),
        stage_direction=int(rng.choice([1, -1])),
        crosstalk=(
            (1.0, *rng.uniform((0.1, 0.03), (0.3, 0.1))),
            (*rng.uniform((0.03, 0.4), (0.1, 0.7)), 1.0),
        ),
        bayer_pattern=BAYER_PATTERNS[seed // 2 % 4],
        claimed_pattern="RGGB",
        reference_ratio=tuple(rng.uniform(0.7, 1.2, 2)) * (seed % 2),
        stage_speedup=1e4,
        frame_rate_hz=1e3,
        seed=seed,
    )
    rig = Rig(truth.wavelengths_m, 5.5e-6, 10e-3, 20, 0.55, reference_ratio=(1.0, 1.0) * (seed % 2))
    with Instrument(Devices(bench=truth), live=False) as instrument:
        session = Session(instrument, Profile("Hidden", rig, instrument.devices))
        for name in ("exposure", "colour", "scan", "background"):
            STEPS[name].run(session)
        distance_m = instrument.bench.distance_m
    found = session.profile.rig
    return (
        abs(distance_m - rig.distance_m) * 1e6,
        100 * np.abs(np.divide(found.crosstalk, truth.crosstalk) - 1).max(),
        100 * np.abs(np.divide(found.reference_ratio, truth.reference_ratio) - 1).max(initial=0),
    )


def rows():
    focus_um, crosstalk, ratio = np.max([errors(seed) for seed in range(RIGS)], axis=0)
    yield "calibration: error of the focus", f"{SIDE}²", focus_um, "µm"
    yield "calibration: error of any crosstalk entry", f"{SIDE}²", crosstalk, "%"
    yield "calibration: error of the arm ratio", f"{SIDE}²", ratio, "%"
    capture = simulate_capture("empty", shape=(2048, 2048))
    start = time.perf_counter()
    scan_point(0.0, laser_planes(capture.frames[0].pixels, capture.rig, capture.dark))
    yield "calibration: one point of the scan", "2048²", time.perf_counter() - start, "s"
