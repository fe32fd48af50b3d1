"""The benchmark still reaches the product on every path. Its times are not judged."""

import re
import subprocess
import sys
from pathlib import Path

from benchmarks.matrix import cell
from benchmarks.matrix.tasks import TASKS


def test_every_task_is_a_row_and_has_a_call_in_python():
    assert set(cell.path_module("python").TASKS) == set(TASKS)
    assert all(set(cell.path_module(path).TASKS) <= set(TASKS) for path in cell.PATHS)


def test_an_export_is_measured_through_each_path_with_its_own_memory():
    command = [sys.executable, "-m", "benchmarks", "--sizes", "256", "--tasks", "map.tif"]
    table = subprocess.check_output(command, cwd=Path(__file__).parents[2], encoding="utf-8")
    megabytes = {path: int(mb) for path, mb in re.findall(r"\| (\w+) +\| +[\d.]+ m?s, (\d+) MB", table)}
    assert list(megabytes) == ["python", "command", "window"]
    assert megabytes["command"] < megabytes["window"] / 2  # only the window loads torch and Qt
