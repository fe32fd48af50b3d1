"""Paint a map with its colour bar, scale bar and a stamp, quickly enough for every frame of a movie."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from recon.result import Map

if TYPE_CHECKING:
    from PIL import Image, ImageDraw, ImageFont

SMALLEST_SIDE, LARGEST_SIDE = 768, 2048
"""A map is enlarged or reduced until its longer side lies between these."""
_HATCH_PX, _HATCH_COLOUR = 12, (230, 169, 200)
_MOST_NUMBERED = 300


def round_length(longest: float) -> float:
    """Return the largest 1, 2 or 5 times a power of ten that fits."""
    decade = 10.0 ** math.floor(math.log10(longest))
    return max(step * decade for step in (1, 2, 5) if step * decade <= longest * 1.001)


@dataclass(frozen=True)
class Canvas:
    """The map, and under it a strip with the stamp, the colour bar and the scale bar."""

    shape: tuple[int, ...]
    pitch_m: float
    caption: str
    span: tuple[float, float]
    colours: str = "viridis"

    @property
    def zoom(self) -> float:
        return min(math.ceil(SMALLEST_SIDE / max(self.shape)), LARGEST_SIDE / max(self.shape))

    @property
    def _map_size(self) -> tuple[int, int]:
        return max(round(self.shape[1] * self.zoom), 1), max(round(self.shape[0] * self.zoom), 1)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, both even, as a movie's must be."""
        width, height = max(self._map_size[0], SMALLEST_SIDE), self._map_size[1] + 4 * self._text_px
        return width + width % 2, height + height % 2

    @property
    def _text_px(self) -> int:
        return max(self._map_size[0], SMALLEST_SIDE) // 48

    @cached_property
    def _font(self) -> "ImageFont.FreeTypeFont":
        import matplotlib
        from PIL import ImageFont

        return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), self._text_px)

    def fitted(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return a map at the size that it is painted at."""
        rows, columns = (
            ((np.arange(size) + 0.5) * side / size).astype(int)
            for size, side in zip(self._map_size[::-1], self.shape, strict=True)
        )
        return np.asarray(values[np.ix_(rows, columns)])

    def _coloured(self, shares: NDArray[Any]) -> NDArray[np.uint8]:
        import matplotlib

        return np.asarray(matplotlib.colormaps[self.colours](shares, bytes=True)[..., :3])

    def _draw_strip(self, picture: "Image.Image", pen: "ImageDraw.ImageDraw", stamp: str) -> None:
        from PIL import Image

        width, unit, top = self.size[0], self._text_px, self._map_size[1]
        pen.text((unit, top + 2 * unit), stamp, "white", self._font, "lm")
        left, right = round(0.36 * width), round(0.62 * width)
        bar = self._coloured(np.broadcast_to(np.linspace(0, 1, right - left), (unit, right - left)))
        picture.paste(Image.fromarray(bar), (left, top + unit // 2))
        pen.text((left - unit // 3, top + unit), f"{self.span[0]:z.3g}", "white", self._font, "rm")
        pen.text((right + unit // 3, top + unit), f"{self.span[1]:z.4g}", "white", self._font, "lm")
        pen.text(((left + right) // 2, top + 2.7 * unit), self.caption, "white", self._font, "mm")
        per_um = self.zoom / (self.pitch_m * 1e6)
        length_um, end = round_length(width / 5 / per_um), width - unit
        start = end - round(length_um * per_um)
        pen.rectangle((start, top + 0.8 * unit, end - 1, top + 1.2 * unit), "white")
        pen.text(((start + end) // 2, top + 2.7 * unit), f"{length_um:g} µm", "white", self._font, "mm")

    def painted(
        self,
        values: Map,
        trusted: NDArray[np.bool_],
        stamp: str,
        outlines: NDArray[np.uint8] | None = None,
        numbers: Sequence[tuple[float, float, str]] = (),
    ) -> "Image.Image":
        """Hatch what is untrusted. `outlines` is RGBA at the `fitted` size; `numbers` are (x, y, text)."""
        from PIL import Image, ImageDraw

        low, high = self.span
        pixels = self._coloured((self.fitted(values) - low) / (high - low))
        y, x = np.ogrid[: pixels.shape[0], : pixels.shape[1]]
        pixels[~self.fitted(trusted) & ((x + y) % _HATCH_PX == 0)] = _HATCH_COLOUR
        if outlines is not None:
            np.copyto(pixels, outlines[..., :3], where=outlines[..., 3:] > 0)
        picture = Image.new("RGB", self.size)
        picture.paste(Image.fromarray(pixels))
        pen = ImageDraw.Draw(picture)
        for x_px, y_px, text in numbers if len(numbers) <= _MOST_NUMBERED else ():
            place = (x_px + 0.5) * self.zoom, (y_px + 0.5) * self.zoom
            pen.text(place, text, "white", self._font, "mm", stroke_width=1, stroke_fill="black")
        self._draw_strip(picture, pen, stamp)
        return picture
