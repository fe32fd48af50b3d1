"""Run the benchmarks and print one table: python -m benchmarks [TOPIC ...]. Use an idle machine."""

import argparse
import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
TOPICS = [name for _, name, _ in pkgutil.iter_modules([str(FOLDER)]) if name not in ("__main__", "clock")]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(TOPICS)}; default: all")
topics = parser.parse_args().topics or TOPICS
if unknown := set(topics) - set(TOPICS):
    parser.error(f"no such topic: {', '.join(unknown)}")
if len(topics) > 1:  # A process each, so that one topic's imports and memory do not count for the next.
    sys.exit(max(subprocess.call([sys.executable, "-m", "benchmarks", topic]) for topic in topics))
for what, size, value, unit in importlib.import_module(f"benchmarks.{topics[0]}").rows():
    print(f"{topics[0]:12}{what:86}{size:11}{value:10.4g} {unit}", flush=True)
