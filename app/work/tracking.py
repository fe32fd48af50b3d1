"""Track the cells of a time-lapse that may still be growing, reading each frame once."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recon.errors import InputError
from recon.files.capture_file import captures_in
from recon.files.studies import in_order, open_frame
from recon.measure.plan import Plan
from recon.measure.reading import Reading
from recon.measure.tracking.growth import masses_of, population_growth, track_growth
from recon.measure.tracking.tracks import TrackedFrame, Tracks
from recon.settings import Region, Settings

_LEAST_PAUSE_S = 0.3
_AXES = ((7200, "Time (h)", 3600), (120, "Time (min)", 60), (0, "Time (s)", 1))
"""From what duration an axis is used, its label and its unit."""


class TrackGrowth(NamedTuple):
    number: int
    parent: int | None
    span: tuple[int, int]
    """Its first and last frame."""
    masses: NDArray[np.float64]
    """Rows of time and pg."""
    growth: Reading


@dataclass(frozen=True, eq=False)
class Growth:
    """What the plots and the table show of the frames so far."""

    axis: str
    each: tuple[TrackGrowth, ...]
    every_mass: NDArray[np.float64]
    """The masses of all tracks, with a row of NaN after each."""
    total: NDArray[np.float64]
    """Rows of time, pg and its uncertainty."""
    population: Reading
    sentence: str
    passed_over: int
    frames: Mapping[Path, TrackedFrame]

    def tracks_in(self, path: Path) -> dict[int, int]:
        """Return the track of each cell of a frame."""
        frame = self.frames.get(path)
        return (
            {one.number: track for one, track in zip(frame.cells, frame.tracks, strict=True)} if frame else {}
        )


def _growth(tracks: Tracks, paths: list[Path], later: int, whole: bool) -> Growth:
    times_s = [frame.time_s for frame in tracks.frames if frame.time_s is not None]
    timed = len(times_s) == len(tracks.frames)
    axis, unit_s = next(one[1:] for one in _AXES if max([0, *times_s]) >= one[0])

    def when(frame: TrackedFrame) -> float:
        return (frame.time_s or 0) / unit_s if timed else frame.number

    each = tuple(
        TrackGrowth(
            track.number,
            track.parent,
            (track.sightings[0].frame.number, track.sightings[-1].frame.number),
            np.reshape([(when(frame), mass.shown[0]) for frame, mass in masses_of(track)], (-1, 2)),
            track_growth(track),
        )
        for track in tracks.tracks
    )
    gap = np.full((1, 2), np.nan)
    every = np.concatenate(
        [gap[:0], *(part for one in each if len(one.masses) for part in (one.masses, gap))]
    )
    total = [(when(f), f.total.shown[0], f.total.shown_uncertainty or 0) for f in tracks.frames if f.total]
    passed_over = tracks.frames[-1].number - len(tracks.frames) if tracks.frames else 0
    sentences = [tracks.sentence]
    sentences += [f"Passed over, as not solved alike or not levelled: {passed_over}."] * bool(passed_over)
    sentences += [f"{'Not solved alike yet' if whole else 'Still to read'}: {later}."] * bool(later)
    return Growth(
        axis if timed else "Frame",
        each,
        every,
        np.reshape(total, (-1, 3)),
        population_growth(tracks),
        " ".join(sentences),
        passed_over,
        dict(zip(paths, tracks.frames, strict=True)),
    )


@dataclass
class Tracker:
    """Two are equal if they would give the same tracks. One thread at a time may call `catch_up`."""

    folder: Path
    method: str
    region: Region | None
    plan: Plan
    _tracks: Tracks = field(default_factory=Tracks, compare=False)
    _paths: list[Path] = field(default_factory=list, compare=False)
    _solved: deque[Path] = field(default_factory=deque, compare=False)
    _looked_at: set[Path] = field(default_factory=set, compare=False)

    @classmethod
    def of(cls, folder: Path, like: Settings, plan: Plan) -> "Tracker":
        """Leave out of the plan what has no bearing on masses, so that changing that starts nothing anew."""
        bearing = Plan(plan.levelling, plan.material, find="cells", edits=plan.edits)
        return cls(folder, like.method, like.region, bearing)

    def solved(self, path: Path) -> None:
        """Say that a frame has a new result. Any thread may."""
        self._solved.append(path)

    def catch_up(self, show: Callable[[Growth], object], stop: threading.Event) -> None:
        """Take in the new frames, and show the growth now and then and at the end."""
        places = {path: place for place, path in enumerate(in_order(captures_in(self.folder)), 1)}
        while self._solved:
            self._looked_at.discard(path := self._solved.popleft())
            if places.get(path, 0) <= self._last_place:  # the tracks rest on every frame before them
                self._tracks, self._paths, self._looked_at = Tracks(), [], set()
        due_s = time.monotonic() + _LEAST_PAUSE_S
        for path, place in places.items():
            if stop.is_set():
                return
            if place <= self._last_place or path in self._looked_at:
                continue
            try:
                study = open_frame(path, self.method, self.region, self.plan, place)
            except InputError:
                self._looked_at.add(path)
                continue
            self._tracks = self._tracks.adding(study)
            self._paths.append(path)
            if (now_s := time.monotonic()) > due_s:
                show(_growth(self._tracks, self._paths, len(places) - place, whole=False))
                due_s = time.monotonic() + max(_LEAST_PAUSE_S, 4 * (time.monotonic() - now_s))
        show(_growth(self._tracks, self._paths, len(places) - self._last_place, whole=True))

    @property
    def _last_place(self) -> int:
        return self._tracks.frames[-1].number if self._tracks.frames else 0
