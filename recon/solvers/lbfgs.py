"""Preconditioned L-BFGS in its compact form (Byrd, Nocedal and Schnabel, 1994).

Every decision is arithmetic on the device, so that a GPU need not wait for the host between two trials.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from recon.compute.replay import Repeated

Objective = Callable[[Tensor], tuple[Tensor, Tensor]]
_SLOTS = 7  # Six steps are remembered. The seventh slot takes the trial, whatever becomes of it.
_MOST_HALVINGS = 6
# A trial is idle if it promises less than this, in half χ², and less than this share of the fall so far.
_SLIGHT, _SLIGHT_SHARE, _MOST_IDLE = 0.02, 3e-3, 3
_ROUNDING = 5e-7
_FIRST_SCALE = 0.3
_STEPS_TO_SCALE = 3  # The preconditioner's scale is measured on the first steps, then kept.


class Lbfgs:
    """Below, s is a step, y the change of the gradient g along it, and H the preconditioner."""

    def __init__(
        self,
        objective: Objective,
        precondition: Callable[[Tensor], Tensor],
        start: Tensor,
        first: tuple[Tensor, Tensor] | None = None,
    ) -> None:
        """`objective` gives value and gradient; `precondition` applies a rough, symmetric inverse Hessian.

        `first` is the objective at the start, where that is known.
        """
        self._objective, self._precondition = objective, precondition
        self.point = start.clone()
        self._value, self._gradient = first or objective(start)
        self._plain = precondition(self._gradient)  # H·g
        self._history = start.new_zeros(2, _SLOTS, len(start))  # each s, then each H·y
        self._overlaps = start.new_zeros(2, _SLOTS)  # their products with g
        self._inverse = start.new_zeros(_SLOTS, _SLOTS)  # of the triangle s·y, for s no later than y
        self._curvatures = start.new_zeros(_SLOTS)  # each step's own s·y
        self._cross = start.new_zeros(_SLOTS, _SLOTS)  # y·H·y
        self._slots = torch.arange(_SLOTS, device=start.device)
        self._remembered = self._slots.new_zeros(1)
        self._scale, self._length = start.new_full((), _FIRST_SCALE), start.new_ones(())
        self._first_value = self._value.clone()
        self._counts = self._slots.new_zeros(3)
        self._taken, self._refusals, self._idle = self._counts

    def descend(self, steps: int) -> Iterator[None]:
        """Take this many steps, or fewer once they gain nothing. Yields after each trial."""
        trial, taken, idle = Repeated(self._try, self.point.device), 0, 0
        while taken < steps and idle < _MOST_IDLE:
            # A GPU is given all the trials that are sure to be needed before it is asked how they went.
            for _ in range(1 if self.point.is_cpu else steps - taken):
                trial()
                yield
            taken, _, idle = self._counts.tolist()

    def _proposal(self) -> Tensor:
        along_steps, along_changes = self._overlaps
        shares = self._inverse @ along_steps
        excess = torch.addcmul(self._curvatures * shares, self._scale, self._cross @ shares - along_changes)
        weights = torch.cat([excess @ self._inverse, -self._scale * shares])
        plain = self._plain * (-self._length * self._scale)
        return plain.addmv_(self._history.flatten(0, 1).T, -self._length * weights)

    def _try(self) -> None:
        """Take a step if it lowers the value enough. If not, shorten it; in the end, forget the history."""
        step = self._proposal()
        fall = -(step @ self._gradient)
        value, gradient = self._objective(self.point + step)
        going = self._idle < _MOST_IDLE
        accepted = going & (value <= self._value - 1e-4 * fall.clamp_min(0))
        slight = (_SLIGHT_SHARE * (self._first_value - self._value)).clamp_max_(
            _SLIGHT
        ) + _ROUNDING * self._value
        idle = (fall.abs() < slight * self._length) | (self._refusals > _MOST_HALVINGS + _MOST_IDLE)
        self._idle.add_(1).mul_(idle | ~going)
        moves = accepted.float()
        step, change = step.nan_to_num_().mul_(moves), gradient.sub_(self._gradient).nan_to_num_().mul_(moves)
        shorter = (fall / (2 * (value - self._value + fall))).nan_to_num_(0).clamp_(0.1, 0.5)
        self._refusals.add_(1).mul_(~accepted)
        afresh = self._refusals == _MOST_HALVINGS
        self._length.copy_(torch.where(accepted | afresh, 1, self._length * shorter))
        self._value.copy_(torch.where(accepted, value, self._value))
        self._taken += accepted
        self.point += step
        self._gradient += change
        self._remember(step, change)
        self._inverse *= ~afresh

    def _remember(self, step: Tensor, change: Tensor) -> None:
        smoothed, slot = self._precondition(change), self._remembered % _SLOTS
        self._plain += smoothed
        self._history[0].index_copy_(0, slot, step[None])
        self._history[1].index_copy_(0, slot, smoothed[None])
        with_steps, with_changes = products = (self._history.flatten(0, 1) @ change).view(2, _SLOTS)
        here = self._slots == slot
        with_gradient = torch.stack([step @ self._gradient, smoothed @ self._gradient])
        self._overlaps.copy_(torch.where(here, with_gradient[:, None], self._overlaps + products))
        curvature, steepness = products.index_select(1, slot)[:, 0]
        useful = (curvature > 0) & (steepness > 0)
        column = torch.where(useful, (here.float() - self._inverse @ with_steps) / curvature, 0)
        self._inverse.index_copy_(1, slot, column[:, None])
        self._curvatures.index_copy_(0, slot, curvature[None])
        self._cross.index_copy_(0, slot, with_changes[None]).index_copy_(1, slot, with_changes[:, None])
        measuring = useful & (self._remembered[0] < _STEPS_TO_SCALE)
        self._scale.copy_(torch.where(measuring, curvature / steepness, self._scale))
        self._remembered += useful
        # Without the oldest step's row and column, the inverse is that of the smaller triangle.
        spare = self._remembered % _SLOTS
        self._inverse.index_fill_(0, spare, 0).index_fill_(1, spare, 0)
