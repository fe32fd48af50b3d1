"""Measure one cell in a process of its own, so that its imports and its peak memory are its own too."""

import gc
import json
import os
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

from recon.compute.process import tune_process

PATHS = {"python": "through_python", "command": "through_commands", "window": "through_window"}


class Failure(Exception):
    """A measuring process ended with an error."""


def path_module(path):
    return import_module(f"benchmarks.matrix.{PATHS[path]}")


def answer_of(module, question, folder):
    """Run a module in a folder that is also DuoHolo's home, and return the JSON on its last line."""
    environment = os.environ | {"DUOHOLO_HOME": str(folder), "PYTHONPATH": str(Path(__file__).parents[2])}
    if sys.platform == "linux" and "DISPLAY" not in environment:
        environment.setdefault("QT_QPA_PLATFORM", "offscreen")
    command = [sys.executable, "-m", module, json.dumps(question)]
    ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    if ended.returncode:
        raise Failure(f"{module} {question} failed:\n{ended.stderr.decode(errors='replace')}")
    return json.loads(ended.stdout.splitlines()[-1])


def measure(path, task, shape, folder):
    """Return seconds and peak bytes. Linux counts the caller's memory for a child, so import little here."""
    started_s = time.time()
    seconds, peak = answer_of(__name__, [path, task, shape, started_s], folder)
    return seconds or time.time() - started_s, peak


def _peak_bytes():
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    tune_process()
    path, *question = json.loads(sys.argv[1])
    print(json.dumps([path_module(path).seconds(*question), _peak_bytes()]))
    if path != "command":
        gc.freeze()  # for a quick exit
