"""Between a solver's estimate on its canvas and a result's maps on the sensor's pixels."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from recon.compute.waves import angle, phasor, squared_modulus
from recon.model.bench import Bench
from recon.model.filters import resize
from recon.model.forward import ForwardModel
from recon.model.observation import Observation
from recon.result import Map, Result
from recon.rig import Rig
from recon.settings import Region, Settings
from recon.solvers.estimate import Estimate
from recon.trust import Judgement


def _on_sensor(maps: Tensor, observation: Observation, wanted: Region, mode: str = "bicubic") -> Tensor:
    canvas, factor = observation.canvas, observation.binning
    whole = resize(maps, (canvas.shape[0] * factor, canvas.shape[1] * factor), mode)
    top, left = (start * factor for start in canvas.corner)
    return whole[..., top:, left:][(..., *wanted.slices)]


def _ground_rad(phase: Tensor) -> Tensor:
    """Return the commonest phase near zero, by mean shift."""
    values = phase[:: 1 + len(phase) // 256, :: 1 + phase.shape[1] // 256].flatten()
    ground = values.new_zeros(())
    for width in (0.5, 0.2, 0.1, 0.05, 0.05):
        weight = (-0.5 * ((values - ground) / width) ** 2).exp() + 1e-20
        ground = weight @ values / weight.sum()
    return ground


def result_from(
    estimate: Estimate, judgement: Judgement, rig: Rig, settings: Settings, wanted: Region
) -> Result:
    seen, bench = estimate.model.observation, estimate.bench

    def placed(maps: Tensor) -> Tensor:
        return _on_sensor(maps, seen, wanted)

    def array(maps: Tensor) -> Map:
        return maps.contiguous().cpu().numpy()

    ground = _ground_rad(seen.canvas.crop(estimate.phase))
    fields = placed(estimate.fields) * phasor(-ground * seen.wavenumbers)
    errors = (estimate.predicted() - seen.values).square_().mul_(seen.weights)
    trusted = np.zeros((wanted.height, wanted.width), bool)
    if judgement.trusted is not None:
        trusted = _on_sensor(judgement.trusted.float(), seen, wanted, "nearest").cpu().numpy() > 0
    distances_m = [
        z * (1 + error) for z, error in zip(seen.distances_m, bench.placement[:, 0].tolist(), strict=True)
    ]
    details = {
        "device": str(seen.device),
        "distances_m": distances_m,
        "bench": {name: part.tolist() for name, part in bench._asdict().items()},
    }
    return Result(
        optical_thickness_m=array(placed(estimate.phase - ground) * (max(rig.wavelengths_m) / (2 * math.pi))),
        phase_rad=array(angle(fields)),
        intensity=array(squared_modulus(fields)),
        trusted=trusted,
        verdict=judgement.verdict,
        rig=replace(rig, distance_m=distances_m[0]),
        settings=settings,
        quantitative=judgement.quantitative,
        misfit=math.sqrt(float(errors.sum() / (seen.weights > 0).sum())),
        spread={name: array(placed(spread)) for name, spread in estimate.spread.items()},
        details={**details, **estimate.details},
    )


def estimate_from(result: Result, observation: Observation, wanted: Region) -> Estimate | None:
    """Place an earlier result on the canvas, or return None if it is of another shape or rig."""
    canvas, device = observation.canvas, observation.device
    if result.intensity.shape != (len(observation.wavenumbers), wanted.height, wanted.width):
        return None
    left, top = canvas.corner[1] + wanted.x, canvas.corner[0] + wanted.y
    margins = left, canvas.shape[1] - left - wanted.width, top, canvas.shape[0] - top - wanted.height

    def spread_out(maps: Map) -> Tensor:
        planes = torch.tensor(maps, device=device).nan_to_num_().reshape(1, -1, *maps.shape[-2:])
        return functional.pad(planes, margins, mode="replicate")[0]

    bench = Bench.ideal(observation)
    stored = [torch.tensor(part, device=device) for part in result.details.get("bench", {}).values()]
    if [part.shape for part in stored] == [part.shape for part in bench]:
        bench = Bench(*stored)
    fields = phasor(spread_out(result.phase_rad)) * spread_out(result.intensity).sqrt()
    phase = spread_out(result.optical_thickness_m)[0] * (2 * math.pi / max(observation.rig.wavelengths_m))
    return Estimate(ForwardModel(observation, bench), fields, phase, result.details)
