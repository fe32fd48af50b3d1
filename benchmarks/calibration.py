"""How close the calibration comes to a flawed simulated rig's hidden values, at worst over eight rigs."""

import time

import numpy as np

from app.calibration.conditions import conditions_of
from app.calibration.focus_curve import scan_point
from app.calibration.session import Session
from app.calibration.steps import STEPS
from app.colours import laser_planes
from app.instrument import Instrument
from app.profiles import Profile, make_capture
from drivers.setup import SIMULATED_FLAWS, BenchSetup, Devices
from drivers.simulated import simulate_capture
from recon.measure.plan import Plan
from recon.measure.shapes import Line
from recon.measure.study import Study
from recon.methods import reconstruct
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
        flaws=SIMULATED_FLAWS,
        flaw_seed=100 + seed,
    )
    rig = Rig(truth.wavelengths_m, 5.5e-6, 10e-3, 20, 0.55, reference_ratio=(1.0, 1.0) * (seed % 2))
    with Instrument(Devices(bench=truth), live=False) as instrument:
        session = Session(instrument, Profile("Hidden", rig, instrument.devices))
        seconds = {}
        for step in STEPS.values():
            if step.name != "magnification" and not step.why_not(session):
                start = time.perf_counter()
                step.run(session)
                seconds[step.name] = time.perf_counter() - start
        bench = instrument.bench
        bench.change(sample="step")
        capture = make_capture(session.profile, [session.frame()], conditions_of(instrument))
    found, true = session.profile.rig, bench.true_rig()
    step = Plan().adding("step", Line((30, SIDE / 2), (SIDE - 30, SIDE / 2), 41))
    step_m = Study(reconstruct(capture)).measure(step.measurements[0]).quantities[0].value

    def off(term):
        ours, theirs = (getattr(one.optics, term) for one in (found, true))
        return np.abs(np.subtract(ours.values, theirs.values)).max() if theirs else 0

    return {
        ("error of the focus", "µm"): abs(true.distance_m - rig.distance_m) * 1e6,
        ("error of the colours' focus", "µm"): off("colour_focus_m") * 1e6,
        ("error of the colours' shift", "px"): off("colour_shift_px"),
        ("error of any aberration", "waves"): off("aberrations_waves"),
        ("error of the walk", "px/mm"): off("walk_px_per_m") / 1e3,
        ("error of the non-linearity", "%"): 100 * off("nonlinearity"),
        ("error of the visibility", ""): off("visibility"),
        ("error of any crosstalk entry", "%"): 100
        * np.abs(np.divide(found.crosstalk, truth.crosstalk) - 1).max(),
        ("error of the arm ratio", "%"): 100
        * np.abs(np.divide(found.reference_ratio, truth.reference_ratio) - 1).max(initial=0),
        ("error of the 180 nm step afterwards", "nm"): abs(step_m * 1e9 - 180),
        ("the Optics step", "s"): seconds["optics"],
        ("the Reference wave step", "s"): seconds.get("fringes", 0),
    }


def rows():
    each = [errors(seed) for seed in range(RIGS)]
    for what, unit in each[0]:
        yield f"calibration: {what}", f"{SIDE}²", max(one[what, unit] for one in each), unit
    capture = simulate_capture("empty", shape=(2048, 2048))
    start = time.perf_counter()
    scan_point(0.0, laser_planes(capture.frames[0].pixels, capture.rig, capture.dark))
    yield "calibration: one point of the scan", "2048²", time.perf_counter() - start, "s"
