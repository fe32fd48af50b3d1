"""The cells of a time-lapse, each with its track. Adding a frame does not go over the earlier ones."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recon.errors import InputError
from recon.measure.objects.cells import total_mass
from recon.measure.objects.census import Found
from recon.measure.objects.finding.labels import Labels, usual_radius_px
from recon.measure.reading import Quantity
from recon.measure.study import Study
from recon.measure.tracking.linking import Links, Spot, link

JOINED = "two cells as one"
MOST_MISSED = 3
"""Frames in a row that a track outlives."""
MOST_SIGHTINGS = 1_000_000


@dataclass(frozen=True)
class TrackedFrame:
    number: int
    """Counted from 1."""
    time_s: float | None
    """Since the first frame; None if the frames have no times."""
    name: str
    cells: tuple[Found, ...]
    tracks: tuple[int, ...]
    """One for each cell; 0 for two that could not be parted, whose tracks go on afterwards."""
    verdicts: tuple[str, ...]
    """One for each cell; empty without a tolerance."""
    total: Quantity | None
    """The dry mass of the cells without flags."""


class Sighting(NamedTuple):
    frame: TrackedFrame
    cell: Found


@dataclass(frozen=True)
class Track:
    number: int
    parent: int | None
    """The track that ended by dividing into this one and its sister."""
    sightings: tuple[Sighting, ...]


def _lightened(cell: Found) -> Found:
    """Of the shared errors only the scale's is kept, which is the one that frames have in common."""
    kept = (
        one if one.shared is None else replace(one, shared=one.shared[:1].copy()) for one in cell.quantities
    )
    return replace(cell, quantities=tuple(kept))


def _waiting(old: Mapping[int, Spot], new: list[Spot], links: Links) -> dict[int, Spot]:
    """Return the tracks that this frame lacks and that may yet go on. Those in a joined pair move with it."""
    tracks, spots = list(old), list(old.values())
    for j, pair in links.joined.items():
        first, second = (spots[i] for i in pair)
        share = second.bulk / (first.bulk + second.bulk)
        dx, dy = (new[j][k] - first[k] - share * (second[k] - first[k]) for k in (0, 1))
        for i in pair:
            spots[i] = spots[i]._replace(x_px=spots[i].x_px + dx, y_px=spots[i].y_px + dy)
    return {
        tracks[i]: spot._replace(missed=spot.missed + 1)
        for i, spot in enumerate(spots)
        if i not in links.same and i not in links.divided and spot.missed < MOST_MISSED
    }


@dataclass(frozen=True, eq=False)
class Tracks:
    frames: tuple[TrackedFrame, ...] = ()
    parents: tuple[int | None, ...] = ()
    """Of track 1, track 2 and so on."""
    _start: datetime | None = field(default=None, repr=False)
    _last_seen: Mapping[int, Spot] = field(default_factory=dict, repr=False)

    def adding(self, study: Study) -> "Tracks":
        """Return the tracks with the next frame, whose plan must find cells. Earlier numbers never change."""
        if study.census is None or study.census.kind != "cells":
            raise InputError("Only cells are tracked; find the cells first.")
        cells = list(study.census.objects)
        if sum(len(frame.cells) for frame in self.frames) + len(cells) > MOST_SIGHTINGS:
            raise InputError(f"A time-lapse may hold {MOST_SIGHTINGS:,} cells over all its frames; split it.")
        old, new = list(self._last_seen), [Spot(one.x_px, one.y_px, one.bulk) for one in cells]
        links = link(list(self._last_seen.values()), new, usual_radius_px(study.census.labels))
        same = {j: old[i] for i, j in links.same.items()} | dict.fromkeys(links.joined, 0)
        mothers = {j: old[i] for i, pair in links.divided.items() for j in pair}
        tracks, parents = [], list(self.parents)
        for j in range(len(cells)):
            if j not in same:
                parents.append(mothers.get(j))
            tracks.append(same.get(j, len(parents)))
        for j in links.joined:
            cells[j] = replace(cells[j], flags=(*cells[j].flags, JOINED))

        start = self._start or study.time
        frame = TrackedFrame(
            study.place or (self.frames[-1].number + 1 if self.frames else 1),
            study.seconds_since(start),
            study.provenance.get("capture", ""),
            tuple(map(_lightened, cells)),
            tuple(tracks),
            tuple(study.inspection.verdict_of(one.number) for one in cells),
            next(iter(total_mass(cells)), None),
        )
        seen = {track: spot for track, spot in zip(tracks, new, strict=True) if track}
        return Tracks(
            (*self.frames, frame), tuple(parents), start, _waiting(self._last_seen, new, links) | seen
        )

    @cached_property
    def tracks(self) -> tuple[Track, ...]:
        sightings: list[list[Sighting]] = [[] for _ in self.parents]
        for frame in self.frames:
            for cell, track in zip(frame.cells, frame.tracks, strict=True):
                if track:
                    sightings[track - 1].append(Sighting(frame, cell))
        return tuple(Track(i + 1, self.parents[i], tuple(seen)) for i, seen in enumerate(sightings))

    @property
    def sentence(self) -> str:
        if not self.parents:
            return "No cells were found in this time-lapse."
        divisions = len(set(self.parents) - {None})
        return f"Frames: {len(self.frames)}. Tracks: {len(self.parents)}. Divisions: {divisions}."


def track_cells(studies: Iterable[Study]) -> Tracks:
    """Follow the cells through these frames, in the order given."""
    tracks = Tracks()
    for study in studies:
        tracks = tracks.adding(study)
    return tracks


def track_labels(labels: Labels, frame: TrackedFrame) -> NDArray[np.uint32]:
    """Return a frame's label image with each cell's track in the place of its number."""
    tracks = np.zeros(int(labels.max()) + 1, np.uint32)
    tracks[[cell.number for cell in frame.cells]] = frame.tracks
    return tracks[labels]
