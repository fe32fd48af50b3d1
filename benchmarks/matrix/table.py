"""Choose the cells, measure them, and print a Markdown table as its rows come in."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.matrix import cell
from benchmarks.matrix.sizes import SHAPES, label
from benchmarks.matrix.tasks import TASKS
from recon.settings import METHODS

SIZES = {str(shape[0]): shape for shape in SHAPES}
LONGEST_S = {"python": 10, "command": 40, "window": 10}
"""By the program's own estimate. A long solve costs the same on every path, so it is run on one."""
NEVER_LEFT_OUT = ("joint", "command")


def add_arguments(parser):
    add = parser.add_argument_group("the table of tasks").add_argument
    add("--tasks", nargs="+", choices=TASKS, default=TASKS, metavar="TASK", help=", ".join(TASKS))
    add("--sizes", nargs="+", choices=SIZES, default=list(SIZES), help="by the number of rows")
    add("--paths", nargs="+", choices=cell.PATHS, default=list(cell.PATHS))
    add("--slow", action="store_true", help="also run the slow cells, which on a CPU takes hours")


def _duration(seconds):
    if seconds >= 300:
        return f"{seconds / 60:.0f} min"
    value, unit = (seconds, "s") if seconds >= 1 else (1e3 * seconds, "ms")
    return f"{value:.{int(value < 10)}f} {unit}"


def _measured(path, task, shape, scene):
    with tempfile.TemporaryDirectory() as folder:
        # A save replaces its file and never writes into it, so links are as good as copies.
        shutil.copytree(scene, folder, copy_function=os.link, dirs_exist_ok=True)
        if task != "save-capture":  # the others need no large camera, whose simulation would slow them
            shutil.rmtree(Path(folder, "settings"))
        seconds, peak = cell.measure(path, task, shape, folder)
    return f"{_duration(seconds)}, {peak / 1e6:.0f} MB"


def _print_row(task, path, cells):
    print(f"| {task:12} | {path:7} |", *(f"{text:>19} |" for text in cells), flush=True)


def _print_rows(args, scenes):
    """Return what went wrong in the cells that failed."""
    failures, methods = [], [task for task in args.tasks if task in METHODS]
    estimates = {
        shape: cell.answer_of("benchmarks.matrix.scene", [shape, methods], scene)
        for shape, scene in scenes.items()
    }

    def text(task, path, shape):
        if task == "start" and shape != next(iter(scenes)):
            return ""
        expected_s = estimates[shape].get(task, 0)
        if expected_s > LONGEST_S[path] and not args.slow and (task, path) != NEVER_LEFT_OUT:
            return f"not run, ≈ {_duration(expected_s)}"
        try:
            return _measured(path, task, shape, scenes[shape])
        except cell.Failure as failure:
            failures.append(str(failure))
            return "failed"

    _print_row("Task", "Path", map(label, scenes))
    _print_row("-" * 12, "-" * 7, ["-" * 18 + ":"] * len(scenes))
    for task in args.tasks:
        paths = [path for path in args.paths if task in cell.path_module(path).TASKS]
        for path in paths:
            _print_row(task * (path == paths[0]), path, [text(task, path, shape) for shape in scenes])
    return failures


def print_table(args):
    with tempfile.TemporaryDirectory() as folder:
        scenes = {SIZES[size]: Path(folder, size) for size in args.sizes}
        for scene in scenes.values():
            scene.mkdir()
        if failures := _print_rows(args, scenes):
            sys.exit("\n".join(failures))
