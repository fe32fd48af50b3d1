"""Set up DuoHolo in .venv beside this file, then run it. Needs Python 3.11 to 3.14 and nothing else.

    python run.py               open the window
    python run.py test [ARGS]   lint, check types and run the tests; ARGS go to pytest
    python run.py installer     build this system's installer in dist/
    python run.py lock [ARGS]   write constraints.txt, the locked versions; ARGS go to uv pip compile
    python run.py COMMAND ...   any duoholo command, such as: python run.py --help

DUOHOLO_TORCH=cpu, cu126 or cu130 chooses the PyTorch build instead of the graphics card.
"""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
LOCK = "constraints.txt"
PYTHONS = ("3.11", "3.12", "3.13", "3.14")  # those for which every locked package has wheels
TORCH_VERSION = "2.13.0"
TORCH_BUILDS = ("cpu", "cu126", "cu130")
WINDOWS = os.name == "nt"

QT_PACKAGES = """
    fonts-dejavu-core libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0 libx11-xcb1 libxcb-cursor0
    libxcb-glx0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0
    libxcb-shm0 libxcb-sync1 libxcb-util1 libxcb-xfixes0 libxcb-xkb1 libxkbcommon-x11-0 libxkbcommon0
"""
EXTRA_PACKAGES = {
    "test": "gcc gwyddion libc6-dev libgl1-mesa-dri libglx-mesa0 xauth xdotool xvfb",
    "installer": "binutils",
}
SIDE_BY_SIDE = ("--numprocesses=2", "--dist=loadfile")
CHECKS = (("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports",))


def program(environment, name):
    """With its ending, since Python 3.11's `shutil.which` adds none to a full path."""
    return str(environment / "Scripts" / f"{name}.exe" if WINDOWS else environment / "bin" / name)


def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def require_python(version):
    if version not in PYTHONS:
        sys.exit(
            f"DuoHolo needs Python {PYTHONS[0]} to {PYTHONS[-1]}; this is {version}. "
            "Install one of those, and run this again with it."
        )


def missing_packages(wanted):
    """Return the Debian packages that are neither installed nor provided under another name."""
    rows = output("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\n")
    installed = " ".join(row for row in rows.splitlines() if row.startswith("installed "))
    return sorted(set(wanted) - set(installed.replace(",", " ").split()))


def install_system_packages(extra):
    """Install what Debian and its relatives lack. Without the rights, return the line that does."""
    if not shutil.which("apt-get"):
        return None
    wanted = (QT_PACKAGES + EXTRA_PACKAGES.get(extra, "")).split()
    if not importlib.util.find_spec("ensurepip"):
        wanted.append("python{}.{}-venv".format(*sys.version_info))
    missing = missing_packages(wanted)
    if not missing:
        return None
    install = ["apt-get", "install", "--yes", "--no-install-recommends", *missing]
    rights = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    if not rights or (shutil.which("sudo") and succeeds(*rights, "true")):
        print("Installing system packages:", *missing, flush=True)
        succeeds(*rights, "apt-get", "update")
        if subprocess.call([*rights, "env", "DEBIAN_FRONTEND=noninteractive", *install, "-qq"]) == 0:
            return None
    return "sudo apt-get update && sudo " + " ".join(install)


def torch_build():
    """CUDA 13 needs driver 580 and a Turing card; CUDA 12 needs driver 525, and Maxwell to Hopper."""
    chosen = os.environ.get("DUOHOLO_TORCH")
    if chosen:
        if chosen not in TORCH_BUILDS:
            sys.exit(f"DUOHOLO_TORCH must be one of {', '.join(TORCH_BUILDS)}, not {chosen}.")
        return chosen
    try:
        cards = output("nvidia-smi", "--query-gpu=driver_version,compute_cap", "--format=csv,noheader")
        driver_version, capability = cards.splitlines()[0].split(",")
        driver, capability = int(driver_version.split(".")[0]), float(capability)
    except (OSError, IndexError, ValueError):
        return "cpu"
    if driver >= 580 and capability >= 7.5:
        return "cu130"
    if capability >= 10:
        print("The CPU will do the work: this card needs driver 580 or later. Update it, and set up afresh.")
        return "cpu"
    return "cu126" if driver >= 525 and capability >= 5.0 else "cpu"


def fold_licences(wheel):
    """Put a wheel's nested licence files into one, since PyTorch's pass Windows' 260 characters a path."""
    with zipfile.ZipFile(wheel, "a") as archive:
        entries = archive.infolist()
        nested = [one for one in entries if ".dist-info/licenses/third_party/" in one.filename]
        if nested:
            text = b"\n\n".join(one.filename.encode() + b"\n\n" + archive.read(one) for one in nested)
            for one in nested:  # only from the archive's index, which spares packing gigabytes again
                entries.remove(one)
            archive.writestr(nested[0].filename.split("/")[0] + "/licenses/THIRD_PARTY.txt", text)


