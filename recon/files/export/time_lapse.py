"""A whole time-lapse as one OME-TIFF with a time axis, or as a movie.

Both need all frames before the first can be written, so these wait in a scratch file beside the export.
"""

import itertools
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from recon.colour_scales import levels_for
from recon.errors import DuoHoloError, InputError
from recon.files.disk import AnyPath, suffix_among, writing
from recon.files.export.objects.pictures import OBJECT_MAPS, colours_of, outline_image
from recon.files.export.objects.tables import census_of
from recon.files.export.ome_tiff import write_ome
from recon.files.export.painting import Canvas
from recon.measure.layers import layer
from recon.measure.objects.census import OBJECT_KINDS
from recon.measure.study import Study
from recon.measure.tracking.tracks import Tracks, track_labels

_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
TIME_LAPSE_SUFFIXES = (".tif", ".tiff", *_CODECS)
_LARGEST_PLAIN_TIFF = 2**32 - 2**27
_COLOURS = {"phase": "twilight", "intensity": "gray", "outlines": "gray"}


@dataclass(frozen=True)
class _Frame:
    place: int
    time_s: float | None
    colours: dict[int, str] = field(default_factory=dict)
    numbers: list[tuple[float, float, str]] = field(default_factory=list)


@dataclass
class _Spool:
    """Each frame's arrays in turn, on the disk."""

    file: IO[bytes]
    frames: list[_Frame] = field(default_factory=list)
    captions: list[str] = field(default_factory=list)
    _count: int = 0

    def put(self, frame: _Frame, *arrays: NDArray[Any]) -> None:
        self.frames.append(frame)
        self._count = len(arrays)
        for array in arrays:
            np.save(self.file, array)

    def arrays(self) -> Iterator[list[NDArray[Any]]]:
        self.file.seek(0)
        return ([np.load(self.file) for _ in range(self._count)] for _ in self.frames)


def _in_turn(studies: Iterable[Study], name: str) -> Iterator[tuple[Study, _Frame, NDArray[Any] | None]]:
    """Yield each study with its frame, and for a map of objects their labels: a cell's is its track."""
    grid, start, tracks = None, None, Tracks()
    for count, study in enumerate(studies, 1):
        own = study.result.trusted.shape, study.result.rig.sample_pitch_m, study.result.rig.wavelengths_m
        grid, start = grid or own, start or study.time
        if own != grid:
            raise InputError(f"{study.name} differs from the first frame in its size, pixels or wavelengths.")
        frame = _Frame(study.place or count, study.seconds_since(start))
        if name not in OBJECT_MAPS:
            yield study, frame, None
            continue
        census = census_of(study)
        labels: NDArray[Any] = census.labels
        numbers = tuple(one.number for one in census.objects)
        if census.kind == "cells":
            tracks = tracks.adding(study)
            labels, numbers = track_labels(census.labels, tracks.frames[-1]), tracks.frames[-1].tracks
        texts = [(one.x_px, one.y_px, str(n or "")) for one, n in zip(census.objects, numbers, strict=True)]
        yield study, replace(frame, colours=colours_of(study), numbers=texts), labels


def _fill(spool: _Spool, studies: Iterable[Study], name: str, movie: bool, options: dict[str, Any]) -> Study:
    """Spool what each frame shows, and return the first."""
    first, drawn = None, "thickness" if name in OBJECT_MAPS else name
    for study, frame, labels in _in_turn(studies, name):
        first = first or study
        if labels is not None and not movie:
            spool.captions = ["track" if study.plan.find == "cells" else OBJECT_KINDS[study.plan.find]]
            spool.put(frame, labels[None])
            continue
        shown = layer(study, drawn, **options)
        spool.captions = shown.captions
        if movie:
            outlined = [] if labels is None else [census_of(study).labels]
            spool.put(frame, shown.shown[0], study.result.trust_of(drawn), *outlined)
        else:
            spool.put(frame, shown.shown)
    if first is None:
        raise InputError("The time-lapse holds no frame that can be exported.")
    return first


