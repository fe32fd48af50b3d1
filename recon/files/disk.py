"""Reading and writing that end either well or in one plain sentence, with nothing half written."""

import os
import time
import uuid
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from recon.errors import DuoHoloError, InputError

AnyPath = str | os.PathLike[str]
Tell = Callable[[str], object]
"""Takes a sentence that the operator should know, though the work goes on."""
HELD_PAUSES_S = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0, 1.0, 2.0)
"""On Windows, virus scanners and cloud folders open a new file, which cannot be renamed until they let go."""


class AlreadyExists(InputError):
    """A file is in the way, and overwriting was not asked for."""

    def __init__(self, message: str, name: str = "The file") -> None:
        super().__init__(message)
        self.name = name


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a reader raises into a sentence that names the file."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder, not {kind}.")
        if path.stat().st_size == 0:
            raise InputError(f"{path} is empty.")
        yield
    except DuoHoloError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist.") from error
    except PermissionError as error:
        raise InputError(f"{path} cannot be read: permission denied.") from error
    except ImportError as error:
        raise DuoHoloError(f"{path} cannot be read, since a library did not load: {error}") from error
    except Exception as error:  # decoders raise nearly anything on a damaged file
        raise InputError(f"{path} is damaged, cut short or not {kind}.") from error


def files_in(folder: AnyPath) -> list[Path]:
    """What a folder holds by name, without hidden files. One that is not there holds nothing."""
    try:
        return sorted(path for path in Path(folder).iterdir() if not path.name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except PermissionError as error:
        raise InputError(f"{folder} cannot be read: permission denied.") from error


def encodable(text: str) -> str:
    """On Linux a file's name may hold bytes that are no characters; each becomes a question mark."""
    return text.encode(errors="replace").decode()


def _not_saved(path: Path, error: OSError) -> DuoHoloError:
    cause = (error.strerror or "the disk may be full").lower()
    return DuoHoloError(f"{path} could not be saved ({cause}); nothing was changed.")


@contextmanager
def locked(path: Path, *, to_read: bool = False) -> Iterator[None]:
    """Keep other threads and processes from saving the file, by a lock beside it. A thread may nest it.

    A reader goes on without the lock where none can be made, since nothing can be saved there either.
    """
    from filelock import FileLock

    target = path.resolve()
    _check_folder(target)  # or the lock would make it
    key = zlib.crc32(os.fsencode(target.name.casefold()))
    lock_file = target.with_name(f".duoholo-{key:08x}.lock")
    lock = FileLock(lock_file, is_singleton=True, poll_interval=0.01)
    with ExitStack() as stack:
        try:
            stack.enter_context(lock)
        except OSError as error:
            if not to_read:
                raise _not_saved(path, error) from error
        # On Windows filelock removes its file. Elsewhere the holder may, and a waiter then starts afresh.
        if lock.lock_counter == 1 and os.name != "nt":
            stack.callback(_discard, lock_file)
        yield


def _discard(path: Path) -> None:
    with suppress(OSError):  # a hidden leftover matters less than how the saving went
        path.unlink(missing_ok=True)


def suffix_among(path: AnyPath, suffixes: Collection[str], what: str) -> str:
    """Return the ending of a name to save under, in lower case. It must be one that can hold `what`."""
    path = Path(path)
    if path.suffix.lower() not in suffixes:
        choice = "one of " * (len(suffixes) > 1) + ", ".join(suffixes)
        raise InputError(f"{path.name} must end in {choice} to hold {what}.")
    return path.suffix.lower()


def _check_folder(path: Path) -> None:
    if not os.path.isdir(path.parent):  # noqa: PTH112  (Path.is_dir raises on a name that is too long)
        raise InputError(f"{path} cannot be saved: the folder {path.parent} does not exist.")


def check_writable(path: Path, *, overwrite: bool = False) -> None:
    """Refuse now what saving would refuse later, so that a long run is not wasted."""
    _check_folder(path)
    if os.path.isdir(path):  # noqa: PTH112
        raise InputError(f"{path} is a folder; give the name of a file.")
    exists = os.path.lexists(path)
    if exists and not overwrite:
        advice = "choose another name, or replace it with --overwrite"
        raise AlreadyExists(f"{path} already exists; {advice}.", path.name)
    if not os.access(path.parent, os.W_OK) or (exists and not os.access(path, os.W_OK)):
        raise InputError(f"{path} cannot be saved: it or its folder is read-only.")


@contextmanager
def writing(path: AnyPath, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path to write, which takes the place of `path` once it is whole and on the disk."""
    path = Path(path)
    check_writable(path, overwrite=overwrite)
    target = path.resolve()
    scratch = target.with_name(f".duoholo-{uuid.uuid4().hex}{path.suffix.lower()}")
    try:
        try:
            yield scratch
            _once_let_go(lambda: _flush(scratch))
            with locked(path):
                check_writable(path, overwrite=overwrite)
                if target.exists():
                    scratch.chmod(target.stat().st_mode)
                _once_let_go(lambda: scratch.replace(target))
        finally:
            _discard(scratch)
    except OSError as error:
        raise _not_saved(path, error) from error


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _once_let_go(act: Callable[[], object]) -> None:
    for pause_s in HELD_PAUSES_S:
        with suppress(PermissionError):
            act()
            return
        time.sleep(pause_s)
    act()


def write_bytes(path: AnyPath, content: bytes | memoryview, *, overwrite: bool = False) -> None:
    with writing(path, overwrite=overwrite) as scratch:
        scratch.write_bytes(content)
