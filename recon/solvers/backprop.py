"""Back-propagation: the holograms refocused, with their twin image. A preview, not a measurement."""

from functools import partial

import torch
from torch import Tensor

from recon.compute.waves import modulus
from recon.model.alignment.levels import aligned
from recon.model.alignment.reference import possible_references, with_references
from recon.model.estimate import Estimate
from recon.model.instrument.microscope import Microscope
from recon.model.observation import Observation
from recon.settings import Settings
from recon.solvers.steps import Step, Steps
from recon.solvers.thickness import nearest_fringe
from recon.solvers.timing import Problem, round_trip_seconds

_GUESSES = 4


def back_propagated(model: Microscope) -> Tensor:
    """Return the fields whose scattered wave, beating with the unscattered light, gives the fringes."""
    planes = model.observation.planes
    unscattered = torch.ones_like(planes) if model.arm is None else 1 + model.arm
    fringes = (planes - model.empty_planes()) / model.power
    return 1 + model.to_sample(fringes * unscattered / modulus(unscattered).square_().clamp_min_(0.3)) / len(
        planes
    )


def refocused(observation: Observation) -> Estimate:
    """With an arm, its phase is chosen so that the sample is nearest to clear."""
    model = aligned(observation)
    if observation.rig.has_arm:
        guesses = [with_references(model, guess) for guess in possible_references(model, _GUESSES)]
        model = min(guesses, key=lambda guess: float((modulus(back_propagated(guess)) - 1).square().sum()))
    fields = back_propagated(model)
    return Estimate(model, fields, nearest_fringe(fields, torch.zeros_like(fields[0].real), observation))


def backprop(observation: Observation, settings: Settings, start: Estimate | None = None) -> Steps:
    yield Step(1, "Refocusing", partial(refocused, observation))


def expected_seconds(problem: Problem, settings: Settings, device: torch.device) -> float:
    return 8 * round_trip_seconds(problem, device)
