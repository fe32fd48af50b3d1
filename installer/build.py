"""Build an installer in dist/: a PyInstaller bundle on Linux, an NSIS installer on Windows."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from installer import notices, qt_parts
from installer.linux.contents import required_packages
from installer.windows.imports import missing_imports
from recon.version import __version__
from run import LOCK, ROOT, locked, require_python

HERE = Path(__file__).parent
BUILD, DIST = ROOT / "build", ROOT / "dist"
ICON = ROOT / "resources" / "icons" / "duoholo.svg"


def call(*command: str | Path) -> None:
    subprocess.run(command, check=True, cwd=ROOT)


def empty_folder(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def build_linux() -> Path:
    """Bundle this environment, and so its build of PyTorch."""
    import torch

    call(sys.executable, "-m", "PyInstaller", "--noconfirm", HERE / "linux" / "duoholo.spec")
    for file in (ICON, ROOT / "LICENSE", HERE / "linux" / "duoholo.desktop", HERE / "linux" / "install.sh"):
        shutil.copy(file, DIST / "duoholo")
    inside = DIST / "duoholo" / "_internal"
    # From the environment, since PyInstaller leaves behind the licences that a package keeps among its code.
    packages = notices.of_packages(map(metadata.distribution, required_packages()))
    libraries = notices.of_system_libraries(path.name for path in inside.glob("*.so*"))
    notices.write_notices(DIST / "duoholo", [notices.of_python(), *packages, *libraries])
    build = "cuda" if torch.version.cuda else "cpu"
    name = f"duoholo-{__version__}-linux-{platform.machine()}-{build}"
    return Path(shutil.make_archive(str(DIST / name), "gztar", DIST, "duoholo"))


def write_windows_icon(path: Path) -> None:
    from PIL import Image
    from PySide6.QtGui import QImageReader

    reader = QImageReader(str(ICON))
    reader.setScaledSize(reader.size() * 256 / reader.size().width())
    reader.read().save(str(path.with_suffix(".png")))
    Image.open(path.with_suffix(".png")).save(path)


def install_for_windows(folder: Path, version: str, *requirements: str | Path) -> None:
    """uv, unlike pip, resolves for another system. On Windows, PyPI's PyTorch is the CPU build."""
    system = "--python-platform", "x86_64-pc-windows-msvc", "--python-version", version
    options = "--target", folder, "--constraints", LOCK
    call(sys.executable, "-m", "uv", "pip", "install", *system, *options, *requirements)


def finish_runtime(runtime: Path, cpp_runtime: Path) -> None:
    """Add Microsoft's C++ runtime, write the notices beside the folder, prune it, and check its imports."""
    packages = runtime / "Lib" / "site-packages"
    for library in cpp_runtime.rglob("*140*.dll"):
        shutil.copy(library, runtime)
    shipped = metadata.distributions(path=[str(packages), str(cpp_runtime)])
    notices.write_notices(runtime.parent, notices.of_packages(shipped))
    qt_parts.prune(packages)
    shutil.rmtree(packages / "bin", ignore_errors=True)  # these launchers point at this machine's Python
    for folder in (*packages.glob("torch/include"), *packages.glob("torch-*.dist-info/licenses/third_party")):
        shutil.rmtree(folder)  # its paths are too long for Windows
    if missing := missing_imports(runtime):
        sys.exit("\n".join(f"{name} is missing; {path} imports it." for name, path in missing.items()))


def build_windows(python: Path) -> Path:
    """Pack a private Python with every package, so that setup can swap PyTorch for a CUDA build with pip.

    A frozen program could not do that, and one holding CUDA would come close to NSIS's limit of 2 GB.
    """
    makensis = shutil.which("makensis") or shutil.which("makensis", path=r"C:\Program Files (x86)\NSIS")
    if not makensis:
        sys.exit("NSIS is missing; install it with: winget install NSIS.NSIS")
    libraries = sorted(python.glob("python3?*.dll"))
    if not libraries:
        sys.exit(f"{python} is not the folder of a Python for Windows.")
    version = "3." + libraries[0].stem.removeprefix("python3")
    require_python(version)
    payload = empty_folder(BUILD / "windows")
    runtime = payload / "runtime"
    unused = ("site-packages", "Scripts", "__pycache__", "test", "Doc", "include", "Tools", "tcl", "*.pdb")
    shutil.copytree(python, runtime, ignore=shutil.ignore_patterns(*unused))
    call(sys.executable, "-m", "pip", "wheel", *locked(), "--no-deps", "--wheel-dir", payload, ROOT)
    (wheel,) = payload.glob("*.whl")
    install_for_windows(runtime / "Lib" / "site-packages", version, wheel, "distlib", "pip")
    install_for_windows(payload / "cpp", version, "msvc-runtime")
    finish_runtime(runtime, payload / "cpp")
    for file in (ROOT / "run.py", ROOT / "LICENSE", HERE / "start.py", HERE / "windows/make_command.py"):
        shutil.copy(file, payload)
    write_windows_icon(payload / "duoholo.ico")
    DIST.mkdir(exist_ok=True)
    setup = DIST / f"DuoHolo-{__version__}-setup.exe"
    values = {"VERSION": __version__, "PAYLOAD": payload, "OUT": setup}
    call(
        makensis,
        "-V2",
        *(f"-D{name}={value}" for name, value in values.items()),
        HERE / "windows/duoholo.nsi",
    )
    return setup


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--windows-python",
        type=Path,
        default=sys.base_prefix if os.name == "nt" else None,
        metavar="FOLDER",
        help="build the Windows installer around this 64-bit Python for Windows, on any system",
    )
    python = parser.parse_args().windows_python
    print(build_windows(python) if python else build_linux())
