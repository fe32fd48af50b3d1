"""The busiest part of a large frame, for questions that need not ask the whole frame."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from recon.capture import Capture, is_rgb
from recon.model.grid.filters import block_mean
from recon.model.grid.propagate import Canvas, fresnel_px, reach_px
from recon.model.observation import Observation
from recon.settings import Region

_CELL_PX = 8
_LEAST_FRINGES = 24


def busiest_region(capture: Capture, side_px: int) -> Region:
    """Return a part of the raw hologram that is this wide, or wider where the fringes need it."""
    rows, columns = capture.shape
    side = max(
        side_px,
        round(_LEAST_FRINGES * fresnel_px(capture.rig, capture.rig.sensor_pitch_m, capture.collimated_m[0])),
    )
    height, width = min(rows, side), min(columns, side)
    pixels = capture.frames[0].pixels
    few = (pixels[::8, ::8, 1] if is_rgb(pixels) else pixels.reshape(-1, rows, columns)[0, ::8, ::8]).astype(
        float
    )
    few = np.nan_to_num(few)
    activity = ndimage.uniform_filter(
        np.abs(few - ndimage.uniform_filter(few, 5)), side // 10, mode="constant"
    )
    y, x = (8 * int(index) for index in np.unravel_index(activity.argmax(), activity.shape))
    return Region(
        min(max(x - width // 2, 0), columns - width),
        min(max(y - height // 2, 0), rows - height),
        width,
        height,
    )


def busiest_place(seen: Observation, side_px: int) -> Region:
    """Return a part about this wide, in the observation's pixels. A frame not much larger stays whole."""
    height, width = seen.canvas.seen
    rows, columns = min(side_px, height), min(side_px, width)
    if 2 * rows * columns > height * width:
        return Region(0, 0, width, height)
    cells = block_mean(seen.contrast.sum((0, 1)).sqrt(), _CELL_PX)[None]
    activity = functional.avg_pool2d(cells, (rows // _CELL_PX, columns // _CELL_PX), 1)[0]
    y, x = divmod(int(activity.argmax()), activity.shape[1])
    return Region(min(x * _CELL_PX, width - columns), min(y * _CELL_PX, height - rows), columns, rows)


def busiest_part(seen: Observation, side_px: int) -> Observation:
    left, top, columns, rows = busiest_place(seen, side_px)
    if (shape := (rows, columns)) == tuple(seen.canvas.seen):
        return seen

    def cut(maps: Tensor) -> Tensor:
        return maps[..., top : top + rows, left : left + columns].contiguous()

    def edges(axis: int, start: int, length: int) -> tuple[float, float]:
        first, last = seen.extent[axis]
        per_px = (last - first) / seen.canvas.seen[axis]
        return first + start * per_px, first + (start + length) * per_px

    return replace(
        seen,
        canvas=Canvas.around(shape, reach_px(seen.rig, seen.pitch_m, max(map(abs, seen.distances_m)))),
        values=cut(seen.values),
        weights=cut(seen.weights),
        shares=None if seen.shares is None else cut(seen.shares),
        planes=cut(seen.planes),
        background=None if seen.background is None else cut(seen.background),
        axis_px=(seen.axis_px[0] - top * seen.binning, seen.axis_px[1] - left * seen.binning),
        extent=(edges(0, top, rows), edges(1, left, columns)),
    )
