"""Profiles on disk: a folder each, with `profile.toml` and the calibration frames that it names.

Frames are named by their checksum and written first, so a profile changes at once or not at all.
"""

import contextlib
import io
import re
import shutil
import tomllib
import zlib
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
import tomli_w

from app.folders import settings_folder
from app.profiles.profile import SIMULATED, Profile, simulated_profile
from app.profiles.tables import calibration_from_table, calibration_to_table
from drivers.setup import Devices
from recon.capture import Pixels
from recon.errors import DuoHoloError, InputError
from recon.files.disk import locked, reading, write_bytes
from recon.files.rig_file import parse_toml, rig_from_table, rig_to_table

FORMAT_VERSION = 2
"""2 added the measured optics and the simulated flaws."""
_MOST_DOTS = 5000
_PREFIX = "rig-"  # keeps names such as CON clear of those that Windows reserves


def _profiles() -> Path:
    return settings_folder() / "profiles"


def profile_file(name: str) -> Path:
    safe = re.sub(r'[<>:"/\\|?*%\x00-\x1f]|\.$', lambda found: quote(found[0], "").replace(".", "%2E"), name)
    return _profiles() / f"{_PREFIX}{safe}" / "profile.toml"


def profile_names() -> list[str]:
    """The simulated rig comes first, and is always there."""
    files = _profiles().glob(f"{_PREFIX}*/profile.toml")
    saved = {unquote(file.parent.name.removeprefix(_PREFIX)) for file in files}
    return [SIMULATED, *sorted(saved - {SIMULATED}, key=str.casefold)]


def load_profile(name: str) -> Profile:
    path = profile_file(name)
    if name not in profile_names():
        raise InputError(f"There is no profile named {name}, only {', '.join(profile_names())}.")
    if not path.exists():
        return simulated_profile()
    with reading(path, "a rig profile"), locked(path.parent, to_read=True):
        try:
            tables = parse_toml(path.read_text(encoding="utf-8-sig"), _MOST_DOTS)
            if tables["format_version"] > FORMAT_VERSION:
                raise InputError("It needs a newer release of DuoHolo.")
            return Profile(
                name,
                rig_from_table(tables["rig"]),
                Devices.from_dict(tables["devices"]),
                calibration_from_table(tables.get("calibration", {}), lambda file: _read(path.parent / file)),
            )
        except (InputError, tomllib.TOMLDecodeError) as error:
            raise InputError(f"{path} cannot be used: {error}") from error


def _read(path: Path) -> Pixels:
    with reading(path, "a calibration frame"):
        content = path.read_bytes()
        if path.name != _frame_name(content):
            raise ValueError("the checksum differs")
        return np.asarray(np.load(io.BytesIO(content)))


def _frame_name(content: bytes) -> str:
    return f"frame-{zlib.crc32(content):08x}.npy"


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DuoHoloError(f"{folder} could not be made ({error.strerror}); nothing was changed.") from error


def save_profile(profile: Profile) -> None:
    path = profile_file(profile.name)
    table = calibration_to_table(profile.calibration)
    _make_folder(path.parent)
    with locked(path.parent):
        unused = set(path.parent.glob("frame-*.npy"))
        for name, reference in profile.calibration.references.items():
            np.save(buffer := io.BytesIO(), reference.pixels)
            file = path.with_name(_frame_name(content := buffer.getvalue()))
            if not (file.exists() and file.read_bytes() == content):
                write_bytes(file, content, overwrite=True)
            table[name]["file"] = file.name
            unused.discard(file)
        tables = {
            "rig": rig_to_table(profile.rig),
            "devices": profile.devices.to_dict(),
            "calibration": table,
        }
        write_bytes(
            path, tomli_w.dumps({"format_version": FORMAT_VERSION, **tables}).encode(), overwrite=True
        )
        for file in unused:
            file.unlink()


def delete_profile(name: str) -> None:
    """Deleting the simulated rig brings back the one that comes with the app."""
    if (folder := profile_file(name).parent).exists():
        with locked(folder), contextlib.suppress(FileNotFoundError):
            shutil.rmtree(folder)


def remember_profile(name: str) -> None:
    _make_folder(_profiles())
    write_bytes(_profiles() / "last.txt", name.encode(), overwrite=True)


def last_profile() -> Profile:
    """Return the profile last remembered, or the simulated rig if there is none. A damaged one raises."""
    note = _profiles() / "last.txt"
    name = note.read_text(encoding="utf-8", errors="replace") if note.exists() else SIMULATED
    return load_profile(name if name in profile_names() else SIMULATED)
