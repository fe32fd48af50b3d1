"""Back-propagation: the holograms refocused, with their twin image. A preview, not a measurement."""

from functools import partial

import torch
from torch import Tensor

from recon.compute.waves import modulus
from recon.model.alignment.arm import possible_benches
from recon.model.alignment.registration import registered
from recon.model.bench import Bench
from recon.model.forward import ForwardModel
from recon.model.observation import Observation
from recon.settings import Settings
from recon.solvers.estimate import Estimate, Step, Steps
from recon.solvers.thickness import nearest_fringe
from recon.solvers.timing import Problem, round_trip_seconds


def back_propagated(model: ForwardModel) -> Tensor:
    """Return the fields whose scattered wave, beating with the unscattered light, gives the fringes."""
    planes = model.observation.planes
    unscattered = torch.ones_like(planes) if model.arm is None else 1 + model.arm
    ground = modulus(unscattered).square_()
    scattered = (planes / model.power - ground) * unscattered / ground.clamp_min(0.3)
    return 1 + model.to_sample(scattered) / len(planes)


def refocused(observation: Observation) -> Estimate:
    """With an arm, the sign of its phase is chosen for each colour so that the sample is nearest to clear."""
    model = ForwardModel(observation)
    benches = registered(model, possible_benches(observation))
    fields = torch.stack([back_propagated(model.at(bench)) for bench in benches])
    choice = (modulus(fields) - 1).square().sum((2, 3)).argmin(0).tolist()
    chosen = torch.stack([fields[index, colour] for colour, index in enumerate(choice)])
    phase = nearest_fringe(chosen, torch.zeros_like(chosen[0].real), observation)
    return Estimate(model.at(Bench.by_colour(benches, choice)), chosen, phase)


def backprop(observation: Observation, settings: Settings, start: Estimate | None = None) -> Steps:
    yield Step(1, "Refocusing", partial(refocused, observation))


def expected_seconds(problem: Problem, settings: Settings, device: torch.device) -> float:
    return 8 * round_trip_seconds(problem, device)
