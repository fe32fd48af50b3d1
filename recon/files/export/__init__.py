"""Exports for other programs. The ending of the file's name chooses the format.

Every writer is atomic, refuses to overwrite unless asked, and names the capture and the method.
"""

from collections.abc import Collection
from pathlib import Path

from recon.errors import InputError


def suffix_among(path: Path, suffixes: Collection[str], what: str) -> str:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path.name} must end in one of {', '.join(suffixes)} to hold {what}.")
    return path.suffix.lower()
