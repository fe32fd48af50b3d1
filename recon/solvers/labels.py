"""Semi-global matching: one label for each pixel, balancing its own cost against jumps to its neighbours."""

import torch
from torch import Tensor

from recon.compute.replay import Repeated
from recon.solvers.steps import Work

# Costs are counted in hundredths, in 16 bits, which hold the sum over four directions.
_COUNTS = 100
_MOST_COST = 60
_ROWS_AT_ONCE = 512


def _sweep(costs: Tensor, slope_cost: float, jump_cost: float) -> Work[Tensor]:
    """Sum the cheapest paths from the top and from the bottom of (y, label, x) costs."""
    paths, width = torch.cat([costs, costs.flip(0)], 2), costs.shape[2]
    row = torch.zeros(1, dtype=torch.long, device=costs.device)
    best, moved = torch.zeros_like(paths[:2]).split(1)
    moves = [
        (
            costs.new_tensor(round(_COUNTS * slope_cost * stride**1.5)),
            ((best[:, stride:], moved[:, :-stride]), (best[:, :-stride], moved[:, stride:])),
        )
        for stride in (1, 2, 4)
    ]

    def advance() -> None:
        paths.index_copy_(0, row, best.add_(paths.index_select(0, row)))
        best.sub_(best.amin(1, keepdim=True))
        for price, pairs in moves:
            torch.add(best, price, out=moved)
            for own, neighbours in pairs:
                torch.minimum(own, neighbours, out=own)
        best.clamp_max_(round(_COUNTS * jump_cost))
        row.add_(1)

    repeat = Repeated(advance, costs.device)
    for count in range(len(paths)):
        repeat()
        if count % _ROWS_AT_ONCE == 0:
            yield None
    return paths[..., width:].flip(0).add_(paths[..., :width])


def _transposed(costs: Tensor) -> Tensor:
    """Swap y and x. torch copies a plain matrix in blocks, and anything else a value at a time."""
    return torch.stack([plane.T.contiguous() for plane in costs.unbind(1)], 1)


def semi_global(costs: Tensor, slope_cost: float, jump_cost: float) -> Work[Tensor]:
    """Return the best label for each pixel of (y, label, x) costs, which are overwritten.

    Moving to the next label costs `slope_cost`, and no move costs more than `jump_cost`, at most 20.
    """
    counts = costs.clamp_(-_MOST_COST, _MOST_COST).mul_(_COUNTS).round_().short()
    del costs  # For a large frame they take a gigabyte.
    total = yield from _sweep(counts, slope_cost, jump_cost)
    total += _transposed((yield from _sweep(_transposed(counts), slope_cost, jump_cost)))
    # The label rides in the low digits, since a minimum is far quicker than its index.
    labels = torch.arange(total.shape[1], dtype=torch.int32, device=total.device)
    least = [rows.int().mul_(len(labels)).add_(labels[:, None]).amin(1) for rows in total.split(128)]
    return torch.cat(least) % len(labels)
