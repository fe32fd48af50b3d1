"""Between the parts that a scan fits and the `Optics` that a rig keeps."""

import itertools
import math
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from recon.model.camera.illumination import robust_surface
from recon.model.instrument.microscope import Microscope
from recon.model.instrument.parameters import Part
from recon.model.instrument.parts import stated
from recon.model.losses import robust_loss, unexplained_rms
from recon.optics import Measured, Optics
from recon.rig import Rig
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.fitting.curvature import Curvature
from recon.solvers.joint.tuning import Round
from recon.solvers.steps import Work

FOCUSING = ("defocus", "colour focus", "power", "beam")
PLACING = (*FOCUSING, "walk", "colour shift")
ALL = (
    *PLACING,
    *("stage", "distance scale", "colour scale", "divergence", "aberrations", "blur"),
    *("dispersion", "extinction", "nonlinearity"),
)
_BLOCKS = 3
_FOLLOWING = 2  # The map would follow a parameter part of the way, which widens its error by about this.
# What the model's own errors leave on simulated microscopes, however clean the frames.
_LEAST = {
    "colour shift": 0.01,
    "colour scale": 3e-4,
    "distance scale": 1e-3,
    "aberrations": 0.002,
    "blur": 0.04,
    "divergence": 3e-4,
}
_LEAST_FOCUS_PX2 = 0.45  # as λ·z, in squares of the finest detail's width
_USUAL_UNEXPLAINED = 0.08  # Those grow with the square of the misfit beyond this.
_LEAST_WALK_PX = 0.02
_PLAIN = 5  # A divergence is believed from this many uncertainties on.


def with_wide_priors(model: Microscope) -> Microscope:
    """Widen the priors to what a bench may have before its first scan, and let the picture's scale vary."""
    seen, parts = model.observation, model.parameters.parts
    distances_m = seen.planes.new_tensor(seen.distances_m)
    span_m = float(distances_m.max() - distances_m.min())
    widths = {
        "defocus": 0.1 * span_m,
        "colour focus": 0.1 * span_m,
        "stage": 5e-4 * span_m,
        "distance scale": 0.03,
        "colour shift": 1.0,
        "aberrations": 0.06,
        "blur": 0.3,
    }
    wide = {name: replace(parts[name], width=width) for name, width in widths.items() if name in parts}
    if "colour focus" in parts:
        wide["colour scale"] = Part("scale", parts["colour focus"].patterns, 2e-3)
    if "divergence" not in parts:
        wide["divergence"] = Part("scale", ((distances_m - distances_m[0]) / span_m)[None, :, None], 0.01)
    return model.at(model.parameters.with_parts(wide))


def recentred(found: Candidate) -> Candidate:
    """A change of scale is worked out for the focus at its prior's centre, so that follows the fit."""
    parameters = found.model.parameters
    foci = {name: parameters[name] for name in ("defocus", "colour focus") if name in parameters.parts}
    return replace(found, model=found.model.at(parameters.centred_on(foci)))


