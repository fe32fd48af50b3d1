"""A self-test of each device. It moves the stage and switches lasers only if told to."""

from collections.abc import Iterator

import numpy as np

from app.colours import bayer_sites
from app.instrument.camera import CameraOwner
from app.instrument.doctor.camera import LEAST_SIGNAL, check_camera
from app.instrument.doctor.finding import Finding, Verdict
from app.instrument.instrument import Instrument
from app.instrument.laser import LaserOwner
from app.instrument.stage import StageOwner
from drivers.errors import DeviceError

TEST_STEP_M = 0.5e-3
RED_FROM_M, BLUE_BELOW_M = 600e-9, 470e-9
"""Between them, green pixels may be the brightest."""


def check_devices(
    instrument: Instrument, bayer_pattern: str | None = None, *, move: bool = False, switch: bool = False
) -> Iterator[Finding]:
    """`bayer_pattern` is the calibrated one, where it overrides the camera's claim."""
    for owner in instrument.owners:
        yield Finding(owner.health.name, Verdict.OK if owner.ready else Verdict.FAILED, owner.health.message)
    camera, stage = instrument.camera, instrument.stage
    if camera.info:
        yield from _until_failure("Camera", check_camera(camera, camera.info))
    if stage and stage.ready:
        yield from _until_failure("Stage", _check_stage(stage, move))
    for laser in instrument.lasers:
        if laser.ready:
            checks = _check_laser(laser, camera, bayer_pattern, switch)
            yield from _until_failure(laser.health.name, checks)


def _until_failure(subject: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except DeviceError as error:
        yield Finding(subject, Verdict.FAILED, str(error))


def _check_stage(stage: StageOwner, move: bool) -> Iterator[Finding]:
    if (status := stage.status) is None or (info := stage.info) is None:
        raise DeviceError(stage.health.message)
    if info.homing.refusal:
        yield Finding("Stage homing", Verdict.FAILED, info.homing.refusal)
    else:
        yield Finding("Stage homing", Verdict.OK, f"Its home offset is {info.homing.offset_m * 1e3:.3f} mm.")
    if (start_m := status.position_m) is None:
        yield Finding("Stage motion", Verdict.NOTE, "Not tested: it is not homed. Home it in the window.")
        return
    yield Finding(
        "Stage position", Verdict.OK, f"{start_m * 1e3:.4f} mm, at {stage.setup.counts_per_mm} counts per mm"
    )
    if not move:
        yield Finding("Stage motion", Verdict.NOTE, "Not tested; --move allows it.")
        return
    low_m, high_m = info.limits_m
    info.check_target(start_m)  # or it could not come back
    step_m = min(TEST_STEP_M, (high_m - low_m) / 2) * (1 if start_m < (low_m + high_m) / 2 else -1)
    stage.move_to(start_m + step_m).result()
    off_m = abs((stage.move_to(start_m).result().position_m or 0.0) - start_m)
    text = f"Went {abs(step_m) * 1e3:g} mm and came back within {off_m * 1e6:.2f} µm, by its encoder."
    yield Finding("Stage motion", Verdict.OK, text)


def _check_laser(
    laser: LaserOwner, camera: CameraOwner, pattern: str | None, switch: bool
) -> Iterator[Finding]:
    name = laser.health.name
    if (status := laser.status) is None:
        raise DeviceError(laser.health.message)
    if status.problems:
        raise DeviceError(" ".join(status.problems))
    state = f"{'On' if status.on else 'Off'}, set to {status.set_power_w * 1e3:g} mW. {status.waiting}"
    yield Finding(f"{name} status", Verdict.OK, state.strip())
    if not switch:
        yield Finding(f"{name} light", Verdict.NOTE, "Not tested; --switch-lasers allows it.")
        return
    try:
        power_w = laser.switch(True).result().power_w
        lit = camera.fresh_frame().result() if camera.ready else None
    finally:
        laser.switch(False).result()
    yield Finding(f"{name} light", Verdict.OK, f"Reached {power_w * 1e3:.1f} mW, and went off again.")
    if lit is None or (info := camera.info) is None or info.bayer_pattern is None:
        return
    change = lit.pixels.astype(np.float32) - camera.fresh_frame().result().pixels
    shares = (bayer_sites(change).mean(axis=(1, 2)) / 2**info.bit_depth).tolist()
    yield _colour(f"{name} colour", laser.wavelength_m, pattern or info.bayer_pattern, shares)


def _colour(subject: str, wavelength_m: float, pattern: str, shares: list[float]) -> Finding:
    """`shares` is the light that the laser adds to each of the top-left 2 × 2 pixels, over full scale."""
    text = ", ".join(f"{colour} {share:.1%}" for colour, share in zip(pattern, shares, strict=True))
    if max(shares) < LEAST_SIGNAL:
        return Finding(subject, Verdict.NOTE, f"Not tested: the camera hardly sees it ({text}).")
    red, blue = (shares[pattern.index(colour)] for colour in "RB")
    if wavelength_m >= RED_FROM_M:
        fits = red == max(shares)
    elif wavelength_m < BLUE_BELOW_M:
        fits = blue == max(shares)
    else:
        greens = [share for colour, share in zip(pattern, shares, strict=True) if colour == "G"]
        fits = red < max(shares) and abs(greens[0] - greens[1]) < 0.2 * max(shares)
    if fits:
        return Finding(subject, Verdict.OK, f"It fits the Bayer order {pattern} ({text}).")
    return Finding(
        subject, Verdict.FAILED, f"It does not fit the Bayer order {pattern} ({text}). Calibrate the colours."
    )
