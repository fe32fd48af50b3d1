"""Semi-global matching: one label for each pixel, balancing its own cost against jumps to its neighbours."""

import torch
from torch import Tensor


def _sweep(costs: Tensor, slope_cost: float, jump_cost: float) -> Tensor:
    """Sum the cheapest paths from the top and from the bottom of (y, label, x) costs."""
    paths = torch.stack([costs, costs.flip(0)], 1)
    for row in range(1, len(paths)):
        best = paths[row - 1] - paths[row - 1].amin(1, keepdim=True)
        for stride in (1, 2, 4):
            moved = best + stride * slope_cost * stride**0.5
            torch.minimum(best[:, stride:], moved[:, :-stride], out=best[:, stride:])
            torch.minimum(best[:, :-stride], moved[:, stride:], out=best[:, :-stride])
        paths[row] += best.clamp_max_(jump_cost)
    return paths[:, 0] + paths[:, 1].flip(0)


def semi_global(costs: Tensor, slope_cost: float, jump_cost: float) -> Tensor:
    """Return the best label for each pixel of (y, label, x) costs.

    Moving to the next label costs `slope_cost`, and no move costs more than `jump_cost`.
    """
    total = _sweep(costs, slope_cost, jump_cost)
    total += _sweep(costs.transpose(0, 2), slope_cost, jump_cost).transpose(0, 2)
    return total.min(1).indices
