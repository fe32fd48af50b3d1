"""Whole `duoholo` commands, from the start of the process to its end, with their reading and saving.

`capture` also counts the simulation of its frames, which at the larger sizes is most of its time.
"""

import sys

from benchmarks.matrix.tasks import MAP_EXPORTS
from recon.settings import METHODS

TASKS = {
    "start": "--help",
    "focus": "focus capture.h5",
    **{name: f"reconstruct capture.h5 --method {name}" for name in METHODS},
    "open-result": "info result.h5",
    "save-capture": "capture --out a.h5",
    "measure": "measure result.h5",
    **{name: f"export result.h5 --to {name}" for name in MAP_EXPORTS},
    "profile.csv": "profile result.h5 --from 0,0 --to {right},{bottom} --out profile.csv",
    "table.xlsx": "measure result.h5 --out table.xlsx",
    "report.pdf": "report result.h5 --out report.pdf",
}


def seconds(task, shape, started_s):
    """Return None: only the parent process can see the end."""
    from app.cli import main

    sys.argv[1:] = TASKS[task].format(right=shape[1] - 1, bottom=shape[0] - 1).split()
    try:
        status = main()
    except SystemExit as leaving:
        status = leaving.code
    if status:
        raise SystemExit(status)
