"""Use an installed DuoHolo from outside the checkout, as a user would: capture, reconstruct, export.

    python -m installer.check wheel     build the wheel, and install it in a clean environment first
    python -m installer.check git       the same from this checkout's git URL, at its last commit
    python -m installer.check PROGRAM   a copy that is installed already

On Linux it needs xdotool and a display, such as xvfb-run gives. It needs nothing from .venv.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from run import ROOT, create_environment, locked, program, require_python

PATIENCE_S = 600
CAPTURE_KEY = "space"
FORMATS = (".tif", ".gsf", ".npz", ".png", ".svg", ".pdf")
SMALL_RIG = """
format_version = 2

[rig]
wavelengths_nm = [647]
camera_pixel_um = 5.5
distance_mm = 4
magnification = 20
numerical_aperture = 0.55

[devices]
camera = { driver = "simulated" }
stage = { driver = "simulated" }
lasers = [{ driver = "simulated", wavelength_m = 647e-9 }]
bench = { shape = [128, 128], wavelengths_m = [647e-9], bayer_pattern = "", stage_speedup = 100 }

[calibration]
focus_position_m = 12e-3
"""


def install(source, folder):
    require_python("{}.{}".format(*sys.version_info))
    pip = create_environment(folder / "environment")
    if source == "wheel":
        build = [*pip[:3], "wheel", *locked(), "--quiet", "--no-deps", "--wheel-dir", folder, ROOT]
        subprocess.run(build, check=True)
        (requirement,) = folder.glob("*.whl")
    else:
        requirement = f"git+{ROOT.as_uri()}"
    subprocess.run([*pip, "--quiet", requirement], check=True, cwd=folder)
    return program(folder / "environment", "duoholo")


def output(*command):
    print(Path(command[0]).name, *command[1:], flush=True)
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=PATIENCE_S).stdout


def expect(holds, otherwise):
    if not holds:
        sys.exit(f"The installed copy failed: {otherwise}")


def check_exports(duoholo, capture):
    for ending in FORMATS:
        file = Path("thickness").with_suffix(ending)
        output(duoholo, "export", capture, "--to", file, "--overwrite")
        expect(file.stat().st_size > 1000, f"{file} is nearly empty.")
    output(duoholo, "export", capture, "--map", "height", "--indices", "1.5,1", "--to", "height.x3p")
    output(duoholo, "measure", capture, "--region", "0,0,64,64", "--out", "table.xlsx")
    output(duoholo, "report", capture, "--out", "report.pdf")


def check_other_solving(duoholo, capture):
    """What a bundle can lose without `joint` noticing. PadDH is left out, since it downloads its prior."""
    output(duoholo, "focus", capture)
    for method in ("cs", "didh-net"):
        output(duoholo, "batch", capture, "--method", method, "--region", "0,0,32,32", "--out", "batch")


def check_tracking(duoholo):
    """Only from the second frame on does it load LapTrack, and with that pandas and scikit-learn."""
    Path("dish").mkdir()
    for name in ("dish/1.h5", "dish/2.h5"):
        output(duoholo, "capture", "--sample", "cells", "--out", name)
    output(duoholo, "batch", "dish", "--region", "192,192,128,128")
    output(duoholo, "measure", "dish", "--cells", "--out", "cells.csv")
    tracks = [line.split(",")[1] for line in Path("cells.csv").read_text("utf-8").splitlines()[1:]]
    expect(len(set(tracks)) < len(tracks), "no cell was followed from one frame to the next.")


def check_calibration(duoholo, home):
    """Fit the optics on a recorded scan. The fit is imported by its name."""
    profile = home / "settings" / "profiles" / "rig-small" / "profile.toml"
    profile.parent.mkdir(parents=True)
    profile.write_text(SMALL_RIG, "utf-8")
    Path("scan").mkdir()
    scan = "--sample", "etched", "--position", *(str(12 + mm) for mm in (-6, -4, -2, -1, 0, 1, 2, 4, 6))
    output(duoholo, "capture", "--profile", "small", *scan, "--out", "scan/etched.h5")
    output(duoholo, "calibrate", "--scan", "scan", "--out", "rig.toml")
    expect("[measured" in Path("rig.toml").read_text("utf-8"), "the rig file holds no measured optics.")


def check_thickness(duoholo, capture):
    output(duoholo, "profile", capture, "--from", "128,256", "--to", "384,256", "--out", "profile.csv")
    rows = [line.split(",") for line in Path("profile.csv").read_text().splitlines()[1:]]
    peak_nm = max(float(row[1]) for row in rows if row[1])
    print(f"The simulated 800 nm lens measures {peak_nm:.1f} nm.")
    expect(abs(peak_nm - 800) <= 10, "the lens is more than 10 nm off.")


def check_commands(duoholo):
    print(output(duoholo, "--version"), end="")
    output(duoholo, "doctor")
    output(duoholo, "capture", "--out", "lens.h5")
    output(duoholo, "reconstruct", "lens.h5")
    check_exports(duoholo, "lens.h5")
    check_other_solving(duoholo, "lens.h5")


def wait_for(what, find, window):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := find()):
        expect(window.poll() is None, f"the window ended before {what}.")
        expect(time.monotonic() < deadline, f"waited in vain for {what}.")
        time.sleep(2)
    return found


def check_window(duoholo, home):
    """Press the capture key in the real window, wait for a file that holds a result, and open the manual."""

    def quietly(*command):
        return subprocess.run(command, capture_output=True, text=True).stdout

    def capture():
        quietly("xdotool", "windowfocus", "--sync", handle, "key", CAPTURE_KEY)
        time.sleep(3)
        return next((home / "captures").rglob("[!.]*.h5"), None)

    def shown(title):
        return quietly("xdotool", "search", "--onlyvisible", "--name", title)

    print("Opening the window", flush=True)
    with subprocess.Popen([duoholo]) as window:
        try:
            handle = wait_for("it showed", lambda: shown("DuoHolo"), window).split()[0]
            file = wait_for("a capture", capture, window)
            wait_for("a result", lambda: "joint" in quietly(duoholo, "info", file), window)
            quietly("xdotool", "windowfocus", "--sync", handle, "key", "F1")
            wait_for("the manual", lambda: shown("DuoHolo manual"), window)
        finally:
            window.terminate()
    output(duoholo, "export", file, "--to", "from-the-window.tif")
    logged = "".join(log.read_text("utf-8") for log in (home / "logs").glob("*.log"))
    expect(logged and "Traceback" not in logged, f"the log is missing or holds an error.\n{logged}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", metavar="wheel|git|PROGRAM")
    source = parser.parse_args().source
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for variable in ("PYTHONPATH", "QT_QPA_PLATFORM", "WAYLAND_DISPLAY"):
            os.environ.pop(variable, None)
        os.environ["DUOHOLO_HOME"] = str(folder / "home")
        duoholo = install(source, folder) if source in ("wheel", "git") else Path(source).resolve()
        os.chdir(folder)
        try:
            check_commands(duoholo)
            if sys.platform == "linux":
                check_window(duoholo, folder / "home")
            if source != "wheel":  # These show that a bundle lacks no module; pip sees to that.
                check_tracking(duoholo)
                check_calibration(duoholo, folder / "home")
            check_thickness(duoholo, "lens.h5")
        finally:
            os.chdir(ROOT)
    print("The installed copy works.")


if __name__ == "__main__":
    main()
