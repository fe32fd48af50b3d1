"""Saving, opening, measuring and each export, through Python and through the command line."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

from recon.capture import Capture, Frame
from recon.files import capture_file
from recon.files.export.maps import export_map
from recon.files.export.report import export_report
from recon.files.export.tables import export_measurements, export_profile
from recon.files.opening import open_capture
from recon.files.studies import open_study, write_history
from recon.measure.levelling import Levelling
from recon.measure.plan import History, Plan
from recon.measure.shapes import Line, Zone
from recon.measure.study import Study
from recon.measure.surface import Material
from recon.result import Result
from recon.rig import Rig
from recon.settings import Settings

SHAPES = ((256, 256), (512, 512), (1000, 1300), (2048, 2048))
RIG = Rig((647e-9, 485e-9), 5.5e-6, 10e-3, 20, 0.55, bayer_pattern="RGGB", bit_depth=12)


def _scene(rows: int, columns: int) -> tuple[Capture, Result, Plan]:
    """A lens above a bar. The raw pixels are noise, which costs the same to store as a hologram."""
    rng = np.random.default_rng(0)
    raw, dark, flat = rng.integers(60, 4000, (3, rows, columns), np.uint16)
    y, x = np.indices((rows, columns)) / rows
    bar = (y > 0.7) & (abs(x - 0.5) < 0.1)
    thickness_nm = 800 * (1 - ((y - 0.3) ** 2 + (x - 0.3) ** 2) / 0.04).clip(0) + 180 * bar
    thickness_m = (1e-9 * rng.normal(thickness_nm, 2)).astype(np.float32)
    planes = rng.random((2, rows, columns), np.float32)
    result = Result(thickness_m, planes, planes, y < 0.98, "", RIG, Settings())
    plan = Plan(Levelling("plane", (Zone(0, 6 * rows // 10, columns, rows // 12),)), Material(1.5, 1))
    plan = plan.adding("step", Line((0, 0.8 * rows), (columns - 1, 0.8 * rows), 9))
    around_lens = Zone(0, 0, 6 * rows // 10, 6 * rows // 10)
    plan = plan.adding("lens", around_lens).adding("region", around_lens)
    return Capture(RIG, (Frame(raw),), dark.astype(np.float32), flat.astype(np.float32)), result, plan


def _tasks(folder: Path, shape: tuple[int, int]) -> Iterator[tuple[str, Callable[[], object]]]:
    capture, result, plan = _scene(*shape)
    path, line = folder / "capture.h5", Line((0, 0), (shape[1] - 1, shape[0] - 1))
    tifffile.imwrite(folder / "raw.tif", capture.frames[0].pixels)
    yield "open a TIFF", partial(open_capture, folder / "raw.tif", RIG)
    yield "save a capture", partial(capture_file.write_capture, path, capture, overwrite=True)
    yield "open a capture", partial(open_capture, path)
    yield (
        "save a capture and its result",
        partial(capture_file.write_capture, path, capture, [result], overwrite=True),
    )
    yield "open a result", partial(open_study, path)

    def command(*words: object) -> None:
        start = "import sys; from app.cli import main; sys.exit(main())"
        subprocess.run(
            [sys.executable, "-c", start, *map(str, words), "--overwrite"], check=True, capture_output=True
        )

    yield "duoholo export", partial(command, "export", path, "--to", folder / "a.tif")
    yield (
        "duoholo profile",
        partial(command, "profile", path, "--from=0,0", "--to=200,200", "--out", folder / "a.csv"),
    )
    yield "save measurements", partial(write_history, path, 0, History(plan))
    yield "level", lambda: Study(result, plan).surface
    for one in plan.measurements:
        yield f"measure a {one.kind}", lambda one=one: Study(result).measure(one)  # type: ignore[misc]

    study = Study(result, plan)
    for ending in ("tif", "gsf", "x3p", "npz", "png", "svg", "pdf"):
        yield f"export a map as .{ending}", partial(export_map, study, folder / f"a.{ending}", overwrite=True)
    yield "export a profile as .csv", partial(export_profile, study, line, folder / "a.csv", overwrite=True)
    yield (
        "export measurements as .xlsx",
        partial(export_measurements, study, folder / "a.xlsx", overwrite=True),
    )
    yield "export the report", partial(export_report, study, folder / "report.pdf", overwrite=True)


def rows() -> Iterator[tuple[str, str, float, str]]:
    """The better of two runs, so that no import is counted except by the commands."""
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            for what, task in _tasks(Path(folder), shape):
                seconds = []
                for _ in range(2):
                    start = time.perf_counter()
                    task()
                    seconds.append(time.perf_counter() - start)
                yield what, f"{shape[0]}×{shape[1]}", 1e3 * min(seconds), "ms"
