"""Starts for smooth objects, however thick."""

import numpy as np
import torch
from skimage.graph import MCP_Geometric
from torch import Tensor

from recon.compute.waves import squared_modulus
from recon.model.grid.filters import blur
from recon.solvers.joint import tuning
from recon.solvers.joint.candidate import Candidate
from recon.solvers.joint.fitting.descent import descend
from recon.solvers.joint.tuning import PathReading, RoughRound
from recon.solvers.labels import semi_global
from recon.solvers.steps import Work

_PATH_STEP_RAD = 0.35
_FIRST_EXTINCTION = 0.03
_MODULUS_WIDTH = 0.3
_LOST_AT_TURNS = 1.2  # Blur and uneven light keep a fringe from its extremes, so the count falls short.


def ray_start(empty: Candidate, free: tuple[str, ...]) -> Work[Candidate]:
    """Without an arm, descend on holograms that are blurred less and less."""
    if "extinction" in free:
        # Unless extinction accounts for missing light from the first step, that passes for a hollow.
        seen = empty.observation
        covered = 1 - seen.canvas.crop(empty.bare)
        missing = (
            ((1 - seen.planes[0] / empty.model.power[0]) * covered).sum((1, 2)) / (covered.sum() + 1)
        ).clamp_min(0)
        empty = empty.with_values({"extinction": _FIRST_EXTINCTION * missing / missing.max().clamp_min(0.05)})
    # While the map is still flat, a free extinction would grow until it alone explained the hologram.
    rough = yield from descend(empty, tuning.PYRAMID[:1])
    return (yield from descend(rough, tuning.PYRAMID[1:], free))


def path_start(empty: Candidate, free: tuple[str, ...], plans: tuple[RoughRound, ...]) -> Work[Candidate]:
    """With an arm, the path of the light at the sensor is close to the thickness."""
    seen = empty.observation
    paths = torch.arange(-6, 70, device=seen.device) * _PATH_STEP_RAD
    sizes, bare = paths.abs()[:, None], seen.canvas.crop(empty.bare)[:, None]
    bias = 0.02 * sizes + 0.3 * (paths < 0)[:, None] + 3 * bare * sizes.clamp_max(1)
    found = empty.with_phase((yield from _path_at_sensor(empty, paths, bias, tuning.EXACT_PATH)))
    return (yield from descend(found, plans, free))


def dome_start(empty: Candidate, free: tuple[str, ...], plans: tuple[RoughRound, ...]) -> Work[Candidate]:
    """With an arm, count the fringes inwards from the substrate, as if the thickness only ever rose.

    Where a fringe turns, a summit fits almost as well as a crater; this start never makes one.
    """
    model, seen = empty.model, empty.observation
    terms, brightness = model.terms, blur(seen.planes[0], max(seen.fresnel_px / 12, 0.7))
    cosines = (brightness / model.power[0] - 1 - terms.reference_power[:, None, None]) / (
        2 * terms.coherent[:, None, None] + 1e-3
    )
    turns = cosines.clamp_(-1, 1).acos_()
    weight = turns.sin().square_() + 0.05
    slopes = torch.hypot(*torch.gradient(turns, dim=(1, 2))) / seen.wavenumbers
    slope = ((slopes * weight).sum(0) / weight.sum(0)).cpu().numpy()
    bare = seen.canvas.crop(empty.bare)
    if not bool(bare.any()):
        unlike_empty = (brightness - model.empty_planes()[0]).abs().mean(0)
        bare = (-8 * unlike_empty - seen.contrast[0].mean(0) / (seen.contrast.mean() + 1e-9)).exp()
    steps = MCP_Geometric(np.maximum(slope - np.quantile(slope, 0.1), 0) + 1e-6)
    height, _ = steps.find_costs(np.argwhere((bare >= bare.max() / 2).cpu().numpy()))
    dome = empty.with_phase(_LOST_AT_TURNS * blur(seen.canvas.extend(empty.phase.new_tensor(height)), 2))
    return (yield from descend((yield from reread(dome, tuning.GENTLE_PATH)), plans, free))


def reread(candidate: Candidate, reading: PathReading, movable: Tensor | None = None) -> Work[Candidate]:
    """Read the path at the sensor as a correction to a map whose slopes are about right."""
    seen, crop = candidate.observation, candidate.observation.canvas.crop
    movable = torch.ones_like(candidate.phase) if movable is None else movable
    paths = torch.arange(-24, 19, device=seen.device) * _PATH_STEP_RAD
    bias = (paths[:, None] + crop(candidate.phase)[:, None]).abs_().clamp_max_(1)
    bias.mul_(0.05 + 3 * crop(candidate.bare)[:, None])
    bias.addcmul_(3 * (1 - crop(movable)[:, None]), paths.abs()[:, None])
    return candidate.with_phase(
        candidate.phase + movable * (yield from _path_at_sensor(candidate, paths, bias, reading))
    )


def _path_at_sensor(candidate: Candidate, paths: Tensor, bias: Tensor, reading: PathReading) -> Work[Tensor]:
    """Return, on the canvas, the one of `paths` to add to the candidate's own at each pixel of the sensor.

    Both colours share one ray pattern a·exp(i·k·S), with a near the candidate's own, so two intensities tell
    S. `bias` is added to the (y, path, x) costs.
    """
    model, seen = candidate.model, candidate.observation
    assert model.arm is not None
    own = model.at_sensor(candidate.fields)[0] - model.arm[0]
    excess = (
        blur(seen.planes[0] / model.power[0], seen.fresnel_px / 15)
        - model.terms.reference_power[:, None, None]
    )
    modulus = blur(squared_modulus(own), seen.fresnel_px / 5)
    modulus = modulus.clamp(0.3, 9).sqrt() * (1 - 0.02 * seen.wavenumbers**4)
    arms = model.arm[0] * own.sgn().conj() * modulus
    excess -= modulus**2
    # The error and its rate with the modulus are both linear in 1, cos k·S and sin k·S.
    turn = seen.wavenumbers[:, 0] * paths
    waves = torch.stack([torch.ones_like(turn), turn.cos(), turn.sin()], 1)
    products = (waves[:, :, None] * waves[:, None]).flatten(0, 2).T.expand(modulus.shape[1], -1, -1)
    error = torch.stack([excess, -2 * arms.real, -2 * arms.imag], 1)
    by_modulus = torch.cat([2 * modulus.square()[:, None], -error[:, 1:]], 1)
    squares, overlap, leverage = (
        torch.bmm(products, (first[:, :, None] * second[:, None]).flatten(0, 2).transpose(0, 1))
        for first, second in ((error, error), (error, by_modulus), (by_modulus, by_modulus))
    )
    # The best modulus is taken at each pixel, to first order.
    costs = squares.sub_(overlap.square_().div_(leverage.add_((reading.error / _MODULUS_WIDTH) ** 2)))
    costs = costs.div_(4 * reading.error**2).clamp_min_(0).log1p_().mul_(2).add_(bias)
    del overlap, leverage
    yield candidate.estimate
    labels = yield from semi_global(costs, reading.slope_cost, 12)
    return blur(seen.canvas.extend(paths[labels]), seen.fresnel_px / 5)
