"""Verify: the map from one frame against the joint solution of frames from several distances."""

from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from app.calibration.conditions import conditions_of
from app.checks.outcome import Checking, Outcome, require_error_bars, solved
from app.pictures import Picture, in_place
from app.work.station import Station
from recon.errors import InputError
from recon.files.capture_file import read_capture
from recon.files.other_optics import with_optics
from recon.files.results import find_result, keep_result
from recon.result import Map, Result
from recon.rig import Rig
from recon.settings import Settings

FEWEST_FRAMES, USUAL_FRAMES, MOST_FRAMES = 3, 4, 5
STEP_SHARE = 0.15
"""Of the working distance. The frames run towards the focus, where the stage has room."""
EDGE_RAD, EDGE_PX = 0.5, 2
"""Near a change of this much from pixel to pixel, the least sideways error outweighs any other."""
LEAST_WITHIN = 0.8
"""Of the pixels, within two uncertainties. Gaussian errors give 0.95, but they come in broad patches."""
GROSS, PATCH_PX = 4, 5
"""A patch this wide that is off by so many uncertainties throughout is no chance."""
LEAST_COMPARED, MOST_UNCHECKED = 0.1, 0.05


def require_count(count: int) -> None:
    if not FEWEST_FRAMES <= count <= MOST_FRAMES:
        raise InputError(f"Verify takes {FEWEST_FRAMES} to {MOST_FRAMES} distances, not {count}.")


def record(station: Station, day: Path, count: int) -> Future[Path]:
    """Move the stage from where it is towards the focus, save the frames in one file, and bring it back."""
    require_count(count)
    distance_m = station.profile.calibration.distance_at(conditions_of(station.instrument).stage_position_m)
    return station.capture_distances(day, count, -STEP_SHARE * abs(distance_m or 0.0))


def verify(path: Path, settings: Settings, rig: Rig | None = None) -> Checking:
    """The joint solution is kept in the capture file, as its result. `rig` replaces the recorded optics."""
    capture = with_optics(read_capture(path), rig)
    count = len({round(distance_m, 6) for distance_m in capture.distances_m})
    if count < FEWEST_FRAMES:
        raise InputError(
            f"Verify needs frames from {FEWEST_FRAMES} distances or more; {path.name} has {count}."
        )
    single = yield from solved(replace(capture, frames=capture.frames[:1]), settings, "One frame", 0, 0.3)
    require_error_bars(single)
    if found := find_result(path, capture, settings):
        joint = found[1]
    else:
        joint = yield from solved(capture, settings, f"{count} distances", 0.3, 1)
        keep_result(path, capture, joint)
    return compare(single, joint, count)


def compare(single: Result, joint: Result, count: int) -> Outcome:
    require_error_bars(single)
    require_error_bars(joint)
    assert single.uncertainty_m is not None and joint.uncertainty_m is not None
    difference_m = single.optical_thickness_m - joint.optical_thickness_m
    edges = _edges(single) & _edges(joint)
    compared = single.trusted & joint.trusted & ~edges
    picture = Picture(
        "One frame − all frames", difference_m * np.float32(1e9), "nm", single.rig.sample_pitch_m
    )
    pictures = [in_place(replace(picture, colours="viridis", trusted=single.trusted & joint.trusted), single)]
    share, unchecked = float(compared.mean()), float(np.mean(single.trusted & ~joint.trusted))
    if share < LEAST_COMPARED:
        doubter = single if single.trusted.mean() < joint.trusted.mean() else joint
        summary = f"Only {share:.0%} of the map can be compared. {doubter.verdict}"
        return Outcome(None, summary, {"compared_share": share}, pictures=pictures)

    scores = abs(difference_m) / np.hypot(single.uncertainty_m, joint.uncertainty_m)
    within = float(np.mean(scores[compared] <= 2))
    gross = ndimage.binary_opening(compared & (scores > GROSS), np.ones((PATCH_PX, PATCH_PX)))
    rms_nm, stated_nm = (_rms_nm(one[compared]) for one in (difference_m, single.uncertainty_m))
    passed: bool | None = within >= LEAST_WITHIN and not gross.any()
    summary = (
        f"One frame {'agrees with' if passed else 'differs from'} the solution of {count} distances: "
        f"they are {rms_nm:.2g} nm RMS apart, against a stated {stated_nm:.2g} nm."
    )
    if gross.any():
        y, x = np.unravel_index(np.argmax(np.where(gross, abs(difference_m), 0)), gross.shape)
        summary += f" At x = {x}, y = {y} it is off by {difference_m[y, x] * 1e9:+.0f} nm."
    elif passed and unchecked > MOST_UNCHECKED:
        passed = None
        summary += f" But {unchecked:.0%} of the map is trusted from one frame only. {joint.verdict}"
    table = [
        ("Compared", "Within 2 uncertainties", "Difference (RMS)", "Stated (RMS)"),
        (f"{share:.0%} of the map", f"{within:.1%}", f"{rms_nm:.2f} nm", f"{stated_nm:.2f} nm"),
    ]
    values = {
        "distances": count,
        "compared_share": share,
        "within_two_share": within,
        "difference_rms_nm": rms_nm,
        "stated_rms_nm": stated_nm,
    }
    return Outcome(passed, summary, values, table, pictures)


def _edges(result: Result) -> NDArray[np.bool_]:
    rise_m = ndimage.morphological_gradient(result.optical_thickness_m, 2)
    return np.asarray(
        ndimage.binary_dilation(rise_m > EDGE_RAD * result.rig.metres_per_rad, iterations=EDGE_PX)
    )


def _rms_nm(values_m: Map) -> float:
    return float(np.sqrt(np.mean(np.square(values_m * 1e9, dtype=float))))
