"""The calls that a notebook makes.

Imports are counted by `start` alone, and levelling and measuring by `measure` alone, not by the exports.
"""

import os
import time
from functools import partial
from itertools import count

import recon
from benchmarks.matrix.tasks import MAP_EXPORTS
from recon.settings import METHODS

REPEAT_FOR_S = 0.25
MOST_TRIES = 20


def _preview():
    from recon.preview import Preview

    capture = recon.read_capture("capture.h5")
    return partial(Preview(capture).field, capture.frames[0].pixels, capture.rig.distance_m)


def _method(name):
    from recon.methods import estimate_seconds

    capture, settings = recon.read_capture("capture.h5"), recon.Settings(name)
    estimate_seconds(capture, settings)  # which loads the method's libraries
    return partial(recon.reconstruct, capture, settings)


def _save_result():
    result, numbers = recon.read_result("result.h5"), count()

    def save():
        os.link(
            "capture.h5", path := f"{next(numbers)}.h5"
        )  # a save replaces its file, so the original stays
        recon.add_result(path, result)

    return save


def _measure():
    study = recon.open_study("result.h5")
    return lambda: recon.Study(study.result, study.plan).readings()


def _export(export, name):
    return partial(getattr(recon, export), recon.open_study("result.h5"), path=name, overwrite=True)


def _profile():
    study = recon.open_study("result.h5")
    return partial(recon.export_profile, study, study.plan.measurements[0].shape, "a.csv", overwrite=True)


TASKS = {
    "start": None,
    "preview": _preview,
    "focus": lambda: partial(recon.find_focus, recon.read_capture("capture.h5")),
    **{name: partial(_method, name) for name in METHODS},
    "open-image": lambda: partial(
        recon.open_capture, "raw.tif", "rig.toml", dark="dark.tif", flat="flat.tif"
    ),
    "open-result": lambda: partial(recon.open_study, "result.h5"),
    "save-capture": lambda: partial(
        recon.write_capture, "a.h5", recon.read_capture("capture.h5"), overwrite=True
    ),
    "save-result": _save_result,
    "measure": _measure,
    **{name: partial(_export, "export_map", name) for name in MAP_EXPORTS},
    "profile.csv": _profile,
    "table.xlsx": partial(_export, "export_measurements", "table.xlsx"),
    "report.pdf": partial(_export, "export_report", "report.pdf"),
}
"""Each prepares its task, and returns the call to time."""


def seconds(task, shape, started_s):
    """Return the best of at least two calls, since the first may import. A method runs once."""
    if task == "start":
        recon.open_capture, recon.reconstruct  # noqa: B018
        return time.time() - started_s
    call, times = TASKS[task](), []
    for _ in range(1 if task in METHODS else MOST_TRIES):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
        if sum(times[1:]) > REPEAT_FOR_S:
            break
    return min(times)
