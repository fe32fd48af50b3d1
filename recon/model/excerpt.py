"""The busiest part of a large observation, for questions that need not ask the whole frame."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from recon.model.bench import BENCH_DEGREE, Bench
from recon.model.filters import block_mean
from recon.model.observation import Observation
from recon.model.polynomials import Polynomials
from recon.model.propagate import Canvas, reach_px

_CELL_PX = 16


def busiest_part(seen: Observation, benches: list[Bench], side_px: int) -> tuple[Observation, list[Bench]]:
    """Return a part about this wide, and the benches as it sees them. A frame not much larger stays whole."""
    rows, columns = shape = min(side_px, seen.canvas.seen[0]), min(side_px, seen.canvas.seen[1])
    if 2 * rows * columns > seen.calm.numel():
        return seen, benches
    cells = block_mean(1 - seen.calm, _CELL_PX)[None]
    activity = functional.avg_pool2d(cells, (rows // _CELL_PX, columns // _CELL_PX), 1)[0]
    y, x = divmod(int(activity.argmax()), activity.shape[1])
    top, left = (
        min(y * _CELL_PX, seen.canvas.seen[0] - rows),
        min(x * _CELL_PX, seen.canvas.seen[1] - columns),
    )

    def cut(maps: Tensor) -> Tensor:
        return maps[..., top : top + rows, left : left + columns].contiguous()

    part = replace(
        seen,
        canvas=Canvas.around(shape, reach_px(seen.rig, seen.pitch_m, max(map(abs, seen.distances_m)))),
        values=cut(seen.values),
        weights=cut(seen.weights),
        shares=None if seen.shares is None else cut(seen.shares),
        planes=cut(seen.planes),
        background=None,
    )
    vars(part).update(calm=cut(seen.calm), ground=cut(seen.ground))  # The whole frame knows these better.
    old = cut(Polynomials(seen.canvas.seen, BENCH_DEGREE, seen.device).basis()).flatten(1)
    new = Polynomials(shape, BENCH_DEGREE, seen.device).basis().flatten(1)
    turn = torch.linalg.solve(new @ new.T, new @ old.T).T
    return part, [bench._replace(arm_rad=bench.arm_rad @ turn, power=bench.power @ turn) for bench in benches]
