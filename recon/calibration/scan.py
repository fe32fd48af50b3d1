"""The optics from a stage scan: one clear sample and the instrument's terms, fitted to all frames at once."""

from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from recon.calibration import terms
from recon.calibration.target import chosen_frames, require_detail, require_fit
from recon.capture import Capture
from recon.compute.device import as_array, pick_device
from recon.model.alignment.levels import aligned
from recon.model.crop import busiest_region
from recon.model.grid.filters import blur
from recon.model.observation import Observation, Tolerance, observe
from recon.optics import Optics
from recon.rig import Rig
from recon.solvers.joint import coarse, tuning
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.fitting.descent import descend
from recon.solvers.joint.tuning import Round
from recon.solvers.steps import T, Work, relayed, staged

_SIDE_PX = 384
# Several frames hold the parameters far better than one, so their priors count for less.
_SETTLING = (Round(15, 0.4, 0.45, overcount=20), Round(20, 0.15, 0.2, overcount=20))
_FINE = (
    Round(15, 0.08, 0.015, Tolerance(0.05, 0, 5), False, 20),
    Round(15, 0.06, 0.007, Tolerance(0.03, 0, 5), False, 20),
)
_SHARPENING = Round(12, 0.15, 0.03, Tolerance(0.08, 0.03, 5), False)
_COARSE_SHARE, _COARSE_STEPS, _FINE_STEPS = 0.3, 130, 55


@dataclass(frozen=True, eq=False)
class ScanFit:
    rig: Rig
    """The capture's, with the measured `optics`."""
    focus_offset_m: float
    """Added to a stated distance, it gives the longest wavelength's true one."""
    focus_uncertainty_m: float
    noise_floor_m: float
    """The RMS thickness that one frame's noise, dust and stray fringes leave on a bare slide."""
    thickness_m: NDArray[np.float32]
    """The target's map, over the part of the frame that was fitted."""


def fit_scan(capture: Capture, device: str | None = None) -> Generator[float, None, ScanFit]:
    """Yield the fraction done; to cancel, stop iterating. Any reference arm must have been blocked.

    Each frame's distance is signed, and counted from where the focus is thought to be.
    """
    known = (capture.rig.optics or Optics()).on_frame(capture.shape)
    bare_rig = replace(capture.rig, reference_ratio=(), optics=Optics(nonlinearity=known.nonlinearity))
    frames = tuple(capture.frames[index] for index in chosen_frames(bare_rig, capture.distances_m))
    scan = replace(capture, rig=bare_rig, frames=frames)
    yield 0.0
    seen = observe(scan, busiest_region(scan, _SIDE_PX), pick_device(device))
    found = yield from _counted(_placed(seen), 0, _COARSE_SHARE, _COARSE_STEPS)
    found, errors = yield from _counted(_refined(found, seen), _COARSE_SHARE, 1, _FINE_STEPS)
    rig, model = terms.measured_rig(capture.rig, capture.shape, found, errors), found.model
    scale = 1 + float(model.parameters.total("distance scale")[0])
    per_stage_m = scale * capture.rig.beam_magnification(seen.rig.distance_m)
    return ScanFit(
        rig,
        float(model.parameters.total("defocus")) / per_stage_m,
        errors["defocus"] / per_stage_m,
        _noise_floor_rad(found) * rig.metres_per_rad,
        as_array((model.canvas.crop(found.phase) - terms.slide_rad(found)) * rig.metres_per_rad),
    )


def _placed(seen: Observation) -> Work[Candidate]:
    first = Candidate.blank(terms.with_wide_priors(aligned(coarse(seen))))
    require_detail(first)
    # Blurred frames do not show where they lie, and would trade that for a wedge in the sample.
    found = yield from descend(first, tuning.PYRAMID[:2], ("power",))
    found = yield from descend(found, tuning.PYRAMID[2:4], terms.FOCUSING)
    found = yield from descend(found, tuning.PYRAMID[4:], terms.PLACING)
    for plan in _SETTLING:
        found = yield from descend(terms.recentred(found), [plan], terms.ALL)
    yield from require_fit(found, first)
    return found


def _refined(found: Candidate, seen: Observation) -> Work[tuple[Candidate, dict[str, float]]]:
    found = found.on(seen.binned(seen.spare_binning)).with_values({"blur": 0.1})
    found = yield from descend(found, [_SHARPENING])  # or the optics would make up for its coarse edges
    for plan in _FINE:
        found = yield from descend(terms.recentred(found), [plan], terms.ALL)
    return found, (yield from terms.uncertainties(found, _FINE[-1]))


def _noise_floor_rad(found: Candidate) -> float:
    """What the working frame has beyond the scan's sample, carried back as phase over the finest detail."""
    model, seen = found.model, found.observation
    errors = (seen.values - model.predict(found.fields)) * (seen.weights > 0) / model.power.mean()
    errors[1:] = 0
    if seen.shares is not None:
        errors = errors * seen.shares / seen.shares.square().mean((1, 2), keepdim=True)
    phase = (model.to_sample(errors.expand_as(seen.planes) + 0j).imag / seen.wavenumbers).mean(0)
    return 1.48 * float(seen.canvas.crop(blur(phase, 0.3 / seen.pupil_per_px)).abs().median())


def _counted(work: Work[T], start: float, end: float, steps: int) -> Generator[float, None, T]:
    return relayed(staged(work, "", start, end, steps), lambda step: step.fraction)