def install_torch(pip):
    """Name the build in the version, so that pip cannot take gigabytes of CUDA for a machine without it."""
    if sys.platform == "darwin":
        subprocess.run([*pip, f"torch=={TORCH_VERSION}"], check=True)
        return
    build = torch_build()
    print(f"Installing PyTorch {TORCH_VERSION} ({build})", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        download = [*pip[: pip.index("install")], "download", "--no-deps", "--dest", folder]
        command = [*(download if WINDOWS else pip), f"torch=={TORCH_VERSION}+{build}"]
        if not succeeds(*command):  # pip's own sources have it only where a mirror or wheel folder is set up
            subprocess.run([*command, "--index-url", f"https://download.pytorch.org/whl/{build}"], check=True)
        for wheel in Path(folder).glob("*.whl"):
            fold_licences(wheel)
            subprocess.run([*pip, str(wheel)], check=True)


def switch_to_gpu():
    """Give this very Python the CUDA build. The Windows installer calls it."""
    if torch_build() == "cpu":
        sys.exit("No NVIDIA graphics card with a driver that is new enough was found.")
    install_torch([sys.executable, "-I", "-m", "pip", "install", "--no-warn-script-location"])


def bare_environment(environment):
    """Make an environment unless a usable one is there, and return the start of its pip install command."""
    python = program(environment, "python")
    version = "import pip, sysconfig; print(sysconfig.get_python_version())"
    if not (shutil.which(python) and output(python, "-c", version).strip() in PYTHONS):
        subprocess.run([sys.executable, "-m", "venv", "--clear", str(environment)], check=True)
    return [python, "-m", "pip", "install", "--disable-pip-version-check"]


def locked():
    """The options that hold pip to the lock, both in what it installs and in what it builds with."""
    return ["--constraint", str(ROOT / LOCK), "--build-constraint", str(ROOT / LOCK)]


def create_environment(environment):
    """Make an environment that holds PyTorch, and return the start of its locked pip install command."""
    pip = bare_environment(environment)
    subprocess.run([*pip, "--quiet", "--constraint", str(ROOT / LOCK), "pip"], check=True)
    installed = output(pip[0], "-c", "from importlib.metadata import version; print(version('torch'))")
    # Another version is replaced here, since the lock names no build and pip would take PyPI's.
    if os.environ.get("DUOHOLO_TORCH") or installed.strip().partition("+")[0] != TORCH_VERSION:
        install_torch(pip)  # PyTorch's own index lacks locked versions; the next install brings them
    return [*pip, *locked(), f"torch=={TORCH_VERSION}"]  # a stale lock then fails, and fetches no CUDA


def set_up(environment, extra):
    """Install the project, unless that was already done here for the same requirements and lock."""
    asked = f"{ROOT} {os.environ.get('DUOHOLO_TORCH', '')}".encode()
    asked += (ROOT / "pyproject.toml").read_bytes() + (ROOT / LOCK).read_bytes()
    digest = hashlib.sha256(asked).hexdigest()
    stamp = environment / f"duoholo-{extra or 'app'}.stamp"
    if stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Setting up {environment}; the first time takes a few minutes.", flush=True)
    for other in environment.glob("duoholo-*.stamp"):
        if other.read_text() != digest:  # what it vouches for is about to change
            other.unlink()
    pip = create_environment(environment)
    subprocess.run([*pip, "--editable", f".[{extra}]" if extra else "."], cwd=ROOT, check=True)
    stamp.write_text(digest)


def write_lock(environment, uv_words):
    """Needs only uv, so it also works while the lock and pyproject.toml disagree."""
    pip = bare_environment(environment)
    return subprocess.call([*pip, "--quiet", "uv>=0.14"]) or subprocess.call(
        [pip[0], "-m", "installer.lock", *uv_words], cwd=ROOT
    )


def run_tests(environment, pytest_words):
    """Run every check, also after one has failed, so that a single run shows all that is wrong."""
    failed = []
    for name, *words in (*CHECKS, ("pytest", *(pytest_words or SIDE_BY_SIDE))):
        title = " ".join([name, *words])
        print(f"== {title}", flush=True)
        if subprocess.call([program(environment, name), *words], cwd=ROOT):
            failed.append(title)
    if failed:
        print("Failed:", ", ".join(failed), file=sys.stderr)
    return 1 if failed else 0


def main(words):
    require_python("{}.{}".format(*sys.version_info))
    environment = ROOT / ".venv"
    if words[:1] == ["lock"]:
        return write_lock(environment, words[1:])
    extra = words[0] if words and words[0] in EXTRA_PACKAGES else None
    line = install_system_packages(extra)
    try:
        set_up(environment, extra)
    except subprocess.CalledProcessError:
        sys.exit("The set-up failed for the reason above. Run this again to go on from there.")
    finally:
        if line:
            print(f"Some system packages are missing. To install them:\n\n  {line}\n", file=sys.stderr)
    if extra == "test":
        return run_tests(environment, words[1:])
    if extra == "installer":
        return subprocess.call(
            [program(environment, "python"), "-m", "installer.build", *words[1:]], cwd=ROOT
        )
    return subprocess.call([program(environment, "duoholo"), *words])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
