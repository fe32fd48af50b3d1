"""Whether a camera's frames are what the reconstruction takes them for: raw, linear and fresh."""

import time
from collections.abc import Iterator

import numpy as np

from app.instrument.camera import CameraOwner
from app.instrument.doctor.finding import Finding, Verdict
from drivers.protocols import CameraInfo
from recon.capture import Pixels

TIMED_FRAMES = 4
LEAST_SIGNAL = 0.02
"""Of full scale; a smaller change says nothing."""
LINEARITY = 0.05


def check_camera(camera: CameraOwner, info: CameraInfo) -> Iterator[Finding]:
    settings = ", ".join(f"{name} {value}" for name, value in info.details.items())
    yield Finding(
        "Camera processing",
        Verdict.FAILED if info.warnings else Verdict.OK,
        " ".join(info.warnings) or settings or "none",
    )
    started = time.monotonic()
    first, *_, pixels = (frame.pixels for frame in camera.fresh_frames(TIMED_FRAMES).result())
    rate_hz = TIMED_FRAMES / (time.monotonic() - started)
    size = f"{pixels.shape[1]} × {pixels.shape[0]}, {info.bit_depth} bits, {info.bayer_pattern or 'mono'}"
    yield Finding("Camera frames", Verdict.OK, f"{size}, {rate_hz:.1f} a second")
    yield _counts(first, pixels, info.bit_depth)
    yield _exposure_response(camera, info)


def _counts(first: Pixels, pixels: Pixels, bit_depth: int) -> Finding:
    top = 2**bit_depth - 1
    text = f"{pixels.min()} to {pixels.max()} of {top}, {np.mean(pixels == top):.2%} clipped."
    used = int(np.bitwise_or.reduce(pixels, axis=None))
    if pixels.min() == pixels.max():
        return Finding("Camera counts", Verdict.NOTE, f"{text} Every pixel is the same: check the light.")
    if np.array_equal(first, pixels):
        return Finding("Camera counts", Verdict.FAILED, f"{text} Frames repeat exactly, without noise.")
    if idle_bits := (used & -used).bit_length() - 1:
        return Finding("Camera counts", Verdict.NOTE, f"{text} The lowest {idle_bits} bits are always zero.")
    return Finding("Camera counts", Verdict.OK, text)


def _exposure_response(camera: CameraOwner, info: CameraInfo) -> Finding:
    """Three exposures cancel the black level. A late exposure, a stale frame or gamma bends the line."""
    subject = "Camera linearity"
    if info.exposure_s is None or info.exposure_range_s is None:
        return Finding(subject, Verdict.NOTE, "Not tested: its exposure cannot be set.")
    longest_s = min(max(info.exposure_s, 4 * info.exposure_range_s[0]), info.exposure_range_s[1])
    frames = []
    try:
        for share in (0.25, 1.0, 0.625):
            camera.set_exposure(max(share * longest_s, info.exposure_range_s[0])).result()
            frames.append(camera.fresh_frame().result())
    finally:
        camera.set_exposure(info.exposure_s).result()
    top = 2**info.bit_depth - 1
    unclipped = frames[1].pixels < 0.9 * top
    if unclipped.mean() < 0.5:
        return Finding(subject, Verdict.NOTE, "Not tested: most pixels are clipped. Shorten the exposure.")
    low, high, middle = (float(frame.pixels[unclipped].mean()) for frame in frames)
    low_s, high_s, middle_s = (frame.exposure_s or 0.0 for frame in frames)
    if max(low, high, middle) - min(low, high, middle) < LEAST_SIGNAL * top or high_s == low_s:
        return Finding(subject, Verdict.NOTE, "Not tested: the counts hardly change. Give it steady light.")
    expected = low + (high - low) * (middle_s - low_s) / (high_s - low_s)
    deviation = abs(middle - expected) / max(high - low, 1.0)
    if deviation > LINEARITY:
        text = f"The counts do not follow the exposure ({low:.0f}, {middle:.0f}, {high:.0f} in even steps)."
        return Finding(subject, Verdict.FAILED, text)
    return Finding(subject, Verdict.OK, f"The counts follow the exposure within {deviation:.1%}.")
