"""A time-lapse on the disk: a folder with one capture file per frame, and a record of the plan.

A frame's file is named for its place in the plan, so the gaps tell which frames were missed
even when the recording was killed.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

from recon.errors import InputError
from recon.files.capture_file import SERIES_RECORD, captures_in, read_contents, read_result
from recon.files.disk import reading, write_bytes

FORMAT_VERSION = 1
RECORD_NAME = SERIES_RECORD
MOST_FRAMES = 100_000
LONGEST_INTERVAL_S = 86_400
LEAST_INTERVAL_TO_SWITCH_S = 15.0
"""Light comes 5 s after a laser is switched on, and has to settle."""


@dataclass(frozen=True)
class Plan:
    interval_s: float
    """Zero takes frames as fast as they can be saved."""
    count: int
    lasers_per_frame: bool = False
    """Switch the lasers on for each frame, and off in between."""

    def __post_init__(self) -> None:
        if not 1 <= self.count <= MOST_FRAMES:
            raise InputError(f"A time-lapse has 1 to {MOST_FRAMES} frames, not {self.count}.")
        if not 0 <= self.interval_s <= LONGEST_INTERVAL_S:
            raise InputError(f"The interval must lie between 0 and {LONGEST_INTERVAL_S} s.")
        if self.lasers_per_frame and self.interval_s < LEAST_INTERVAL_TO_SWITCH_S:
            raise InputError(
                f"Switching the lasers for each frame needs an interval of {LEAST_INTERVAL_TO_SWITCH_S:g} s."
            )


@dataclass(frozen=True)
class Series:
    folder: Path
    plan: Plan
    frames: tuple[Path, ...]
    missed: tuple[int, ...]
    """The places in the plan, from 1, that came due and have no frame."""

    @property
    def not_taken(self) -> int:
        return self.plan.count - len(self.frames) - len(self.missed)

    def account(self) -> str:
        """Say what became of every frame of the plan."""
        parts = [f"{len(self.frames)} of {self.plan.count} frames saved"]
        if self.missed:
            parts.append(f"{len(self.missed)} missed ({_runs(self.missed)})")
        if self.not_taken:
            parts.append(f"{self.not_taken} not taken")
        return ", ".join(parts) + "."


def _runs(numbers: Sequence[int], most: int = 6) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    words = [f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(words[:most] + ["…"] * (len(words) > most))


def frame_path(folder: Path, place: int) -> Path:
    return folder / f"{place:06d}.h5"


def is_series(path: Path) -> bool:
    return (path / RECORD_NAME).is_file()


def write_record(folder: Path, plan: Plan, came_due: int = 0, ending: str = "") -> None:
    record = {"format_version": FORMAT_VERSION, **asdict(plan), "came_due": came_due, "ending": ending}
    write_bytes(folder / RECORD_NAME, json.dumps(record, indent=2).encode(), overwrite=True)


def read_series(folder: Path) -> Series:
    with reading(folder / RECORD_NAME, "the record of a time-lapse"):
        record = json.loads((folder / RECORD_NAME).read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} needs a newer release of DuoHolo.")
        plan = Plan(record["interval_s"], record["count"], record.get("lasers_per_frame", False))
        frames = {int(path.stem): path for path in captures_in(folder) if path.stem.isdecimal()}
        came_due = min(max([record["came_due"], *frames]), plan.count)
    missed = tuple(place for place in range(1, came_due + 1) if place not in frames)
    return Series(folder, plan, tuple(frames.values()), missed)


def thickness_span_m(path: Path) -> tuple[float, float] | None:
    """Return the lowest and highest trusted thickness in a frame's newest result, for one colour scale."""
    if not read_contents(path).results:
        return None
    result = read_result(path)
    trusted_m = result.optical_thickness_m[result.trusted]
    return (float(trusted_m.min()), float(trusted_m.max())) if trusted_m.size else None
