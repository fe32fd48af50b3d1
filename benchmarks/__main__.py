"""Run the benchmarks, on an idle machine.

Without a topic: every task at every size, through Python, the command line and the window, in one table of
times and peak memory. With topics: their own figures instead.
"""

import argparse
import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

from benchmarks.matrix import table
from recon.compute.process import tune_process

FOLDER = Path(__file__).parent
MODULES = [module.name for module in pkgutil.iter_modules([str(FOLDER)])]
TOPICS = [name for name in MODULES if name not in ("__main__", "clock", "matrix")]

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(TOPICS)}")
table.add_arguments(parser)
args = parser.parse_args()
if unknown := set(args.topics) - set(TOPICS):
    parser.error(f"no such topic: {', '.join(unknown)}")
sys.stdout.reconfigure(encoding="utf-8")  # on Windows, a file would not take every symbol otherwise
if not args.topics:
    table.print_table(args)
elif (
    len(args.topics) > 1
):  # A process each, so that one topic's imports and memory do not count for the next.
    sys.exit(max(subprocess.call([sys.executable, "-m", "benchmarks", topic]) for topic in args.topics))
else:
    (topic,) = args.topics
    tune_process()
    for what, size, value, unit in importlib.import_module(f"benchmarks.{topic}").rows():
        print(f"{topic:12}{what:86}{size:11}{value:10.4g} {unit}", flush=True)
