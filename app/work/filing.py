"""Find captures across days, and rename them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from app.work.day import days_in, entries_in, entry_name, first_file
from app.work.series import is_series
from recon.errors import DuoHoloError, InputError
from recon.files.capture_file import read_contents, write_name
from recon.files.disk import locked

_NUMBER = re.compile(r"\d{4,6}\b")
_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.|\.$')
_LONGEST_NAME = 100


@lru_cache(maxsize=200_000)
def _words_in(path: Path, changed_ns: int) -> str:
    contents = read_contents(path)
    return "\n".join([*contents.labels, contents.notes, str(contents.metadata.get("source_folder", ""))])


def search(root: Path, query: str) -> Iterator[tuple[Path, bool]]:
    """Yield every entry of every day, newest first, and whether it has all the words of the query.

    They are looked for in its date, name, sample, lot, operator and notes.
    """
    words = query.casefold().split()
    for day in days_in(root):
        for entry in reversed(entries_in(day)):
            text = f"{day.name}\n{entry_name(entry)}".casefold()
            if not all(word in text for word in words):
                with suppress(DuoHoloError, OSError):  # a damaged file can still be found by its name
                    path = first_file(entry)
                    text += f"\n{_words_in(path, path.stat().st_mtime_ns)}".casefold()
            yield entry, all(word in text for word in words)


def split_name(entry: Path) -> tuple[str, str]:
    """Return the number that keeps an entry's place in its day, and the rest of its name."""
    name = entry_name(entry)
    number = found[0] if (found := _NUMBER.match(name)) and not name[found.end() :][:1].strip() else ""
    return number, name.removeprefix(number).strip()


def require_whole(entry: Path) -> None:
    if is_series(entry.parent):
        raise InputError(f"{entry.name} is one frame of a time-lapse, which is kept together.")


def rename(entry: Path, text: str) -> Path:
    """Give an entry another name after its number, and return its new path. Nothing is overwritten."""
    require_whole(entry)
    name = f"{split_name(entry)[0]} {text.strip()}".strip()
    if not 0 < len(name) <= _LONGEST_NAME or _FORBIDDEN.search(name):
        raise InputError(
            f'A name has 1 to {_LONGEST_NAME} characters, none of < > : " / \\ | ? *, and no dot at its ends.'
        )
    target = entry.with_name(name if entry.is_dir() else name + entry.suffix)
    try:
        with locked(entry):
            if os.path.lexists(target) and not target.samefile(entry):  # it may differ only in case
                raise InputError(f"{target.name} already exists; nothing was renamed.")
            entry.rename(target)
        if target.is_file():
            try:
                write_name(target, name)
            except DuoHoloError:
                target.rename(entry)
                raise
    except OSError as error:
        raise DuoHoloError(f"{entry.name} could not be renamed ({error.strerror}).") from error
    return target
