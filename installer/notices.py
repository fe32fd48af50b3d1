"""The licences of all that an installer ships, in one file."""

import platform
import re
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution
from pathlib import Path

from run import output

NAME = "THIRD-PARTY-NOTICES.txt"
_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_INTRODUCTION = """\
DuoHolo comes with the software below, each part under its own licence.

Qt, PySide6 and Shiboken are used under the GNU Lesser General Public License, version 3. Some other
libraries, such as FFmpeg within OpenCV, are under its version 2.1. The texts are at the end. These
libraries are unchanged and are separate files, which you may replace with builds of your own. Their
source code is at https://download.qt.io/official_releases/, at https://ffmpeg.org/releases/, or at
the address given with each.
"""
Section = tuple[str, str]


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def of_packages(distributions: Iterable[Distribution]) -> Iterator[Section]:
    for one in sorted(distributions, key=lambda one: one.name.lower()):
        about = one.metadata
        keys = "License-Expression", "License", "Home-page", "Project-URL"
        parts = [f"{key}: {value}" for key in keys for value in about.get_all(key, [])]
        parts += [line for line in about.get_all("Classifier", []) if line.startswith("License")]
        for file in one.files or ():
            path = Path(str(file.locate()))
            is_code = path.suffix in (".py", ".pyc", ".pyi")
            if _LICENCE_FILE.search(str(file)) and not is_code and path.is_file():
                parts.append(f"\n--- {file}\n\n{_text(path)}")
        yield f"{one.name} {one.version}", "\n".join(parts)


def of_python() -> Section:
    """For the Linux bundle, which holds the Python that builds it."""
    return f"Python {platform.python_version()}", _text(Path(sysconfig.get_path("stdlib"), "LICENSE.txt"))


def of_system_libraries(names: Iterable[str]) -> Iterator[Section]:
    """Debian's record for each of its packages that holds a library of one of these names."""
    rows = output("dpkg-query", "--search", *(f"*/{name}" for name in names)).splitlines()
    for package in sorted({re.split("[:, ]", row)[0] for row in rows}):
        if (path := Path("/usr/share/doc", package, "copyright")).is_file():
            yield package, f"Source: https://sources.debian.org/\n\n{_text(path)}"


def write_notices(folder: Path, sections: Iterable[Section]) -> None:
    texts = [(path.stem, _text(path)) for path in sorted(Path(__file__).with_name("licences").iterdir())]
    body = "".join(f"\n\n{'=' * 79}\n{title}\n{'=' * 79}\n{text}" for title, text in (*sections, *texts))
    (folder / NAME).write_text(_INTRODUCTION + body, encoding="utf-8")
