"""A disk that fills up in the middle of a write."""

import errno
import os
from pathlib import Path
from types import SimpleNamespace


def fillable_disk(monkeypatch):
    """Return a switch: while `full` is set, a write gets half way and fails."""
    disk, write_bytes = SimpleNamespace(full=False), Path.write_bytes

    def write(path, content):
        if not disk.full:
            return write_bytes(path, content)
        write_bytes(path, content[: len(content) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", write)
    return disk
