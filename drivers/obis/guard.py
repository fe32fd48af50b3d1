"""A small process that switches a laser off, and puts its mode back, when the app cannot.

It waits on a pipe. A byte stands it down. The pipe's end without one means that the app was killed, or gave
up on a laser that it could not reach; the guard then tries until that laser is dark, however long it takes.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import asdict
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from drivers.setup import LaserSetup

ENDING_S = 5.0
RETRY_S = 0.5
COMMAND = "guard-laser"
"""In the installed app there is no interpreter to call, so the app itself takes this command."""

at_work: list[subprocess.Popen[bytes]] = []
"""The guards that have taken over."""


class Guard:
    def __init__(self, setup: "LaserSetup", mode: str) -> None:
        # A session or group of its own keeps it from the Ctrl-C or hang-up that ends the app.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        entry = [COMMAND] if getattr(sys, "frozen", False) else ["-P", "-m", __name__]
        self._process = subprocess.Popen(
            [sys.executable, *entry, json.dumps(asdict(setup)), mode],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=flags,
        )

    def stand_down(self) -> None:
        try:
            self._process.communicate(b".", timeout=ENDING_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def take_over(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()
        at_work[:] = [process for process in (*at_work, self._process) if process.poll() is None]


def keep_watch(setup_json: str, mode: str) -> None:
    if not os.read(0, 1):
        darken(setup_json, mode)


def darken(setup_json: str, mode: str) -> None:
    from drivers.errors import DeviceError
    from drivers.obis.head import find_head
    from drivers.setup import LaserSetup

    setup = LaserSetup(**json.loads(setup_json))
    while True:  # it may be unplugged, or the dying app or the other laser's guard may hold the port
        with suppress(DeviceError, OSError), closing(find_head(setup)) as head:
            head.darken()
            with suppress(DeviceError):
                head.set_mode(mode)
            return
        time.sleep(RETRY_S)


if __name__ == "__main__":
    keep_watch(*sys.argv[1:])