def uncertainties(found: Candidate, plan: Round) -> Work[dict[str, float]]:
    """Return each part's, from how differently the blocks of the frame pull on it (a sandwich estimate)."""
    model, seen, fields = found.model, found.observation, found.fields
    weights, names = seen.tolerant(plan.tolerance), [name for name in ALL if name in model.parameters.parts]
    inverse = Curvature(found, weights, plan.tolerance).parameter_steps(model.parameters.chosen(names), 1)
    down, across = (torch.arange(n, device=seen.device) * _BLOCKS // n for n in seen.canvas.seen)
    moves = []
    for row, column in itertools.product(range(_BLOCKS), repeat=2):
        loss = robust_loss(seen.values, weights * ((down == row)[:, None] & (across == column)))
        by_terms = model.gradient(fields, loss, model.parameters.terms_of(names)).terms
        moves.append(inverse @ model.parameters.gradient(by_terms))
        yield found.estimate
    spread = replace(model.parameters, deviations=_FOLLOWING * _BLOCKS * torch.stack(moves).std(0))
    finest_m = seen.pitch_m * max(1, 0.3 / seen.pupil_per_px)
    focus_m = _LEAST_FOCUS_PX2 * finest_m**2 * seen.rig.medium_index / max(seen.rig.wavelengths_m)
    least = {**_LEAST, "defocus": focus_m, "colour focus": focus_m}
    worse = max(unexplained_rms(found.estimate()) / _USUAL_UNEXPLAINED, 1) ** 2
    return {name: math.hypot(float(spread[name].max()), worse * least.get(name, 0)) for name in names}


class Walk(NamedTuple):
    px_per_m: Measured
    wander_px: float
    """The furthest that a frame lies from the straight line."""


def slide_rad(found: Candidate) -> Tensor:
    """Return the plane that most of the map within the frame lies on."""
    phase = found.model.canvas.crop(found.phase)
    cells = phase[:: 1 + len(phase) // 64, :: 1 + phase.shape[1] // 64]
    return robust_surface(cells, torch.ones_like(cells), 1, phase)


def walk_of(found: Candidate) -> Walk:
    """A wedge turns the light just as a slanting stage does, so the walk is that of a level sample."""
    model, seen, slide = found.model, found.observation, slide_rad(found)
    wedge = torch.stack([slide.diff(dim=axis).mean() for axis in (0, 1)]).cpu() / seen.binning
    wedge *= seen.rig.metres_per_rad / seen.rig.medium_index / seen.rig.sensor_pitch_m**2
    later = model.parameters.total("walk").view(-1, 2)
    places = torch.cat([0 * later[:1], later]).double().cpu()
    travel_m = places.new_tensor(seen.distances_m) / seen.rig.beam_magnification(seen.rig.distance_m)
    places, travel_m = places - places.mean(0), travel_m - travel_m.mean()
    slopes = travel_m @ places / travel_m.square().sum()
    left = places - travel_m.outer(slopes)
    scatter_px = math.hypot(float(left.norm()) / math.sqrt(left.numel() - 4), _LEAST_WALK_PX)
    return Walk(
        _rounded(slopes + wedge, math.hypot(scatter_px / float(travel_m.norm()), 0.1 * float(wedge.norm()))),
        float(left.norm(dim=1).max()),
    )


def _rounded(values: Tensor, uncertainty: float) -> Measured:
    digits = 1 - math.floor(math.log10(uncertainty))
    return Measured(tuple(round(value, digits) for value in values.tolist()), round(uncertainty, digits))


def measured_rig(rig: Rig, shape: tuple[int, int], found: Candidate, errors: dict[str, float]) -> Rig:
    """Return `rig` with the model's terms, for frames of this shape. What no scan measures stays."""
    seen, total = found.observation, found.model.parameters.total
    span_m, rate = max(seen.distances_m) - min(seen.distances_m), float(total("divergence")[0])
    known, widening = rig.beam_magnification(seen.rig.distance_m), 1.0
    if rig.source_distance_m is None and rate > _PLAIN * errors["divergence"]:
        image_m = span_m / rate - seen.distances_m[0]
        rig = replace(rig, source_distance_m=float(f"{image_m / rig.magnification**2:.3g}"))
        widening = rig.beam_magnification(seen.distances_m[0])

    usual = stated(seen).parts

    def term(name: str, factor: float = 1) -> Measured | None:
        """A term that the scan leaves as open as it is on any bench is not measured."""
        if name not in errors or (name in usual and errors[name] > usual[name].width):
            return None
        return _rounded(total(name) * factor, errors[name] * factor)

    optics = replace(
        (rig.optics or Optics()).on_frame(shape),
        colour_focus_m=term("colour focus", 1 / known),
        colour_shift_px=term("colour shift"),
        colour_scale=term("colour scale"),
        distance_scale=_rounded((1 + total("distance scale")) / widening - 1, errors["distance scale"]),
        aberrations_waves=term("aberrations"),
        blur_px2=term("blur"),
        walk_px_per_m=walk_of(found).px_per_m,
        frame_px=shape,
    )
    return replace(rig, optics=optics)
