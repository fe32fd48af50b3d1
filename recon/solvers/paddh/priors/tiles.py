"""A network trained on small pictures covers any frame with tiles, on a grid that moves at every step."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from recon.model.grid.propagate import Canvas, Shape

_MARGIN_PX = 4


def tiles_across(length_px: int, tile_px: int) -> int:
    """A margin keeps the seam, where tiles wrap round, out of the frame. Large tiles make it too dear."""
    return math.ceil((length_px + 2 * _MARGIN_PX * (tile_px <= 64)) / tile_px)


@dataclass(frozen=True)
class Tiling:
    """A whole number of tiles, centred on the sensor's window."""

    canvas: Canvas
    tile_px: int

    @property
    def shape(self) -> Shape:
        rows, columns = (tiles_across(n, self.tile_px) * self.tile_px for n in self.canvas.seen)
        return rows, columns

    @property
    def _margins(self) -> list[int]:
        """From the tiled area out to the canvas; negative where the area is the larger."""
        margins = []
        for axis in (1, 0):
            before = self.canvas.corner[axis] - (self.shape[axis] - self.canvas.seen[axis]) // 2
            margins += [before, self.canvas.shape[axis] - self.shape[axis] - before]
        return margins

    def from_canvas(self, maps: Tensor) -> Tensor:
        return functional.pad(maps, [-margin for margin in self._margins])

    def to_canvas(self, maps: Tensor) -> Tensor:
        """What the tiles do not cover is zero."""
        return functional.pad(maps, self._margins)

    def shifts(self, steps: int, generator: torch.Generator) -> list[Shape]:
        """Return the grid's place at each step: a random start, then as far from earlier places as can be."""
        first = torch.rand(2, generator=generator, device=generator.device).tolist()
        strides = 0.7549, 0.5698  # Roberts' low-discrepancy sequence
        spans = [self.tile_px * (n > self.tile_px) for n in self.shape]
        places = [
            [int((a + n * b) % 1 * span) for a, b, span in zip(first, strides, spans, strict=True)]
            for n in range(steps)
        ]
        return [(down, across) for down, across in places]

    def split(self, planes: Tensor, shift: Shape, channels: int) -> Tensor:
        """Cut (plane, y, x) into (tile, channel, y, x). A grey prior takes each plane as a picture."""
        size, (rows, columns) = self.tile_px, self.shape
        grid = planes.roll(shift, (1, 2)).reshape(-1, channels, rows // size, size, columns // size, size)
        return grid.permute(0, 2, 4, 1, 3, 5).reshape(-1, channels, size, size)

    def join(self, tiles: Tensor, shift: Shape) -> Tensor:
        size, (rows, columns) = self.tile_px, self.shape
        grid = tiles.reshape(-1, rows // size, columns // size, *tiles.shape[1:])
        return grid.permute(0, 3, 1, 4, 2, 5).reshape(-1, rows, columns).roll((-shift[0], -shift[1]), (1, 2))
