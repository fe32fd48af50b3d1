"""What the Linux bundle and the Windows shortcut run."""

import multiprocessing
import os
import sys

if __name__ == "__main__":
    multiprocessing.freeze_support()
    if sys.stderr is None:  # pythonw has no console, yet libraries draw progress bars
        sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
    from app.cli import main

    sys.exit(main())