def _write_stack(path: Path, first: Study, spool: _Spool) -> None:
    (planes,) = next(spool.arrays())
    metadata: dict[str, Any] = {"axes": "TCYX"}
    if None not in (times_s := [frame.time_s for frame in spool.frames]):
        each_s = np.repeat(np.array(times_s, float), len(planes)).tolist()
        metadata["Plane"] = {"DeltaT": each_s, "DeltaTUnit": ["s"] * len(each_s)}
        if len(times_s) > 1:
            metadata |= {
                "TimeIncrement": float(np.median(np.diff(each_s[:: len(planes)]))),
                "TimeIncrementUnit": "s",
            }
    pages = itertools.chain.from_iterable(one for (one,) in spool.arrays())
    large = planes.nbytes * len(spool.frames) > _LARGEST_PLAIN_TIFF
    shape = len(spool.frames), *planes.shape
    write_ome(path, first, spool.captions, pages, metadata, shape=shape, dtype=planes.dtype, bigtiff=large)


def _stamp(frame: _Frame, last_s: float) -> str:
    if frame.time_s is None:
        return f"frame {frame.place}"
    if last_s < 60:
        return f"{frame.time_s:.2f} s"
    minutes, seconds = divmod(round(abs(frame.time_s)), 60)
    return f"{'−' * (frame.time_s < 0)}{minutes // 60} h {minutes % 60:02} min {seconds:02} s"


def _write_movie(path: Path, first: Study, spool: _Spool, name: str, per_second: float) -> None:
    import cv2

    lows, highs = np.transpose([levels_for(name, values, trusted) for values, trusted, *_ in spool.arrays()])
    span = float(np.percentile(lows, 10)), float(np.percentile(highs, 90))  # a bad frame does not set it
    caption = spool.captions[0] + ", simulated" * first.simulated + ", preview" * first.result.is_preview
    canvas = Canvas(
        first.result.trusted.shape, first.surface.pitch_m, caption, span, _COLOURS.get(name, "viridis")
    )
    last_s = max(frame.time_s or 0 for frame in spool.frames)
    codec = cv2.VideoWriter.fourcc(*_CODECS[path.suffix])
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, codec, per_second, canvas.size)
    try:
        for frame, (values, trusted, *labels) in zip(spool.frames, spool.arrays(), strict=True):
            outlines = outline_image(canvas.fitted(labels[0]), frame.colours) if labels else None
            picture = canvas.painted(values, trusted, _stamp(frame, last_s), outlines, frame.numbers)
            writer.write(np.ascontiguousarray(np.asarray(picture)[..., ::-1]))
    finally:
        writer.release()
    reader = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)  # the writer keeps quiet about a full disk
    written = sum(1 for _ in iter(reader.grab, False))
    reader.release()
    if written != len(spool.frames):
        raise DuoHoloError("The movie could not be written whole, and was not saved; the disk may be full.")


def export_time_lapse(
    studies: Iterable[Study],
    path: AnyPath,
    name: str | None = None,
    *,
    frames_per_s: float = 10,
    wavelength_m: float | None = None,
    keep_untrusted: bool = False,
    overwrite: bool = False,
) -> int:
    """Write one map of every frame, by default the thickness, and return how many frames that was.

    An OME-TIFF also takes `labels`, in which a cell keeps its track's number, and a movie takes `outlines`.
    A movie has one colour scale, hatches what is untrusted, and by default shows the first wavelength.
    """
    name, movie = name or "thickness", suffix_among(path, TIME_LAPSE_SUFFIXES, "a time-lapse") in _CODECS
    if name == ("labels" if movie else "outlines"):
        raise InputError("Labels are numbers, and go in a .tif; outlines are drawn, and go in a movie.")
    if not 1 <= frames_per_s <= 120:
        raise InputError(f"A movie shows 1 to 120 frames a second, not {frames_per_s:g}.")
    with writing(path, overwrite=overwrite) as scratch, tempfile.TemporaryFile(dir=scratch.parent) as file:
        spool = _Spool(file)
        options = {"wavelength_m": wavelength_m, "keep_untrusted": keep_untrusted or movie}
        first = _fill(spool, studies, name, movie, options)
        if movie:
            _write_movie(scratch, first, spool, name, frames_per_s)
        else:
            _write_stack(scratch, first, spool)
    return len(spool.frames)
