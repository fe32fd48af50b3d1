"""Between a solver's estimate on its canvas and a result's maps on the sensor's pixels."""

import math
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from recon.compute.waves import angle, phasor, squared_modulus
from recon.model.estimate import Estimate
from recon.model.grid.filters import resize
from recon.model.instrument.microscope import Microscope
from recon.model.instrument.parameters import Part
from recon.model.observation import Observation
from recon.model.specimen.substrate import nearest_level
from recon.result import Map, Reasons, Result
from recon.rig import Rig
from recon.settings import Region, Settings
from recon.trust import Judgement
from recon.trust.errors import Errors
from recon.trust.flags import Flag
from recon.uncertainty import ErrorModel

_MOST_MODE_CELLS = 128
_REFERENCE = "reference_rad"


class _Placing:
    """Puts an observation's maps on the wanted part of the sensor."""

    def __init__(self, seen: Observation, wanted: Region) -> None:
        self._seen, self._wanted = seen, wanted

    def from_canvas(self, maps: Tensor, mode: str = "bicubic") -> Tensor:
        canvas, factor = self._seen.canvas, self._seen.binning
        whole = resize(maps, (canvas.shape[0] * factor, canvas.shape[1] * factor), mode)
        top, left = (start * factor for start in canvas.corner)
        return whole[..., top:, left:][(..., *self._wanted.slices)]

    def from_frame(self, maps: Tensor, mode: str = "bilinear") -> Tensor:
        return self.from_canvas(self._seen.canvas.extend(maps), mode)

    def mask(self, marked: Tensor | None) -> NDArray[np.bool_]:
        if marked is None:
            return np.zeros((self._wanted.height, self._wanted.width), bool)
        return _array(self.from_frame(marked.float(), "nearest")) > 0

    def reasons(self, flags: list[Flag]) -> Reasons:
        """A pixel takes the first flag that it bears, as in the verdict's shares."""
        raised = [flag for flag in flags if flag.pixels.any()]
        codes = np.zeros(flags[0].pixels.shape, np.float32)
        for code, flag in reversed(list(enumerate(raised, 1))):
            codes[flag.pixels] = code
        placed = self.from_frame(torch.from_numpy(codes).to(self._seen.device), "nearest")
        return Reasons(_array(placed).astype(np.uint8), tuple(flag.reason for flag in raised))

    def errors(self, errors: Errors) -> ErrorModel:
        x, y, width, height = self._wanted
        rows, columns = (n * self._seen.binning for n in self._seen.canvas.seen)
        shape = min(height, _MOST_MODE_CELLS), min(width, _MOST_MODE_CELLS)
        window = [
            [
                [width / columns, 0, (2 * x + width) / columns - 1],
                [0, height / rows, (2 * y + height) / rows - 1],
            ]
        ]
        places = functional.affine_grid(errors.modes.new_tensor(window), [1, 1, *shape], align_corners=False)
        modes = functional.grid_sample(
            errors.modes[None], places, padding_mode="border", align_corners=False
        )[0]
        if errors.relief is not None:
            modes = torch.cat([resize(self.from_frame(errors.relief), shape, "area")[None], modes])
        per_rad, local = self._seen.rig.metres_per_rad, self.from_frame(errors.local)
        return ErrorModel(
            errors.scale,
            _array(modes * per_rad),
            _array(local * per_rad),
            errors.correlation_px * self._seen.binning,
        )


def _array(maps: Tensor) -> Map:
    return maps.contiguous().cpu().numpy()


def result_from(
    estimate: Estimate, judgement: Judgement, rig: Rig, settings: Settings, wanted: Region
) -> Result:
    model, seen = estimate.model, estimate.model.observation
    place, phase = _Placing(seen, wanted), seen.canvas.crop(estimate.phase)
    zero = nearest_level(phase, torch.ones_like(phase), 0.0) if estimate.specimen == "free" else 0.0
    fields = place.from_canvas(estimate.fields) * phasor(-zero * seen.wavenumbers)
    errors = (estimate.predicted() - seen.values).square_().mul_(seen.weights)
    (first_m, *later_m), parameters = model.distances_m, model.parameters
    widening = seen.rig.beam_magnification(seen.rig.distance_m)
    distances_m = [rig.uncollimated_m(first_m), *(distance_m / widening for distance_m in later_m)]
    details: dict[str, object] = {
        "device": str(seen.device),
        "specimen": estimate.specimen,
        "distances_m": distances_m,
        "parameters": {
            name: parameters[name].tolist() for name in estimate.fitted if name in parameters.parts
        },
    }
    if "dispersion" in estimate.fitted and len(seen.wavenumbers) == 2:
        details["dispersion"] = 1 + float(parameters.total("dispersion"))
    if len(distances_m) > 1:
        tilts = model.terms.pupil_rad[:, int(seen.wavenumbers.argmin()), [1, 0], [0, 1]]
        details["shifts_px"] = (tilts / -math.tau).tolist()
    if rig.has_arm:
        details[_REFERENCE] = model.terms.reference_rad[0].tolist()
    return Result(
        optical_thickness_m=_array(place.from_canvas(estimate.phase - zero) * rig.metres_per_rad),
        phase_rad=_array(angle(fields)),
        intensity=_array(squared_modulus(fields)),
        trusted=place.mask(judgement.trusted),
        verdict=judgement.verdict,
        rig=replace(rig, distance_m=distances_m[0]),
        settings=settings,
        quantitative=judgement.quantitative,
        misfit=math.sqrt(float(errors.sum() / (seen.weights > 0).sum())),
        spread={name: _array(place.from_canvas(spread)) for name, spread in estimate.spread.items()},
        details={**details, **estimate.details},
        errors=place.errors(judgement.errors) if judgement.errors else None,
        field_trusted=place.mask(judgement.field_trusted),
        reasons={
            name: place.reasons(raised)
            for name, raised in judgement.flags
            if getattr(judgement, name) is not None and any(flag.pixels.any() for flag in raised)
        },
    )


def estimate_from(result: Result, observation: Observation, wanted: Region) -> Estimate | None:
    """Place an earlier result on the canvas, or return None if it is of another shape or rig."""
    canvas, device = observation.canvas, observation.device
    if result.intensity.shape != (len(observation.wavenumbers), wanted.height, wanted.width):
        return None
    if observation.rig.has_arm and _REFERENCE not in result.details:
        return None
    left, top = canvas.corner[1] + wanted.x, canvas.corner[0] + wanted.y
    margins = left, canvas.shape[1] - left - wanted.width, top, canvas.shape[0] - top - wanted.height

    def spread_out(maps: Map) -> Tensor:
        planes = torch.tensor(maps, device=device).nan_to_num_().reshape(1, -1, *maps.shape[-2:])
        return functional.pad(planes, margins, mode="replicate")[0]

    model = Microscope(observation)
    if observation.rig.has_arm:
        phase = torch.tensor(result.details[_REFERENCE], device=device)
        model = model.at(
            model.parameters.with_parts({"wavefront": Part("reference_rad", 0 * phase[None, None], 1, phase)})
        )
    fields = phasor(spread_out(result.phase_rad)) * spread_out(result.intensity).sqrt()
    phase = spread_out(result.optical_thickness_m)[0] / observation.rig.metres_per_rad
    return Estimate(model, fields, phase, result.details.get("specimen", "free"), result.details)
