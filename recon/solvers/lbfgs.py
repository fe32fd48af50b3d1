"""Preconditioned L-BFGS that takes one step at a time, so that its caller can report and stop."""

from collections import deque
from collections.abc import Callable

from torch import Tensor

Objective = Callable[[Tensor], tuple[Tensor, Tensor]]
_MEMORY = 6
_MOST_HALVINGS = 6
_STEPS_TO_SCALE = 3  # The preconditioner's scale is measured on the first steps, then kept.


class Lbfgs:
    def __init__(self, objective: Objective, precondition: Callable[[Tensor], Tensor], start: Tensor) -> None:
        """`objective` gives value and gradient; `precondition` applies a rough inverse Hessian."""
        self._objective, self._precondition = objective, precondition
        self.point = start
        self._pairs: deque[tuple[Tensor, Tensor, float]] = deque(maxlen=_MEMORY)
        self._scale = 0.3
        value, self._gradient = objective(start)
        self.value = float(value)

    def step(self) -> bool:
        """Take one step downhill; return False where there is none."""
        uphill = self._uphill()
        slope, length = float(uphill @ self._gradient), 1.0
        for _ in range(_MOST_HALVINGS):
            point = self.point.sub(uphill, alpha=length)
            found, gradient = self._objective(point)
            if (value := float(found)) <= self.value - 1e-4 * length * slope:
                break
            rise = value - self.value + length * slope
            length *= min(max(length * slope / (2 * rise), 0.1), 0.5) if rise > 0 else 0.1
        else:
            had_memory = bool(self._pairs)
            self._pairs.clear()
            return had_memory
        moved, change = uphill.mul_(-length), gradient - self._gradient
        if (curvature := float(moved @ change)) > 0:
            self._pairs.append((moved, change, curvature))
        self.point, self._gradient, self.value = point, gradient, value
        return True

    def _uphill(self) -> Tensor:
        direction, shares = self._gradient.clone(), []
        for moved, change, curvature in reversed(self._pairs):
            shares.append(float(moved @ direction) / curvature)
            direction.sub_(change, alpha=shares[-1])
        direction = self._precondition(direction)
        if 0 < len(self._pairs) <= _STEPS_TO_SCALE:
            _, change, curvature = self._pairs[-1]
            self._scale = curvature / float(change @ self._precondition(change))
        direction.mul_(self._scale)
        for (moved, change, curvature), share in zip(self._pairs, reversed(shares), strict=True):
            direction.add_(moved, alpha=share - float(change @ direction) / curvature)
        return direction
